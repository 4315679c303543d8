"""The few kinds of panel that every dashboard is made of.

Single figures use instant queries. A range query would go on showing the last value of a series
that has gone, which is how a wall stays green over a dead feed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from grafana_foundation_sdk.builders import bargauge, common, prometheus, timeseries
from grafana_foundation_sdk.builders import dashboard as build
from grafana_foundation_sdk.builders.stat import Panel as Stat
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model

type Panel = Stat | bargauge.Panel | timeseries.Panel

SOURCE = options.DataSourceRef(type_val="prometheus", uid="${datasource}")
ALARM, CAUTION, QUIET, UNKNOWN = "dark-red", "dark-orange", "dark-blue", "purple"
"""Nothing is green: the most that a wall can say is that it has no alarm to raise."""

_UNITS = {"probability": "percentunit", "fraction": "percentunit", "money": "short"}


@dataclass(frozen=True)
class Query:
    expression: str
    legend: str = ""
    colour: str | None = None
    dashed: bool = False


def stat(
    title: str,
    queries: Sequence[Query],
    unit: str = "none",
    *,
    about: str = "",
    colours: Mapping[float, str] | None = None,
    words: Mapping[int, str] | None = None,
    absent: str = "UNKNOWN",
) -> Stat:
    """A large number. ``colours`` apply from each level up; below them all it is quiet."""
    panel = _panel(Stat(), title, queries, unit, about, instant=True)
    named = any(query.legend for query in queries)
    # Grafana paints a panel that has no data with the base step.
    levels = [(None, UNKNOWN), (-1e300, QUIET), *(colours or {}).items()]
    steps = [model.Threshold(level, colour) for level, colour in levels]
    if words:
        said = {str(value): model.ValueMappingResult(word) for value, word in words.items()}
        panel.mappings([model.ValueMap(said)])
    return (
        panel.no_value(absent)
        .reduce_options(_last())
        .graph_mode(options.BigValueGraphMode.NONE)
        .color_mode(options.BigValueColorMode.BACKGROUND_SOLID)
        .text_mode(options.BigValueTextMode("value_and_name" if named else "value"))
        .thresholds(build.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
    )


def bar_gauge(
    title: str, queries: Sequence[Query], unit: str, *, about: str = "", full: float | None = None
) -> bargauge.Panel:
    panel = _panel(bargauge.Panel(), title, queries, unit, about, instant=True)
    if full is not None:
        panel.min(0).max(full)
    # A lone bar loses its legend unless the panel names it too.
    name = queries[0].legend.replace("{{", "${__field.labels.").replace("}}", "}")
    return (
        panel.no_value("Nothing known")
        .display_name(name)
        .reduce_options(_last())
        .orientation(options.VizOrientation.HORIZONTAL)
        .display_mode(options.BarGaugeDisplayMode.BASIC)
        .color_scheme(build.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color("blue"))
    )


def time_series(
    title: str,
    queries: Sequence[Query],
    unit: str = "none",
    *,
    about: str = "",
    band: tuple[str, str] | None = None,
) -> timeseries.Panel:
    """Lines over time, with gaps where they are unknown. ``band`` holds two more expressions."""
    if band:
        queries = [*queries, Query(band[0], "lower", "blue"), Query(band[1], "upper", "blue")]
    panel = _panel(timeseries.Panel(), title, queries, unit, about, instant=False)
    if band:
        thin = {"custom.lineWidth": 0}
        filled = {"custom.fillBelowTo": "lower", "custom.fillOpacity": 25}
        panel.override_by_name("lower", _properties(thin))
        panel.override_by_name("upper", _properties(thin | filled))
    legend = (
        common.VizLegendOptions()
        .show_legend(True)
        .display_mode(options.LegendDisplayMode.LIST)
        .placement(options.LegendPlacement.BOTTOM)
    )
    return panel.no_value("Nothing known").line_width(2).span_nulls(False).legend(legend)


def _panel[Kind: (Stat, bargauge.Panel, timeseries.Panel)](
    panel: Kind, title: str, queries: Sequence[Query], unit: str, about: str, instant: bool
) -> Kind:
    panel.title(title).description(about).datasource(SOURCE)
    panel.unit(_UNITS.get(unit, "none" if unit in ("count", "flag", "number") else unit))
    for letter, query in zip(ascii_uppercase, queries, strict=False):
        target = prometheus.Dataquery().ref_id(letter).expr(query.expression)
        target.legend_format(query.legend or title)
        panel.with_target(target.instant() if instant else target.range())
        style: dict[str, object] = {}
        if query.colour:
            style["color"] = {"mode": "fixed", "fixedColor": query.colour}
        if query.dashed:
            style["custom.lineStyle"] = {"fill": "dash", "dash": [8, 8]}
        if style:
            panel.override_by_query(letter, _properties(style))
    return panel


def _properties(values: Mapping[str, object]) -> list[model.DynamicConfigValue]:
    return [model.DynamicConfigValue(name, value) for name, value in values.items()]


def _last() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["last"]).values(False)
