"""Queries and panels for one monitor, from what it declares."""

from collections.abc import Iterator

from foreshock.dashboards.catalogue import Declared
from foreshock.dashboards.grafana.panels import (
    ALARM,
    QUIET,
    Panel,
    Query,
    bar_gauge,
    stat,
    time_series,
)
from foreshock.dashboards.metrics import is_in_days, metric_name
from foreshock.dashboards.ranking import is_two_sided
from foreshock.monitors import Output

_LINES = 10
_IN_A_ROW = 4
_ENDS = {"topk": "Highest now", "bottomk": "Lowest now"}


def of_desk(metric: str, *matchers: str) -> str:
    """
    >>> of_desk("foreshock_feed_keys", 'status="stale"')
    'foreshock_feed_keys{desk="$desk", status="stale"}'
    """
    return metric + "{" + ", ".join(['desk="$desk"', *matchers]) + "}"


def of_monitor(monitor: Declared, metric: str, *matchers: str) -> str:
    if monitor.named:
        return of_desk(metric, f'monitor="{monitor.name}"', *matchers)
    headline = of_desk(metric_name(monitor.type, monitor.outputs[0]))
    return f"({of_desk(metric, *matchers)} and on (monitor) {headline})"


def score(monitor: Declared, name: str, *matchers: str) -> str:
    """Without the worker's labels, so that a line goes on when its desk moves."""
    output = next(output for output in monitor.outputs if output.name == name)
    own = [f'monitor="{monitor.name}"'] if monitor.named else []
    series = of_desk(metric_name(monitor.type, output), *own, *matchers)
    return f"max by (monitor, key) ({series})"


def heading(name: str) -> str:
    return name.replace("_", " ").capitalize()


def with_horizon(name: str, output: Output) -> str:
    return heading(name) + (f", next {output.horizon}" if output.horizon else "")


def _coloured(expression: str, legend: str) -> list[Query]:
    """Red while a page about the key stands, whatever level the desk has given its rule."""
    firing = of_desk("foreshock_alert_since_timestamp_seconds", 'route="risk"', 'severity!="info"')
    return [
        Query(f"{expression} and on (monitor, key) {firing}", legend, ALARM),
        Query(f"{expression} unless on (monitor, key) {firing}", legend, QUIET),
    ]


def headline_stat(monitor: Declared) -> Panel:
    """Of the worst key."""
    output = monitor.outputs[0]
    worst = f"{_extreme(monitor, output)}(1, {score(monitor, output.name)})"
    queries = _coloured(worst, "{{key}}" if output.horizon else "")
    title = with_horizon(monitor.name, output)
    decimals = 0 if output.unit == "probability" else 1
    return stat(title, queries, output.unit, about=output.meaning).decimals(decimals)


def worst_keys(monitor: Declared, most: int, title: str) -> Panel:
    output = monitor.outputs[0]
    values = score(monitor, output.name)
    worst = f"{_extreme(monitor, output)}({most}, {values})"
    if is_two_sided(monitor.type, output.name):
        worst = f"topk({most}, abs({values}))"
    queries = _coloured(worst, _legend(monitor))
    return bar_gauge(title, queries, output.unit, about=output.meaning)


def score_series(monitor: Declared, output: Output, title: str) -> Panel:
    """With a band, it draws the worst market or the chosen key. Otherwise the worst ten."""
    band = None
    if output.interval:
        chosen = [f'key="${variable}"'] if (variable := key_variable(monitor)) else []
        line, *ends = (score(monitor, name, *chosen) for name in (output.name, *output.interval))
        if not variable:
            worst = f" and on (monitor, key) topk(1, last_over_time({line}[$__range:] @ end()))"
            line, *ends = (each + worst for each in (line, *ends))
        band = (ends[0], ends[1])
    else:
        line = score(monitor, output.name)
        ranking = f"avg_over_time({line}[$__range:] @ end())"
        if is_two_sided(monitor.type, output.name):
            ranking = f"max_over_time(abs({line})[$__range:] @ end())"
        line += f" and on (monitor, key) {_extreme(monitor, output)}({_LINES}, {ranking})"
    queries = [Query(line, _legend(monitor), "blue" if band else None)]
    if output.unit != "flag":
        levels = of_monitor(monitor, "foreshock_rule_level", f'metric="{output.name}"')
        queries.append(Query(f"max by (rule) ({levels})", "{{rule}}", "red", dashed=True))
    unit = "s" if is_in_days(output) else output.unit
    return time_series(title, queries, unit, about=output.meaning, band=band)


def key_variable(monitor: Declared) -> str | None:
    banded = any(output.interval for output in monitor.outputs)
    return f"{monitor.name}_key" if banded and monitor.scope != "market" else None


def driver_bars(monitor: Declared, title: str) -> Panel:
    """Of the worst key."""
    headline, effects = monitor.outputs[0], of_monitor(monitor, "foreshock_driver_effect")
    effects += f" and on (monitor, key) topk(1, {score(monitor, headline.name)})"
    return bar_gauge(title, [Query(f"max by (driver) ({effects})", "{{driver}}")], headline.unit)


def monitor_rows(monitor: Declared) -> Iterator[list[Panel]]:
    """The headline with what explains it, and then every other output."""
    headline = monitor.outputs[0]
    if monitor.scope == "market" and monitor.has_drivers:
        beside = driver_bars(monitor, "Drivers")
    else:
        title = _ENDS[_extreme(monitor, headline)]
        if is_two_sided(monitor.type, headline.name):
            title = "Largest now, up or down"
        beside = worst_keys(monitor, _LINES, title)
    statuses = f"max by (status) ({of_monitor(monitor, 'foreshock_monitor_keys')}) > 0"
    yield [
        score_series(monitor, headline, with_horizon(headline.name, headline)),
        beside,
        bar_gauge("Keys by status", [Query(statuses, "{{status}}")], "count"),
    ]
    ends = {name for output in monitor.outputs for name in output.interval or ()}
    others = [output for output in monitor.outputs[1:] if output.name not in ends]
    for start in range(0, len(others), _IN_A_ROW):
        yield [
            score_series(monitor, output, with_horizon(output.name, output))
            for output in others[start : start + _IN_A_ROW]
        ]


def _legend(monitor: Declared) -> str:
    return "{{key}}" if monitor.named else "{{monitor}} {{key}}"


def _extreme(monitor: Declared, output: Output) -> str:
    falls = any(rule.metric == output.name and rule.direction < 0 for rule in monitor.rules)
    return "bottomk" if falls else "topk"
