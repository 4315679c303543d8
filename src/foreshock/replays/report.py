"""``report.html``: which alerts a run raised and why, and the scores behind them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from foreshock.alerts.wording import SHOCK_MONITORS
from foreshock.desk.rules import Rule
from foreshock.diagnostics import Diagnostic
from foreshock.engine import Engine
from foreshock.engine.incidents import Incident
from foreshock.feeds.status import STATUS_NAMES
from foreshock.files.timeline import Input
from foreshock.monitors import Output
from foreshock.replays.charts import draw_metric, draw_page_counts, set_margins, shade_incidents
from foreshock.replays.incidents import (
    format_moment,
    gravest,
    incident_table,
    page_counts,
    rule_table,
)
from foreshock.replays.plot_data import PlotData
from foreshock.reports import Report
from foreshock.text import counted
from foreshock.times import format_duration

_FEATURED_KEYS = 3
_PANELS = 3
_PANEL_INCHES = 1.7
_INCIDENTS_SHOWN = 400
_INCIDENTS_UNFOLDED = 4
_KEYS_SHOWN = 500
_DIAGNOSTICS = "Left out, assumed or not judged"


@dataclass
class Run:
    """What the report needs to know besides the scores."""

    engine: Engine
    title: str
    notes: Sequence[str]
    incidents: Sequence[Incident]
    first: int
    last: int
    inputs: Sequence[Input] = ()
    diagnostics: Sequence[Diagnostic] = ()

    def featured_keys(self) -> list[str]:
        """The prices with most pages, and then most alerts, which get plots of their own."""
        prices = self.engine.view.prices.row_of
        counts = Counter(one.key for one in self.incidents if one.key in prices)
        pages = Counter(one.key for one in self.incidents for _ in range(one.pages))
        return sorted(counts, key=lambda key: (-pages[key], -counts[key], key))[:_FEATURED_KEYS]

    def rules(self, monitor: str, metric: str) -> list[Rule]:
        return [one for one in self.engine.rules if (one.monitor, one.metric) == (monitor, metric)]

    def incidents_of(self, monitor: str, metric: str, key: str | None = None) -> list[Incident]:
        return [
            one
            for one in self.incidents
            if one.monitor == monitor and one.metric == metric and key in (None, one.key)
        ]


def build_report(run: Run, plots: Sequence[PlotData]) -> Report:
    period = f"{format_moment(run.first)} to {format_moment(run.last)}, UTC" if plots else ""
    report = Report(run.title, period)
    report.note(*run.notes)
    view = run.engine.view
    report.facts(
        page_counts(run.incidents, run.last - run.first)
        | {"Still firing": sum(one.resolved is None for one in run.incidents)}
        | {"Prices": len(view.prices), "Rates": len(view.rates)}
    )
    if doubts := sum(one.kind != "missing_input" for one in run.diagnostics):
        report.note(f"Check {counted(doubts, 'note')} under “{_DIAGNOSTICS}”.")
    _add_pages(report, run)
    _add_diagnostics(report, run.diagnostics)
    # A monitor that was replaced during the run no longer declares what its old scores mean.
    boards = run.engine.registry.boards
    plots = [
        plot
        for name, board in boards.items()
        for plot in plots
        if (plot.monitor, plot.metrics) == (name, board.metrics)
    ]
    plots.sort(key=lambda plot: _rank(run, plot.monitor))
    _add_scores(report, run, plots)
    _add_keys(report, run, plots)
    _add_setting(report, run, plots)
    return report


def _rank(run: Run, name: str) -> tuple[bool, ...]:
    """Shocks, then forecasts, then statistics; the market before single keys; watched first."""
    monitor = run.engine.monitors[name]
    kind = monitor.name not in SHOCK_MONITORS, monitor.outputs[0].unit != "probability"
    return *kind, monitor.scope != "market", not monitor.rules


def _add_diagnostics(report: Report, diagnostics: Sequence[Diagnostic]) -> None:
    if diagnostics:
        report.heading(_DIAGNOSTICS)
        rows = [(one.subject, one.cause, one.fix) for one in diagnostics]
        report.table(pd.DataFrame(rows, columns=["Where", "What", "Fix"]))


def _add_pages(report: Report, run: Run) -> None:
    report.heading("Pages")
    if not run.incidents:
        report.text("No rule fired. A score that is unknown fires none, so check the plots below.")
        return
    paged = [one for one in run.incidents if one.pages]
    if paged:
        with report.plot(height=2.2) as axes:
            set_margins(axes.figure)
            width = draw_page_counts(axes, paged, run.first, run.last)
            axes.set_ylabel(f"in {format_duration(width)}")
    report.text(
        "A page wakes someone, and an info alert does not. An incident that worsens pages again."
    )
    report.table(rule_table(run.incidents, run.last - run.first))
    if paged:
        report.heading("The gravest incidents", level=3)
        report.table(incident_table(gravest(paged, _INCIDENTS_UNFOLDED)))
    if paged[_INCIDENTS_UNFOLDED:]:
        with report.folded(f"{len(paged):,} incidents that paged"):
            _add_incidents(report, paged)
    if silent := [one for one in run.incidents if not one.pages]:
        with report.folded(f"{counted(len(silent), 'incident')} that paged no one"):
            _add_incidents(report, silent)


def _add_incidents(report: Report, incidents: Sequence[Incident]) -> None:
    caption = ""
    if len(incidents) > _INCIDENTS_SHOWN:
        caption = (
            f"The {_INCIDENTS_SHOWN} gravest of {len(incidents):,}. alerts.jsonl has them all."
        )
    report.table(incident_table(gravest(incidents, _INCIDENTS_SHOWN)), caption)


def _add_scores(report: Report, run: Run, plots: Sequence[PlotData]) -> None:
    report.heading("Scores")
    if not any(_plotted(run, plot) for plot in plots):
        report.text("There is nothing to plot yet: most scores need the closes of earlier days.")
        return
    report.text(
        "A dot is an alert, shading is how long it lasted, and a dashed line is the level of a "
        "rule. A gap means that the score was unknown."
    )
    for plot in plots:
        if not (outputs := _plotted(run, plot)):
            continue
        report.heading(plot.monitor, level=3)
        caption = " ".join(f"{output.name}: {output.meaning.rstrip('.')}." for output in outputs)
        _add_panels(report, run, [(plot, output) for output in outputs], caption)
        incidents = [one for one in run.incidents if one.monitor == plot.monitor]
        if len(incidents) > _INCIDENTS_UNFOLDED:
            with report.folded(f"{len(incidents):,} incidents"):
                _add_incidents(report, incidents)
        elif incidents:
            _add_incidents(report, incidents)
        with report.folded("Last scores"):
            _add_latest(report, run, plot, outputs[0])


def _plotted(run: Run, plot: PlotData) -> list[Output]:
    """The outputs worth a panel: those with alerts, then the headline and those that rules watch.

    A forecast's other outputs are details, but those of plain statistics are worth as much.
    """
    outputs = run.engine.monitors[plot.monitor].outputs
    raised = {one.metric for one in run.incidents if one.monitor == plot.monitor}
    bounds = {end for output in outputs for end in output.interval or ()}
    ranks = {}
    for output, lowest, highest in zip(outputs, plot.lowest, plot.highest, strict=True):
        if np.isnan(lowest) or output.unit == "flag" or output.name in bounds:
            continue
        if output.name in raised or (output is outputs[0] and (lowest or highest)):
            ranks[output] = output.name not in raised, False
        elif lowest < highest:
            watched = bool(run.rules(plot.monitor, output.name))
            if watched or outputs[0].unit != "probability":
                ranks[output] = True, not watched
    return sorted(sorted(ranks, key=ranks.__getitem__)[:_PANELS], key=outputs.index)


def _add_panels(
    report: Report,
    run: Run,
    panels: Sequence[tuple[PlotData, Output]],
    caption: str = "",
    key: str | None = None,
) -> None:
    height = 0.6 + _PANEL_INCHES * len(panels)
    with report.plot(caption, len(panels), height=height, sharex=True, squeeze=False) as grid:
        set_margins(grid[0, 0].figure)
        for index, (plot, output) in enumerate(panels):
            rules = run.rules(plot.monitor, output.name)
            incidents = run.incidents_of(plot.monitor, output.name, key)
            draw_metric(grid[index, 0], plot, output, rules, incidents, key, legend=index == 0)
            if key is not None or not plot.banded:
                shade_incidents(grid[index, 0], incidents, run.last)


def _add_latest(report: Report, run: Run, plot: PlotData, main: Output) -> None:
    outputs = run.engine.monitors[plot.monitor].outputs
    table = pd.DataFrame(plot.latest, pd.Index(plot.keys, name="key"), plot.metrics)
    table["as of"] = plot.latest_times.astype("datetime64[ms]").astype("datetime64[D]")
    table["as of"] = table["as of"].mask(plot.latest_times == 0)
    table["status"] = np.array(STATUS_NAMES)[plot.latest_status]
    rules = run.rules(plot.monitor, main.name)
    table = table.sort_values(main.name, ascending=bool(rules) and rules[0].direction < 0)
    formats = {one.name: ".1%" for one in outputs if one.unit in ("probability", "fraction")}
    caption = f"The first {_KEYS_SHOWN} of {len(table):,} keys." if len(table) > _KEYS_SHOWN else ""
    report.table(table[:_KEYS_SHOWN], caption, formats)


def _add_keys(report: Report, run: Run, plots: Sequence[PlotData]) -> None:
    keys = run.featured_keys() if len(run.engine.view.prices) > 1 else []
    if keys:
        report.heading("Keys with most pages")
    for key in keys:
        report.heading(key, level=3)
        panels = [
            (plot, output)
            for plot in plots
            for output in _plotted(run, plot)
            if plot.has_line(key) and run.rules(plot.monitor, output.name)
        ]
        if panels:
            _add_panels(report, run, panels[:_PANELS], key=key)
        with report.folded("Its incidents"):
            _add_incidents(report, [one for one in run.incidents if one.key == key])


def _add_setting(report: Report, run: Run, plots: Sequence[PlotData]) -> None:
    report.heading("Inputs and monitors")
    inputs = [
        {
            "Input": Path(found.name).name,
            "Kind": found.kind,
            "Events": found.events,
            "Keys": len(found.keys) or None,
            "From": format_moment(found.first_time),
            "To": format_moment(found.last_time),
        }
        for found in run.inputs[:_KEYS_SHOWN]
    ]
    if inputs:
        report.table(pd.DataFrame(inputs))
    plot_of = {plot.monitor: plot for plot in plots}
    rows = []
    for name, monitor in run.engine.monitors.items():
        plot = plot_of.get(name)
        state = "nothing to score"
        if plot is not None:
            state = "always warming or stale" if np.isnan(plot.lowest).all() else "scored"
        keys = len(plot.keys) if plot else 0
        rows.append((name, state, keys, monitor.model_version or None))
    report.table(pd.DataFrame(rows, columns=["Monitor", "Result", "Keys", "Model version"]))
