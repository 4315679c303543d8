"""Market features over windows of daily bars: the one implementation for training and serving.

A window is a row of bars, oldest first, padded with NaN on the left. The engine holds one per
key; training slides one along a history.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal, get_args

import msgspec
import numpy as np

from foreshock.arrays import Flags, Floats, Ints
from foreshock.errors import InputError
from foreshock.feeds.asset_classes import AssetClass
from foreshock.feeds.cadence import are_daily
from foreshock.feeds.window import Days
from foreshock.kernels import in_place_kernel, kernel
from foreshock.models.rolling import TRADING_DAYS, annualised

if TYPE_CHECKING:
    from foreshock.feeds.series import Series

MAX_BARS = 2600

type Measure = Literal[
    "level", "change", "return", "trend", "drawdown", "weekly_move", "typical_move", "volatility"
]
_MEASURES = get_args(Measure.__value__)
_LEVEL, _CHANGE, _RETURN, _TREND, _DRAWDOWN, _WEEKLY_MOVE, _TYPICAL_MOVE, _VOLATILITY = range(8)
_WEEK = 5
# A flat price has a volatility of zero, which is very low and not unknown.
_LOG_OF_ZERO = math.log(1e-12)
DAILY_MAX_AGE_DAYS = 7
DIGEST = 3
_NO_DIGESTS = np.empty((0, DIGEST))
type _Bars = Annotated[int, msgspec.Meta(ge=1, le=MAX_BARS)]


class ModelInput(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A series that a model reads."""

    kind: Literal["price", "rate"] = "price"
    key: str | None = None
    """The symbol or series that it is bound to on a desk, unless the desk file says otherwise."""
    max_age_days: Annotated[int, msgspec.Meta(ge=0)] = DAILY_MAX_AGE_DAYS
    """An older value is stale, and its features are unknown."""
    asset_class: AssetClass | None = None
    """In place of a key. The task's input is then each price of this class, and any other input is
    the mean over the rest of the class."""
    weekdays_before: Annotated[int, msgspec.Meta(ge=0, le=5)] = 0
    """Only bars dated at least this long before the forecast's own are read."""

    @property
    def is_daily(self) -> bool:
        """A model of weekly or slower bars has to allow its values a greater age."""
        return self.max_age_days <= DAILY_MAX_AGE_DAYS


class Feature(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One number from an input's latest bars.

    ============  =====================================================================
    level         The last close.
    change        The last close less the close ``bars`` earlier.
    return        The last close over the close ``bars`` earlier, less 1.
    trend         The last close over the mean of the last ``bars`` closes, less 1.
    drawdown      The fall from the highest of the last ``bars`` closes, as a fraction.
    volatility    The root mean square of the last ``bars`` returns, annualised.
    typical_move  Their mean absolute size, scaled to equal volatility for normal returns.
    weekly_move   The same from five-bar returns, which see through stale or bouncing quotes.
    ============  =====================================================================

    It is unknown with fewer than ``min_bars`` values, and a ratio is unknown unless prices are
    above zero.
    """

    input: str
    measure: Measure = "level"
    bars: _Bars = 20
    min_bars: _Bars | None = None
    """Trend, drawdown and the volatilities can start on a part of their window."""
    half_life_bars: Annotated[float, msgspec.Meta(gt=0)] | None = None
    """Weights the volatilities towards recent returns."""
    minus: str | None = None
    """Another input, whose same measure is subtracted, as for a spread of two yields."""
    at_most: float | None = None
    """A higher value counts as this one."""
    log: bool = False

    def __post_init__(self) -> None:
        if (self.min_bars or 0) > self.bars:
            raise InputError("min_bars cannot be more than bars")
        if self.half_life_bars and not self.is_annualised:
            raise InputError("half_life_bars applies only to the measures of volatility")

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.input, self.minus) if self.minus else (self.input,)

    @property
    def depth(self) -> int:
        """How many closes it looks at."""
        if self.measure == "level":
            return 1
        return self.bars + (_WEEK if self.measure == "weekly_move" else 1)

    @property
    def is_annualised(self) -> bool:
        return _MEASURES.index(self.measure) >= _WEEKLY_MOVE

    @property
    def _reads_returns(self) -> bool:
        return _MEASURES.index(self.measure) >= _TYPICAL_MOVE

    def needs_positive(self, kind: str) -> bool:
        """Whether it takes ratios of the closes of these prices or rates."""
        return _RETURN <= _MEASURES.index(self.measure) <= _WEEKLY_MOVE or (
            kind == "prices" and self.is_annualised
        )

    def describe(self) -> str:
        """
        >>> Feature("baa", "change", 60, minus="aaa").describe()
        '60-bar change of baa less that of aaa'
        """
        text = f"{self.measure.replace('_', ' ')} of {self.input}"
        if self.measure != "level":
            text = f"{self.bars}-bar {text}"
        if self.minus:
            text += f" less that of {self.minus}"
        if self.half_life_bars:
            text += f", half-life {self.half_life_bars:g} bars"
        if self.at_most is not None:
            text += f", at most {self.at_most:g}"
        return f"log of the {text}" if self.log else text

    def unlogged(self, value: float) -> float:
        if self.log:
            return 0.0 if value <= _LOG_OF_ZERO else math.exp(value)
        return float(value)

    def show(self, value: float) -> str:
        """A value of the feature, for people.

        >>> Feature("index", "volatility", log=True).show(-1.0)
        '36.8%'
        """
        style = {"level": ".4g", "change": "+.3g", "return": "+.1%", "trend": "+.1%"}
        return format(self.unlogged(value), style.get(self.measure, ".1%"))

    def of_windows(
        self, closes: Floats, returns: Floats, rows: Ints, digests: Floats = _NO_DIGESTS
    ) -> Floats:
        """The measure of one input, for these rows of its windows. A row of -1 gives NaN.

        ``digests``, of shape (windows, DIGEST), keeps the sums over each window's closed bars so
        that a tick need not read them again. Set a row to NaN whenever those bars change.
        """
        decay = 0.5 ** (1 / self.half_life_bars) if self.half_life_bars else 1.0
        code, least = _MEASURES.index(self.measure), self.min_bars or self.bars
        source = returns if self._reads_returns else closes
        return _measure(source, rows, digests, code, self.bars, least, decay)

    def of_series(
        self, series: Series, rows: Ints, daily: bool, digests: Floats = _NO_DIGESTS
    ) -> Floats:
        """The measure of a desk's bars. If it was meant for ``daily`` ones, others give NaN."""
        if daily and self.measure != "level":
            rows = _daily_rows(series.days, rows, self.depth - 1)
        return self.of_windows(series.closes, series.returns, rows, digests)

    def as_of(self, series: Series, rows: Ints, days: Ints, declared: ModelInput) -> Floats:
        """The measure of a desk's bars up to a day for each row. NaN if the last is too old."""
        if declared.is_daily and self.measure != "level":
            rows = _daily_rows(series.days, rows, self.depth - 1)
        bars = series.returns if self._reads_returns else series.closes
        windows = _until(bars, series.days, rows, days, declared.max_age_days, self.depth)
        return self.of_windows(windows, windows, np.arange(len(rows)))

    def too_slow(self, series: Series, rows: Ints) -> Flags:
        """Whether it looks back over bars that are a week or more apart."""
        return ~are_daily(series.days, rows, self.depth - 1) & (self.measure != "level")

    def combine(self, measure_of: Callable[[str], Floats]) -> Floats:
        """The feature, given a way to get the measure of each of its inputs."""
        values = measure_of(self.input)
        if self.minus:
            values = values - measure_of(self.minus)
        if self.at_most is not None:
            values = np.minimum(values, self.at_most)
        return logarithms(values) if self.log else values

    def of_history(self, closes: Floats, *, is_rate: bool = False) -> Floats:
        """The measure on each bar of one history. A rate's returns are its changes.

        >>> Feature("index", "drawdown", bars=3).of_history(np.array([40.0, 44.0, 33.0]))
        array([ nan,  nan, 0.25])
        """
        padded = np.concatenate([np.full(self.depth, np.nan), closes])
        returns = np.diff(padded)
        if not is_rate:
            returns /= np.where((padded[:-1] > 0) & (padded[1:] > 0), padded[:-1], np.nan)
        slide = partial(np.lib.stride_tricks.sliding_window_view, window_shape=self.depth)
        return self.of_windows(slide(padded[1:]), slide(returns), np.arange(len(closes)))


@kernel
def _daily_rows(days: Days, rows: Ints, bars: int) -> Ints:
    return np.where(are_daily(days, rows, bars), rows, -1)


@kernel
def _until(bars: Floats, days: Days, rows: Ints, until: Ints, max_age: int, depth: int) -> Floats:
    windows = np.full((len(rows), depth), np.nan)
    for place, row in enumerate(rows):
        end = np.searchsorted(days[row], until[place], "right") if row >= 0 else 0
        if end and until[place] - days[row, end - 1] <= max_age:
            for back in range(1, min(depth, end) + 1):
                windows[place, depth - back] = bars[row, end - back]
    return windows


@kernel
def logarithms(values: Floats) -> Floats:
    logs = np.empty(len(values))
    for place, value in enumerate(values):
        logs[place] = max(np.log(value), _LOG_OF_ZERO) if value >= 0 else np.nan
    return logs


@kernel
def _measure(
    windows: Floats, rows: Ints, digests: Floats, code: int, bars: int, least: int, decay: float
) -> Floats:
    values = np.full(len(rows), np.nan)
    last = windows.shape[1] - 1
    for place, row in enumerate(rows):
        if row < 0:
            continue
        latest = windows[row, last]
        earlier = windows[row, last - bars] if code <= _RETURN and bars <= last else np.nan
        if code == _LEVEL:
            values[place] = latest
        elif code == _CHANGE:
            values[place] = latest - earlier
        elif code == _RETURN:
            values[place] = latest / earlier - 1 if earlier > 0 and latest > 0 else np.nan
        else:
            if len(digests) and not math.isnan(digests[row, 0]):
                total, weights, count = digests[row, 0], digests[row, 1], digests[row, 2]
            else:
                total, weights, count = _sums(windows, row, code, 2, bars, decay)
                if len(digests):
                    digests[row, 0], digests[row, 1], digests[row, 2] = total, weights, count
            newest, weight, known = _sums(windows, row, code, 1, 1, decay)
            if count + known < least:
                continue
            summary = (newest + decay * total) / (weight + decay * weights)
            if code == _DRAWDOWN:
                summary = max(newest, total)
            if code == _VOLATILITY:
                values[place] = annualised(summary, TRADING_DAYS)
            elif code >= _WEEKLY_MOVE:
                a_year = TRADING_DAYS / (_WEEK if code == _WEEKLY_MOVE else 1)
                values[place] = summary * annualised(math.pi / 2, a_year)
            elif latest > 0 and summary > 0:
                values[place] = latest / summary - 1 if code == _TREND else 1 - latest / summary
    return values


@in_place_kernel
def _sums(
    windows: Floats, row: int, code: int, newest: int, oldest: int, decay: float
) -> tuple[float, float, float]:
    """Over some bars, counted back from 1: the highest close or a weighted sum, the weights' sum,
    and how many values there were."""
    end = windows.shape[1]
    total, weights, weight, count = 0.0, 0.0, 1.0, 0.0
    for back in range(newest, min(oldest, end - _WEEK * (code == _WEEKLY_MOVE)) + 1):
        # Unsigned, so that numba need not allow for an index that counts from the end.
        value = windows[row, np.uint64(end - back)]
        if code == _WEEKLY_MOVE:
            earlier = windows[row, np.uint64(end - back - _WEEK)]
            value = value / earlier - 1 if earlier > 0 and value > 0 else np.nan
        if not math.isnan(value):
            if code == _DRAWDOWN:
                total = max(total, value)
            elif code == _TREND:
                total += value
            else:
                total += weight * (value * value if code == _VOLATILITY else abs(value))
            weights += weight
            count += 1
        weight *= decay
    return total, weights, count
