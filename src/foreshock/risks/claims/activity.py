"""Each book's claims in the last week, against its usual week."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from foreshock.arrays import Flags, Floats, Ints
from foreshock.kernels import kernel
from foreshock.monitors import (
    Diagnostic,
    Driver,
    Explanation,
    Input,
    Monitor,
    Output,
    Reading,
    Rule,
    Runbook,
    Section,
    View,
)
from foreshock.risks.claims.books import FAR, DailySums, Postings, about_books
from foreshock.risks.claims.exposure import watched_days
from foreshock.risks.claims.feed import book_status, due_rows, last_heard
from foreshock.times import DAY

_WEEK = 7
_USUAL_WEEKS = 52
_WEEKS_NEEDED = 5
_BUSY_WEEK = 3
"""A week with fewer claims goes only part of the way to warming up: they may be stragglers."""
_COUNT, _AMOUNT, _UNSIZED, _HUGE_COUNT, _HUGE_AMOUNT = _MEASURES = range(5)
_HUGE = 1e13
"""Larger amounts are summed apart, or amending one away would take the day's others with it."""
_MAYBE_THE_START = (
    "The usual week has under one claim a day. If those were backdated, the feed has only now "
    "started, and this ends in six weeks."
)


class ClaimsActivity(Monitor):
    """Each book's claims in the last week, against its usual week.

    A surge is how many standard deviations the week lies above the median of the 52 before.

    It is measured on square roots, which steadies the variance of counts. The deviation is the
    distance from the median week to the top eighth, so one bad spell does not hide the next.
    It is at least what chance would give, and at least a tenth of the usual level. A book warms up
    in six weeks, or with 15 claims if it is thin. Weeks of an outage are not among the usual ones.
    Recoveries lower the amount and are not counted as claims. In the ratio and the surge, a claim
    without an amount counts as a usual one.
    """

    name = "claims_activity"
    scope = "book"
    inputs = (Input("claims"),)
    reads = ("claims_feed",)
    daily = True
    outputs = (
        Output("count", "Claims first made in the last 7 days", "count"),
        Output("amount", "Their total as amended, less recoveries, if all have one", "money"),
        Output("count_ratio", "The count over its weekly mean in the year before"),
        Output("amount_ratio", "The amount over its weekly mean in the year before"),
        Output("count_surge", "Standard deviations by which the count is above usual"),
        Output("amount_surge", "Standard deviations by which the amount is above usual"),
    )
    rules = (
        Rule(
            name="ClaimsSurge",
            metric="count_surge",
            above=5,
            clear=1,
            summary="Far more claims than usual",
            runbook=Runbook(
                what_happened="A book's claims in the last week are far above its usual week.",
                why_it_matters="A storm, an organised fraud or a change of cover all start so.",
                how_to_investigate="Look for a common cause in the claims, and for a backlog "
                "that was sent under new ids or dates.",
                what_to_do="Tell the book's claims manager, and review its reserves and staffing.",
            ),
        ),
        Rule(
            name="ClaimsCostly",
            metric="amount_surge",
            above=8,
            clear=2,
            severity="info",
            summary="Far more is claimed than usual",
            runbook=Runbook(
                what_happened="A book's claimed amount in the last week is far above usual.",
                why_it_matters="One large loss can use up a year's margin.",
                how_to_investigate="Unless there are far more claims too, find the largest and "
                "check their amounts for slips.",
                what_to_do="Amend a wrong amount; tell the reinsurer of a right one.",
            ),
        ),
    )

    def __init__(self, settings: Section) -> None:
        super().__init__(settings)
        self.books = DailySums(measures=len(_MEASURES), days=_WEEK * (1 + _USUAL_WEEKS), surges=2)

    def step(self, view: View) -> Reading | None:
        if not view.claims and not len(self.books):
            return None
        books, times, amounts, signs = Postings.of(view)
        huge, unsized = np.abs(amounts) >= _HUGE, np.isnan(amounts)
        measures = [~(amounts < 0), np.where(huge | unsized, 0, amounts), unsized, huge]
        entries = np.column_stack([*measures, np.where(huge, amounts, 0)]) * signs[:, None]
        rows = self.books.post(view.day, books, times // DAY, entries)
        rows = due_rows(view, self.books, rows)
        keys, values = self.books.keys[rows], self._compare(rows)
        self.books.hold(view, rows, values[:, 4:])
        return Reading(keys, values, book_status(view, keys))

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        values = self._compare(np.array([self.books.row_of[key]]))
        drivers = [
            Driver(name, surge, _in_words(total, ratio))
            for name, (total, ratio, surge) in zip(
                ("claims", "amount"), values.reshape(3, 2).T.tolist(), strict=True
            )
            if not np.isnan(surge)
        ]
        drivers.sort(key=lambda driver: -driver.effect)
        count, _, ratio = values[0, :3]
        notes = [_MAYBE_THE_START] if ratio > 1 and count / ratio < _WEEK else []
        return Explanation(drivers, last_heard(view, key), notes=notes)

    def diagnose(self, view: View) -> Iterator[Diagnostic]:
        books, rows = self.books, np.arange(len(self.books))
        seen, missed = _watched_weeks(books["sums"], rows, books["today"] - books["opened"])
        yield from about_books(
            books.keys[~seen.any(axis=1)],
            "unjudged",
            "surges need six weeks of steady claims, and 15 claims",
            "Wait, or send the book's history",
        )
        yield from about_books(
            books.keys[seen.any(axis=1) & (missed > 0)],
            "unjudged",
            "this week is in or just after a spell of few or no claims, taken as an outage",
            "Check the book's feed, and send any missed claims under their own dates",
        )
        counts, unsized = books["sums"][:, [_COUNT, _UNSIZED], :].sum(axis=2).T
        yield from about_books(
            books.keys[(unsized > 0) & (unsized >= counts)],
            "missing_input",
            "no claim has an amount, so costs are unknown",
            "Send each claim's `amount`; name a file's column with --column amount=COLUMN",
        )
        yield from about_books(
            books.keys[books["sums"][:, _UNSIZED, :_WEEK].any(axis=1) & (unsized < counts)],
            "assumed",
            "this week's total is unknown, and its surge takes claims without an amount as usual",
            "Amend them with their amounts, or with 0 if nothing is owed",
        )

    def _compare(self, rows: Ints) -> Floats:
        books = self.books
        seen, missed = _watched_weeks(books["sums"], rows, books["today"] - books["opened"])
        weeks = books["sums"][rows].reshape(len(rows), len(_MEASURES), 1 + _USUAL_WEEKS, _WEEK)
        counts, amounts, unsized, huge, huge_amounts = np.moveaxis(weeks.sum(axis=3), 1, 0)
        amounts = amounts + np.where(huge > 0, huge_amounts, 0)
        sized = counts - unsized
        has_total = (unsized[:, 0] <= 0) & (sized.any(axis=1) | ~unsized.any(axis=1))
        total = np.where(has_total, amounts[:, 0], np.nan)

        # One slip in the year before must not make every later week look cheap.
        sizes = np.where(seen & (sized[:, 1:] > 0), np.abs(amounts[:, 1:]), np.inf)
        middle = np.sort(sizes)[np.arange(len(rows)), np.isfinite(sizes).sum(axis=1) // 2, None]
        priced = seen & ((np.abs(amounts[:, 1:]) <= FAR * middle) | (middle == 0))
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            mean = (amounts[:, 1:] * priced).sum(axis=1) / (sized[:, 1:] * priced).sum(axis=1)
            # In units of the mean claim, amounts vary by chance at least as counts do.
            costs = (
                amounts / np.where((mean > 0) & (mean < np.inf), mean, np.nan)[:, None] + unsized
            )
            costs[(unsized[:, 0] > 0) & (sized[:, 0] <= 0), 0] = np.nan
            ratios, surges = _against_usual(
                np.stack([counts, costs], axis=1), np.stack([seen, priced], axis=1), missed
            )
        return np.column_stack([counts[:, 0], total, ratios, surges])


def _against_usual(weeks: Floats, seen: Flags, missed: Floats) -> tuple[Floats, Floats]:
    """The ratio and the surge of the first of ``weeks[book, measure]``, against those seen."""
    watched, after_outage = seen.sum(axis=2), missed[:, None] > 0
    usual = (weeks[..., 1:] * seen).sum(axis=2) / watched
    # The week after an outage may hold its backlog, or only its own last few days.
    weeks[..., 0] *= _WEEK / (_WEEK + missed[:, None])
    # Chance alone gives the root of a count a deviation of a half.
    roots = np.sqrt(np.maximum(weeks, 0) + 3 / 8)
    ranked = np.sort(np.where(seen, roots[..., 1:], np.inf))
    ranks = np.stack([watched // 2, watched - 1 - watched // 8], axis=2)
    median, high = np.moveaxis(np.take_along_axis(ranked, ranks, axis=2), 2, 0)
    deviation = np.maximum(high - median, np.maximum(0.05 * median, 0.5))
    surges = (roots[..., 0] - median) / (deviation * np.sqrt(1 + 2 / watched))
    surges[after_outage & (surges < 2)] = np.nan
    return np.where(after_outage, np.nan, weeks[..., 0] / usual), surges


@kernel
def _watched_weeks(sums: Floats, rows: Ints, open_days: Ints) -> tuple[Flags, Floats]:
    """Which earlier weeks were watched, if enough were, and the outage that ended in this one."""
    seen, missed = np.zeros((len(rows), _USUAL_WEEKS), np.bool_), np.zeros(len(rows))
    for index, row in enumerate(rows):
        counts = sums[row, _COUNT]
        watched = watched_days(counts, open_days[row], _WEEK)

        evidence = 0.0
        for week in range(_USUAL_WEEKS):
            span = slice(_WEEK * (week + 1), _WEEK * (week + 2))
            seen[index, week] = watched[span].all()
            evidence += seen[index, week] * min(counts[span].sum(), _BUSY_WEEK)
        if evidence < _WEEKS_NEEDED * _BUSY_WEEK:
            seen[index] = False
        for age in range(len(counts)):
            if watched[age] and age >= _WEEK - 1:
                break
            missed[index] += not watched[age]
    return seen, missed


def _in_words(total: float, ratio: float) -> str:
    """
    >>> _in_words(1234.5, 2.04), _in_words(1e100, 6.51e94)
    ('1,234 in 7 days, 2.0 times the usual', '1e+100 in 7 days, 6.5e+94 times the usual')
    """
    total_style, ratio_style = (".3g", ".2g") if abs(total) >= _HUGE else (",.0f", ",.1f")
    parts = [f"{total:{total_style}} in 7 days", f"{ratio:{ratio_style}} times the usual"]
    return ", ".join(compress(parts, ~np.isnan([total, ratio])))
