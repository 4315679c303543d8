"""What the JSON API says about a desk. Unknown values are NaN here, and null once encoded."""

from typing import Any

import msgspec

from foreshock.alerts.wording import by_urgency
from foreshock.dashboards.freshness import count_statuses, freshness
from foreshock.dashboards.live import LiveDesk
from foreshock.dashboards.pace import pace
from foreshock.dashboards.ranking import worst_rows
from foreshock.engine import Alert
from foreshock.engine.seat import Seat
from foreshock.feeds.status import STATUS_NAMES
from foreshock.monitors import Output
from foreshock.times import NEVER, SECOND, format_day, format_time

type Json = dict[str, Any]

_ROWS_IN_AN_OVERVIEW = 8
_ALERTS_OF_A_RULE = 12


def overview(desk: LiveDesk) -> Json:
    engine = desk.engine
    seats = [seat for seat in engine.lineup.seats.values() if len(seat.board.table)]
    firing: dict[str, list[Alert]] = {}
    for alert in by_urgency(engine.firing()):
        firing.setdefault(alert.rule, []).append(alert)
    return {
        "desk": engine.desk.name,
        "note": engine.desk.web.note,
        "time": None if engine.time == NEVER else format_time(engine.time),
        "feeds": freshness(desk),
        "diagnostics": desk.diagnostics(),
        "monitors": [scores(seat, _ROWS_IN_AN_OVERVIEW) for seat in seats],
        "firing": [
            {"rule": rule, "count": len(alerts), "alerts": encoded(alerts[:_ALERTS_OF_A_RULE])}
            for rule, alerts in firing.items()
        ],
        "changes": encoded([one for one in reversed(desk.changes) if one.route != "shadow"]),
        **{
            topic: [
                msgspec.structs.asdict(notice) | {"time": format_time(notice.time)}
                for notice in reversed(notices)
            ]
            for topic, notices in desk.notices.items()
        },
    }


def scores(seat: Seat, most: int) -> Json:
    """A monitor's declarations, and the scores of its worst keys."""
    monitor = seat.monitor
    return {
        "name": seat.name,
        "scope": monitor.scope,
        "pace": pace(monitor.outputs[0]),
        "shadow": seat.shadow,
        "model_version": monitor.model_version,
        "outputs": [_output(seat, output) for output in monitor.outputs],
        "statuses": count_statuses(seat.board.key_status()),
        "rows": [_row(seat, row) for row in worst_rows(seat, most)],
    }


def detail(desk: LiveDesk, seat: Seat, key: str, metric: str) -> Json:
    """One key's scores, why one of them is what it is, and their recent course."""
    engine = desk.engine
    explanation = engine.explain(seat.name, key, metric)
    times, values = desk.trail.of(seat.board, key, engine.time)
    output = seat.monitor.outputs[seat.board.metrics.index(metric)]
    row = _row(seat, seat.board.table.row_of[key])
    return row | {
        "status": row["metric_status"][metric],
        "monitor": seat.name,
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
                name: values[:, seat.board.metrics.index(name)].round(6).tolist()
                for name in (metric, *(output.interval or ()))
            },
        },
    }


def encoded(alerts: list[Alert]) -> list[msgspec.Raw]:
    return [msgspec.Raw(alert.to_json()) for alert in alerts]


def _output(seat: Seat, output: Output) -> Json:
    rules = (alarm.rule for alarm in seat.alarms.values())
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


def _row(seat: Seat, row: int) -> Json:
    table = seat.board.table
    key = table.keys[row]
    alerts = by_urgency(filter(None, (seat.firing.get((rule, key)) for rule in seat.alarms)))
    statuses = [STATUS_NAMES[code] for code in seat.board.metric_status(slice(row, row + 1))[0]]
    return {
        "key": key,
        "status": statuses[0],
        "metric_status": dict(zip(seat.board.metrics, statuses, strict=True)),
        "day": format_day(table["days"][row]),
        "values": dict(zip(seat.board.metrics, table["values"][row].tolist(), strict=True)),
        "firing": {alert.metric: alert.severity for alert in reversed(alerts)},
    }
