"""The health of the service itself, for whoever is on call."""

from collections.abc import Iterator

from foreshock.dashboards.grafana.panels import (
    ALARM,
    CAUTION,
    QUIET,
    Panel,
    Query,
    stat,
    time_series,
)
from foreshock.dashboards.grafana.scores import of_desk

_WORKERS = '{job="foreshock"}'


def service_rows() -> Iterator[tuple[int, list[Panel]]]:
    def now(name: str, across: str = "max") -> str:
        return f"{across}({of_desk(f'foreshock_{name}')})"

    def by(label: str, name: str) -> list[Query]:
        return [Query(f"max by ({label}) ({of_desk(f'foreshock_{name}')})", f"{{{{{label}}}}}")]

    def rate(label: str, name: str) -> str:
        return f"sum by ({label}) (rate({of_desk(f'foreshock_{name}')}[$__rate_interval]))"

    def by_stream(name: str) -> list[Query]:
        return [Query(rate("stream", name), "{{stream}}")]

    def step_time(share: float) -> Query:
        buckets = rate("le", "step_seconds_bucket")
        return Query(f"histogram_quantile({share}, {buckets})", f"p{share * 100:.0f}")

    state: list[Panel] = [
        stat("Workers up", [Query(f"sum(up{_WORKERS})")], colours={-1: ALARM, 1: QUIET}),
        stat("Behind by", [Query(now("lag_seconds"))], "s", colours={10: CAUTION, 60: ALARM}),
        stat(
            "Backlog",
            [Query(now("catching_up"))],
            colours={1: ALARM},
            words={0: "none", 1: "CATCHING UP"},
        ),
        stat(
            "Paging",
            [Query(now("paging_up", "min"))],
            colours={-1: ALARM, 1: QUIET},
            words={0: "FAILING", 1: "reachable"},
            absent="No target",
        ),
        stat("Event time", [Query(f"1000 * {now('event_time_seconds')}")], "dateTimeAsIso"),
        stat("Checkpoint age", [Query(f"time() - {now('checkpoint_timestamp_seconds')}")], "s"),
    ]
    flow: list[Panel] = [
        time_series("Events", by_stream("events_total"), "cps"),
        time_series("Dead letters", by_stream("dead_letters_total"), "cps"),
        time_series("Messages waiting", by("topic", "lag_messages"), "short"),
        time_series("Age of the newest event", by("stream", "feed_age_seconds"), "s"),
    ]
    processor = f"rate(process_cpu_seconds_total{_WORKERS}[$__rate_interval])"
    cost: list[Panel] = [
        time_series("Time for a step", [step_time(0.5), step_time(0.99)], "s"),
        time_series("CPU, of one core", [Query(processor, "{{instance}}")], "fraction"),
        time_series(
            "Memory", [Query(f"process_resident_memory_bytes{_WORKERS}", "{{instance}}")], "bytes"
        ),
        time_series("Checkpoint size", by("desk", "checkpoint_bytes"), "bytes"),
    ]
    yield from ((4, state), (8, flow), (8, cost))
