"""The dashboards: which monitors go on which, and the grid that they are laid on."""

import json
from collections.abc import Iterable, Sequence
from itertools import count, pairwise

from grafana_foundation_sdk.builders import dashboard as build
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as model

from foreshock.alerts.wording import SHOCK_MONITORS
from foreshock.dashboards.catalogue import Declared
from foreshock.dashboards.grafana.panels import SOURCE, Panel
from foreshock.dashboards.grafana.scores import heading, key_variable, monitor_rows, of_desk
from foreshock.dashboards.grafana.service import service_rows
from foreshock.dashboards.grafana.wall import limits, notices, wall_rows
from foreshock.dashboards.metrics import metric_name
from foreshock.dashboards.pace import pace

_COLUMNS = 24
_ROW_HEIGHT = 8
_SCOPES = {
    "market": ("market", "country", "rate", "curve"),
    "instruments": ("instrument",),
    "portfolio": ("portfolio",),
    "claims": ("book",),
    "service": ("feed", "model"),
}
_LEADING = (*SHOCK_MONITORS, "systemic_stress")
_PACES = {"fast": "Fast stress: ", "slow": "Slow vulnerability: ", None: ""}


def dashboards(monitors: Sequence[Declared]) -> dict[str, str]:
    """The JSON of each dashboard, by its uid."""
    boards = {name: _Board(name) for name in ("wall", *_SCOPES)}
    boards["wall"].add_rows(wall_rows(monitors))
    boards["service"].add_rows(service_rows())
    boards["portfolio"].add_rows([(_ROW_HEIGHT, [limits(10), notices()])])
    paces = list(_PACES)

    def rank(one: Declared) -> tuple[bool, int, bool]:
        return one.type not in _LEADING, paces.index(pace(one.outputs[0])), not one.named

    for monitor in sorted(monitors, key=rank):
        home = next(name for name, scopes in _SCOPES.items() if monitor.scope in scopes)
        boards[home].add_monitor(monitor)
    return {board.uid: board.json() for board in boards.values()}


class _Board:
    def __init__(self, name: str) -> None:
        self.uid = f"foreshock-{name}"
        self._ids = count(1)
        self._top = 0
        others = build.DashboardLink("Foreshock").type(model.DashboardLinkType.DASHBOARDS)
        critical = of_desk("foreshock_alert_since_timestamp_seconds", 'severity="critical"')
        self._dashboard = (
            build.Dashboard(f"Foreshock {name}")
            .uid(self.uid)
            .tags(["foreshock"])
            .timezone("utc")
            .refresh("10s" if name == "wall" else "30s")
            .time("now-6h" if name == "service" else "now-7d", "now")
            .link(others.tags(["foreshock"]).include_vars(True))
            .with_variable(build.DatasourceVariable("datasource").type("prometheus"))
            .with_variable(_variable("desk", "label_values(foreshock_desk_info, desk)"))
            .annotation(
                build.AnnotationQuery()
                .name("Critical alerts")
                .datasource(SOURCE)
                .enable(True)
                .icon_color("red")
                .expr(f"group by (rule) ({critical})")
                .title_format("{{rule}}")
            )
        )

    def add_rows(self, rows: Iterable[tuple[int, list[Panel]]]) -> None:
        for height, panels in rows:
            if panels:
                self._add_row(height, panels, [1] * len(panels))

    def add_monitor(self, monitor: Declared) -> None:
        title = _PACES[pace(monitor.outputs[0])] + heading(monitor.name)
        place = model.GridPos(h=1, w=_COLUMNS, x=0, y=self._top)
        self._dashboard.with_row(build.Row(title).id(next(self._ids)).grid_pos(place))
        self._top += 1
        if variable := key_variable(monitor):
            series = of_desk(metric_name(monitor.type, monitor.outputs[0]))
            chooser = _variable(variable, f"label_values({series}, key)")
            self._dashboard.with_variable(chooser.label(heading(monitor.name)))
        headline, *others = monitor_rows(monitor)
        self._add_row(_ROW_HEIGHT, headline, [7, 3, 2])
        self.add_rows((_ROW_HEIGHT - 2, panels) for panels in others)

    def _add_row(self, height: int, panels: list[Panel], shares: list[int]) -> None:
        edges = [_COLUMNS * sum(shares[:end]) // sum(shares) for end in range(len(shares) + 1)]
        for panel, (left, right) in zip(panels, pairwise(edges), strict=True):
            place = model.GridPos(h=height, w=right - left, x=left, y=self._top)
            self._dashboard.with_panel(panel.id(next(self._ids)).grid_pos(place))
        self._top += height

    def json(self) -> str:
        """One panel to a line, so that a diff shows which panels changed."""
        fields = json.loads(JSONEncoder(sort_keys=True).encode(self._dashboard.build()))
        panels = ",\n".join(f"    {json.dumps(panel)}" for panel in fields.pop("panels", ()))
        lines = [f"  {json.dumps(name)}: {json.dumps(value)}," for name, value in fields.items()]
        return "\n".join(["{", *lines, '  "panels": [', panels, "  ]", "}", ""])


def _variable(name: str, query: str) -> build.QueryVariable:
    return (
        build.QueryVariable(name)
        .datasource(SOURCE)
        .query(query)
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )
