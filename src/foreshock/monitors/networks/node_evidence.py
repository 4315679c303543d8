"""How a node of a drawn network gets its evidence: a live number, read through fuzzy sets."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from foreshock.arrays import Codes, Flags, Floats, Ints, Names
from foreshock.feeds.bars import NO_BAR
from foreshock.feeds.cadence import TRADING_DAYS
from foreshock.models.features import DAILY_MAX_AGE_DAYS, MAX_BARS, Feature, Measure
from foreshock.models.fuzzy import FuzzyVariable, Shape
from foreshock.monitors import LIVE, STALE, WARMING, Duration, Input, Section, View
from foreshock.times import DAY, NEVER

EACH = "*"
Source = tuple[str, str | None]

# A yearly figure is due again after a year; half a year more allows for late publication.
_INDICATOR_MAX_AGE = 550 * DAY


class Observed(NamedTuple):
    """A binding's number for each key, NaN unless the status is live or closed."""

    values: Floats
    status: Codes
    times: Ints
    days: Ints


class Keys:
    """The keys being scored. Bindings that share a source look up their rows in it once."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._rows: dict[Source, Ints] = {}

    def rows(self, source: Source, row_of: Mapping[str, int]) -> Ints:
        """-1 for a key that the source does not have."""
        if source not in self._rows:
            found = map(row_of.get, self.names, repeat(-1))
            self._rows[source] = np.fromiter(found, np.int64, len(self.names))
        return self._rows[source]


class Binding(Section, frozen=True, kw_only=True):
    price: str | None = None
    """A symbol, or ``*`` for each."""
    rate: str | None = None
    """A series, or ``*`` for each."""
    indicator: str | None = None
    score: str | None = None
    """Another monitor's output, written ``monitor.metric``."""
    key: str = EACH
    """The entity of an indicator, or the key of a score."""
    measure: Measure = "level"
    bars: Annotated[int, msgspec.Meta(ge=1, le=MAX_BARS)] = 20
    minus: str | None = None
    """A second price or rate, whose same measure is subtracted."""
    peaks: dict[str, float] = {}
    """Where each state is fully true. Short for triangular sets."""
    sets: dict[str, Shape] = {}
    max_age: Duration | None = None
    optional: bool = False
    """Leave the node unobserved when its number is unknown, instead of giving no score."""

    def __post_init__(self) -> None:
        if sum(map(bool, (self.price, self.rate, self.indicator, self.score))) != 1:
            raise ValueError("give exactly one of price, rate, indicator and score")
        if bool(self.peaks) == bool(self.sets):
            raise ValueError("give the node's states as either peaks or sets")
        if self.score and "." not in self.score:
            raise ValueError("write score as monitor.metric, such as rolling.volatility")
        if self.price or self.rate:
            if self.key != EACH:
                raise ValueError(
                    "key is for an indicator or a score; price and rate name their own"
                )
        elif self.minus or self.measure != "level":
            raise ValueError("measure and minus are for a price or a rate")

    @property
    def subject(self) -> str:
        """Whose number it is, or ``EACH``."""
        return self.price or self.rate or self.key

    @property
    def output(self) -> tuple[str, str]:
        """The monitor and metric of a score."""
        monitor, _, metric = (self.score or "").partition(".")
        return monitor, metric

    @property
    def kind(self) -> str:
        return "prices" if self.price else "rates" if self.rate else "indicators"

    @property
    def source(self) -> Source:
        return ("scores", self.output[0]) if self.score else (self.kind, self.indicator)

    @property
    def feature(self) -> Feature:
        return Feature(self.subject, self.measure, self.bars)

    @property
    def is_daily(self) -> bool:
        """Whether its bars are taken to be days. A longer `max_age` says that they are not."""
        return bool(self.price) and (self.max_age or 0) <= DAILY_MAX_AGE_DAYS * DAY

    @property
    def inputs(self) -> list[Input]:
        if self.score:
            return []
        keys = [self.indicator] if self.indicator else filter(None, [self.subject, self.minus])
        return [Input(self.kind, None if key == EACH else key) for key in keys]

    def variable(self, node: str, states: Sequence[str]) -> FuzzyVariable:
        """The sets in the order of the node's states."""
        named = self.sets or self.peaks
        if set(named) != set(states):
            raise ValueError(
                f"evidence.{node} has sets for {', '.join(named)}, "
                f"and the node's states are {', '.join(states)}"
            )
        rising = dict(sorted(self.peaks.items(), key=lambda peak: peak[1]))
        sets = self.sets or FuzzyVariable.from_peaks(rising).sets
        return FuzzyVariable({state: sets[state] for state in states}, f"evidence.{node}")

    def keys(self, view: View, *, changed_only: bool) -> Sequence[str] | Names:
        """The keys that its source has, whether or not this binding is about them."""
        if self.score:
            board = view.scores[self.output[0]]
            return board.table.keys[board.changed] if changed_only else board.table.keys
        if not self.indicator:
            series = view.series(self.kind)
            return series.keys[series.changed] if changed_only else series.keys
        if changed_only:
            return [one.entity for one in view.indicators.changed if one.series == self.indicator]
        return [name for name, known in view.indicators.entities.items() if self.indicator in known]

    def observe(self, view: View, keys: Keys) -> Observed:
        """One value if the subject is fixed, or one for each key."""
        subjects = keys if self.subject == EACH else Keys([self.subject])
        if self.indicator:
            return self._published(view, self.indicator, subjects.names)
        if self.score:
            return self._scored(view, subjects)
        first = self._measured(view, subjects)
        if not self.minus:
            return first
        second = self._measured(view, Keys([self.minus]))
        return Observed(
            first.values - second.values,
            np.maximum(first.status, second.status),
            np.minimum(first.times, second.times),
            np.maximum(first.days, second.days),
        )

    def _measured(self, view: View, keys: Keys) -> Observed:
        series = view.series(self.kind)
        rows = keys.rows(self.source, series.row_of)
        rows = rows[known := rows >= 0]
        values = self.feature.of_series(series, rows, daily=self.is_daily)
        if self.measure in ("volatility", "typical_move", "weekly_move"):
            # A trained model keeps the year of its training. Drawn states are in the series' own.
            values *= np.sqrt(series.bars_per_year(rows) / TRADING_DAYS)
        days = series.days[rows, -1]
        times = np.where(days == NO_BAR, NEVER, series.arrivals(rows))
        return self._judged(view, known, Observed(values, series.status[rows], times, days))

    def _scored(self, view: View, keys: Keys) -> Observed:
        monitor, metric = self.output
        table, column = view.scores[monitor].table, view.scores[monitor].column(metric)
        rows = keys.rows(self.source, table.row_of)
        rows = rows[known := rows >= 0]
        found = Observed(column[rows], *(table[name][rows] for name in ("status", "times", "days")))
        return self._judged(view, known, found)

    def _published(self, view: View, series: str, entities: Sequence[str]) -> Observed:
        latest = [view.indicators.latest(entity, series) for entity in entities]
        figures = [figure for figure in latest if figure is not None]
        times = np.array([figure.time for figure in figures], np.int64)
        values = np.array([figure.value for figure in figures], np.float64)
        found = Observed(values, np.full(len(figures), LIVE, np.int8), times, times // DAY)
        return self._judged(view, np.array([figure is not None for figure in latest], bool), found)

    def _judged(self, view: View, known: Flags, found: Observed) -> Observed:
        """A key that was not found is warming, and a value that is too old is stale."""
        if not known.all():
            blanks = (np.nan, np.int8(WARMING), NEVER, NO_BAR)
            whole = [np.full(len(known), blank) for blank in blanks]
            for column, part in zip(whole, found, strict=True):
                column[known] = part
            found = Observed(*whole)
        values, status, times, days = found
        if max_age := self.max_age or (self.indicator and _INDICATOR_MAX_AGE):
            status[(times > NEVER) & (times < view.time - int(max_age))] = STALE
        status = np.maximum(status, np.isnan(values) * np.int8(WARMING))
        return Observed(np.where(status < WARMING, values, np.nan), status, times, days)
