"""One step of a desk: feeds, then monitors in order, then their rules."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foreshock.archive import Tree
from foreshock.desk import Desk
from foreshock.diagnostics import Diagnostic, by_seriousness
from foreshock.engine.alerts import Alert
from foreshock.engine.conflation import conflate
from foreshock.engine.diagnosis import Diagnosis
from foreshock.engine.registry import Registry
from foreshock.engine.retirement import Retirement
from foreshock.engine.runner import MonitorRunner
from foreshock.engine.schedule import SHOW, new_schedule
from foreshock.engine.scheduler import Scheduler
from foreshock.errors import StoredDataError
from foreshock.feeds.claims import Ledger
from foreshock.feeds.events import Command, Frame, in_time_order
from foreshock.feeds.indicators import Indicators
from foreshock.feeds.series import LEAST_DEPTH, Series
from foreshock.monitors import Explanation, Monitor, Notice, Rule, View
from foreshock.monitors.curves import Curves
from foreshock.monitors.scores import Scores
from foreshock.times import DAY, FOREVER, NEVER, format_time

STATE_FORMAT = 1


@dataclass(frozen=True, slots=True)
class Outcome:
    """What changed at one moment, or up to it, oldest first."""

    time: int
    scores: list[Scores] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)


class Engine:
    """
    >>> from foreshock.feeds.events import Events, Ticks
    >>> engine = Engine(Desk())
    >>> for day, price in enumerate([100.0, 80.0], start=1):
    ...     ticks = Ticks.of([("ACME", day * DAY - 1, price, True)])
    ...     outcome = engine.step(Frame(day * DAY - 1, Events({"prices": ticks})))
    >>> outcome.alerts[0].summary
    'Sharp fall: ACME return is -20.0%, below -10.0%'
    """

    def __init__(
        self, desk: Desk, extra_types: Iterable[type[Monitor]] = (), *, shown_every: int = 0
    ) -> None:
        """``extra_types`` are monitors that are not installed, such as one under test.

        With ``shown_every``, quiet steps are scored only that often. That changes no alert, nor any
        bar's last score.
        """
        self.desk = desk
        self.registry = Registry(desk, extra_types)
        depth = max([LEAST_DEPTH, *(monitor.history_bars for monitor in self.monitors.values())])
        self.view = View(
            Series("prices", desk.prices, depth, desk.max_keys),
            Series("rates", desk.rates, depth, desk.max_keys),
            Indicators(desk.max_keys),
            self.registry.boards,
            self.monitors,
        )
        self.view.curves = Curves(desk.curves, self.view.rates, self.view.prices)
        self._ledger = Ledger(desk.remembered_claims, desk.max_books)
        self._feeds: dict[str, Series | Indicators | Ledger] = {
            "prices": self.view.prices,
            "rates": self.view.rates,
            "indicators": self.view.indicators,
            "claims": self._ledger,
        }
        self._series = self.view.prices, self.view.rates
        self._step = int(desk.step)
        self._scheduler = Scheduler(desk, self.registry, self.view, shown_every)
        self._diagnosis = Diagnosis(desk, self.registry, self.view, self._ledger)
        self._retirement = Retirement(desk, self.registry, self.view)
        self.view.diagnosis, self.view.kept = self._diagnosis, self._retirement.kept
        self.history_notes: list[Diagnostic] = []
        """What was left out of the files on which a live desk was warmed, or assumed of them."""

    @property
    def time(self) -> int:
        """How far the desk has got, or ``NEVER``."""
        return self.view.time

    @property
    def monitors(self) -> Mapping[str, Monitor]:
        return {name: runner.monitor for name, runner in self.registry.runners.items()}

    @property
    def rules(self) -> list[Rule]:
        """The rules in force, each with its monitor's name."""
        runners = self.registry.runners.values()
        return [alarm.rule for runner in runners for alarm in runner.alarms.values()]

    def step(self, frame: Frame) -> Outcome:
        """All that a frame changes, as one outcome."""
        whole = Outcome(frame.time)
        for outcome in self.run(frame):
            whole.scores.extend(outcome.scores)
            whole.alerts.extend(outcome.alerts)
            whole.notices.extend(outcome.notices)
            whole.retired.extend(outcome.retired)
        return whole

    def run(self, frame: Frame) -> Iterator[Outcome]:
        """An outcome for each moment of a frame at which the desk is scored."""
        if frame.time <= self.time:
            times = f"{format_time(frame.time)} does not follow {format_time(self.time)}"
            raise ValueError(f"frames must be in time order: {times}")
        outcome, ticks, known = Outcome(NEVER), frame.events.ticks, frame.known
        if known is None:
            ticks = {kind: conflate(raw, self.desk.slot) for kind, raw in ticks.items()}
            known = {kind: np.full(len(some), frame.time) for kind, some in ticks.items()}
        for series in self._series:
            if frame.skipped:
                series.pulses["delay"] += frame.skipped
            if series.kind in ticks:
                series.offer(ticks[series.kind], known[series.kind])
        records = frame.events.records
        for moment, due in self._scheduler.moments(frame):
            if moment != outcome.time:
                if outcome.time != NEVER:
                    yield outcome
                outcome = Outcome(moment)
            if due == SHOW:
                self._show(outcome)
                continue
            if moment == frame.time:
                is_due, records = self._judge(outcome, records), {}
            else:
                is_due = self._judge(outcome, {})
            if is_due:
                self._judge(outcome, {})
        self.view.time = frame.time
        if outcome.time != NEVER:
            yield outcome

    def finish(self) -> Iterator[Outcome]:
        """At the end of history, judge the quiet steps that the rules have yet to meet."""
        if (moment := self._scheduler.last_moment()) is not None:
            outcome = Outcome(moment)
            self._judge(outcome, {}, silent_until=self.time)
            yield outcome

    def latest(self) -> list[Scores]:
        """A copy of every score as it stands."""
        boards = self.registry.boards.values()
        return [board.latest(self.time) for board in boards if len(board.table)]

    def firing(self) -> list[Alert]:
        """The alerts that someone should know of: those of monitors in shadow are left out."""
        runners = self.registry.runners.values()
        return [
            alert
            for runner in runners
            for alert in runner.firing.values()
            if alert.route != "shadow"
        ]

    def explain(self, monitor: str, key: str, metric: str | None = None) -> Explanation:
        """Why a score, by default the monitor's first, is what it is. KeyError if it has none."""
        runner = self.registry.runners[monitor]
        if key not in runner.board.table.row_of or metric not in (None, *runner.board.metrics):
            raise KeyError(key)
        return runner.announcer.explain(self.view, key, metric or runner.board.metrics[0])

    def diagnostics(self) -> list[Diagnostic]:
        """What is being left out, assumed or not judged, each with its fix."""
        return by_seriousness([*self._diagnosis.everything(), *self.history_notes])

    def _judge(
        self, outcome: Outcome, records: Mapping[str, Sequence[Any]], silent_until: int = FOREVER
    ) -> bool:
        """Score once, and judge the rules. Returns whether a change of status is still due."""
        view, registry, time = self.view, self.registry, outcome.time
        judged = self._scheduler.begin_judging(time)
        view.time, view.is_quiet = time, False
        commands: list[Command] = sorted(records.get("commands", ()), key=lambda one: one.time)
        outcome.alerts.extend(registry.obey(commands, time))
        afresh, registry.changed = registry.changed, False
        view.afresh, view.is_new_day = afresh, time // DAY != judged // DAY
        if afresh:
            view.monitors = self.monitors

        end = min(time, silent_until)
        are_due = [series.settle(end - end % self._step, end, afresh) for series in self._series]
        news = self._absorb(records)
        if departure := self._retirement.advance(commands):
            outcome.scores.extend(departure.scores)
            outcome.alerts.extend(departure.alerts)
            outcome.retired.extend(sorted(departure.names))
            # The monitors of the desk's health are woken even if no key is left.
            news = self._news() | {"curves", "refusals", "faults"}
        if view.is_new_day:
            news.add("day")
        news.update(f"commands/{command.monitor}" for command in commands)
        for name, runner in registry.runners.items():
            if woken := afresh or runner.is_woken(view, news):
                view.commands = [command for command in commands if command.monitor == name]
            if woken or runner.holding or len(runner.board.changed):
                self._run(runner, woken, outcome, news, judges=True)
        self._scheduler.schedule["urgent_size"] = registry.urgent_size
        return any(are_due)

    def _show(self, outcome: Outcome) -> None:
        """Score a quiet step, for those who are watching."""
        view = self.view
        view.time, view.is_quiet, view.afresh, view.commands = outcome.time, True, False, []
        view.is_new_day = False
        for series in self._series:
            series.show()
        news = self._absorb({})
        for runner in self.registry.runners.values():
            if runner.shows_quiet_steps and runner.is_woken(view, news):
                self._run(runner, True, outcome, news, judges=False)

    def _run(
        self, runner: MonitorRunner, woken: bool, outcome: Outcome, news: set[str], judges: bool
    ) -> None:
        view, posted = self.view, len(outcome.scores)
        try:
            scores, notices = runner.score(view) if woken else (runner.post(view, None), ())
            if scores is not None:
                outcome.scores.append(scores)
            outcome.notices.extend(notices)
            if view.afresh:
                blanked, ended = runner.abandon_unscored(view)
                outcome.scores.extend(blanked)
                outcome.alerts.extend(ended)
            if judges and (scores is not None or view.afresh or runner.holding):
                outcome.alerts.extend(runner.judge(view, every_key=view.afresh))
        except Exception as error:
            # The event stays in the log, so an error that stopped the desk would always do so.
            outcome.scores.extend(filter(None, [runner.fail(view, error)]))
            news.add("faults")
        if len(outcome.scores) > posted:
            news.update(("scores/*", f"scores/{runner.name}"))

    def _absorb(self, records: Mapping[str, Sequence[Any]]) -> set[str]:
        """Put a step's records in the view. Returns the streams that changed."""
        view = self.view
        view.claims, view.positions, view.indicators.changed = [], [], []
        if records:
            view.indicators.advance(records.get("indicators", ()))
            view.claims = self._ledger.advance(records.get("claims", ()))
            view.positions = in_time_order(records.get("positions", ()))
        return self._news()

    def _news(self) -> set[str]:
        view = self.view
        view.refusals = {kind: feed.refused for kind, feed in self._feeds.items() if feed.refused}
        changes = {
            "prices": view.prices.has_news,
            "rates": view.rates.has_news,
            "curves": view.curves.has_news,
            "indicators": view.indicators.changed,
            "claims": view.claims,
            "positions": view.positions,
            "refusals": view.refusals,
        }
        return {kind for kind, changed in changes.items() if changed}

    def snapshot(self) -> Tree:
        """A copy of all that the engine remembers, which later steps leave untouched."""
        return {
            "format": STATE_FORMAT,
            "time": self.time,
            "schedule": self._scheduler.schedule.copy(),
            "swept": self._retirement.swept,
            **{kind: feed.snapshot() for kind, feed in self._feeds.items()},
            "monitors": self.registry.snapshot(),
        }

    def restore(self, snapshot: Tree) -> None:
        """Into a new engine. If its desk file has changed, it keeps what still applies."""
        if snapshot["format"] != STATE_FORMAT:
            raise StoredDataError(
                f"the desk's state has format {snapshot['format']} and this release reads "
                f"{STATE_FORMAT}; upgrade Foreshock"
            )
        self.view.time = snapshot["time"]
        self._scheduler.schedule[:] = snapshot.get("schedule", new_schedule(self.time))
        self._retirement.swept = snapshot.get("swept", NEVER)
        for kind, feed in self._feeds.items():
            feed.restore(snapshot[kind])
        self.registry.restore(snapshot["monitors"])
        self.view.monitors = self.monitors
