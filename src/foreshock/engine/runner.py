"""A monitor at work on a desk: when it runs, its latest scores, and its rules' alerts."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

import msgspec
import numpy as np

from foreshock.archive import Tree
from foreshock.arrays import Ints
from foreshock.desk import Desk
from foreshock.desk.rules import Rule, Severity
from foreshock.engine.alarm import Alarm
from foreshock.engine.alerts import UNWATCHED, Alert, identify, withdrawn
from foreshock.engine.announcer import Announcer
from foreshock.engine.failure import Failure, catching_up, describe, latest_positions
from foreshock.feeds.events import TICK_FIELDS
from foreshock.monitors import STALE, Input, Monitor, Notice, Reading, View
from foreshock.monitors.retired import Retired
from foreshock.monitors.scores import Scoreboard, Scores
from foreshock.monitors.state import StateGuard, holds_arrays

_NO_ROWS = np.empty(0, np.int64)

logger = logging.getLogger(__name__)


class MonitorRunner:
    def __init__(
        self, desk: Desk, name: str, monitor: Monitor, rules: Sequence[Rule], shadow: bool
    ) -> None:
        self.name = name
        self.monitor = monitor
        self.shadow = shadow
        self.keys_in_shadow: frozenset[str] = frozenset()
        """For a monitor of other monitors: those that must page no one, even through it."""
        self.board = Scoreboard(name, [output.name for output in monitor.outputs])
        class_of = partial(desk.asset_class, "rates" if monitor.scope == "rate" else "prices")
        self.alarms = {rule.name: Alarm(rule, self.board, class_of) for rule in rules}
        self.holding = [alarm for alarm in self.alarms.values() if alarm.rule.hold]
        """The alarms that can fire merely because time has passed."""
        self.firing: dict[tuple[str, str], Alert] = {}
        """By rule and key, as each alert stood when it fired."""
        self.failure: Failure | None = None
        """The last time that the monitor raised."""
        self.announcer = Announcer(desk.name, name, monitor, self.board)
        self._desk = desk.name
        # Built-in monitors are spared the cost, since the tests restart each of them.
        is_plug_in = not type(monitor).__module__.startswith("foreshock.")
        self._guard = StateGuard(monitor) if is_plug_in and not monitor.keeps_own_state else None
        self._keyed = [source for source in monitor.inputs if source.key is not None]
        self._wakers = {source.kind for source in monitor.inputs if source.key is None}
        self._wakers |= {f"scores/{read}" for read in monitor.reads} | {f"commands/{name}"}
        self._wakers |= {"day"} if monitor.daily else set()
        self._is_plug_in = is_plug_in
        self._triages = type(monitor).triage is not Monitor.triage
        self._follows_ticks = bool(monitor.reads) or any(
            s.kind in (*TICK_FIELDS, "curves") for s in monitor.inputs
        )
        self._watches_the_desk = monitor.scope in ("feed", "model") and not is_plug_in
        self.shows_quiet_steps = monitor.may_skip_steps and not self._watches_the_desk

    def needs_every_step(self, written_rules: Collection[str]) -> bool:
        """A rule that the desk file sets is judged at every step, on whatever monitor."""
        monitor = self.monitor
        if not self._follows_ticks or self._watches_the_desk:
            return False
        if not (self._is_plug_in or len(self.board.table)):
            return False
        is_trusted = monitor.may_skip_steps and self.failure is None
        return not is_trusted or not self.alarms.keys().isdisjoint(written_rules)

    def is_woken(self, view: View, news: set[str]) -> bool:
        """``news`` names the streams that changed, "day", "scores/NAME" and "commands/NAME"."""
        if not news.isdisjoint(self._wakers):
            return True
        return any(source.kind in news and _has_news(view, source) for source in self._keyed)

    def score(self, view: View) -> tuple[Scores | None, Sequence[Notice]]:
        """Run the monitor. If it raises, call ``fail``."""
        if self.failure is None or self.failure.recovered:
            return self._score(view)
        with catching_up(view, self.failure):
            scored = self._score(view)
        self.failure.recovered, self.failure.positions = True, []
        return scored

    def _score(self, view: View) -> tuple[Scores | None, Sequence[Notice]]:
        reading = self.monitor.step(view)
        if self._guard:
            self._guard.check()
        if reading is None or not reading.notices or self.shadow:
            return self.post(view, reading), ()
        notices = [self._stamp(notice, view.time) for notice in reading.notices]
        return self.post(view, reading), notices

    def fail(self, view: View, error: Exception) -> Scores | None:
        """Make every score unknown, until the monitor next runs without an error."""
        earlier = self.failure
        if earlier is None or earlier.recovered:
            logger.error("desk %s: monitor %s failed", self._desk, self.name, exc_info=error)
        missed = [*(earlier.positions if earlier else ()), *view.positions]
        held = latest_positions(missed) if "positions" in self._wakers else []
        self.failure = Failure(view.time, describe(error), positions=held)
        table = self.board.table
        rows = np.flatnonzero(table["status"] != STALE)
        return self.post(view, Reading(table.keys[rows], table["values"][rows], STALE))

    def post(self, view: View, reading: Reading | None) -> Scores | None:
        """Put a reading on the board."""
        if reading is None or not (size := len(reading.keys)):
            self.board.changed = _NO_ROWS
            return None
        values = np.array(reading.values, np.float64, order="C")
        if values.shape != (size, len(self.board.metrics)):
            raise ValueError(
                f"monitor {self.name} gave values of shape {values.shape} "
                f"for {size} keys and {len(self.board.metrics)} outputs"
            )
        status, days = np.empty(size, np.int8), np.empty(size, np.int64)
        status[:], days[:] = reading.status, view.day if reading.days is None else reading.days
        board, series = self.board, reading.series
        rows = board.table.add(reading.keys) if series is None else board.rows_of_changed(series)
        return board.post(view.time, rows, values, status, days, series is not None)

    def abandon_unscored(self, view: View) -> tuple[list[Scores], list[Alert]]:
        """After a change of desk file: a market that the monitor no longer scores is unknown."""
        board, scored = self.board, self.board.changed
        rows = np.setdiff1d(np.flatnonzero(board.table["status"] != STALE), scored)
        if self.monitor.scope not in ("market", "curve") or not len(rows):
            return [], []
        keys = board.table.keys[rows]
        scores = self.post(view, Reading(keys, board.table["values"][rows], STALE))
        board.changed = np.union1d(scored, rows)
        ended = self.end([(rule, key) for rule, key in self.firing if key in keys], view.time)
        return [scores] if scores else [], ended

    def depends_on(self) -> list[str]:
        try:
            return list(self.monitor.depends_on())
        except Exception:
            logger.exception("desk %s: monitor %s could not name its series", self._desk, self.name)
            return list(Monitor.depends_on(self.monitor))

    def can_forget(self) -> bool:
        """Not if it is a plug-in whose own arrays would fall out of line with the series' rows."""
        monitor = self.monitor
        is_unaware = self._is_plug_in and type(monitor).forget is Monitor.forget
        may_be_lost = is_unaware and monitor.keeps_own_state and self._follows_ticks
        return not (may_be_lost and holds_arrays(monitor.snapshot()))

    def retire(self, view: View, retired: Retired, why: str) -> tuple[list[Scores], list[Alert]]:
        """Forget some keys. Returns their last scores, all unknown, and their alerts' ends."""
        board, keys, scores = self.board, retired.keys_in(self.monitor.scope), []
        try:
            self.monitor.forget(view, retired)
        except Exception as error:
            scores.append(self.fail(view, error))
        table, changed = board.table, board.changed
        rows = np.array(sorted(table.row_of[key] for key in keys & table.row_of.keys()), np.int64)
        rows = rows[table["status"][rows] != STALE]
        scores.append(self.post(view, Reading(table.keys[rows], table["values"][rows], STALE)))
        firing = [(rule, key) for rule, key in self.firing if key in keys]
        ended = self.end(firing, view.time, f"was retired ({why})")
        board.changed = changed
        board.drop(keys)
        for alarm in self.alarms.values():
            alarm.drop(keys)
        return [one for one in scores if one], ended

    def unjudged_alerts(self) -> list[tuple[str, str]]:
        """The rule and key of each alert that cannot resolve, because its score is unknown."""
        keys, alarms = self.board.table.keys, self.alarms.items() if self.firing else ()
        return [(rule, keys[row]) for rule, alarm in alarms for row in alarm.firing_unjudged()]

    def _stamp(self, notice: Notice, time: int) -> Notice:
        body = msgspec.json.encode(notice.body, order="sorted").decode()
        name = identify(self._desk, self.name, notice.topic, notice.key, time, body)
        return msgspec.structs.replace(
            notice, id=name, desk=self._desk, monitor=self.name, time=time
        )

    def judge(self, view: View, every_key: bool) -> Iterator[Alert]:
        """The alerts that fire or resolve now."""
        rows = np.arange(len(self.board.table)) if every_key else self.board.changed
        if every_key:
            yield from self._end_unwatched(view.time)
        for alarm in self.alarms.values():
            rule, keys = alarm.rule, self.board.table.keys
            flipped = {
                keys[row]: alarm.is_firing(row) for row in alarm.advance(self.monitor, view, rows)
            }
            severities = self._triage(view, alarm, rows, flipped) if self._triages else {}
            for key, fires in (flipped | dict.fromkeys(severities, True)).items():
                severity = severities.get(key, rule.severity) if fires else None
                fired = self.firing.get((rule.name, key))
                in_shadow = self.shadow or key in self.keys_in_shadow
                alert = self.announcer.announce(view, rule, key, severity, fired, in_shadow)
                if fires:
                    self.firing[rule.name, key] = alert
                else:
                    del self.firing[rule.name, key]
                yield alert

    def _triage(
        self, view: View, alarm: Alarm, rows: Ints, flipped: Mapping[str, bool]
    ) -> Mapping[str, Severity]:
        if not (flipped or self.firing):
            return {}
        keys = self.board.table.keys[alarm.live_and_firing(rows)].tolist()
        fired = [key for key, fires in flipped.items() if fires]
        firing = [key for key in keys if key not in flipped]
        return self.monitor.triage(view, alarm.rule, fired, firing) if fired or firing else {}

    def _end_unwatched(self, time: int) -> list[Alert]:
        """Close the alerts that the desk file no longer asks for."""
        unwatched = [
            (rule, key)
            for rule, key in self.firing
            if rule not in self.alarms or not self.alarms[rule].watches(key)
        ]
        return self.end(unwatched, time)

    def end(
        self, firing: Sequence[tuple[str, str]], time: int, why: str = UNWATCHED
    ) -> list[Alert]:
        """Close alerts, by rule and key, whatever their scores."""
        for rule, key in firing:
            if rule in self.alarms:
                self.alarms[rule].forget(key)
        return [withdrawn(self.firing.pop(one), time, why) for one in firing]

    def snapshot(self) -> Tree:
        return {
            "type": self.monitor.name,
            "state": self.monitor.snapshot(),
            "board": self.board.snapshot(),
            "alarms": {name: alarm.snapshot() for name, alarm in self.alarms.items()},
            "firing": msgspec.to_builtins(list(self.firing.values())),
            "failure": msgspec.to_builtins(self.failure),
        }

    def restore(self, snapshot: Tree) -> None:
        self.monitor.restore(snapshot["state"])
        self.failure = msgspec.convert(snapshot.get("failure"), Failure | None)
        self.take_over(snapshot)

    def take_over(self, snapshot: Tree) -> None:
        """Carry on from a runner's scores and incidents, whichever model gave them."""
        self.board.restore(snapshot["board"])
        for name, alarm in self.alarms.items():
            alarm.restore(snapshot["alarms"].get(name, {}))
        self.firing = {(alert.rule, alert.key): alert for alert in stored_alerts(snapshot)}


def stored_alerts(snapshot: Tree) -> list[Alert]:
    return msgspec.convert(snapshot["firing"], list[Alert])


def _has_news(view: View, source: Input) -> bool:
    if source.kind not in TICK_FIELDS:
        return any(figure.series == source.key for figure in view.indicators.changed)
    row = view.row(source)
    return row is not None and bool(view.series(source.kind).marks[row])
