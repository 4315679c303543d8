"""Return, volatility, drawdown and expected shortfall of every price."""

import math
from typing import Annotated

import msgspec
import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.feeds.cadence import bars_per_year
from foreshock.feeds.window import Days
from foreshock.kernels import kernel
from foreshock.models.rolling import (
    drawdown,
    gather_lowest,
    highest,
    mean_of_lowest,
    volatility,
)
from foreshock.monitors import (
    Column,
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
from foreshock.times import format_day

_Window = Annotated[int, msgspec.Meta(ge=2, le=5000)]
_MOVES_SHOWN = 3
_WARMING = -1


class Rolling(Monitor["Rolling.Settings"]):
    """Plain statistics of each price's daily bars, the provisional one included.

    A statistic is warming until its window is full. A return on a close of zero or less is
    undefined, and windows leave it out.
    """

    class Settings(Section, frozen=True):
        volatility_bars: _Window = 20
        """Returns in the volatility's window."""
        shortfall_bars: _Window = 250
        """Returns in the expected shortfall's window."""
        shortfall_tail: Annotated[float, msgspec.Meta(gt=0, le=0.5)] = 0.025
        """The share of them that counts as the tail."""

    name = "rolling"
    may_skip_steps = True
    inputs = (Input("prices"),)
    outputs = (
        Output("return", "Simple return on the previous close", "fraction"),
        Output(
            "volatility",
            "Sample standard deviation of the last 20 returns, times the root of the bars in "
            "the series' own year",
            "fraction",
        ),
        Output("drawdown", "Fall from the highest close so far", "fraction"),
        Output(
            "expected_shortfall",
            "Mean loss on the worst 2.5% of the last 250 days, the boundary day weighted by its "
            "fraction",
            "fraction",
        ),
    )
    rules = (
        Rule(
            name="SharpFall",
            metric="return",
            classes=("share", "index", "fx", "commodity", "crypto", "bond"),
            below=-0.10,
            clear=-0.05,
            severity="info",
            summary="Sharp fall",
            runbook=Runbook(
                what_happened="A price is more than 10% under its previous close.",
                why_it_matters="Limits and hedges that were sized on calmer days may not hold.",
                how_to_investigate="Check the price against a second source, then look for news, "
                "a dividend or a split. See whether the whole market is falling.",
                what_to_do="Review the positions in this instrument. If it has split, declare the "
                "split in the desk file.",
            ),
        ),
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.history_bars = max(settings.volatility_bars, settings.shortfall_bars) + 1
        tail = int(settings.shortfall_bars * settings.shortfall_tail) + 1
        # A digest of the closed bars, so that a tick need not read a year of them.
        self.closed = Table(
            peak=Column(), worst=Column(shape=(tail,)), returns=Column(_WARMING), year=Column()
        )

    def step(self, view: View) -> Reading:
        prices, rows, settings = view.prices, view.prices.changed, self.settings
        bars = prices.closes, prices.returns
        self.closed.follow(prices.keys)
        closed = [self.closed[name] for name in ("peak", "worst", "returns", "year")]
        _digest(prices.rewritten, *bars, prices.earlier_peak, settings.shortfall_bars, *closed)
        values = _measure(
            rows, *bars, prices.days, settings.volatility_bars, settings.shortfall_tail, *closed
        )
        return Reading.of_changed(prices, values)

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        row = view.prices.row_of[key]
        closes, returns, days = (
            view.prices.closes[row],
            view.prices.returns[row],
            view.prices.days[row],
        )
        window = {"return": 1, "volatility": self.settings.volatility_bars}.get(
            metric, self.settings.shortfall_bars
        )
        bars = np.arange(len(closes) - window, len(closes))
        sizes = np.abs(returns[bars]) if window == 1 or metric == "volatility" else -returns[bars]
        largest = bars[np.argsort(-sizes, kind="stable")[:_MOVES_SHOWN]]
        return Explanation(
            [
                Driver(
                    f"move on {format_day(days[bar])}",
                    float(returns[bar]),
                    f"{closes[bar - 1]:.6g} to {closes[bar]:.6g}",
                )
                for bar in largest
                if not math.isnan(returns[bar])
            ]
        )


@kernel
def _digest(
    rows: Ints,
    closes: Floats,
    returns: Floats,
    earlier_peaks: Floats,
    shortfall_bars: int,
    peaks: Floats,
    worst: Floats,
    counts: Ints,
    years: Floats,
) -> None:
    for row in rows:
        peaks[row] = highest(closes[row, :-1], earlier_peaks[row])
        worst[row], years[row] = math.inf, math.nan
        counts[row] = gather_lowest(returns[row, -shortfall_bars:-1], worst[row])
        if math.isnan(closes[row, -shortfall_bars - 1]):
            counts[row] = _WARMING


@kernel
def _measure(
    rows: Ints,
    closes: Floats,
    returns: Floats,
    days: Days,
    volatility_bars: int,
    tail: float,
    peaks: Floats,
    worst: Floats,
    counts: Ints,
    years: Floats,
) -> Floats:
    values = np.full((len(rows), 4), np.nan)
    lowest = np.empty(worst.shape[1])
    for index, row in enumerate(rows):
        values[index, 0] = returns[row, -1]
        if not math.isnan(closes[row, -volatility_bars - 1]):
            if math.isnan(years[row]):
                years[row] = bars_per_year(days[row], volatility_bars)
            values[index, 1] = volatility(returns[row, -volatility_bars:], years[row])
        values[index, 2] = drawdown(closes[row, -1:], peaks[row])
        if counts[row] != _WARMING:
            for place in range(len(lowest)):
                lowest[place] = worst[row, place]
            count = counts[row] + gather_lowest(returns[row, -1:], lowest)
            values[index, 3] = 0.0 - mean_of_lowest(lowest, tail * count)
    return values
