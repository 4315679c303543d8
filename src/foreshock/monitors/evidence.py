"""The live numbers that a network reads, each with its status and time.

A `Source` is a price, a rate, an indicator or another monitor's score, of one key or of each key
that is scored. `Evidence` is a model's features over its sources. A number of one key comes as one
row, which stands for every key, so the two can be mixed.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial, reduce
from itertools import repeat
from typing import NamedTuple, Self

import numpy as np

from foreshock.arrays import Codes, Floats, Ints, Names
from foreshock.feeds.bars import NO_BAR
from foreshock.feeds.cadence import TRADING_DAYS
from foreshock.feeds.series import Series
from foreshock.feeds.status import LIVE, STALE, WARMING
from foreshock.feeds.usual_names import identity_of
from foreshock.kernels import in_place_kernel
from foreshock.models.features import DIGEST, Feature
from foreshock.monitors.declarations import Input
from foreshock.monitors.view import View
from foreshock.table import Column, Table
from foreshock.times import DAY, NEVER

EACH = "*"
_UNKNOWN = np.full(1, np.nan)

type Reader = Callable[[Feature], Floats]


class Observed(NamedTuple):
    """A number for each key, NaN unless its status is live or closed."""

    values: Floats
    status: Codes
    times: Ints
    days: Ints


class Keys:
    """The keys that are scored in one step. What is looked up for them is looked up once."""

    def __init__(self, names: Sequence[str] | Names) -> None:
        self.names = names
        self.series: Series | None = None
        self.observed: dict[Source, Observed] = {}
        self._rows: dict[int, Ints] = {}

    @classmethod
    def of(cls, series: Series, rows: Ints) -> Self:
        """A series' own keys, for a monitor that reads them whenever any has changed.

        Their bars are read whatever their status, which the monitor passes on with its scores.
        """
        keys = cls(series.keys[rows])
        keys.series, keys._rows[id(series.row_of)] = series, rows
        return keys

    def rows(self, row_of: Mapping[str, int]) -> Ints:
        """-1 for a key that is not there."""
        if id(row_of) not in self._rows:
            found = map(row_of.get, self.names, repeat(-1))
            self._rows[id(row_of)] = np.fromiter(found, np.int64, len(self.names))
        return self._rows[id(row_of)]


@dataclass(eq=False, kw_only=True)
class Source:
    key: str = EACH
    max_age: int | None = None
    """An older number is stale, even if its feed is keeping to its cadence."""

    @property
    def origin(self) -> str:
        """Where its numbers come from, whichever key they are of."""
        raise NotImplementedError

    def __str__(self) -> str:
        return self.origin if self.key == EACH else f"{self.origin} of {self.key}"

    def keys(self, view: View, *, changed_only: bool) -> Sequence[str] | Names:
        """The keys that have such a number, whether or not this source is about them."""
        raise NotImplementedError

    def reader(self, view: View, keys: Keys) -> Reader | None:
        """What gives a feature's measure of this source, unless there is plainly none."""
        return lambda _: self.observe(view, keys).values

    def observe(self, view: View, keys: Keys) -> Observed:
        """The latest numbers, which are not to be changed. A key that has none is warming."""
        if self not in keys.observed:
            subjects = keys if self.key == EACH else Keys([self.key])
            if found := self._find(view, subjects):
                _judge(*found, view.time - self.max_age if self.max_age else NEVER)
            keys.observed[self] = found or _unheard(len(subjects.names))
        return keys.observed[self]

    def _find(self, view: View, keys: Keys) -> Observed | None:
        """New arrays, with a time of ``NEVER`` for a key without a number; None if all are."""
        raise NotImplementedError


@dataclass(eq=False)
class Bars(Source):
    """A price or a rate."""

    kind: str
    daily: bool
    """Whether features that look back are unknown on weekly or slower bars."""
    own_year: bool = False
    """Whether volatility is for the series' own year. A trained model keeps that of training."""

    def __post_init__(self) -> None:
        self.input = Input(self.kind, None if self.key == EACH else self.key, self.max_age)
        # Rebuilt from the bars after a restart, and so never stored.
        self._digests: dict[Feature, Table] = defaultdict(lambda: Table(of=Column(shape=(DIGEST,))))

    @property
    def origin(self) -> str:
        return self.kind

    def __str__(self) -> str:
        return self.kind if self.key == EACH else f"{self.kind}/{self.key}"

    def keys(self, view: View, *, changed_only: bool) -> Names:
        series = view.series(self.kind)
        return series.keys[series.changed] if changed_only else series.keys

    def rows(self, view: View, keys: Keys) -> Ints:
        """In its series, or -1."""
        row_of = view.series(self.kind).row_of
        return keys.rows(row_of) if self.key == EACH else np.array([row_of.get(self.key, -1)])

    def reader(self, view: View, keys: Keys) -> Reader | None:
        series = view.series(self.kind)
        if not len(series) or (self.key != EACH and view.status(self.input) >= WARMING):
            return None
        rows = self.rows(view, keys)
        if self.key == EACH and keys.series is series:
            return partial(self._measure_own, series, rows, series.rewritten)
        if self.key == EACH:
            rows = np.where(self.observe(view, keys).status < WARMING, rows, -1)
        return partial(self._measure, series, rows)

    def _measure(self, series: Series, rows: Ints, feature: Feature, *digests: Floats) -> Floats:
        values = feature.of_series(series, rows, self.daily, *digests)
        if self.own_year and feature.is_annualised:
            values *= np.sqrt(series.bars_per_year(rows) / TRADING_DAYS)
        return values

    def _measure_own(self, series: Series, rows: Ints, rewritten: Ints, feature: Feature) -> Floats:
        digests = self._digests[feature]
        digests.follow(series.keys)
        if len(rewritten):
            digests["of"][rewritten] = np.nan
        return self._measure(series, rows, feature, digests["of"])

    def _find(self, view: View, keys: Keys) -> Observed | None:
        if not len(series := view.series(self.kind)):
            return None
        rows = keys.rows(series.row_of)
        days = series.days[rows, -1].astype(np.int64)
        times = np.where((rows < 0) | (days == NO_BAR), NEVER, series.arrivals(rows))
        return Observed(series.closes[rows, -1], series.status[rows], times, days)


@dataclass(eq=False)
class Figure(Source):
    """The latest figure of an indicator. Its keys are entities."""

    series: str
    default_entity: str | None = None
    """Its figure holds for each entity without one of its own."""
    is_share: bool = False
    """A figure outside 0 to 1 then cannot be trusted, and is stale."""

    @property
    def origin(self) -> str:
        return f"indicators/{self.series}"

    def keys(self, view: View, *, changed_only: bool) -> list[str]:
        if changed_only:
            return [one.entity for one in view.indicators.changed if one.series == self.series]
        return [name for name, known in view.indicators.entities.items() if self.series in known]

    def _find(self, view: View, keys: Keys) -> Observed | None:
        default = view.indicators.latest(self.default_entity or "", self.series)
        latest = [view.indicators.latest(key, self.series) or default for key in keys.names]
        if not any(latest):
            return None
        values = [one.value if one else np.nan for one in latest]
        times = np.array([one.time if one else NEVER for one in latest], np.int64)
        status = [STALE if self.is_share and not 0 <= value <= 1 else LIVE for value in values]
        return Observed(np.array(values, float), np.array(status, np.int8), times, times // DAY)


@dataclass(eq=False)
class Score(Source):
    """An output of another monitor."""

    monitor: str
    metric: str
    highest: bool = False
    """Whether it is the highest of all that monitor's keys."""
    home: str = ""
    """The key that counts in place of the highest, if its score is known."""

    @property
    def origin(self) -> str:
        return f"{self.monitor}.{self.metric}"

    def keys(self, view: View, *, changed_only: bool) -> Sequence[str] | Names:
        if (board := view.scores.get(self.monitor)) is None:
            return []
        return board.table.keys[board.changed] if changed_only else board.table.keys

    def _find(self, view: View, keys: Keys) -> Observed | None:
        board = view.scores.get(self.monitor)
        if board is None or self.metric not in board.metrics or not len(board.table):
            return None
        table, column = board.table, board.column(self.metric)
        rows = keys.rows(table.row_of)
        if self.highest:
            rows = np.full(len(rows), leading_row(table.keys, column, self.home))
        times = np.where(rows < 0, NEVER, table["times"][rows])
        return Observed(column[rows], table["status"][rows], times, table["days"][rows])


def leading_row(keys: Names, scores: Floats, home: str) -> int:
    """That of ``home``, by any of its usual names, if its score is known; else the highest.

    Among a world's indices the highest would always be the wildest, and never the desk's own.
    """
    known = np.flatnonzero(~np.isnan(scores)).tolist() if home else []
    at_home = (row for row in known if identity_of(keys[row]) == identity_of(home))
    return next(at_home, int(np.fmax(scores, -np.inf).argmax()))


class Evidence:
    """Features, over ``sources`` that go by the names of their inputs.

    A feature is unknown if one of its inputs is left out, absent, stale or short of bars.
    """

    def __init__(self, features: Mapping[str, Feature], sources: Mapping[str, Source]) -> None:
        self.features, self.sources = features, sources
        self._reads = {name: {*feature.inputs} for name, feature in features.items()}
        self.depth = max((feature.depth for feature in features.values()), default=1)
        self.inputs = [
            one.input if isinstance(one, Bars) else Input("indicators", one.series)
            for one in sources.values()
            if isinstance(one, Bars | Figure)
        ]
        self.scores = [(s.monitor, s.metric) for s in sources.values() if isinstance(s, Score)]

    def sources_of(self, feature: str) -> list[Source]:
        return [self.sources[one] for one in self.features[feature].inputs if one in self.sources]

    def values(self, view: View, keys: Keys) -> dict[str, Floats]:
        readers = {n: read for n, one in self.sources.items() if (read := one.reader(view, keys))}

        def measure(feature: Feature, name: str) -> Floats:
            return readers[name](feature)

        return {
            name: feature.combine(partial(measure, feature))
            if readers.keys() >= self._reads[name]
            else _UNKNOWN
            for name, feature in self.features.items()
        }

    def observe(self, view: View, keys: Keys) -> dict[str, Observed]:
        """Each feature's values, with the status and time of the worst of its sources."""
        found = {}
        for name, values in self.values(view, keys).items():
            one = reduce(_worse, [source.observe(view, keys) for source in self.sources_of(name)])
            status = np.maximum(one.status, np.isnan(values) * np.int8(WARMING))
            found[name] = Observed(values, status, one.times, one.days)
        return found

    def slow_rows(self, view: View, keys: Keys, feature: str, source: Source) -> Ints:
        """The rows of a source's series whose bars are too far apart for the feature."""
        if not (isinstance(source, Bars) and source.daily):
            return np.empty(0, np.int64)
        rows = source.rows(view, keys)
        rows = rows[rows >= 0]
        return rows[self.features[feature].too_slow(view.series(source.kind), rows)]

    def why_unknown(self, view: View, key: str, feature: str) -> str:
        keys, sources = Keys([key]), self.sources_of(feature)
        if left_out := self._reads[feature] - self.sources.keys():
            return f"the desk file leaves out its input {min(left_out)}"
        for source in sources:
            found = source.observe(view, keys)
            name = replace(source, key=key) if source.key == EACH else source
            if found.times[0] == NEVER:
                return f"nothing has been heard of {name}"
            if found.status[0] == STALE:
                return f"{name} is stale"
            if not isinstance(source, Bars):
                return f"{name} is not known"
            if found.values[0] <= 0 and self.features[feature].needs_positive(source.kind):
                return f"a change in per cent means nothing for {name}, at zero or less"
        if any(len(self.slow_rows(view, keys, feature, source)) for source in sources):
            return "it needs daily bars"
        return "it needs more bars"


@lru_cache(maxsize=8)
def _unheard(size: int) -> Observed:
    blanks = (np.nan, np.int8(WARMING), NEVER, np.int64(NO_BAR))
    return Observed(*(np.full(size, blank) for blank in blanks))


@in_place_kernel
def _judge(values: Floats, status: Codes, times: Ints, days: Ints, oldest: int) -> None:
    for row in range(len(values)):
        if times[row] == NEVER:
            status[row], days[row] = WARMING, NO_BAR
        elif times[row] < oldest:
            status[row] = STALE
        elif math.isnan(values[row]):
            status[row] = max(status[row], WARMING)
        if status[row] >= WARMING:
            values[row] = np.nan


def _worse(one: Observed, other: Observed) -> Observed:
    status, times = np.maximum(one.status, other.status), np.minimum(one.times, other.times)
    return Observed(one.values, status, times, np.maximum(one.days, other.days))
