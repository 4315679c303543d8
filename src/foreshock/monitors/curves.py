"""The desk's yield curves, bound by the desk file or by publishers' names, and read off the bars.

Nothing here is stored: a curve follows from the desk file and from the keys that the desk has.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.desk import suggest
from foreshock.desk.curves import format_tenor, parse_curve
from foreshock.diagnostics import Diagnostic
from foreshock.feeds.asset_classes import BOND
from foreshock.feeds.bars import NO_BAR
from foreshock.feeds.series import Series
from foreshock.feeds.status import STALE, WARMING
from foreshock.feeds.usual_names import Tenor, tenor_of

_DAYS_OUT_OF_STEP = 7
"""How far the last day that tenors share may lie behind the slowest of them."""


class Point(NamedTuple):
    """One quoted tenor of a curve."""

    years: float
    key: str
    series: Series
    row: int

    @property
    def status(self) -> int:
        return int(self.series.status[self.row])

    @property
    def day(self) -> int:
        return int(self.series.days[self.row, -1])


class Yields(NamedTuple):
    """Some tenors of a curve on the days that they all share, oldest first. There may be none."""

    days: Ints
    values: Floats
    """A row for each tenor, in per cent."""
    status: int
    points: Sequence[Point]
    """The quotes that they rest on."""

    @property
    def is_known(self) -> bool:
        return len(self.days) > 0 and self.status != STALE

    @property
    def input_times(self) -> dict[str, int]:
        return {f"{p.series.kind}/{p.key}": int(p.series.times(p.row)) for p in self.points}


def interpolation(quoted: Sequence[float], years: float) -> dict[int, float]:
    """The weights of rising tenors in a straight line to another, or none beyond their ends.

    >>> interpolation([1, 5, 10], 2), interpolation([1, 5, 10], 10), interpolation([1, 5], 10)
    ({0: 0.75, 1: 0.25}, {2: 1.0}, {})
    """
    above = bisect_left(quoted, years)
    if above < len(quoted) and quoted[above] == years:
        return {above: 1.0}
    if above in (0, len(quoted)):
        return {}
    share = (years - quoted[above - 1]) / (quoted[above] - quoted[above - 1])
    return {above - 1: 1 - share, above: share}


@dataclass(frozen=True)
class Curve:
    name: str
    tenors: Sequence[float]
    """In years, rising."""
    sources: Sequence[Sequence[Point]]
    """For each tenor, every series that quotes it: none if the desk file's has yet to come."""

    def yields(self, *years: float) -> Yields:
        """A tenor that the curve lacks lies on a line between its neighbours.

        One that it has is never replaced by them, which would make a late quote look like a move.
        """
        mixes = [interpolation(self.tenors, one) for one in years]
        places = sorted({place for mix in mixes for place in mix})
        points = [point for place in places if (point := best_source(self.sources[place]))]
        status = max((point.status for point in points), default=WARMING)
        if all(mixes) and len(points) == len(places):
            days, closes = _on_shared_days(points)
            if len(days) and days[-1] >= min(point.day for point in points) - _DAYS_OUT_OF_STEP:
                quotes = dict(zip(places, closes, strict=True))
                values = [sum(share * quotes[at] for at, share in mix.items()) for mix in mixes]
                return Yields(days, np.array(values), status, points)
        nothing = np.empty(0, np.int64), np.empty((len(years), 0))
        return Yields(*nothing, max(status, WARMING), points)

    @property
    def has_news(self) -> bool:
        return any(point.series.marks[point.row] for some in self.sources for point in some)


def best_source(sources: Sequence[Point]) -> Point | None:
    """Of several publishers, the one that is alive, latest and most frequent."""

    def doubt(point: Point) -> tuple[bool, int, float]:
        return point.status == STALE, -point.day, point.series.pulses["bar_gap"][point.row]

    heard = [point for point in sources if point.day != NO_BAR]
    return min(heard, key=doubt) if len(heard) > 1 else next(iter(heard), None)


def _on_shared_days(points: Sequence[Point]) -> tuple[Ints, list[Floats]]:
    windows = [point.series.days[point.row] for point in points]
    days = windows[0][windows[0] != NO_BAR]
    for window in windows[1:]:
        days = days[window.take(window.searchsorted(days), mode="clip") == days]
    closes = [
        point.series.closes[point.row, window.searchsorted(days)]
        for point, window in zip(points, windows, strict=True)
    ]
    return days.astype(np.int64), closes


class Curves(Mapping[str, Curve]):
    """By name. Two tenors of one country make a curve, unless the desk file has one for it."""

    def __init__(self, tables: Mapping[str, object], rates: Series, prices: Series) -> None:
        self._tables = {name: parse_curve(table) for name, table in tables.items()}
        self.declared = frozenset(key for table in self._tables.values() for key in table.values())
        """The series that the desk file names."""
        countries = (tenor.curve for tenor in map(tenor_of, self.declared) if tenor)
        self._taken = {*countries, *(name.upper() for name in self._tables)}
        self._series = rates, prices
        self._sizes = [0, 0]
        self._recognised: list[dict[str, Tenor]] = [{}, {}]
        self._curves = self._bind()

    def __getitem__(self, name: str) -> Curve:
        return self._current()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._current())

    def __len__(self) -> int:
        return len(self._current())

    @property
    def has_news(self) -> bool:
        """The engine asks before and after each retirement, so that no change of rows is missed."""
        return any(curve.has_news for curve in self._current().values())

    def _current(self) -> dict[str, Curve]:
        sizes = [len(series) for series in self._series]
        if sizes != self._sizes:
            for series, found, known in zip(
                self._series, self._recognised, self._sizes, strict=True
            ):
                for key in found.keys() - series.row_of.keys():
                    del found[key]
                for key in series.keys[known:][series.asset_classes[known:] == BOND]:
                    if tenor := tenor_of(key, is_price=series.kind == "prices"):
                        found[key] = tenor
            self._sizes, self._curves = sizes, self._bind()
        return self._curves

    def _bind(self) -> dict[str, Curve]:
        named: dict[str, dict[float, list[Point]]] = {}
        for series, found in zip(self._series, self._recognised, strict=True):
            for key, (country, years) in sorted(found.items()):
                point = Point(years, key, series, series.row_of[key])
                named.setdefault(country, {}).setdefault(years, []).append(point)
        curves = {
            name: points
            for name, points in named.items()
            if len(points) > 1 and name not in self._taken
        }
        for name, table in self._tables.items():
            curves[name] = {years: self._points(years, key) for years, key in table.items()}
        return {
            name: Curve(name, sorted(points), [points[years] for years in sorted(points)])
            for name, points in sorted(curves.items())
        }

    def _points(self, years: float, key: str) -> list[Point]:
        homes = (series for series in self._series if key in series.row_of)
        return [Point(years, key, series, series.row_of[key]) for series in homes]

    def diagnose(self) -> Iterator[Diagnostic]:
        """Mistakes in the desk file's tables that only the data, or the names, can show."""
        rates, prices = self._series
        for name, table in self._tables.items():
            for years, key in table.items():
                place, usual = f"curves.{name}.{format_tenor(years)}", tenor_of(key)
                if not self._points(years, key):
                    cause = f"no rate or price is named {key!r}"
                    if keys := rates.row_of or prices.row_of:
                        fix = f"Send it, or correct its name: {suggest(key, keys)}"
                        yield Diagnostic("unmatched", place, cause, fix)
                elif usual and abs(usual.years / years - 1) > 0.1:
                    cause = f"{key!r} is taken for this tenor, though its name says "
                    cause += format_tenor(usual.years)
                    yield Diagnostic("assumed", place, cause, "Correct the table if it is a slip")
                elif years != (first := next(at for at in table if table[at] == key)):
                    cause = f"{key!r} is also the {format_tenor(first)} yield, so the curve is flat"
                    yield Diagnostic("assumed", place, cause, "Correct the table if it is a slip")
