"""Writing a monitor's alerts, from its scores and its own explanation of them."""

import logging
import math
from dataclasses import dataclass

import msgspec

from foreshock.desk.rules import Rule, Runbook, Severity
from foreshock.engine.alerts import Alert, identify, summarise
from foreshock.engine.failure import describe
from foreshock.feeds.events import TICK_FIELDS
from foreshock.monitors import Explanation, Input, Monitor, View
from foreshock.monitors.scores import Scoreboard

_DRIVERS_IN_AN_ALERT = 5

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Announcer:
    desk: str
    name: str
    monitor: Monitor
    board: Scoreboard

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        try:
            explanation = self.monitor.explain(view, key, metric)
        except Exception as error:
            # An alert without its drivers is far better than none.
            logger.exception("desk %s: monitor %s could not explain", self.desk, self.name)
            explanation = Explanation(notes=[f"The monitor could not explain: {describe(error)}."])
        times = {}
        for source in self.monitor.inputs:
            if source.kind in TICK_FIELDS:
                row = view.row(Input(source.kind, source.key or key))
                if row is not None:
                    name = f"{source.kind}/{source.key or key}"
                    times[name] = int(view.series(source.kind).times(row))
        return msgspec.structs.replace(explanation, input_times=times | explanation.input_times)

    def announce(
        self,
        view: View,
        rule: Rule,
        key: str,
        severity: Severity | None,
        fired: Alert | None,
        in_shadow: bool,
    ) -> Alert:
        """A firing at this severity, or without one a resolution. ``fired`` is its last."""
        since, stage = (fired.since, fired.stage + bool(severity)) if fired else (view.time, 1)
        output = self.monitor.outputs[self.board.metrics.index(rule.metric)]
        value = self.board.value(key, rule.metric)
        threshold = rule.level if severity else rule.clear_level
        low, high = (
            (self.board.value(key, bound) for bound in output.interval)
            if output.interval
            else (math.nan, math.nan)
        )
        explanation = self.explain(view, key, rule.metric)
        summary = summarise(rule, key, value, output.unit, resolved=not severity)
        if explanation.headline:
            summary = f"{rule.summary or rule.name}: {explanation.headline}"
        return Alert(
            id=identify(self.desk, self.name, rule.name, key, view.time, *[stage] * (stage > 1)),
            incident=identify(self.desk, self.name, rule.name, key, since),
            desk=self.desk,
            rule=rule.name,
            monitor=self.name,
            key=key,
            metric=rule.metric,
            state="firing" if severity else "resolved",
            time=view.time,
            since=since,
            severity=severity or (fired or rule).severity,
            route=fired.route if fired else "shadow" if in_shadow else rule.route,
            scope=self.monitor.scope,
            summary=f"{summary} ({explanation.caveat})" if explanation.caveat else summary,
            value=value,
            threshold=threshold,
            unit=output.unit,
            interval=None if math.isnan(low + high) else (low, high),
            drivers=[one for one in explanation.drivers if math.isfinite(one.effect)][
                :_DRIVERS_IN_AN_ALERT
            ],
            input_ages={
                name: max(view.time - time, 0) / 1000
                for name, time in explanation.input_times.items()
            },
            notes=explanation.notes,
            model_version=self.monitor.model_version if output.rests_on_model else "",
            runbook=rule.runbook.what_to_do if isinstance(rule.runbook, Runbook) else rule.runbook,
            stage=stage,
        )
