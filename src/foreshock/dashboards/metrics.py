"""A desk's scores as Prometheus metrics.

An unknown value is left out, since 0 reads as calm and NaN slips through every comparison. No
sample carries a timestamp: Prometheus would keep showing such a series after it had gone.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import product
from typing import get_args

import numpy as np
from prometheus_client import generate_latest

from foreshock.dashboards.exposition import Column, columns_text
from foreshock.dashboards.freshness import count_statuses, freshness
from foreshock.dashboards.live import LiveDesk, LiveDesks
from foreshock.dashboards.ranking import worst_rows
from foreshock.desk.rules import Route, Severity
from foreshock.engine.runner import MonitorRunner
from foreshock.feeds.status import STATUS_NAMES
from foreshock.monitors import Output
from foreshock.times import DAY, NEVER, SECOND

_DRIVERS = 8
_MARKETS_EXPLAINED = 4
_RESERVED_ENDINGS = ("_count", "_sum", "_total", "_bucket", "_created", "_info")
_MEANINGS = {
    "desk_info": "This worker is running the desk",
    "steps_total": "Steps since this worker took the desk",
    "event_time_seconds": "The desk's clock",
    "feed_age_seconds": "Time since the newest event of a stream, by the desk's clock",
    "feed_keys": "Series of a stream with each status",
    "alerts_firing": "Alerts that are firing",
    "pages_total": "Firings and further stages that were meant to wake someone",
    "alert_since_timestamp_seconds": "When a firing alert began",
    "notices_total": "Claims flagged for review, and changed signals",
    "limit_used_ratio": "A portfolio's figure as a share of its limit",
    "rule_level": "The level at which a rule fires",
    "model_info": "The version of a monitor's model",
    "monitor_keys": "Keys of a monitor with each status",
    "monitor_keys_left_out": "Keys past web.metric_keys, which have no series of their own",
    "score_status": "The status of a key's scores",
    "score_age_seconds": "Time since a key with known scores was last scored",
    "driver_effect": "How much of a market monitor's headline figure an input accounts for",
}


def metric_name(monitor_type: str, output: Output) -> str:
    """
    >>> metric_name("rolling", Output("drawdown", "", "fraction"))
    'foreshock_rolling_drawdown_ratio'
    """
    name = re.sub(r"[^a-z0-9]+", "_", f"foreshock_{monitor_type}_{output.name}".lower())
    if is_in_days(output):
        return name.removesuffix("_days") + "_seconds"
    if output.unit == "fraction" and not name.endswith("_ratio"):
        return f"{name}_ratio"
    return f"{name}_value" if name.endswith(_RESERVED_ENDINGS) else name


def is_in_days(output: Output) -> bool:
    """Such an output is exported in seconds, as Prometheus has all durations."""
    return output.name.endswith("_days")


class Scrape:
    """Copies what it needs when it is made, so that ``text`` can run while the desks step."""

    def __init__(self, live: LiveDesks, with_scores: bool) -> None:
        self._service = generate_latest(live.registry)
        self._columns: list[Column] = []
        for name, desk in live.desks.items():
            self._desk(desk, {"desk": name}, with_scores)

    def text(self) -> bytes:
        return self._service + columns_text(self._columns)

    def _add(self, name: str, labels: dict[str, str], value: float) -> None:
        shared = dict(labels)
        last, text = shared.popitem()
        self._add_each(name, shared, last, [(text, value)])

    def _add_each(
        self, name: str, labels: dict[str, str], varying: str, samples: Iterable[tuple[str, float]]
    ) -> None:
        meaning = _MEANINGS[name]
        self._columns.append(Column(f"foreshock_{name}", meaning, labels, varying, list(samples)))

    def _desk(self, desk: LiveDesk, labels: dict[str, str], with_scores: bool) -> None:
        engine = desk.engine
        self._add("desk_info", labels, 1)
        self._add("steps_total", labels, desk.steps)
        if engine.time == NEVER:
            return
        self._add("event_time_seconds", labels, engine.time / SECOND)
        if not with_scores:
            return
        for feed in freshness(desk):
            of_stream = labels | {"stream": feed.stream}
            self._add("feed_age_seconds", of_stream, feed.age_seconds)
            self._add_each("feed_keys", of_stream, "status", feed.statuses.items())
        firing = Counter[tuple[str, str]]((one.route, one.severity) for one in engine.firing())
        for route, severity in product(get_args(Route.__value__), get_args(Severity.__value__)):
            kind = {"route": route, "severity": severity}
            self._add("alerts_firing", labels | kind, firing[route, severity])
            if severity != "info":
                self._add("pages_total", labels | kind, desk.page_counts[route, severity])
        self._add_each("notices_total", labels, "topic", desk.notice_counts.items())
        for name, runner in engine.registry.runners.items():
            self._monitor(desk, runner, labels | {"monitor": name})

    def _monitor(self, desk: LiveDesk, runner: MonitorRunner, labels: dict[str, str]) -> None:
        engine, table, monitor = desk.engine, runner.board.table, runner.monitor
        if not len(table):
            return
        rows = worst_rows(runner, engine.desk.web.metric_keys)
        statuses = runner.board.key_status()
        keys, status = table.keys[rows].tolist(), statuses[rows]
        for output, values in zip(monitor.outputs, table["values"][rows].T, strict=True):
            scaled = values * (DAY / SECOND if is_in_days(output) else 1)
            name = metric_name(monitor.name, output)
            samples = zip(keys, scaled.tolist(), strict=True)
            self._columns.append(Column(name, output.meaning, labels, "key", samples))

        self._add_each("monitor_keys", labels, "status", count_statuses(statuses).items())
        self._add("monitor_keys_left_out", labels, len(table) - len(rows))
        for code, word in enumerate(STATUS_NAMES):
            found = ((key, 1) for key in table.keys[rows[status == code]])
            self._add_each("score_status", labels | {"status": word}, "key", found)
        unknown = np.isnan(table["values"][rows, 0])
        ages = np.where(unknown, np.nan, (engine.time - table["times"][rows]) / SECOND)
        self._add_each("score_age_seconds", labels, "key", zip(keys, ages.tolist(), strict=True))
        if monitor.model_version:
            self._add("model_info", labels | {"version": monitor.model_version}, 1)
        if not runner.shadow:
            self._rules(runner, labels, keys)
        if monitor.scope == "market":
            for key in table.keys[rows[~unknown][:_MARKETS_EXPLAINED]]:
                drivers = engine.explain(runner.name, key).drivers[:_DRIVERS]
                effects = {driver.name: driver.effect for driver in drivers}.items()
                self._add_each("driver_effect", labels | {"key": key}, "driver", effects)

    def _rules(self, runner: MonitorRunner, labels: dict[str, str], keys: list[str]) -> None:
        for name, alarm in runner.alarms.items():
            rule = alarm.rule
            of_rule = labels | {"rule": name, "route": rule.route, "severity": rule.severity}
            self._add("rule_level", of_rule | {"metric": rule.metric}, rule.level)
            if runner.monitor.scope == "portfolio" and rule.direction * rule.level > 0:
                watched = filter(alarm.watches, keys)
                used = ((key, runner.board.value(key, rule.metric) / rule.level) for key in watched)
                self._add_each("limit_used_ratio", of_rule, "key", used)
            alerts = [alert for key in keys if (alert := runner.firing.get((name, key)))]
            # A monitor that rations its pages gives each alert a severity of its own.
            for severity in get_args(Severity.__value__):
                began = (
                    (one.key, one.since / SECOND) for one in alerts if one.severity == severity
                )
                own = of_rule | {"severity": severity}
                self._add_each("alert_since_timestamp_seconds", own, "key", began)
