"""A back-test in words, and as a page."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from foreshock.analysis import shock_report
from foreshock.analysis.backtesting import Backtest, ProposedRule
from foreshock.analysis.tracks import Track
from foreshock.models.alarms import Terms
from foreshock.reports import COLOURS, Report
from foreshock.reports.recorded_rules import RULES_FILE
from foreshock.text import counted, listed
from foreshock.times import format_duration

FALLS = "Warnings of long falls"
CAVEAT = (
    "Much of what looks like warning is the detection of a fall already under way: compare the "
    "early warnings with chance. A model that was trained on these years flatters itself here."
)
FORMATS = {
    "by chance": ".1f",
    "early by chance": ".1f",
    "median lead": ".0f",
    "false a year": ".2f",
    "time on": ".1%",
    "pages a year": ".1f",
    "level": "g",
    "clear": "g",
}
_KEYS_PLOTTED = 3
_FEWEST_DAILY_BARS = 200


def definition(terms: Terms) -> str:
    return (
        f"An episode is a close {terms.fall:.0%} under its {terms.window_days}-day high. It is "
        f"warned if the alert was on in the {terms.window_days} trading days before, and early if "
        f"the price was then within {terms.near_high:.0%} of its high. Chance shifts the same "
        "alert in time. Leads are in trading days. False alarms are for each key, and nearby "
        "alerts count as one; pages are every firing, over all keys."
    )


def advice(result: Backtest) -> str:
    budget = f"{result.budget:g} false alarms and {result.pages:g} pages a year"
    if result.thresholds.empty:
        return f"No threshold warns of an episode within {budget}."
    return (
        f"Thresholds for {budget}. Those judged on the second half were chosen on the first, and "
        "show what to expect; those chosen with hindsight use all of the history."
    )


def threshold_tables(result: Backtest) -> Iterator[tuple[str, pd.DataFrame]]:
    naming = ["rule", "score", "fires"]
    if not result.thresholds.empty:
        for (rule, score, side), rows in result.thresholds.groupby(naming, sort=False):
            yield f"{rule}, on {score} {side}", rows.drop(columns=naming)


def desk_file(result: Backtest) -> str:
    """The proposals as tables of a desk file, each under what there is to know before using it."""
    budget = result.page_budget
    tables = [shock_report.desk_file(budget, result.pages)] if budget else []
    return "\n\n".join([*tables, *map(_table, result.proposals)])


def _table(proposal: ProposedRule) -> str:
    rule = proposal.rule
    fields: dict[str, object] = {"monitor": rule.monitor, "metric": rule.metric}
    fields |= {} if rule.keys == ("*",) else {"keys": rule.keys}
    fields |= {"above" if rule.direction > 0 else "below": rule.level, "clear": rule.clear}
    # A rule that is known only by its alerts may have had either.
    if proposal.replaces.hold or proposal.seen is None:
        fields["hold"] = "0s"
    if proposal.replaces.confidence or proposal.seen is None:
        fields["confidence"] = False
    return "\n".join(
        [
            *(f"# {line}" for remark in _remarks(proposal) for line in textwrap.wrap(remark, 98)),
            f"[rules.{rule.name}]",
            *(
                f"{name} = {json.dumps(value, ensure_ascii=False)}"
                for name, value in fields.items()
            ),
        ]
    )


def _remarks(proposal: ProposedRule) -> Iterator[str]:
    whole, later, old = proposal.hindsight, proposal.held_out, proposal.replaces
    sent = "info alerts" if old.severity == "info" else "pages"
    figures = f"{whole.pages:,} {sent}, warning of {whole.warned} of {whole.episodes} episodes"
    if proposal.exact:
        yield f"Replayed on the same files, this gives {figures}."
    else:
        yield f"NOT EXACT: by scores.csv this gives {figures}, but {_why_inexact(proposal)}."
    if (before := proposal.before).warned > whole.warned:
        yield f"The rule as it ran warned of more, {before.warned}, with {before.pages:,} {sent}."
    if proposal.unjudged_keys:
        yield f"The pages of {proposal.unjudged_keys} keys that have no price are not counted."
    if later is None or not later.episodes:
        yield "UNTESTED: no level chosen on the first half met an episode in the second."
    for verdict, where in [(whole, "with hindsight"), (later, "out of sample")]:
        if verdict and verdict.episodes and verdict.beats_chance != "yes":
            flag = "NO BETTER THAN CHANCE" if verdict.beats_chance == "no" else "MAY BE CHANCE"
            yield (
                f"{flag} {where}: it warned of {counted(verdict.warned, 'episode')}, and the same "
                f"alert at random times of {verdict.chance_warned:.1f}."
            )
    dropped = [f"hold of {format_duration(old.hold)}"] if old.hold else []
    dropped += [f"confidence of {old.confidence:.0%}"] if old.confidence else []
    if dropped:
        yield f"Copy every line: the figures hold only without its {' and '.join(dropped)}."


def _why_inexact(proposal: ProposedRule) -> str:
    seen, written = proposal.seen, proposal.written
    if seen is None:
        return (
            "nothing shows whether that file holds every value that the rule would meet. Replay "
            "with this rule, and back-test again"
        )
    if seen.values > written.values:
        return (
            f"that file lacks {seen.values - written.values:,} of the {seen.values:,} values that "
            "the rule met, as when a key is scored more than once a day. Replay with --every-step "
            "to have them, or with this rule to count its pages"
        )
    return (
        "the rule met some values on another day than their row's, as when a jump waits to be "
        "confirmed. Replay with this rule to count its pages"
    )


def omissions(result: Backtest) -> list[str]:
    notes = [f"Left out {name}: no price to judge it by; see --index." for name in result.skipped]
    if result.silent:
        names = listed(result.silent, len(result.silent))
        notes.append(f"At severity info, what is counted as pages here wakes no one: {names}.")
    if result.unproposed and not result.thresholds.empty:
        names = "; ".join(result.unproposed)
        notes.append(f"No level warns of an episode within --budget and --pages for {names}.")
    if result.unrecorded:
        notes.append(
            f"{RULES_FILE} does not record {'; '.join(result.unrecorded)}, so each is taken to "
            "watch every key. Replay again, or give --key."
        )
    tracks = (track for some in result.tracks.values() for track in some)
    if slow := sorted({one.key for one in tracks if one.bars_per_year < _FEWEST_DAILY_BARS}):
        notes.append(
            f"The prices of {len(slow)} keys, such as {slow[0]}, are weekly or slower, so their "
            "windows and leads count bars, not days. Set --window to suit."
        )
    return notes


def write_report(result: Backtest, path: Path) -> Path:
    report = Report("Alert back-test")
    for test in result.shocks:
        shock_report.add_shocks(report, test)
    report.note(*result.shock_notes)
    report.heading(FALLS)
    report.text(definition(result.terms))
    report.note(CAVEAT, *omissions(result))
    if not result.rules.empty:
        report.table(result.rules, "Each rule, beside a plain volatility threshold", FORMATS)
    report.heading("Thresholds")
    report.text(advice(result))
    for caption, rows in threshold_tables(result):
        report.table(rows, caption, FORMATS)
    if result.proposals or result.page_budget:
        report.heading("For the desk file")
        report.text(desk_file(result))
    for name, tracks in result.tracks.items():
        report.heading(name)
        shown = sorted(tracks, key=lambda track: -track.on.sum())[:_KEYS_PLOTTED]
        caption = "Shaded while the alert was on. Episodes are green if warned and red if missed."
        if len(shown) < len(tracks):
            caption += f" These are the {len(shown)} most alerted of {len(tracks)} keys."
        with report.plot(caption, len(shown), sharex=True, squeeze=False) as axes:
            for track, (panel,) in zip(shown, axes, strict=True):
                _plot(panel, track, result.terms)
    return report.write(path)


def _plot(axes: Any, track: Track, terms: Terms) -> None:
    dates, closes = track.days.astype("datetime64[D]"), track.closes.to_numpy()[track.start :]
    closes, falls = 100 * closes / closes[0], track.falls(terms)
    axes.set(title=track.key, yscale="log", ylabel="Start = 100")
    axes.plot(dates, closes, color=COLOURS["blue"], linewidth=0.9)
    band = {"color": COLOURS["orange"], "alpha": 0.25, "step": "post"}
    axes.fill_between(dates, 0, 1, where=track.on, transform=axes.get_xaxis_transform(), **band)
    missed = pd.isna(falls.judge(track.on, with_chance=False).lead_days)
    for days, marker, colour in [(~missed, "o", "green"), (missed, "X", "red")]:
        at = falls.episodes[days]
        axes.scatter(dates[at], closes[at], marker=marker, color=COLOURS[colour], zorder=3)
