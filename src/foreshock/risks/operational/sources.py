"""Where the fraud network's live evidence comes from."""

import numpy as np

from foreshock.models.fuzzy import FuzzyVariable, Shape
from foreshock.monitors import STALE, Section, View

EVERY_BOOK = "all"
"""The entity of an indicator that holds for each book without a figure of its own."""


class Source(Section, frozen=True, kw_only=True):
    """A number that informs a node: an `indicator`, or a `monitor`'s `metric`."""

    sets: dict[str, Shape]
    """A fuzzy set for each of the node's states."""
    indicator: str | None = None
    monitor: str | None = None
    metric: str = "probability"
    key: str | None = None
    """The monitor's key. The default is the book, and `*` is the highest of all."""
    share: bool = False
    """Whether the indicator lies from 0 to 1. Any other figure then makes the book unknown."""

    def __post_init__(self) -> None:
        if (self.indicator is None) == (self.monitor is None):
            raise ValueError("give either `indicator` or `monitor`")

    def read(self, view: View, book: str) -> tuple[float, int | None]:
        """The number and its time. NaN with a time is stale; without one, never yet known."""
        if self.indicator:
            latest = view.indicators.latest
            figure = latest(book, self.indicator) or latest(EVERY_BOOK, self.indicator)
            if figure is None:
                return np.nan, None
            return (
                np.nan if self.share and not 0 <= figure.value <= 1 else figure.value,
                figure.time,
            )
        board, key = view.scores.get(self.monitor or ""), self.key or book
        if board is None or self.metric not in board.metrics or not len(board.table):
            return np.nan, None
        values = board.column(self.metric)
        row = (
            np.nan_to_num(values, nan=-np.inf).argmax()
            if key == "*"
            else board.table.row_of.get(key)
        )
        if row is None or (np.isnan(values[row]) and board.table["status"][row] != STALE):
            return np.nan, None
        return float(values[row]), int(board.table["times"][row])

    def is_unmatched(self, view: View) -> bool:
        """Whether the indicator, or the monitor's key, that it names has never appeared."""
        if self.indicator:
            return not any(self.indicator in known for known in view.indicators.entities.values())
        board = view.scores.get(self.monitor or "")
        return self.key not in (None, "*") and (board is None or self.key not in board.table.row_of)


def _between(**peaks: float) -> dict[str, Shape]:
    return FuzzyVariable.from_peaks(peaks).sets


def _share(indicator: str, **peaks: float) -> Source:
    return Source(indicator=indicator, share=True, sets=_between(**peaks))


def usual_sources() -> dict[str, Source]:
    return {
        "business_volume": Source(
            monitor="claims_activity", metric="count_ratio", sets=_between(Low=0.6, High=1.6)
        ),
        "economic_cycle": Source(
            monitor="market_stress", key="*", sets=_between(Up=0.08, Down=0.2)
        ),
        "underwriter_experience": _share("junior_underwriters", Senior=0, Junior=1),
        "assessor_experience": _share("junior_assessors", Senior=0, Junior=1),
        "branch_reliance": _share("branch_reliance", No=0, Yes=1),
        "random_checks": _share("random_checks", No=0, Yes=0.1),
        "loss_adjuster": _share("loss_adjuster", No=0, Yes=1),
    }
