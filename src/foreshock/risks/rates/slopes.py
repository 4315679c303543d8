"""What the monitors of curves share: a slope, a row for each curve, and why it may be unknown."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from foreshock.arrays import Floats
from foreshock.desk.curves import format_tenor
from foreshock.monitors import STALE, Diagnostic, Monitor, Reading, View
from foreshock.monitors.curves import Curve, Yields, interpolation
from foreshock.text import listed


class Row(NamedTuple):
    values: Sequence[float] | Floats
    yields: Yields
    """They give the row its status and its day."""


def slope_of(yields: Yields) -> Floats:
    """Rounded, so that equal yields are not inverted by the last bit of an interpolation."""
    return np.round(yields.values[-1] - yields.values[0], 9)


def read_curves(monitor: Monitor, view: View, row_of: Callable[[str], Row]) -> Reading | None:
    """A row for each curve that has changed, and an unknown one for each that has gone."""
    curves, board = view.curves, view.scores[view.name_of(monitor)].table
    rows = {name: row_of(name) for name, curve in curves.items() if curve.has_news}
    # After a change of desk file the engine does this itself, and ends their alerts too.
    known = () if view.afresh else board.keys[board["status"] != STALE]
    gone = [name for name in known if name not in curves]
    if not (rows or gone):
        return None
    values = np.full((len(rows) + len(gone), len(monitor.outputs)), np.nan)
    status, days = np.full(len(values), STALE, np.int8), np.full(len(values), view.day)
    for place, (figures, yields) in enumerate(rows.values()):
        values[place], status[place] = figures, yields.status
        if len(yields.days):
            days[place] = yields.days[-1]
    return Reading([*rows, *gone], values, status, days)


def diagnose_slope(
    place: str, curve: Curve, ends: Sequence[float], other_fix: str = ""
) -> Iterator[Diagnostic]:
    yields = curve.yields(*ends)
    for years in ends:
        mix, lack = interpolation(curve.tenors, years), f"{curve.name} has no {format_tenor(years)}"
        if not mix:
            cause = f"the curve {lack} yield, nor one on each side of it, so its slope is unknown"
            yield Diagnostic("missing_input", place, cause, f"Send that tenor{other_fix}")
            return
        if len(mix) > 1:
            neighbours = listed([format_tenor(curve.tenors[at]) for at in mix])
            cause = f"the curve {lack} yield, so it is read off a line between {neighbours}"
            yield Diagnostic("assumed", place, cause, f"Send that tenor{other_fix}")
    if not len(yields.days) and len(yields.points) > 1 and yields.status != STALE:
        keys = listed([point.key for point in yields.points])
        cause = f"{keys} share no recent day, so the slope of {curve.name} is unknown"
        yield Diagnostic("missing_input", place, cause, "Send them for the same days")
