"""The wall: for a 1080p screen. Whether to trust it, the system, what has paged, what may come."""

from collections.abc import Iterator, Sequence

from foreshock.dashboards.catalogue import Declared
from foreshock.dashboards.grafana.panels import ALARM, CAUTION, QUIET, Panel, Query, bar_gauge, stat
from foreshock.dashboards.grafana.scores import (
    driver_bars,
    heading,
    headline_stat,
    of_desk,
    score,
    score_series,
    with_horizon,
    worst_keys,
)
from foreshock.dashboards.pace import pace

_BARS = 5
_MOST_FORECASTS = 3


def wall_rows(monitors: Sequence[Declared]) -> Iterator[tuple[int, list[Panel]]]:
    """Each row's height and panels."""

    def forecasts(scope: str, speed: str) -> list[Declared]:
        found = (one for one in monitors if one.named and one.scope == scope)
        return [one for one in found if pace(one.outputs[0]) == speed][:_MOST_FORECASTS]

    market = forecasts("market", "fast")
    yield 3, _trust()
    yield 6, list(_system(monitors))
    yield 6, [_firing(), *_shocks(monitors), _pages()]
    lines = (score_series(one, one.outputs[0], heading(one.name)) for one in market)
    yield 5, [*map(headline_stat, market), *_disagreements(market), *lines]
    worst = [
        worst_keys(one, _BARS, f"{kind}: {with_horizon(one.name, one.outputs[0]).lower()}")
        for kind, scope, speed in (("Fast", "instrument", "fast"), ("Slow", "country", "slow"))
        for one in forecasts(scope, speed)[:1]
    ]
    yield 5, [*worst, limits(_BARS), notices()]


def limits(most: int) -> Panel:
    used = f"topk({most}, max by (rule, key) ({of_desk('foreshock_limit_used_ratio')}))"
    queries = [
        Query(f"{used} > 1", "{{key}} {{rule}}", ALARM),
        Query(f"{used} <= 1", "{{key}} {{rule}}"),
    ]
    return bar_gauge("Limits used", queries, "fraction", full=1)


def notices() -> Panel:
    def in_a_day(topic: str) -> str:
        return _in_a_day(of_desk("foreshock_notices_total", f'topic="{topic}"'))

    queries = [
        Query(in_a_day("signals"), "Signals changed"),
        Query(in_a_day("review"), "Claims flagged"),
    ]
    return stat("In the last day", queries)


def _in_a_day(counter: str) -> str:
    return f"round(sum(increase({counter}[1d]))) and on () {counter}"


def _pages() -> Panel:
    queries = [
        Query(_in_a_day(of_desk("foreshock_pages_total", matcher)), name)
        for name, matcher in (("Risk", 'route="risk"'), ("Data and model", 'route!="risk"'))
    ]
    return stat("Pages in the last day", queries)


def _system(monitors: Sequence[Declared]) -> Iterator[Panel]:
    of_type = {one.type: one for one in monitors}
    if stress := of_type.get("systemic_stress"):
        yield headline_stat(stress).title("Systemic stress, where 0 is usual")
        yield score_series(stress, stress.outputs[0], heading(stress.name))
        yield driver_bars(stress, "Its parts")
    if curves := of_type.get("yield_curve"):
        yield headline_stat(curves).title("Slope of the flattest curve, in points").decimals(2)
    if recession := of_type.get("recession"):
        yield headline_stat(recession)


def _shocks(monitors: Sequence[Declared]) -> Iterator[Panel]:
    for one in monitors:
        if one.type == "shock":
            yield worst_keys(one, _BARS, "Largest moves, up or down, in sigmas")
    for one in monitors:
        if one.type == "market_shock":
            yield headline_stat(one).title("Market shock, which pages at 1")


def _trust() -> list[Panel]:
    def firing(title: str, colour: str, *matchers: str) -> Panel:
        count = f"sum(max by (route, severity) ({of_desk('foreshock_alerts_firing', *matchers)}))"
        return stat(title, [Query(count)], colours={1: colour})

    # The counts of alerts are exported only while a worker has the desk and is up to date.
    watching = f"group({of_desk('foreshock_alerts_firing')}) or vector(0)"
    age = of_desk("foreshock_feed_age_seconds", 'stream="prices"')
    stale = of_desk("foreshock_feed_keys", 'status="stale"')
    return [
        stat(
            "Desk $desk",
            [Query(watching)],
            colours={-1: ALARM, 1: "dark-blue"},
            words={0: "NOT WATCHED", 1: "WATCHED"},
        ),
        stat("Newest price", [Query(f"min({age})")], "s").decimals(0),
        stat("Stale series", [Query(f"sum(max by (stream) ({stale}))")], colours={1: ALARM}),
        firing("Info, not paged", QUIET, 'severity="info"'),
        firing("Data and model faults", CAUTION, 'route!="risk"', 'severity!="info"'),
        firing("Risk warnings", CAUTION, 'route="risk"', 'severity="warning"'),
        firing("Critical", ALARM, 'route="risk"', 'severity="critical"'),
    ]


def _disagreements(market: Sequence[Declared]) -> list[Panel]:
    return [
        stat(
            "The models",
            [Query(score(monitor, output.name))],
            about=output.meaning,
            colours={1: CAUTION},
            words={0: "agree", 1: "DISAGREE"},
        )
        for monitor in market
        for output in monitor.outputs
        if output.name == "disagreement"
    ]


def _firing() -> Panel:
    def keys(severity: str) -> str:
        alerts = of_desk("foreshock_alert_since_timestamp_seconds", f'severity="{severity}"')
        return f"count by (rule) (group by (rule, key) ({alerts}))"

    queries = [
        Query(keys("critical"), "{{rule}}", ALARM),
        Query(keys("warning"), "{{rule}}", CAUTION),
    ]
    return bar_gauge("Paged and still firing, by rule", queries, "count").no_value("None known")
