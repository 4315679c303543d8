"""The desk as a monitor sees it in one step."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from foreshock.diagnostics import Diagnostic
from foreshock.feeds.bars import NO_BAR
from foreshock.feeds.claims import ClaimChange
from foreshock.feeds.events import Command, Position
from foreshock.feeds.indicators import Indicators
from foreshock.feeds.series import Series
from foreshock.feeds.status import STALE, WARMING
from foreshock.monitors.curves import Curves
from foreshock.monitors.declarations import Input, Output
from foreshock.monitors.forecasts import Forecast
from foreshock.monitors.scores import Scoreboard
from foreshock.times import DAY, NEVER


class Peer(Protocol):
    """What one monitor may know of another, besides its scores."""

    inputs: Sequence[Input]
    outputs: Sequence[Output]
    model_version: str
    forecast: Forecast | None

    def money_at_stake(self) -> Mapping[str, float]: ...


class Diagnosis(Protocol):
    def faults(self) -> list[Diagnostic]:
        """Failed monitors, and limits on unknown figures."""

    def unmatched(self) -> list[Diagnostic]:
        """Names in the desk file that match nothing."""

    def stuck(self) -> list[Diagnostic]:
        """Pages that cannot resolve, because their scores are unknown."""


@dataclass(slots=True)
class View:
    prices: Series
    rates: Series
    indicators: Indicators
    scores: Mapping[str, Scoreboard]
    """The latest scores of each running monitor, by its name in the desk file."""
    monitors: Mapping[str, Peer]
    diagnosis: Diagnosis = field(init=False)
    curves: Curves = field(init=False)
    kept: Callable[[], Container[str]] = frozenset
    """Gives the prices and rates that the desk file names or a monitor depends on."""
    time: int = NEVER
    afresh: bool = False
    """Whether the desk file or a model has just changed, so that every key is due a score."""
    is_new_day: bool = False
    """Whether this is the day's first step in which rules are judged."""
    is_quiet: bool = False
    """Whether the scores are only to be shown. A replay may skip such a step."""
    refusals: Mapping[str, int] = field(default_factory=dict)
    """For each stream that has reached the desk's limit on keys, the events left out so far."""
    claims: Sequence[ClaimChange] = field(default_factory=tuple)
    """New in this step, as are positions and commands, and in time order."""
    positions: Sequence[Position] = field(default_factory=tuple)
    commands: Sequence[Command] = field(default_factory=tuple)
    """Those addressed to the monitor that is running."""

    @property
    def day(self) -> int:
        return self.time // DAY

    def series(self, kind: str) -> Series:
        if kind == "prices":
            return self.prices
        if kind == "rates":
            return self.rates
        raise ValueError(f"the series are 'prices' and 'rates', not {kind!r}")

    def name_of(self, monitor: object) -> str:
        """The name of a running monitor's table in the desk file."""
        return next(name for name, one in self.monitors.items() if one is monitor)

    def row(self, source: Input) -> int | None:
        """The row of one price or rate, once it has a bar."""
        series = self.series(source.kind)
        row = series.row_of.get(source.key or "")
        return None if row is None or series.days[row, -1] == NO_BAR else row

    def status(self, source: Input) -> int:
        """The status of one price or rate: warming until it is first heard from."""
        series, row = self.series(source.kind), self.row(source)
        if row is None:
            return WARMING
        if source.max_age is not None and self.time - series.arrivals(row) > source.max_age:
            return STALE
        return int(series.status[row])
