"""Faults in the price and rate feeds themselves."""

from collections.abc import Mapping, Sequence

import numpy as np

from foreshock.arrays import Floats
from foreshock.desk.rules import Severity
from foreshock.feeds.bars import DOUBTED, NO_BAR
from foreshock.feeds.events import KINDS, TICK_FIELDS
from foreshock.feeds.freshness import INTRADAY_TICKS
from foreshock.feeds.series import Series
from foreshock.monitors import (
    LIVE,
    STALE,
    Column,
    Duration,
    Explanation,
    Input,
    Monitor,
    Output,
    Reading,
    Rule,
    Runbook,
    Table,
    View,
)
from foreshock.monitors.health import outages
from foreshock.times import HOUR, MINUTE, NEVER, format_time

_TICKS_TO_EXPECT_MORE = 3
_REJECTION_STANDS = HOUR


class Feeds(Monitor):
    """Flags for each feed, under keys such as ``prices/AAPL``. A feed without faults has no row.

    Five or more series that stop together are one page, under the key `prices` or `rates`. Their
    own alerts are `info`, as are those of short-lived keys that were expected to end.
    """

    name = "feeds"
    scope = "feed"
    inputs = (Input("prices"), Input("rates"), Input("refusals"))
    outputs = (
        Output("silent", "The series is stale", "flag"),
        Output("held", "A large jump is waiting for a second tick to confirm it", "flag"),
        Output("rejected", "A bad tick was left out in the last hour", "flag"),
        Output("too_many_keys", "New keys are being left out, past the desk's limit", "flag"),
    )
    rules = (
        Rule(
            name="FeedSilent",
            metric="silent",
            above=0.5,
            route="data",
            summary="Feed is silent",
            runbook=Runbook(
                what_happened="A series has sent nothing, or nothing believable, for longer than "
                "it should while its market is open.",
                why_it_matters="Every score that needs it is unknown. Its risk alerts can neither "
                "fire nor resolve.",
                how_to_investigate="The notes say how many series stopped with it. Check the "
                "producer, the topic and the dead letters, and whether the exchange is shut today.",
                what_to_do="Restore the feed. If the market was shut, give the series its "
                "`calendar` in the desk file; if it is merely slow, a longer `max_age`. If it "
                "has ended for good, `foreshock retire KEY` ends its alerts at once.",
            ),
        ),
        Rule(
            name="JumpUnconfirmed",
            metric="held",
            above=0.5,
            hold=Duration(5 * MINUTE),
            route="data",
            summary="Large jump awaits confirmation",
            runbook=Runbook(
                what_happened="A series jumped, and no second tick has confirmed or belied it. A "
                "jump that looks like a wrong sign or unit is held for longer.",
                why_it_matters="Scores still rest on the value before the jump, which may be real.",
                how_to_investigate="Compare the held value with a second source. Look for a split.",
                what_to_do="If the value is right, tell the desk now: later ticks will confirm it. "
                "If it is wrong, send the right one with the same time.",
            ),
        ),
        Rule(
            name="BadTick",
            metric="rejected",
            above=0.5,
            severity="info",
            route="data",
            summary="Bad tick left out",
            runbook=Runbook(
                what_happened="A series sent a placeholder such as 0 or -999, or jumped and came "
                "back. Those ticks were left out.",
                why_it_matters="No score rests on them, but the source may be faulty.",
                how_to_investigate="Look for a wrong unit, such as pence for pounds, and for a "
                "vendor that sends zeros when it has no price.",
                what_to_do="Report it to the feed's owner. If such moves are real for this series, "
                "raise its `max_jump` in the desk file.",
            ),
        ),
        Rule(
            name="TooManyKeys",
            metric="too_many_keys",
            above=0.5,
            severity="critical",
            route="data",
            summary="New keys are being left out",
            runbook=Runbook(
                what_happened="A stream has more keys than `max_keys` or `max_books` allows.",
                why_it_matters="The keys that came last are not being watched.",
                how_to_investigate="Look for a producer that puts an id or a time in its keys.",
                what_to_do="Fix the producer, and free places with `foreshock retire`. Or raise "
                "the limit in the desk file and restart.",
            ),
        ),
    )

    def __init__(self, settings: Monitor.Settings) -> None:
        super().__init__(settings)
        self.reported = Table(flags=Column(0.0, (len(self.outputs),)), **outages.COLUMNS)

    def step(self, view: View) -> Reading | None:
        flags: dict[str, Floats] = {}
        self.reported["has_worsened"][:] = False
        for series in (view.prices, view.rates):
            if series.has_news:
                flags |= self._faults(view, series)
        for kind in KINDS:
            if kind in view.refusals or kind in self.reported.row_of:
                is_out = kind in TICK_FIELDS and len(outages.members(self.reported, kind)) > 0
                flags[kind] = np.array([is_out, 0.0, 0.0, kind in view.refusals])
        if not flags:
            return None
        keys, values = list(flags), np.array(list(flags.values()))
        rows = self.reported.add(keys)
        news = (self.reported["flags"][rows] != values).any(axis=1)
        news |= self.reported["has_worsened"][rows]
        self.reported["flags"][rows] = values
        return Reading(self.reported.keys[rows[news]], values[news], LIVE)

    def triage(
        self, view: View, rule: Rule, fired: Sequence[str], firing: Sequence[str]
    ) -> Mapping[str, Severity]:
        if rule.metric != "silent":
            return {}
        table, severities = self.reported, dict[str, Severity]()
        for key in fired:
            cause, kind = table["cause"][table.row_of[key]], key.partition("/")[0]
            if cause == outages.ENDED or (cause in outages.CAUSES.values() and rule.watches(kind)):
                severities[key] = "info"
        again = [key for key in firing if table["has_worsened"][table.row_of[key]]]
        return severities | dict.fromkeys(again, rule.severity)

    def _faults(self, view: View, series: Series) -> dict[str, Floats]:
        # A rejection lapses with time, so the few keys that have one are looked at on every tick.
        doubts, heard = series.doubts, series.pulses["heard"]
        rejected = doubts["rejected_time"] != NEVER
        rows = np.flatnonzero(series.marks & DOUBTED | (rejected & (series.marks != 0)))
        faults = {}
        if len(rows):
            known = series.pulses["ticks"][rows] >= _TICKS_TO_EXPECT_MORE
            flags = np.zeros((len(rows), len(self.outputs)))
            flags[:, 0] = (series.status[rows] == STALE) & known
            flags[:, 1] = doubts["held_time"][rows] != NEVER
            flags[:, 2] = heard[rows] - doubts["rejected_at"][rows] < _REJECTION_STANDS
            keys, silent = f"{series.kind}/" + series.keys[rows], flags[:, 0] > 0
            faults = dict(zip(keys, flags, strict=True))
            own = self.reported.add(keys)
            self.reported["cause"][own[~silent]] = outages.ALONE
            if (is_new := silent & (self.reported["flags"][own, 0] == 0)).any():
                outages.find_causes(view, series, rows[is_new], self.reported, own[is_new])
        return faults

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        kind, _, name = key.partition("/")
        if not name and metric == "silent" and kind in TICK_FIELDS:
            return outages.explain(view, kind, self.reported)
        if not name:
            return Explanation(notes=[f"{view.refusals.get(kind, 0)} events were left out."])
        series = view.series(kind)
        row = series.row_of[name]
        doubt, struck = series.doubts[row], int(series.times(row))
        has_bar = series.days[row, -1] != NO_BAR
        notes = ["It has sent no good value yet."]
        if has_bar:
            notes = [
                f"The last good value is {series.closes[row, -1]:.6g}, at {format_time(struck)}."
            ]
        pulse = series.pulses[row]
        is_refused = metric == "silent" and (pulse["heard"] > pulse["trusted"] or not has_bar)
        if is_refused:
            notes.insert(0, "It is still ticking, but its values are not believed.")
            metric = "held" if doubt["held_time"] != NEVER else "rejected"
        if metric in ("held", "rejected") and (time := doubt[f"{metric}_time"]) != NEVER:
            value = doubt[f"{metric}_value"]
            notes.insert(-1, f"The {metric} value is {value:.6g}, at {format_time(time)}.")
        own = self.reported.row_of[key]
        others = self.reported["stopped_with"][own]
        if metric == "silent" and others:
            share = "All" if others + 1 == len(series) else f"{others + 1:,} of the"
            notes.append(
                f"{share} {len(series):,} {kind} stopped within a minute of each other. "
                "Look for one cause, such as their producer or their topic."
            )
        if (
            metric == "silent"
            and self.reported["cause"][self.reported.row_of[key]] == outages.ENDED
        ):
            notes = [*notes[:1], "It seems to have ended, as other short-lived keys have."]
        first_day = pulse["ticks_yesterday"] < INTRADAY_TICKS <= pulse["ticks_today"]
        if metric == "silent" and first_day and not series.settings_of(name).calendar:
            notes.append("It has no calendar and its hours are not learnt yet: it may have closed.")
        return Explanation(input_times={key: struck} if has_bar else {}, notes=notes)
