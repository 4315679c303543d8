"""The shocks of a back-test in words, tables and plots."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from foreshock.analysis.page_budget import ProposedBudget
from foreshock.analysis.shocks import Outcome, ShockTest
from foreshock.analysis.tapes import SHOCK_SIGMAS
from foreshock.replays.incidents import format_moment
from foreshock.reports import COLOURS, Report
from foreshock.text import counted

FORMATS = {
    "an instrument-year": ".1f",
    "paged": ".0%",
    "by half way": ".0%",
    "share over": ".2f",
    "sigmas": ".1f",
}
_FEW_SHOCKS = 30
_SHOCKS_IN_A_REPORT, _PLOTTED, _PLOTS_ACROSS = 500, 6, 3


def heading(test: ShockTest) -> str:
    years = sum(tape.years for tape in test.tapes)
    kind = "Shocks within the day" if test.is_intraday else "Shocks in daily closes"
    return f"{kind}: {len(test.outcomes):,} in {years:,.1f} instrument-years"


def definition(test: ShockTest) -> str:
    if test.is_intraday:
        text = (
            f"A shock is a move of {SHOCK_SIGMAS} daily sigmas, either way, within a trading day. "
            "Share over is how much of it had happened at its first page, or 1 if none came. "
            "Under each rule is a fixed number of sigmas that sends no more pages."
        )
    else:
        text = (
            f"A shock is a close {SHOCK_SIGMAS} sigmas from the one before, and is paged if a page "
            "came that day. Closes cannot show how early. The fixed number of sigmas under each "
            "rule sends no more pages, and has the advantage of being the definition itself."
        )
    is_few = 0 < len(test.outcomes) < _FEW_SHOCKS
    return text + " With so few shocks, a small difference may be chance." * is_few


def listing(test: ShockTest, most: int) -> tuple[str, pd.DataFrame]:
    """A caption, and the largest shocks in time order."""
    if (shocks := test.shocks).empty:
        return "", shocks
    shown = shocks.nlargest(most, "sigmas").sort_index()
    shown["move"] = [
        format(move, "+.1%" if test.outcomes[row].tape.is_relative else "+.3g")
        for row, move in zip(shown.index, shown["move"], strict=True)
    ]
    for column in ("start", "end", "first page"):
        shown[column] = [None if pd.isna(one) else _moment(one, test) for one in shown[column]]
    shown["first page"] = shown["first page"].fillna("MISSED")
    caption = "The shocks" if len(shown) == len(shocks) else f"The {len(shown)} largest shocks"
    if not test.is_intraday:
        shown = shown.drop(columns="start").rename(columns={"end": "day"})
    return f"{caption}, in UTC", shown


def desk_file(proposal: ProposedBudget, asked: float) -> str:
    lines = (f"# {line}" for one in _remarks(proposal, asked) for line in textwrap.wrap(one, 98))
    return "\n".join([*lines, "[monitors.shock]", f"pages_a_year = {proposal.pages_a_year:g}"])


def _remarks(proposal: ProposedBudget, asked: float) -> Iterator[str]:
    rate = proposal.pages / proposal.years
    yield (
        f"Replayed on the same files, this gives {counted(proposal.pages, 'page')} from Shock, "
        f"or {rate:.1f} a year."
    )
    if rate > asked:
        yield f"OVER the {asked:g} asked for: a desk may spend ahead, above all on critical shocks."
    for test in proposal.tests:
        if test.outcomes:
            own, plain = (_figures(row) for _, row in test.rules.iterrows())
            yield (
                f"With all rules' pages, of {counted(len(test.outcomes), 'shock')} "
                f"{'within the day' if test.is_intraday else 'in daily closes'}: {own}. "
                f"As many pages at a fixed number of sigmas: {plain}."
            )


def _figures(row: pd.Series) -> str:
    text = f"{row['paged']:.0%} paged"
    if "share over" in row:
        text += f", {row['by half way']:.0%} by half way, share over {row['share over']:.2f}"
    return text


def _moment(moment: pd.Timestamp, test: ShockTest) -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if test.is_intraday else f"{moment:%Y-%m-%d}"


def add_shocks(report: Report, test: ShockTest) -> None:
    report.heading(heading(test))
    report.text(definition(test))
    report.table(test.rules, formats=FORMATS)
    if not test.outcomes:
        return
    if test.is_intraday:
        largest = test.shocks.nlargest(_PLOTTED, "sigmas").sort_index().index
        _add_plots(report, [test.outcomes[row] for row in largest])
    caption, shocks = listing(test, _SHOCKS_IN_A_REPORT)
    if len(shocks) <= _FEW_SHOCKS:
        report.table(shocks, caption, FORMATS)
    else:
        with report.folded(caption):
            report.table(shocks, formats=FORMATS)


def _add_plots(report: Report, outcomes: Sequence[Outcome]) -> None:
    caption = "The largest shocks, shaded from start to end. The line marks the first page."
    across = min(len(outcomes), _PLOTS_ACROSS)
    down = -(-len(outcomes) // across)
    with report.plot(caption, down, across, 2.8 * down, squeeze=False) as grid:
        for axes, outcome in zip(grid.flat, outcomes, strict=False):
            _plot(axes, outcome)
        for axes in grid.flat[len(outcomes) :]:
            axes.set_visible(False)


def _plot(axes: Any, outcome: Outcome) -> None:
    """Against hours of trading, since a weekend would leave little room for the shock."""
    tape, shock, page, _ = outcome
    margin, hours_a_bar = tape.bars_a_day // 4, np.median(np.diff(tape.times)) / 3_600_000
    bars = np.arange(max(shock.start - margin, 0), min(shock.end + margin + 1, len(tape.times)))
    sigmas = (tape.cleaned[bars] - tape.cleaned[shock.start]) / tape.sigmas[shock.crossing]
    axes.plot((bars - shock.start) * hours_a_bar, sigmas, color=COLOURS["blue"], linewidth=0.9)
    axes.axvspan(0, (shock.end - shock.start) * hours_a_bar, color=COLOURS["grey"], alpha=0.12)
    if page is not None:
        [bar] = tape.bars_of(np.array([page.time]))
        axes.axvline((bar - shock.start) * hours_a_bar, color=COLOURS["red"])
    day = format_moment(int(tape.times[shock.crossing]))[:10]
    axes.set(xlabel="hours of trading", ylabel="sigmas")
    axes.set_title(f"{tape.key[:24]}\n{day}{'' if page else ': missed'}", fontsize=9)
