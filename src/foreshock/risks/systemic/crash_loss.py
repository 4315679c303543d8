"""What each share may be expected to lose if the market crashes."""

import math
from collections.abc import Sequence
from typing import Annotated

import msgspec
import numpy as np

from foreshock.arrays import Codes, Flags, Floats, Ints
from foreshock.feeds.marks import REWRITTEN
from foreshock.feeds.window import Days
from foreshock.kernels import kernel
from foreshock.monitors import (
    Column,
    Explanation,
    Input,
    Monitor,
    Output,
    Reading,
    Retired,
    Section,
    View,
)
from foreshock.risks.systemic.panel import (
    LEAST_RETURNS,
    LEAST_SHARES,
    YEAR,
    Panel,
    bars_between,
    daily_return,
    market_returns,
)

_HALF_LIFE_DAYS = 126
_LEAST_SLOPE, _GREATEST_SLOPE = -2.0, 4.0


class CrashLoss(Monitor["CrashLoss.Settings"]):
    """Each share's long-run marginal expected shortfall: its loss if the market falls by 40%.

    The formula is V-Lab's, on Welch's robust beta, and is worked out once a week. It needs ten
    shares or a named market, and has no rule.
    """

    class Settings(Section, frozen=True):
        market: str | None = None
        """The price that stands for the market. The default is the mean of the desk's shares."""
        fall: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.4
        """How far the market falls in the crash."""

    name = "crash_loss"
    may_skip_steps = True
    inputs: Sequence[Input] = (Input("prices"),)
    outputs = (
        Output("loss", "The share's expected loss in a crash of the market", "fraction"),
        Output("beta", "Its beta to the market, with recent days counting most"),
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if settings.market:
            self.inputs = (Input("prices"), Input("prices", settings.market))
        self.panel = Panel(beta=Column(), shown=Column(np.int8(-1)))

    def step(self, view: View) -> Reading | None:
        if view.is_quiet:
            return None
        prices, panel = view.prices, self.panel
        _, is_new_week = panel.advance(view)
        if panel.count < (1 if self.settings.market else LEAST_SHARES):
            return None
        is_share, betas, shown = (panel.keys[name] for name in ("is_share", "beta", "shown"))
        if is_new_week:
            shares = np.flatnonzero(is_share)
            market = market_returns(prices.returns, prices.days, self._market(view), panel.day)
            betas[shares] = _betas(prices.returns, prices.days, shares, panel.day, market)
        if not len(
            rows := _with_news(is_share, prices.changed, prices.marks, prices.status, shown)
        ):
            return None
        shown[rows] = status = prices.status[rows]
        losses = 1 - (1 - self.settings.fall) ** betas[rows]
        values = np.column_stack([losses, betas[rows]])
        return Reading(prices.keys[rows], values, status, prices.days[rows, -1].astype(np.int64))

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        market = self.settings.market or "the mean of the desk's shares"
        return Explanation(notes=[f"The crash is a fall of {self.settings.fall:.0%} in {market}."])

    def forget(self, view: View, retired: Retired) -> None:
        self.panel.keys.drop(retired.names)

    def _market(self, view: View) -> Ints:
        if not self.settings.market:
            return np.flatnonzero(self.panel.keys["is_share"])
        row = view.prices.row_of.get(self.settings.market)
        return np.array([] if row is None else [row], np.int64)


@kernel
def _with_news(is_share: Flags, changed: Ints, marks: Codes, statuses: Codes, shown: Codes) -> Ints:
    """A tick within a bar changes nothing here, so most steps have no row to post."""
    return changed[(is_share & ((marks & REWRITTEN > 0) | (statuses != shown)))[changed]]


@kernel
def _betas(returns: Floats, days: Days, rows: Ints, day: int, market: Floats) -> Floats:
    """Welch (2022): weighted least squares, with each return kept between -2 and 4 times the
    market's, so that a share's own news does not pass for exposure."""
    weights = 0.5 ** (np.arange(YEAR, 0, -1) / _HALF_LIFE_DAYS)
    betas = np.full(len(rows), np.nan)
    for index, row in enumerate(rows):
        own, own_days = returns[row], days[row]
        first, end = bars_between(own_days, day - YEAR, day)
        count, total, own_sum, market_sum, products, squares = 0, 0.0, 0.0, 0.0, 0.0, 0.0
        for bar in range(first, end):
            place = own_days[bar] - day + YEAR
            value, common, weight = daily_return(own, own_days, bar), market[place], weights[place]
            if not math.isnan(value + common):
                one, other = _LEAST_SLOPE * common, _GREATEST_SLOPE * common
                value = min(max(value, min(one, other)), max(one, other))
                count, total = count + 1, total + weight
                own_sum, market_sum = own_sum + weight * value, market_sum + weight * common
                products += weight * value * common
                squares += weight * common * common
        if count >= LEAST_RETURNS:
            spread = squares - market_sum * market_sum / total
            betas[index] = (products - own_sum * market_sum / total) / spread
    return betas
