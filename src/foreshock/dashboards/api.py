"""What the JSON API says about a desk. Unknown values are NaN here, and null once encoded."""

from typing import Any

import msgspec

from foreshock.alerts.wording import by_urgency
from foreshock.dashboards.freshness import count_statuses, freshness
from foreshock.dashboards.live import LiveDesk
from foreshock.dashboards.pace import pace
from foreshock.dashboards.ranking import worst_rows
from foreshock.engine import Alert
from foreshock.engine.runner import MonitorRunner
from foreshock.feeds.status import STATUS_NAMES
from foreshock.monitors import Output
from foreshock.times import DAY, NEVER, SECOND, format_day, format_time

type Json = dict[str, Any]

_ROWS_IN_AN_OVERVIEW = 8
_ALERTS_OF_A_RULE = 12


def overview(desk: LiveDesk) -> Json:
    engine = desk.engine
    runners = [runner for runner in engine.registry.runners.values() if len(runner.board.table)]
    firing: dict[str, list[Alert]] = {}
    # Whoever was just woken should not have to look under a page that has stood for a month.
    for alert in sorted(
        by_urgency(engine.firing()), key=lambda one: (not one.is_page, one.time < engine.time - DAY)
    ):
        firing.setdefault(alert.rule, []).append(alert)
    return {
        "desk": engine.desk.name,
        "note": engine.desk.web.note,
        "time": None if engine.time == NEVER else format_time(engine.time),
        "feeds": freshness(desk),
        "diagnostics": desk.diagnostics(),
        "monitors": [scores(runner, _ROWS_IN_AN_OVERVIEW) for runner in runners],
        "firing": [
            {
                "rule": rule,
                "count": len(alerts),
                "paged": sum(alert.is_page for alert in alerts),
                "alerts": encoded(alerts[:_ALERTS_OF_A_RULE]),
            }
            for rule, alerts in firing.items()
        ],
        "pages": encoded(list(reversed(desk.pages))),
        "changes": encoded([one for one in reversed(desk.changes) if one.route != "shadow"]),
        **{
            topic: [
                msgspec.structs.asdict(notice) | {"time": format_time(notice.time)}
                for notice in reversed(notices)
            ]
            for topic, notices in desk.notices.items()
        },
    }


def scores(runner: MonitorRunner, most: int) -> Json:
    """A monitor's declarations, and the scores of its worst keys."""
    monitor = runner.monitor
    return {
        "name": runner.name,
        "type": monitor.name,
        "scope": monitor.scope,
        "pace": pace(monitor.outputs[0]),
        "shadow": runner.shadow,
        "model_version": monitor.model_version,
        "outputs": [_output(runner, output) for output in monitor.outputs],
        "statuses": count_statuses(runner.board.key_status()),
        "rows": [_row(runner, row) for row in worst_rows(runner, most)],
    }


def detail(desk: LiveDesk, runner: MonitorRunner, key: str, metric: str) -> Json:
    """One key's scores, why one of them is what it is, and their recent course."""
    engine = desk.engine
    explanation = engine.explain(runner.name, key, metric)
    times, values = desk.score_history.of(runner.board, key, engine.time)
    output = runner.monitor.outputs[runner.board.metrics.index(metric)]
    row = _row(runner, runner.board.table.row_of[key])
    return row | {
        "status": row["metric_status"][metric],
        "monitor": runner.name,
        "metric": metric,
        "drivers": explanation.drivers,
        "network": explanation.network,
        "notes": explanation.notes,
        "input_ages": {
            name: max(engine.time - time, 0) / SECOND
            for name, time in explanation.input_times.items()
        },
        "history": {
            "times": times,
            "values": {
                name: values[:, runner.board.metrics.index(name)].round(6).tolist()
                for name in (metric, *(output.interval or ()))
            },
        },
    }


def encoded(alerts: list[Alert]) -> list[msgspec.Raw]:
    return [msgspec.Raw(alert.to_json()) for alert in alerts]


def _output(runner: MonitorRunner, output: Output) -> Json:
    rules = (alarm.rule for alarm in runner.alarms.values())
    return {
        "name": output.name,
        "meaning": output.meaning,
        "unit": output.unit,
        "horizon": output.horizon,
        "interval": output.interval,
        "levels": [
            {"rule": rule.name, "level": rule.level, "severity": rule.severity, "route": rule.route}
            for rule in rules
            if rule.metric == output.name
        ],
    }


def _row(runner: MonitorRunner, row: int) -> Json:
    table = runner.board.table
    key = table.keys[row]
    alerts = by_urgency(filter(None, (runner.firing.get((rule, key)) for rule in runner.alarms)))
    statuses = [STATUS_NAMES[code] for code in runner.board.metric_status(slice(row, row + 1))[0]]
    return {
        "key": key,
        "status": statuses[0],
        "metric_status": dict(zip(runner.board.metrics, statuses, strict=True)),
        "day": format_day(table["days"][row]),
        "values": dict(zip(runner.board.metrics, table["values"][row].tolist(), strict=True)),
        "firing": {alert.metric: alert.severity for alert in reversed(alerts)},
    }
