"""The desks that this process is running, and the little that is remembered only for showing."""

import time
from collections import Counter, deque

from prometheus_client import CollectorRegistry, ProcessCollector

from foreshock.alerts.wording import by_urgency
from foreshock.dashboards.score_history import ScoreHistory
from foreshock.diagnostics import Diagnostic, by_seriousness
from foreshock.engine import Alert, Engine, Outcome
from foreshock.monitors import Notice
from foreshock.text import counted

_RECENT = 50
# Diagnostics look at every key, so the wait between two looks grows with their cost.
_REST_PER_DIAGNOSIS_SECOND = 100


class LiveDesk:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.steps = 0
        self.score_history = ScoreHistory()
        self.changes: deque[Alert] = deque(maxlen=_RECENT)
        self.pages: deque[Alert] = deque(maxlen=_RECENT)
        """Kept apart, since on a bad day `info` alerts would push them out of ``changes``."""
        self.page_counts = Counter[tuple[str, str]]()
        """By route and severity."""
        self.notices: dict[str, deque[Notice]] = {
            topic: deque(maxlen=_RECENT) for topic in ("review", "signals")
        }
        self.notice_counts = dict.fromkeys(self.notices, 0)
        self.heard: dict[str, int] = {}
        """When each stream of records last brought something. Prices and rates keep their own."""
        self._refused: dict[str, tuple[int, str]] = {}
        self._diagnostics: list[Diagnostic] = []
        self._diagnosed_step, self._next_diagnosis = -1, 0.0

    def refuse(self, stream: str, reason: str) -> None:
        """Note a message that this process could not use."""
        self._refused[stream] = self._refused.get(stream, (0, ""))[0] + 1, reason

    def diagnostics(self) -> list[Diagnostic]:
        began = time.monotonic()
        if self._diagnosed_step != self.steps and began >= self._next_diagnosis:
            self._diagnostics, self._diagnosed_step = self.engine.diagnostics(), self.steps
            self._next_diagnosis = began + _REST_PER_DIAGNOSIS_SECOND * (time.monotonic() - began)
        refused = [
            Diagnostic(
                "ignored",
                stream,
                f"{counted(count, 'event')} could not be used, the latest because: {reason}",
                "Correct the producer, or map its fields in the desk file; "
                "`foreshock dead-letters` lists and resends them",
            )
            for stream, (count, reason) in self._refused.items()
        ]
        return by_seriousness(refused + self._diagnostics)

    def record(self, outcome: Outcome) -> None:
        view = self.engine.view
        self.steps += 1
        if outcome.retired:
            self.score_history.forget_retired()
        if outcome.time >= self.score_history.due:
            self.score_history.sample(outcome.time, view.scores)
        self.changes.extend(outcome.alerts)
        if pages := [alert for alert in outcome.alerts if alert.is_page]:
            self.pages.extend(reversed(by_urgency(pages)))
            self.page_counts.update((page.route, page.severity) for page in pages)
        for notice in outcome.notices:
            self.notices[notice.topic].append(notice)
            self.notice_counts[notice.topic] += 1
        if view.claims:
            self.heard["claims"] = outcome.time
        if view.indicators.changed:
            self.heard["indicators"] = outcome.time
        if view.positions:
            self.heard["positions"] = outcome.time


class LiveDesks:
    """The server reads engines between steps, so step them on the event loop that serves."""

    def __init__(self) -> None:
        self.desks: dict[str, LiveDesk] = {}
        self.registry = CollectorRegistry()
        """For metrics about the service. The desks' own are added when they are scraped."""
        ProcessCollector(registry=self.registry)

    def attach(self, engine: Engine) -> None:
        self.desks[engine.desk.name] = LiveDesk(engine)

    def detach(self, name: str) -> None:
        self.desks.pop(name, None)

    def refuse(self, name: str, stream: str, reason: str) -> None:
        """Any worker may read a desk's inputs; only the one that runs it has its page."""
        if name in self.desks:
            self.desks[name].refuse(stream, reason)

    def record(self, name: str, outcome: Outcome) -> None:
        self.desks[name].record(outcome)
