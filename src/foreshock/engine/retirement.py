"""Retiring keys that have ended, by themselves or by command.

A retired key leaves every table, and the rows after it move up. So nothing ever meets a gap, and a
key that comes back is new. It happens before a step's monitors run, on the events alone.
"""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import msgspec
import numpy as np

from foreshock.desk import Desk
from foreshock.engine.alerts import REFUSED, Alert, answer, identify
from foreshock.engine.registry import Registry
from foreshock.feeds import endings
from foreshock.feeds.events import TICK_FIELDS, Command
from foreshock.feeds.status import STALE
from foreshock.monitors import View
from foreshock.monitors.retired import Retired
from foreshock.monitors.scores import Scores
from foreshock.text import counted, listed, nearest
from foreshock.times import HOUR, NEVER

DESK, RETIRE = "*", "retire"
"""The command's monitor, which no desk file can name, and its action."""
RETIREMENT = "KeysRetired"
"""The rule of the record that each retirement leaves among the alerts. It never fires."""
_NAMED = 20
_OTHER_SCOPES = ("country", "book", "portfolio")


class _Arguments(msgspec.Struct, forbid_unknown_fields=True):
    keys: list[str]


class Departure(NamedTuple):
    names: set[str]
    scores: list[Scores]
    """Each key's last, which is unknown."""
    alerts: list[Alert]


class Retirement:
    def __init__(self, desk: Desk, registry: Registry, view: View) -> None:
        self._desk, self._registry, self._view = desk, registry, view
        self._series = view.prices, view.rates
        rules = [table.get("keys", ()) for table in desk.rules.values()]
        named = _words([list(desk.prices), list(desk.rates), list(desk.monitors.values()), rules])
        self._named = {key for word in named for key in (word, _unqualified(word))}
        self._named |= view.curves.declared
        self.swept = NEVER
        """The hour of the latest tick when ended keys were last looked for."""

    def kept(self) -> set[str]:
        """The keys that never retire by themselves, and whose silence is never expected."""
        return {*self._named, *self._needed(), *self._view.indicators.entities}

    def advance(self, commands: Sequence[Command]) -> Departure | None:
        orders = [one for one in commands if (one.monitor, one.action) == (DESK, RETIRE)]
        names = self._ended()
        if not (orders or names):
            return None
        departure = Departure(set(), [], [])
        if names:
            self._remove(names, "it has ended", departure)
            incident = identify(self._desk.name, RETIREMENT, self._view.time)
            summary = f"{_in_words(names)} ended, and retired"
            departure.alerts.append(self._record(incident, summary))
        for command in orders:
            self._obey(command, departure)
        return departure

    def _needed(self) -> dict[str, str]:
        """Each key that some monitor cannot do without, and why."""
        needed: dict[str, str] = {}
        for name, runner in self._registry.runners.items():
            needed |= dict.fromkeys(runner.depends_on(), f"{name} depends on it")
        # A position of this very step has yet to reach its monitor.
        held = (one.symbol for one in self._view.positions if one.quantity)
        return dict.fromkeys(held, "it is held") | needed

    def _obstacle(self) -> str:
        for name, runner in self._registry.runners.items():
            if not runner.can_forget():
                return f"{name} keeps arrays outside its tables, and has no `forget` method"
        return ""

    def _ended(self) -> set[str]:
        """Looked for once in each hour that has ticks, since only those are alike in a replay."""
        if self._view.time // HOUR <= self.swept:
            return set()
        feeds = [series for series in self._series if len(series)]
        latest = max((int(series.pulses["arrived"].max()) for series in feeds), default=NEVER)
        if latest // HOUR <= self.swept:
            return set()
        self.swept = latest // HOUR
        found = [(series, endings.ended(series)) for series in feeds]
        if not (names := {key for series, ended in found for key in series.keys[ended]}):
            return names
        names -= {key for series, ended in found for key in series.keys[~ended]} | self.kept()
        if not names or self._obstacle():
            return set()
        for series in feeds:
            endings.remember_lives(series, np.flatnonzero([key in names for key in series.keys]))
        return names

    def _obey(self, command: Command, departure: Departure) -> None:
        incident, time = retirement_id(self._desk, command), self._view.time
        try:
            asked = msgspec.convert(command.arguments, _Arguments).keys
        except msgspec.ValidationError as error:
            departure.alerts.append(self._record(incident, f"retire refused: {error}", REFUSED))
            return
        needed, runners = self._needed(), self._registry.runners.values()
        stuck = {key for runner in runners for _, key in runner.unjudged_alerts()}
        names, others, faults = set(), set(), [self._obstacle()] if asked else ["name a key"]
        for word in asked:
            if found := self._matching(word, needed):
                names |= found
                faults += [f"{name} stays, since {needed[name]}" for name in found & needed.keys()]
            elif word in stuck:
                others.add(word)
            else:
                faults.append(self._unknown(word))
        if faults := [fault for fault in faults if fault]:
            summary = f"retire refused, and nothing has changed: {'; '.join(faults[:_NAMED])}"
            departure.alerts.append(self._record(incident, summary, REFUSED))
            return
        for runner in runners:
            ended = [(rule, key) for rule, key in runner.unjudged_alerts() if key in others]
            departure.alerts.extend(runner.end(ended, time, "was retired (by command)"))
        self._remove(names, "by command", departure)
        departure.alerts.append(self._record(incident, f"{_in_words(names | others)} retired"))

    def _matching(self, word: str, needed: Mapping[str, str]) -> set[str]:
        """A pattern reaches only stale keys, so that a slip cannot cost a desk its history."""
        for name in (word, _unqualified(word)):
            if any(name in series.row_of for series in self._series):
                return {name}
        if "*" not in word:
            return set()
        found, alive = set[str](), set[str]()
        for series in self._series:
            alive.update(series.keys[series.status != STALE])
            found.update(
                key
                for key in series.keys[series.status == STALE]
                if fnmatchcase(key, word) or fnmatchcase(f"{series.kind}/{key}", word)
            )
        return found - alive - needed.keys()

    def _unknown(self, word: str) -> str:
        if "*" in word:
            return f"no stale key that may retire matches {word!r}"
        meant = nearest(word, (key for series in self._series for key in series.keys))
        return f"no price or rate is named {word!r}" + (f" (is it {meant!r}?)" if meant else "")

    def _remove(self, names: set[str], why: str, departure: Departure) -> None:
        view, runners = self._view, self._registry.runners.values()
        retired, entities = Retired(view, names), set(names)
        for runner in runners:
            if runner.monitor.scope in _OTHER_SCOPES:
                entities -= runner.board.table.row_of.keys()
            scores, alerts = runner.retire(view, retired, why)
            departure.scores.extend(scores)
            departure.alerts.extend(alerts)
        view.indicators.drop(entities)
        for series in self._series:
            series.drop(names)
        departure.names.update(names)

    def _record(self, incident: str, summary: str, key: str = RETIRE) -> Alert:
        return answer(self._desk.name, RETIREMENT, "feeds", key, incident, self._view.time, summary)


def retirement_id(desk: Desk, command: Command) -> str:
    """The incident of the record that answers a command."""
    return identify(desk.name, RETIREMENT, command.time, repr(command.arguments.get("keys")))


def _in_words(names: set[str]) -> str:
    return f"{counted(len(names), 'key')} ({listed(sorted(names), _NAMED)})"


def _unqualified(word: str) -> str:
    kind, _, name = word.partition("/")
    return name if kind in TICK_FIELDS and name else word


def _words(part: Any) -> Iterator[str]:
    """Every name and text in some tables of the desk file."""
    if isinstance(part, str):
        yield part
    elif isinstance(part, dict):
        yield from _words([list(part), list(part.values())])
    elif isinstance(part, list | tuple):
        for one in part:
            yield from _words(one)
