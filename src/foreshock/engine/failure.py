"""What a desk remembers of a monitor that raised, and how that monitor is tried again."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec
import numpy as np

from foreshock.feeds.bars import CHANGED, NO_BAR, REWRITTEN
from foreshock.feeds.events import Position, in_time_order
from foreshock.monitors import View
from foreshock.times import HOUR

PROBATION = HOUR
"""A failure stands this long after the last error, so that a fitful monitor pages once."""
_LONGEST_CAUSE = 200


class Failure(msgspec.Struct):
    time: int
    cause: str
    recovered: bool = False
    positions: list[Position] = []
    """Those of the failed steps. Each states a whole holding, so it is safe to offer again."""


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error)[:_LONGEST_CAUSE]}".rstrip(":. ")


def latest_positions(positions: Sequence[Position]) -> list[Position]:
    return list({(one.portfolio, one.symbol): one for one in in_time_order(positions)}.values())


@contextmanager
def catching_up(view: View, failure: Failure) -> Iterator[None]:
    """Show one monitor every key as changed, since it has missed changes to any of them."""
    feeds = (view.prices, view.rates)
    usual = view.afresh, view.positions
    usual_marks = [(series.marks, series.changed, series.has_news) for series in feeds]
    view.afresh, view.positions = True, latest_positions([*failure.positions, *view.positions])
    for series in feeds:
        series.marks = series.marks | CHANGED | REWRITTEN
        series.changed = np.flatnonzero(series.days[:, -1] != NO_BAR)
        series.has_news = len(series) > 0
    try:
        yield
    finally:
        view.afresh, view.positions = usual
        for series, marks in zip(feeds, usual_marks, strict=True):
            series.marks, series.changed, series.has_news = marks
