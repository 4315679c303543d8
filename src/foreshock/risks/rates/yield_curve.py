"""The level, slope and inversion of each yield curve."""

from collections.abc import Iterator

import numpy as np

from foreshock.arrays import Flags, Ints
from foreshock.desk.curves import format_tenor, parse_tenor
from foreshock.monitors import (
    Column,
    Diagnostic,
    Driver,
    Explanation,
    Input,
    Monitor,
    Output,
    Reading,
    Rule,
    Runbook,
    Section,
    Table,
    View,
)
from foreshock.risks.rates.slopes import Row, diagnose_slope, read_curves, slope_of
from foreshock.text import listed
from foreshock.times import FOREVER, format_day


class YieldCurve(Monitor):
    """The shape of each [curve](rates.md), on the last day for which both of its tenors are in."""

    class Settings(Section, frozen=True):
        short: str = "2y"
        """The tenor at the short end of the slope."""
        long: str = "10y"
        """The tenor at its long end, which is also the level."""

    name = "yield_curve"
    scope = "curve"
    may_skip_steps = True
    inputs = (Input("curves"),)
    outputs = (
        Output("slope", "The long yield less the short one, in percentage points"),
        Output("level", "The long yield, in per cent"),
        Output("inversion", "How far the slope is under zero, or 0"),
        Output("inverted_days", "Calendar days for which it has been under zero", "count"),
    )
    rules = (
        Rule(
            name="CurveInverted",
            metric="slope",
            below=0.0,
            # A flat curve crosses zero again and again. A quarter point is one move of policy.
            clear=0.25,
            summary="Yield curve inversion",
            runbook=Runbook(
                what_happened="The long yield has fallen below the short one. The alert stands "
                "until it is a quarter of a point above it again.",
                why_it_matters="Borrowing short to lend long now loses money, and the market "
                "expects rates to be cut. A recession has often followed, but a year or two later.",
                how_to_investigate="The drivers say which end has moved. Check both quotes "
                "against a second source, and see the chance of a recession.",
                what_to_do="Tell the head of the desk in working hours, and review carry trades, "
                "funding and positions on the curve's shape.",
            ),
        ),
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._ends = parse_tenor(settings.short), parse_tenor(settings.long)
        if self._ends[0] >= self._ends[1]:
            raise ValueError(f"`short` is {settings.short}; it must be under `long`")
        # An inversion can outlast the window of bars.
        self.inversions = Table(since=Column(FOREVER))

    def step(self, view: View) -> Reading | None:
        return read_curves(self, view, lambda name: self._row(view, name))

    def _row(self, view: View, name: str) -> Row:
        curve = view.curves[name]
        yields = curve.yields(*self._ends)
        if not len(yields.days):
            level = curve.yields(self._ends[1]).values[0, -1:]
            return Row([np.nan, *(level if len(level) else [np.nan]), np.nan, np.nan], yields)
        slopes, row = slope_of(yields), self.inversions.add([name])[0]
        days, since = yields.days, self.inversions["since"]
        # Only closed bars are remembered: the last may yet end on the other side of zero.
        since[row] = _inverted_since(days[:-1], slopes[:-1] < 0, since[row])
        lasted = days[-1] - min(since[row], days[-1]) + 1 if slopes[-1] < 0 else 0
        return Row([slopes[-1], yields.values[1, -1], max(0.0, -slopes[-1]), lasted], yields)

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        if key not in view.curves:
            return Explanation(notes=["The desk no longer has this curve."])
        curve = view.curves[key]
        yields = curve.yields(*self._ends)
        if not len(yields.days):
            return Explanation(input_times=yields.input_times)
        before = np.searchsorted(yields.days, yields.days[-1] - 30)
        (short, long), tenors = yields.values[:, -1], [*map(format_tenor, self._ends)]
        moves = yields.values[:, -1] - yields.values[:, before]
        since = format_day(yields.days[before])
        drivers = [
            Driver(tenor, float(sign * move), f"{now:.2f}%, {move * 100:+.0f} bp since {since}")
            for tenor, sign, now, move in zip(tenors, (-1, 1), (short, long), moves, strict=True)
        ]
        points = round(abs(long - short) * 100, 1) or abs(long - short) * 100
        gap = f"{points:.3g} bp {'under' if long < short else 'over'}"
        headline = f"{key} {tenors[1]} is {long:.2f}%, {gap} {tenors[0]}"
        # A straight line may be far from the true yield, so the page gives the quotes as well.
        unquoted = [format_tenor(years) for years in self._ends if years not in curve.tenors]
        neighbours = [point.years for point in yields.points if point.years not in self._ends]
        quotes = [
            f"{format_tenor(years)} at {curve.yields(*self._ends, years).values[-1, -1]:.2f}%"
            for years in neighbours
        ]
        return Explanation(
            sorted(drivers, key=lambda one: -abs(one.effect)),
            yields.input_times,
            notes=[f"Both yields are those of {format_day(yields.days[-1])}."],
            caveat=f"{listed(unquoted)} interpolated from {listed(quotes)}" if unquoted else "",
            headline=headline if metric == "slope" else "",
        )

    def diagnose(self, view: View) -> Iterator[Diagnostic]:
        place = f"monitors.{view.name_of(self)}"
        for curve in view.curves.values():
            yield from diagnose_slope(place, curve, self._ends, ", or set `short` and `long`")


def _inverted_since(days: Ints, inverted: Flags, remembered: int) -> int:
    """The first day of the inversion in which these days end, if they do."""
    if not len(days) or not inverted[-1]:
        return FOREVER
    if inverted.all():
        return min(remembered, int(days[0]))
    return int(days[len(days) - inverted[::-1].argmin()])
