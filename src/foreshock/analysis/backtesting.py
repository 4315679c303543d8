"""The alerts of a replay, judged against the falls in its prices."""

import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from foreshock import progress
from foreshock.analysis.incidents import incidents_of, read_alerts
from foreshock.analysis.page_budget import ProposedBudget, propose_budget
from foreshock.analysis.replay_scores import PRICE_SCORES, Rows, closes_of, judged_in, read_scores
from foreshock.analysis.shocks import BUDGETED_RULES, Pages, ShockTest, judge_shocks
from foreshock.analysis.tapes import Tape
from foreshock.analysis.tracks import Period, Spans, Track
from foreshock.desk.rules import Rule
from foreshock.engine import Alert
from foreshock.engine.alarm import Judged
from foreshock.errors import InputError
from foreshock.files import Source
from foreshock.models.alarms import Terms, Verdict, pooled, propose, try_levels
from foreshock.models.network.nodes import unknown
from foreshock.reports.recorded_closes import CLOSES_FILE, read_closes
from foreshock.reports.recorded_rules import RecordedRule, read_rules
from foreshock.sections import Duration
from foreshock.text import listed
from foreshock.times import DAY

_MOST_VOLATILITY = 5
_USUAL_PAGES = 12
_NO_INCIDENTS = Spans(np.empty(0, np.int64), np.empty(0, np.int64))


@dataclass(frozen=True)
class ProposedRule:
    rule: Rule
    """As it was judged: with no hold and no confidence."""
    replaces: Rule
    before: Verdict
    """On the rule that it replaces."""
    hindsight: Verdict
    held_out: Verdict | None
    """On the second half, of the levels that the first half chose, if it chose any."""
    seen: Judged | None
    """What the replay's own rule judged, if that was recorded."""
    written: Judged
    """What of that is in ``scores.csv``."""
    unjudged_keys: int
    """Those that the rule watches too, and that have no price to be judged against."""

    @property
    def exact(self) -> bool:
        """Whether replaying the same files with this rule gives the ``hindsight`` figures."""
        return self.seen == self.written


@dataclass
class Backtest:
    terms: Terms
    budget: float
    pages: float
    most_time_on: float
    rules: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Each risk rule, followed by its volatility baseline."""
    thresholds: pd.DataFrame = field(default_factory=pd.DataFrame)
    """For each score, levels chosen on the first half and judged on the second; then on all."""
    proposals: list[ProposedRule] = field(default_factory=list)
    unproposed: list[str] = field(default_factory=list)
    """The rules for which no level warns of an episode within the budgets."""
    skipped: list[str] = field(default_factory=list)
    unrecorded: list[str] = field(default_factory=list)
    """The rules that are known only by their alerts, and so are judged on every key."""
    tracks: dict[str, list[Track]] = field(default_factory=dict)
    silent: list[str] = field(default_factory=list)
    """Those of ``rules`` that are `info`, and so wake no one."""
    shocks: list[ShockTest] = field(default_factory=list)
    """Of the series that tick within the day, and then of those that do not."""
    page_budget: ProposedBudget | None = None
    shock_notes: list[str] = field(default_factory=list)


def backtest(
    replay: str | os.PathLike[str],
    *,
    index: str | None = None,
    keys: Sequence[str] = (),
    scores: Sequence[str] = (),
    prices: Source | None = None,
    budget: float = 0.3,
    pages: float | None = None,
    most_time_on: float = 0.25,
    volatility: float | None = None,
    terms: Terms | None = None,
) -> Backtest:
    """Judge the risk rules in a replay's folder, and propose levels for ``budget`` false alarms a
    year for each key and ``pages`` a year from each rule. ``scores`` adds ``monitor.metric`` pairs
    that no rule watches. If ``pages`` is given, the files are replayed to fit ``Shock`` to it too.

    A key is judged against its own price, and one that is not a price against ``index``.
    """
    folder, allowed = Path(replay), _USUAL_PAGES if pages is None else pages
    result = Backtest(terms or Terms(), budget, allowed, most_time_on)
    if not (budget >= 0 and allowed > 0 and 0 < most_time_on < 1):
        raise InputError("the budget is at least 0, pages above 0, and most time on under 1")
    if volatility is not None and not 0 < volatility < _MOST_VOLATILITY:
        raise InputError(f"volatility is a fraction, such as 0.2 for 20%, not {volatility:g}")
    alerts = list(read_alerts(folder / "alerts.jsonl"))
    incidents = incidents_of(alerts)
    ran, asked = _rules_run(folder, incidents), [_rule_on(score) for score in scores]
    wanted = {*PRICE_SCORES, *((one.rule.monitor, one.rule.metric) for one in [*ran, *asked])}
    found = read_scores(folder / "scores.csv", wanted)
    closes = closes_of(found, prices)
    if absent := [score for score in scores if score.partition(".")[::2] not in found]:
        raise InputError(f"{folder / 'scores.csv'} has no score {absent[0]}")
    if index is not None and index not in closes:
        raise unknown("price in this replay", index, closes)
    scored = sorted({key for by_key in found.values() for key in by_key})
    if absent := [key for key in keys if key not in scored]:
        raise unknown("key of the scores being judged", absent[0], scored)
    index = index or (next(iter(closes)) if len(closes) == 1 else None)

    _add_shocks(result, folder, alerts, [one.rule for one in ran], keys, pages)
    if not closes:
        lack = "the replay has no returns from the rolling monitor; give --prices"
        if not result.shocks:
            raise InputError(lack)
        result.shock_notes.append(f"Long falls are not judged: {lack}.")
    ran = [one for one in ran if (one.rule.monitor, one.rule.name) not in BUDGETED_RULES]

    rules, thresholds, proposed = [], [], set()
    for recorded in progress.track([*ran, *asked], "Judging alerts"):
        rule = recorded.rule
        name = f"{rule.monitor}: {rule.name}"
        fired = incidents[(incidents["monitor"] == rule.monitor) & (incidents["rule"] == rule.name)]
        of_score = found.get((rule.monitor, rule.metric), {})
        watched = {key: rows for key, rows in of_score.items() if rule.watches(key)}
        chosen = {key: rows for key, rows in watched.items() if key in keys or not keys}
        # A rule that is not about prices, and never fired, says nothing of their falls.
        if not chosen or not (len(fired) or recorded in asked or closes.keys() & chosen):
            continue
        tracks = list(_tracks(chosen, fired, closes, index))
        unjudged = [key for key in chosen if key not in closes and index is None]
        if not tracks:
            result.skipped += [name] if unjudged else []
            continue
        if unjudged:
            result.skipped.append(f"{len(unjudged)} keys of {name}, such as {unjudged[0]}")
        whole = Period(tracks, result.terms)
        before = whole.judge([track.incidents for track in tracks])
        if recorded in ran:
            result.tracks[name] = tracks
            result.silent += [name] if rule.severity == "info" else []
            result.unrecorded += [name] if recorded.judged is None else []
            rules += _beside_baseline(name, before, whole, volatility)
        if (question := (rule.monitor, rule.metric, rule.direction, *chosen)) in proposed:
            continue
        proposed.add(question)
        trials = _propose(result, rule, whole)
        thresholds += [row for _, _, row in trials.values()]
        if "hindsight" not in trials:
            result.unproposed.append(name)
            continue
        new, verdict, _ = trials["hindsight"]
        new = replace(new, keys=tuple(map(glob.escape, chosen))) if keys else new
        held_out = trials["second half"][1] if "second half" in trials else None
        seen, written = recorded.judged, judged_in(watched.values())
        result.proposals.append(
            ProposedRule(new, rule, before, verdict, held_out, seen, written, len(unjudged))
        )
    result.rules, result.thresholds = pd.DataFrame(rules), pd.DataFrame(thresholds)
    return result


def _add_shocks(
    result: Backtest,
    folder: Path,
    alerts: Sequence[Alert],
    rules: Sequence[Rule],
    keys: Sequence[str],
    pages: float | None,
) -> None:
    notes = result.shock_notes
    if not (folder / CLOSES_FILE).exists():
        notes.append(f"Shocks are not judged, since there is no {CLOSES_FILE}. Replay again.")
        return
    found = {one.key: Tape.of(one) for one in read_closes(folder)}
    chosen = {key: tape for key, tape in found.items() if key in keys or not keys}
    if short := [key for key, tape in chosen.items() if tape is None]:
        notes.append(f"Shocks are not judged for {listed(short)}: a sigma takes 20 days of moves.")
    tapes = [tape for tape in chosen.values() if tape is not None]
    both = ([tape for tape in tapes if tape.is_intraday == side] for side in (True, False))
    groups, sent = list(filter(None, both)), Pages(alerts, set(found))
    result.shocks = [judge_shocks(group, sent, rules) for group in groups]
    if not any((rule.monitor, rule.name) == ("shock", "Shock") for rule in rules):
        return
    if pages is None:
        notes.append(
            "Shock is set by `pages_a_year` under [monitors.shock], not by a threshold. Give "
            "--pages to have a setting proposed, and proved by replaying the files."
        )
        return
    try:
        result.page_budget = propose_budget(folder, groups, set(found), pages)
    except InputError as error:
        notes.append(f"No `pages_a_year` is proposed for Shock: {error}. Replay from files again.")


def _rules_run(folder: Path, incidents: pd.DataFrame) -> list[RecordedRule]:
    """The risk rules. One that is not recorded, as of a candidate since dropped, has its alerts."""
    rules = {(one.rule.monitor, one.rule.name): one for one in read_rules(folder)}
    for one in incidents[incidents["route"].isin(["risk", "shadow"])].to_dict("records"):
        if (one["monitor"], one["rule"]) not in rules:
            side = {"below" if one["value"] < one["threshold"] else "above": one["threshold"]}
            rule = Rule(name=one["rule"], monitor=one["monitor"], metric=one["metric"], **side)
            rules[rule.monitor, rule.name] = RecordedRule(rule)
    return [one for _, one in sorted(rules.items()) if one.rule.route == "risk"]


def _rule_on(score: str) -> RecordedRule:
    monitor, dot, metric = score.partition(".")
    if not dot:
        raise InputError(f"write a score as MONITOR.METRIC, not {score!r}")
    name = "".join(filter(str.isalnum, score.title()))[:59] + "High"
    return RecordedRule(Rule(name=name, monitor=monitor, metric=metric))


def _tracks(
    scores: Mapping[str, Rows],
    incidents: pd.DataFrame,
    closes: Mapping[str, pd.Series],
    index: str | None,
) -> Iterator[Track]:
    spans = {
        key: Spans(*own.to_numpy(np.int64).T // DAY)
        for key, own in incidents.groupby("key")[["fired", "resolved"]]
    }
    for key, rows in scores.items():
        price, live = closes.get(key, closes.get(index or "")), rows.days[~np.isnan(rows.values)]
        if price is not None and len(live):
            start = int(price.index.searchsorted(live[0]))
            if len(price) - start > 1:
                yield Track(key, price, start, rows, spans.get(key, _NO_INCIDENTS))


def _beside_baseline(
    name: str, verdict: Verdict, period: Period, level: float | None
) -> list[dict[str, Any]]:
    volatilities = [np.nan_to_num(track.volatility()) for track in period.tracks]
    if level is None:
        level = float(np.quantile(np.concatenate(volatilities), 1 - verdict.time_on))
    pairs = zip(period.falls, volatilities, strict=True)
    plain = pooled([falls.judge(volatility > level) for falls, volatility in pairs])
    return [
        {"rule": label, "keys": len(period.tracks)} | _figures(one, period)
        for label, one in [(name, verdict), (f"volatility above {level:.0%}", plain)]
    ]


def _propose(
    result: Backtest, rule: Rule, whole: Period
) -> dict[str, tuple[Rule, Verdict, dict[str, Any]]]:
    """By what they are judged on: the levels as a rule, their verdict, and a row of the table."""
    sign, side, trials = rule.direction, "below" if rule.direction < 0 else "above", {}
    for label, (chosen_on, judged_on) in {
        "second half": Period.halves(whole.tracks, result.terms),
        "hindsight": (whole, whole),
    }.items():
        judge = partial(chosen_on.judge_rule, sign, with_chance=False)
        tried = try_levels(sign * chosen_on.scores(), judge, result.most_time_on)
        best = propose(tried, result.budget, result.pages * chosen_on.years)
        if best is None or not best.verdict.warned:
            continue
        verdict = judged_on.judge_rule(sign, best.fire, best.clear, with_chance=True)
        # Adding zero turns -0.0 into 0.0.
        level, clear = sign * best.fire + 0.0, sign * best.clear + 0.0
        levels = {"above": None, "below": None, side: level, "clear": clear}
        row = {"rule": f"{rule.monitor}: {rule.name}", "score": f"{rule.monitor}.{rule.metric}"}
        row_levels = {"fires": side, "level": level, "clear": clear, "judged on": label}
        new = replace(rule, hold=Duration(0), confidence=None, **levels)
        trials[label] = new, verdict, row | row_levels | _figures(verdict, judged_on)
    return trials


def _figures(verdict: Verdict, period: Period) -> dict[str, Any]:
    return {
        "episodes": verdict.episodes,
        "warned": verdict.warned,
        "by chance": verdict.chance_warned,
        "beats chance": verdict.beats_chance,
        "early": verdict.warned_early,
        "early by chance": verdict.chance_warned_early,
        "median lead": verdict.median_lead_days,
        "false a year": verdict.false_alarms_a_year,
        "time on": verdict.time_on,
        "pages": verdict.pages,
        "pages a year": verdict.pages / period.years,
    }
