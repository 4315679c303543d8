"""Finding what a desk is not watching although its user may think that it is."""

import logging
from collections.abc import Container, Iterator, Sequence
from fnmatch import fnmatchcase

import numpy as np

from foreshock.desk import Desk, suggest
from foreshock.diagnostics import Diagnostic
from foreshock.engine.alarm import Alarm
from foreshock.engine.failure import PROBATION
from foreshock.engine.registry import Registry
from foreshock.engine.runner import MonitorRunner
from foreshock.feeds.claims import Ledger
from foreshock.feeds.diagnosis import diagnose_series
from foreshock.feeds.events import KINDS, TICK_FIELDS
from foreshock.feeds.status import STALE
from foreshock.feeds.usual_names import SAME_BY_ANY_NAME, identity_of
from foreshock.monitors import Input, View
from foreshock.text import folded, listed
from foreshock.times import format_time

_LOOK_ALIKES_NAMED = 5
_KEY_NOUNS = {"portfolio": "portfolios", "book": "books", "country": "countries"}

logger = logging.getLogger(__name__)


class Diagnosis:
    """Reads the engine's state, and changes none of it."""

    def __init__(self, desk: Desk, registry: Registry, view: View, ledger: Ledger) -> None:
        self._desk, self._registry, self._view, self._ledger = desk, registry, view, ledger

    def everything(self) -> list[Diagnostic]:
        """Unordered, and a limit that cannot be judged stands twice."""
        reported = list(self._reported())
        # A monitor's own account of what it lacks is better than the general one.
        explained = {
            one.subject.removeprefix("monitors.")
            for one in reported
            if one.kind in ("unjudged", "unmatched", "missing_input")
        }
        return [
            *self.faults(),
            *self.stuck(),
            *self._unmatched_keys(),
            *self._look_alikes(),
            *self._twins(),
            *self._missing_inputs(explained),
            *reported,
            *self._unjudged(explained),
        ]

    def faults(self) -> list[Diagnostic]:
        """Failed monitors, and limits on unknown figures. Cheap enough for every step."""
        found = [
            Diagnostic(
                "failed",
                f"monitors.{runner.name}",
                f"it raised {failure.cause}, last at {format_time(failure.time)}",
                "Its scores are unknown until it runs again; the log has the traceback to report",
            )
            for runner in self._registry.runners.values()
            if (failure := runner.failure) and not runner.shadow
            if not failure.recovered or self._view.time - failure.time < PROBATION
        ]
        for runner, alarm in self._written_alarms():
            named = not any("*" in key for key in alarm.rule.keys)
            if named or runner.monitor.scope in ("portfolio", "book"):
                found += _unknown(runner, alarm)
        return found

    def unmatched(self) -> list[Diagnostic]:
        """Names in the desk file that match nothing."""
        desk = self._desk
        if not (desk.rules or desk.monitors or desk.prices or desk.rates or desk.curves):
            return []
        found = [*self._unmatched_keys(), *self._reported()]
        return [one for one in found if one.kind == "unmatched"]

    def stuck(self) -> list[Diagnostic]:
        """Pages that cannot resolve, less those of keys whose silence has been announced."""
        found: dict[str, list[str]] = {}
        for runner in self._runners():
            for rule, key in runner.unjudged_alerts():
                if runner.firing[rule, key].is_page and not self._is_announced(key):
                    found.setdefault(rule, []).append(key)
        return [
            Diagnostic(
                "unjudged",
                f"rules.{rule}",
                f"its alert for {listed(keys)} cannot resolve, since the score is unknown",
                "Restore the inputs, or end the alert with `foreshock retire`",
            )
            for rule, keys in found.items()
        ]

    def _is_announced(self, key: str) -> bool:
        names = key, *(f"{kind}/{key}" for kind in TICK_FIELDS)
        feeds = self._registry.runners.get("feeds")
        return feeds is not None and any(("FeedSilent", name) in feeds.firing for name in names)

    def _runners(self) -> Iterator[MonitorRunner]:
        return (runner for runner in self._registry.runners.values() if not runner.shadow)

    def _written_alarms(self) -> Iterator[tuple[MonitorRunner, Alarm]]:
        """The desk file's own rules. A feed has a row only once it has had a fault."""
        for runner in self._runners() if self._desk.rules else ():
            for name, alarm in runner.alarms.items():
                if name in self._desk.rules and runner.monitor.scope != "feed":
                    yield runner, alarm

    def _unjudged(self, explained: Container[str]) -> Iterator[Diagnostic]:
        for runner in self._runners():
            # With several keys, its account may be of another than the unknown ones.
            is_said = runner.name in explained and len(runner.board.table) == 1
            for name, alarm in runner.alarms.items():
                if name in self._desk.rules or (alarm.rule.route == "risk" and not is_said):
                    yield from _unknown(runner, alarm)

    def _unmatched_keys(self) -> Iterator[Diagnostic]:
        for runner, alarm in self._written_alarms():
            rule, keys = alarm.rule, runner.board.table.row_of
            place = f"rules.{rule.name}"
            if not keys:
                cause = f"{runner.name} has scored nothing yet, so this rule is not being judged"
                yield Diagnostic("missing_input", place, cause, f"Give {runner.name} its inputs")
            for name in rule.keys if keys else ():
                if name not in keys and not any(fnmatchcase(key, name) for key in keys):
                    cause = f"{runner.name} has no key {name!r}, so nothing is judged under it"
                    fix = f"Correct `keys`, or send its events: {suggest(name, keys)}"
                    yield Diagnostic("unmatched", place, cause, fix)

    def _reported(self) -> Iterator[Diagnostic]:
        yield from diagnose_series(self._view.prices)
        yield from diagnose_series(self._view.rates)
        yield from self._view.curves.diagnose()
        yield from self._ledger.diagnose()
        for runner in self._runners():
            try:
                yield from runner.monitor.diagnose(self._view)
            except Exception:
                logger.exception("monitor %s could not diagnose itself", runner.name)

    def _missing_inputs(self, explained: Container[str]) -> Iterator[Diagnostic]:
        idle: dict[str, list[str]] = {}
        partial = []
        for runner in self._runners():
            inputs = runner.monitor.inputs if runner.monitor.scope not in ("feed", "model") else ()
            absent = [one for one in inputs if one.kind in KINDS and self._lacks(runner, one)]
            names = [f"{one.kind}/{one.key}" if one.key else one.kind for one in absent]
            keyed = [name for name in names if "/" in name]
            if len(runner.board.table):
                partial += [f"{runner.name} lacks {listed(keyed)}"] if keyed else []
            # The first is the one that it scores; the others are only evidence.
            elif names and not (names[0] in keyed and runner.name in explained):
                idle.setdefault(names[0], []).append(runner.name)
        if partial:
            fix = "Send them, or give their names on this desk in the monitor's table"
            yield Diagnostic("missing_input", "monitors", "; ".join(partial), fix)
        if idle:
            wants = [f"{listed(monitors)} ({name})" for name, monitors in idle.items()]
            cause = f"these have no input, and score nothing: {'; '.join(wants)}"
            fix = "Send what each lacks, or put `enabled = false` in its table of the desk file"
            yield Diagnostic("missing_input", "monitors", cause, fix)

    def _lacks(self, runner: MonitorRunner, source: Input) -> bool:
        view = self._view
        if source.optional:
            return False
        if source.kind in TICK_FIELDS:
            return view.row(source) is None if source.key else not len(view.series(source.kind))
        if source.kind == "indicators" and source.key:
            return not any(source.key in series for series in view.indicators.entities.values())
        return not len(runner.board.table)

    def _look_alikes(self) -> Iterator[Diagnostic]:
        """Keys are exact, since ``BCpC`` and ``BCPC`` are different shares."""
        view = self._view
        groups = {kind: set(view.series(kind).row_of) for kind in TICK_FIELDS}
        groups["indicators' entities"] = set(view.indicators.entities)
        for runner in self._runners():
            for source in runner.monitor.inputs:
                if source.key and source.kind in TICK_FIELDS:
                    groups[source.kind].add(source.key)
            if noun := _KEY_NOUNS.get(runner.monitor.scope):
                groups.setdefault(noun, set()).update(runner.board.table.row_of)
        for noun, keys in groups.items():
            for alike in _alike(keys)[:_LOOK_ALIKES_NAMED]:
                cause = f"{listed([ascii(key) for key in alike])} look alike, and are kept apart"
                yield Diagnostic("assumed", noun, cause, "If they are one, spell it one way")

    def _twins(self) -> Iterator[Diagnostic]:
        """Two publishers' names for one series. A curve's tenors may have them at no cost."""
        spellings: dict[str, list[str]] = {}
        for series in map(self._view.series, TICK_FIELDS):
            for key in series.keys[series.status != STALE].tolist():
                if (name := identity_of(key)) in SAME_BY_ANY_NAME:
                    spellings.setdefault(str(name), []).append(f"{series.kind}/{key}")
        for name, keys in spellings.items():
            if len(keys) > 1:
                cause = f"{listed(sorted(keys))} are one series, so its moves count and page twice"
                yield Diagnostic("assumed", name, cause, "Send only one of them")


def _alike(keys: set[str]) -> Sequence[list[str]]:
    spellings: dict[str, list[str]] = {}
    for key in sorted(keys):
        spellings.setdefault(folded(key), []).append(key)
    return [alike for alike in spellings.values() if len(alike) > 1]


def _unknown(runner: MonitorRunner, alarm: Alarm) -> list[Diagnostic]:
    rule, table = alarm.rule, runner.board.table
    rows = np.flatnonzero(np.isnan(runner.board.column(rule.metric)))
    if not len(rows) or not len(rows := alarm.watched(rows)):
        return []
    keys = listed(table.keys[rows].tolist())
    cause = (
        f"{runner.name} does not know the {rule.metric} of {keys}, so the rule cannot fire there"
    )
    fix = "Send more history, or whatever else the monitor lacks"
    if (table["status"][rows] == STALE).any():
        fix = "Restore the inputs that are stale"
    return [Diagnostic("unjudged", f"rules.{rule.name}", cause, fix)]
