"""The replay report's plots: scores through time, with rule levels and alerts on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.desk.rules import Rule
from foreshock.engine.incidents import Incident
from foreshock.monitors import Output
from foreshock.replays.incidents import SEVERITIES, worst_stage
from foreshock.replays.plot_data import PlotData
from foreshock.reports import COLOURS
from foreshock.times import DAY

_SEVERITY_COLOURS = {
    "critical": COLOURS["red"],
    "warning": COLOURS["orange"],
    "info": COLOURS["grey"],
}
_LINE_COLOURS = [COLOURS[name] for name in ("blue", "green", "purple", "teal", "brown")]
_POINTS_ACROSS = 700
_FEW_POINTS = 40
_MANY_MARKS = 300
_BARS = 120
_MONEY_UNITS = ((1e9, "bn"), (1e6, "m"), (1e3, "k"), (1, ""))


def set_margins(figure: Any) -> None:
    """Fixed margins line all plots up, and spare the second drawing that a fitted layout needs."""
    inch = 1 / figure.get_figheight()
    figure.set_layout_engine(None)
    figure.subplots_adjust(0.075, 0.42 * inch, 0.99, 1 - 0.3 * inch, hspace=0.3)


def draw_page_counts(axes: Any, incidents: Sequence[Incident], first: int, last: int) -> int:
    """Pages in equal spans of time, stacked by severity. Returns the length of a span."""
    width = max((last - first) // _BARS, 1)
    unit = next(unit for unit in (DAY, DAY // 24, 60_000, 1000, 1) if width >= unit)
    width = -(-width // unit) * unit
    edges = np.arange(first // unit * unit, last + width + 1, width)
    below = np.zeros(len(edges) - 1)
    pages = [stage for one in incidents for stage in one.stages if stage.is_page]
    for severity in SEVERITIES:
        if times := [one.time for one in pages if one.severity == severity]:
            counts = below + np.histogram(times, edges)[0]
            style = {"fill": True, "color": _SEVERITY_COLOURS[severity], "label": severity}
            axes.stairs(counts, _days(edges), baseline=below, **style)
            below = counts
    axes.yaxis.get_major_locator().set_params(integer=True)
    _finish(axes, "Pages sent")
    return width


def draw_metric(
    axes: Any,
    plot: PlotData,
    output: Output,
    rules: Sequence[Rule],
    incidents: Sequence[Incident],
    key: str | None = None,
    legend: bool = True,
) -> None:
    """One key, or all of the monitor's: as lines if they are few, and otherwise as a band."""
    if key is None and plot.banded:
        times, spread = plot.spread(output.name)
        _band(axes, times, spread[:, 0], spread[:, 2], "5% to 95% of keys")
        _line(axes, times, spread[:, 1], _LINE_COLOURS[0], "median key")
    else:
        keys = [key] if key is not None else sorted(filter(plot.has_line, plot.keys))
        for name, colour in zip(keys, _LINE_COLOURS, strict=False):
            # matplotlib leaves out of a legend any label that starts with an underscore.
            _line(axes, *plot.line(name, output.name), colour, f" {name[:24]}")
        if len(keys) == 1 and output.interval:
            (times, low), (_, high) = (plot.line(keys[0], end) for end in output.interval)
            _band(axes, times, low, high, "interval")
    for rule in rules:
        axes.axhline(rule.level, color=_SEVERITY_COLOURS[rule.severity], linestyle="--", lw=0.8)
    stages = [stage for one in incidents for stage in one.stages]
    for severity in reversed(SEVERITIES):
        if marks := [(one.time, one.value) for one in stages if one.severity == severity]:
            fired, values = np.array(marks).T
            many = len(marks) > _MANY_MARKS
            style = {"markersize": 2, "alpha": 0.5, "mew": 0} if many else {"ms": 5.5, "mec": "w"}
            colour, label = _SEVERITY_COLOURS[severity], f"{severity} alert"
            axes.plot(
                _days(fired), values, "o", color=colour, label=label, rasterized=many, **style
            )
    if output.unit in ("probability", "fraction"):
        axes.yaxis.set_major_formatter(lambda value, _: f"{round(100 * value, 6) + 0:g}%")
    elif output.unit == "money":
        axes.yaxis.set_major_formatter(lambda value, _: _short(value))
    title = output.name.replace("_", " ").capitalize()
    _finish(axes, title if key is None else f"{title} ({plot.monitor})", legend)


def shade_incidents(axes: Any, incidents: Sequence[Incident], last: int) -> None:
    """Shade the time for which each alert fired, unless it is too short to see."""
    left, right = axes.get_xlim()
    for one in incidents:
        start, end = one.fired / DAY, (last if one.resolved is None else one.resolved) / DAY
        if end - start > (right - left) / _POINTS_ACROSS:
            colour = _SEVERITY_COLOURS[worst_stage(one).severity]
            axes.axvspan(start, end, color=colour, alpha=0.1, linewidth=0, zorder=0)


def _finish(axes: Any, title: str, legend: bool = True) -> None:
    axes.xaxis_date()
    axes.margins(x=0.01)
    axes.set_title(title, y=1)
    if legend and axes.get_legend_handles_labels()[0]:
        place = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
        axes.legend(
            ncols=8, fontsize=8, columnspacing=1, handlelength=1.2, handletextpad=0.4, **place
        )


def _line(axes: Any, times: Ints, values: Floats, colour: str, label: str) -> None:
    if len(times) > 2 * _POINTS_ACROSS:
        # Each stretch keeps its lowest and highest point, so thinning hides no spike.
        times, low, high = _envelope(times, values, values)
        times, values = times.repeat(2), np.column_stack([low, high]).ravel()
    marker = "." if np.isfinite(values).sum() <= _FEW_POINTS else None
    axes.plot(_days(times), values, color=colour, label=label, marker=marker, linewidth=0.9)


def _band(axes: Any, times: Ints, low: Floats, high: Floats, label: str) -> None:
    times, low, high = _envelope(times, low, high)
    axes.fill_between(_days(times), low, high, color=_LINE_COLOURS[0], alpha=0.2, lw=0, label=label)


def _envelope(times: Ints, low: Floats, high: Floats) -> tuple[Ints, Floats, Floats]:
    starts = np.arange(0, len(times), max(len(times) // _POINTS_ACROSS, 1))
    return times[starts], np.fmin.reduceat(low, starts), np.fmax.reduceat(high, starts)


def _short(amount: float) -> str:
    """
    >>> _short(1_500_000), _short(-250)
    ('1.5m', '-250')
    """
    size, suffix = next(unit for unit in _MONEY_UNITS if abs(amount) >= unit[0] or not unit[1])
    return f"{amount / size:g}{suffix}"


def _days(times: Ints | Floats) -> Floats:
    """matplotlib's dates are days since 1970."""
    return times / DAY
