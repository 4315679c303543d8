"""One step of a desk: feeds, then monitors in order, then their rules."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from foreshock.archive import Tree
from foreshock.desk import Desk
from foreshock.diagnostics import Diagnostic, by_seriousness
from foreshock.engine.alerts import Alert
from foreshock.engine.diagnosis import Diagnosis
from foreshock.engine.framing import conflate, step_end
from foreshock.engine.registry import Registry
from foreshock.engine.runner import MonitorRunner
from foreshock.errors import StoredDataError
from foreshock.feeds.claims import Ledger
from foreshock.feeds.events import Command, Frame, Ticks, in_time_order
from foreshock.feeds.indicators import Indicators
from foreshock.feeds.series import LEAST_DEPTH, Series
from foreshock.monitors import Explanation, Monitor, Notice, Rule, View
from foreshock.monitors.scores import Scores
from foreshock.times import DAY, NEVER, format_time

STATE_FORMAT = 1


@dataclass(frozen=True, slots=True)
class Outcome:
    """What changed in a step, and in the empty steps before it, oldest first."""

    time: int
    scores: list[Scores] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


class Engine:
    """
    >>> from foreshock.feeds.events import Events
    >>> engine = Engine(Desk())
    >>> for day, price in enumerate([100.0, 80.0], start=1):
    ...     ticks = Ticks.of([("ACME", day * DAY - 1, price, True)])
    ...     outcome = engine.step(Frame(day * DAY - 1, Events({"prices": ticks})))
    >>> outcome.alerts[0].summary
    'Sharp fall: ACME return is -20.0%, below -10.0%'
    """

    def __init__(self, desk: Desk, extra_types: Iterable[type[Monitor]] = ()) -> None:
        """``extra_types`` are monitors that are not installed, such as one under test."""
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
        self._ledger = Ledger(desk.remembered_claims, desk.max_books)
        self._feeds: dict[str, Series | Indicators | Ledger] = {
            "prices": self.view.prices,
            "rates": self.view.rates,
            "indicators": self.view.indicators,
            "claims": self._ledger,
        }
        self._step = int(desk.step)
        self._diagnosis = Diagnosis(desk, self.registry, self.view, self._ledger)
        self.view.diagnosis = self._diagnosis
        self.history_notes: list[Diagnostic] = []
        """What was left out of the files on which a live desk was warmed, or assumed of them."""

    @property
    def time(self) -> int:
        """The end of the latest step, or ``NEVER``."""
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
        if frame.time <= self.time:
            times = f"{format_time(frame.time)} does not follow {format_time(self.time)}"
            raise ValueError(f"frames must be in time order: {times}")
        outcome = Outcome(frame.time)
        if frame.skipped:
            for series in (self.view.prices, self.view.rates):
                series.pulses["delay"] += frame.skipped
        while moments := self._deadlines(until=frame.time - self._step):
            for moment in moments:
                self._round(moment, {}, {}, outcome)
        ticks = {kind: conflate(raw, self._step) for kind, raw in frame.events.ticks.items()}
        records = frame.events.records
        while ticks := self._round(frame.time, ticks, records, outcome):
            records = {}
        return outcome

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
        return runner.explain(self.view, key, metric or runner.board.metrics[0])

    def diagnostics(self) -> list[Diagnostic]:
        """What is being left out, assumed or not judged, each with its fix."""
        return by_seriousness([*self._diagnosis.everything(), *self.history_notes])

    def _deadlines(self, until: int) -> list[int]:
        """The empty steps in which a feed turns stale or a hold is up.

        Running these, and no other empty steps, gives a replay the alerts of a live desk.
        """
        if self.time == NEVER or until <= self.time:
            return []
        moments = self.view.prices.lapses(self.time, until) + self.view.rates.lapses(
            self.time, until
        )
        for runner in self.registry.runners.values():
            for alarm in runner.holding:
                moments += alarm.deadlines(self.time, until)
        return sorted({min(step_end(moment, self._step), until) for moment in moments})

    def _round(
        self,
        time: int,
        ticks: Mapping[str, Ticks],
        records: Mapping[str, Sequence[Any]],
        outcome: Outcome,
    ) -> dict[str, Ticks]:
        """Score once. Returns the ticks that had to wait, because they begin a further bar."""
        view, registry = self.view, self.registry
        new_day = time // DAY != view.day
        view.time = time
        commands: list[Command] = sorted(records.get("commands", ()), key=lambda one: one.time)
        outcome.alerts.extend(registry.obey(commands, time))
        afresh, registry.changed = registry.changed, False
        view.afresh = afresh
        if afresh:
            view.monitors = self.monitors

        waiting, news = self._absorb(ticks, records)
        if new_day:
            news.add("day")
        news.update(f"commands/{command.monitor}" for command in commands)
        for name, runner in registry.runners.items():
            if woken := afresh or runner.is_woken(view, news):
                view.commands = [command for command in commands if command.monitor == name]
            posted = len(outcome.scores)
            try:
                self._run(runner, woken, outcome)
            except Exception as error:
                # The event stays in the log, so an error that stopped the desk would always do so.
                outcome.scores.extend(filter(None, [runner.fail(view, error)]))
                news.add("faults")
            if len(outcome.scores) > posted:
                news.update(("scores/*", f"scores/{name}"))
        return waiting

    def _run(self, runner: MonitorRunner, woken: bool, outcome: Outcome) -> None:
        view = self.view
        scores, notices = runner.score(view) if woken else (runner.post(view, None), ())
        if scores is not None:
            outcome.scores.append(scores)
        outcome.notices.extend(notices)
        if view.afresh:
            blanked, ended = runner.abandon_unscored(view)
            outcome.scores.extend(blanked)
            outcome.alerts.extend(ended)
        if scores is not None or view.afresh or runner.holding:
            outcome.alerts.extend(runner.judge(view, every_key=view.afresh))

    def _absorb(
        self, ticks: Mapping[str, Ticks], records: Mapping[str, Sequence[Any]]
    ) -> tuple[dict[str, Ticks], set[str]]:
        """Update the view. Returns the ticks that must wait, and the streams that changed."""
        view, waiting, news = self.view, {}, set()
        for series in (view.prices, view.rates):
            start = view.time - self._step + 1
            if left := series.advance(ticks.get(series.kind), start, view.time, view.afresh):
                waiting[series.kind] = left
            if series.has_news:
                news.add(series.kind)
        view.claims, view.positions, view.indicators.changed = [], [], []
        if records:
            view.indicators.advance(records.get("indicators", ()))
            view.claims = self._ledger.advance(records.get("claims", ()))
            view.positions = in_time_order(records.get("positions", ()))
        view.refusals = {kind: feed.refused for kind, feed in self._feeds.items() if feed.refused}
        others = {
            "indicators": view.indicators.changed,
            "claims": view.claims,
            "positions": view.positions,
            "refusals": view.refusals,
        }
        return waiting, news.union(kind for kind, changes in others.items() if changes)

    def snapshot(self) -> Tree:
        """A copy of all that the engine remembers, which later steps leave untouched."""
        return {
            "format": STATE_FORMAT,
            "time": self.time,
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
        for kind, feed in self._feeds.items():
            feed.restore(snapshot[kind])
        self.registry.restore(snapshot["monitors"])
        self.view.monitors = self.monitors
