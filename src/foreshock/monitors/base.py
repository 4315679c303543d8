"""The class that every monitor extends, and what its methods return."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import msgspec

from foreshock.archive import Tree
from foreshock.arrays import Codes, Floats, Ints, Names
from foreshock.desk.rules import Rule, Severity
from foreshock.diagnostics import Diagnostic
from foreshock.feeds.events import TICK_FIELDS
from foreshock.feeds.series import Series
from foreshock.monitors.declarations import Input, Output, Scope
from foreshock.monitors.forecasts import Forecast
from foreshock.monitors.retired import SERIES_SCOPES, Retired
from foreshock.monitors.state import own_tables, reachable_tables
from foreshock.monitors.view import View
from foreshock.sections import Section
from foreshock.table import Table


class Driver(msgspec.Struct, frozen=True):
    name: str
    effect: float
    """How much of the score it accounts for, in the score's own unit."""
    detail: str = ""
    """Its present state in a few words, such as "0.42, high"."""


class Node(msgspec.Struct, frozen=True):
    """A node to draw: ``beliefs`` are its evidence if it is observed, else its posterior."""

    name: str
    states: list[str]
    beliefs: list[float]
    parents: list[str] = []
    observed: bool = False
    value: float | None = None


class Explanation(msgspec.Struct, frozen=True):
    drivers: list[Driver] = []
    """The strongest first."""
    input_times: dict[str, int] = {}
    """When each input was last struck. The engine adds declared prices and rates itself."""
    network: list[Node] = []
    notes: list[str] = []
    caveat: str = ""
    """A few words without which an alert's summary would mislead."""
    headline: str = ""
    """What an alert says in place of its metric and level, if there is a plainer way."""


class Notice(msgspec.Struct, frozen=True):
    """An event that is neither score nor alert. The engine fills in ``id`` and what follows."""

    topic: Literal["review", "signals"]
    key: str
    body: dict[str, Any]
    id: str = ""
    desk: str = ""
    monitor: str = ""
    time: int = 0


@dataclass(frozen=True, slots=True)
class Reading:
    """New values for the keys that changed: one row per key, one column per output.

    NaN means unknown. The engine blanks the rows that are stale.
    """

    keys: Sequence[str] | Names
    values: Floats
    status: Codes | int
    days: Ints | None = None
    """The day of the bar that each row describes. The default is the step's own day."""
    notices: Sequence[Notice] = field(default_factory=tuple)
    series: Series | None = None

    @classmethod
    def of_changed(cls, series: Series, values: Floats) -> Self:
        """A row for each of ``series.changed``, with that key's own status and bar's day."""
        rows = series.changed
        return cls(
            series.keys[rows], values, series.status[rows], series.days[rows, -1], (), series
        )


class Monitor[S = Any]:
    """A deterministic function of the views that it is shown: no clock, no I/O after ``__init__``.

    ``step`` runs when an input or a monitor that it reads has changed, and perhaps more than once
    at one time. All that it remembers belongs in ``Table`` attributes, which are checkpointed; a
    monitor with other state overrides ``snapshot`` and ``restore``. ``__init__`` may narrow the
    declarations to suit its settings, and refuses bad ones by raising ``ValueError``. ``S`` is its
    ``Settings``, for type checkers.
    """

    class Settings(Section, frozen=True):
        """The fields of the monitor's table in the desk file."""

    name: ClassVar[str]
    default: ClassVar[bool] = True
    """Whether it runs when the desk file does not mention it."""
    scope: Scope = "instrument"
    """What its keys are. An alert about the market covers those about single instruments."""
    inputs: Sequence[Input] = ()
    reads: Sequence[str] = ()
    """Monitors that run before this one, if they are switched on, or ``"*"`` for all others."""
    needs: Sequence[tuple[str, str]] = ()
    """Monitors and metrics without which the desk must not start."""
    outputs: Sequence[Output] = ()
    """The headline figure first."""
    rules: Sequence[Rule] = ()
    history_bars: int = 0
    """How deep a window of bars it needs. It gets at least 260."""
    daily: bool = False
    """Whether to run in the first step of each day even if no input changed."""
    may_skip_steps: bool = False
    """Whether its scores depend on the bars as they stand, and not on how often it has run. A desk
    with only such monitors judges its rules less often while prices barely move."""
    urgent_size: float = math.inf
    """A move of this many sigmas is judged at once, and not at the end of its step."""
    model_version: str = ""
    forecast: Forecast | None = None
    """Set by a monitor whose probabilities should be scored as their outcomes mature."""

    def __init__(self, settings: S) -> None:
        self.settings = settings

    def step(self, view: View) -> Reading | None:
        raise NotImplementedError

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        """Why a score is what it is. Called for alerts and pages, so it must change no state."""
        return Explanation()

    def diagnose(self, view: View) -> Iterable[Diagnostic]:
        """What it is leaving out, assuming or lacking at present. It must change no state.

        The engine itself names declared inputs that have not come, and rules that match no key.
        """
        return ()

    def exceedance(self, view: View, keys: Names, metric: str, level: float) -> Floats:
        """The chance that the metric is above a level, for rules that ask for confidence."""
        raise NotImplementedError

    def triage(
        self, view: View, rule: Rule, fired: Sequence[str], firing: Sequence[str]
    ) -> Mapping[str, Severity]:
        """For a monitor that rations its pages: the keys to announce now, and how severely.

        The rule has just ``fired`` for some keys, and these are announced in any case. Any key that
        was ``firing`` already is announced again, as the next stage of its incident.
        """
        return {}

    def money_at_stake(self) -> Mapping[str, float]:
        """For a monitor of holdings: the gross exposure to each price, in the desk's currency."""
        return {}

    def depends_on(self) -> Iterable[str]:
        """The prices and rates that must not retire. By default, those that ``inputs`` names."""
        return [one.key for one in self.inputs if one.key and one.kind in TICK_FIELDS]

    def forget(self, view: View, retired: Retired) -> None:
        """Take keys out of its tables, just before they leave the view and later rows move up.

        Only a monitor that keeps keys or rows elsewhere has more to do.
        """
        keys, own = retired.keys_in(self.scope), view.scores[view.name_of(self)].table.row_of
        read = [one.kind for one in self.inputs if one.kind in TICK_FIELDS and not one.key]
        for table in reachable_tables(self):
            # One that scores books, say, may still keep a table of prices.
            is_of_series = self.scope not in SERIES_SCOPES and any(
                table.row_of.keys() <= view.series(kind).row_of.keys() for kind in read
            )
            is_of_series &= table.row_of.keys() != own.keys()
            retired.remove_from(table, keys | retired.names if is_of_series else keys)

    def snapshot(self) -> Tree:
        return {name: table.snapshot() for name, table in self._tables().items()}

    def restore(self, snapshot: Tree) -> None:
        """Take what still applies: the settings may have changed since the snapshot."""
        for name, table in self._tables().items():
            if name in snapshot:
                table.restore(snapshot[name])

    @property
    def keeps_own_state(self) -> bool:
        return type(self).snapshot is not Monitor.snapshot

    def _tables(self) -> Mapping[str, Table]:
        return own_tables(self, nested=not self.keeps_own_state)
