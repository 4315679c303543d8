"""The capital that covers each book's losses over a horizon."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress
from typing import Annotated

import msgspec
import numpy as np

from foreshock.archive import Tree
from foreshock.diagnostics import Kind
from foreshock.monitors import (
    Column,
    Diagnostic,
    Driver,
    Duration,
    Explanation,
    Input,
    Monitor,
    Output,
    Reading,
    Section,
    Table,
    View,
)
from foreshock.risks.claims.books import FAR, Postings, about_books
from foreshock.risks.claims.feed import book_status, due_rows, last_heard
from foreshock.risks.operational.loss_history import EDGES, HISTORY, LOSSES_NEEDED, LossHistory
from foreshock.times import DAY, NEVER, format_duration

_LEAST_ERROR = 0.01
"""A total's relative standard error is taken as one over the root of its count, down to this."""
_OLDEST_FORECAST = 14 * DAY

_FINDINGS: dict[str, tuple[Kind, str, str]] = {
    "time": (
        "unjudged",
        f"capital needs {LOSSES_NEEDED} losses and three months of steady claims",
        "Wait, or send the book's history",
    ),
    "amounts": (
        "unjudged",
        f"capital needs {LOSSES_NEEDED} recent losses with an amount",
        "Send each claim's `amount`; name a file's column with --column amount=COLUMN",
    ),
    "unit": (
        "unjudged",
        f"capital needs amounts between {EDGES[0]:g} and {EDGES[-1]:g}",
        "Send amounts in another unit",
    ),
    "slips": (
        "ignored",
        f"capital leaves out a few losses that are over {FAR:,} times all others",
        "Amend a wrong amount, and provide for a right one separately",
    ),
    "dominant": (
        "assumed",
        "capital rests on one loss that is larger than all others together",
        "Check its amount, and amend it if it is wrong",
    ),
    "unsized": (
        "assumed",
        "capital takes claims without an amount to be losses like the others",
        "Amend them with their amounts, or with 0 if nothing is owed",
    ),
    "unwatched": (
        "assumed",
        "capital takes gaps with few or no claims, and days before the feed's start, as unwatched",
        "Send any claims of those days under their own dates",
    ),
}


class LossCapital(Monitor["LossCapital.Settings"]):
    """A quantile of the total loss, from Bayesian frequency and heavy-tailed severity.

    Every claim updates the posterior. Compounding takes milliseconds, so it is redone when
    claims have moved the book's total by half its standard error, as one large loss does at once,
    and at least fortnightly. A book warms up with 30 losses and three months. Recoveries sent as
    claims of their own are not set against capital. Outages do not count as time without losses,
    and a claim without an amount counts as a loss of unknown size.
    """

    class Settings(Section, frozen=True, kw_only=True):
        horizon: Duration = Duration(365 * DAY)
        level: Annotated[float, msgspec.Meta(ge=0.5, le=0.9999)] = 0.995
        half_life: Duration = Duration(3 * 365 * DAY)
        """The age at which a loss counts half."""

        def __post_init__(self) -> None:
            if self.horizon < DAY or self.half_life < 30 * DAY:
                raise ValueError("`horizon` must be at least 1d, and `half_life` at least 30d")

    name = "loss_capital"
    scope = "book"
    inputs = (Input("claims"),)
    reads = ("claims_feed",)
    daily = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.outputs = (
            Output(
                "capital",
                "The total loss that is not exceeded, with the probability `level`",
                "money",
                horizon=format_duration(settings.horizon),
                horizon_days=settings.horizon // DAY,
                interval=("capital_low", "capital_high"),
            ),
            Output("capital_low", "Lower end of its 97% credible interval", "money"),
            Output("capital_high", "Upper end of its 97% credible interval", "money"),
            Output("median_loss", "The total loss that is as likely exceeded as not", "money"),
            Output("losses", "How many losses are expected", "count"),
            Output("tail_shape", "Pareto shape of the largest losses; above 0.5 is very heavy"),
        )
        self.books = Table(
            **HISTORY,
            values=Column(np.nan, (len(self.outputs),)),
            forecast_at=Column(NEVER),
            moved=Column(0.0),
            credible=Column(len(EDGES)),
            unsized=Column(0),
            findings=Column(False, (len(_FINDINGS),)),
        )

    def step(self, view: View) -> Reading | None:
        books = self.books
        if not view.claims and not len(books):
            return None
        self._record(view)
        age = np.where(np.isnan(books["values"][:, 0]), DAY, _OLDEST_FORECAST)
        due = (books["moved"] > 0.5) | (books["forecast_at"] <= view.time - age)
        rows = np.flatnonzero(due | view.afresh)
        for row in rows.tolist():
            self._forecast(row, view.time)
        rows = due_rows(view, books, rows)
        return Reading(books.keys[rows], books["values"][rows], book_status(view, books.keys[rows]))

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        row = self.books.row_of[key]
        capital, _, _, median, losses, shape = self.books["values"][row].tolist()
        found = compress(_FINDINGS.values(), self.books["findings"][row])
        notes = [f"{cause.capitalize()}." for _, cause, _ in found]
        if np.isnan(capital):
            return Explanation(input_times=last_heard(view, key), notes=notes)
        drivers = [
            Driver("ordinary losses", median, f"about {losses:,.0f} of them"),
            Driver("margin for a bad spell", capital - median, f"tail shape {shape:.2f}"),
        ]
        drivers.sort(key=lambda one: -one.effect)
        return Explanation(drivers, last_heard(view, key), notes=notes)

    def diagnose(self, view: View) -> Iterator[Diagnostic]:
        for finding, found in zip(_FINDINGS.values(), self.books["findings"].T, strict=True):
            yield from about_books(self.books.keys[found], *finding)

    def restore(self, snapshot: Tree) -> None:
        super().restore(snapshot)
        stored = snapshot["books"]["columns"]
        # Release 0.1.0 kept totals by month, where there are now counts by day.
        for row, clock in enumerate(stored.get("clock", ())):
            self.books["opened"][row], self.books["now"][row] = clock
            self.books["forecast_at"][row] = NEVER
            self._history(row).record_months(*stored["monthly"][row].T)

    def _record(self, view: View) -> None:
        postings, entries_of = Postings.of(view), defaultdict(list)
        for entry, book in enumerate(postings.books):
            entries_of[book].append(entry)
        books, known = self.books, len(self.books)
        rows = books.add(list(entries_of))
        books["opened"][known:] = books["now"][known:] = view.time
        for row, entries in zip(rows, entries_of.values(), strict=True):
            history, amounts = self._history(row), postings.amounts[entries]
            history.advance(view.time)
            # Beside a slip that is left out, no other loss would seem to move the total.
            sums = history.sums[: books["credible"][row]]
            before = sums.sum()
            history.record(postings.times[entries], amounts, postings.signs[entries])
            unsized = postings.signs[entries] @ np.isnan(amounts)
            books["unsized"][row] += unsized
            losses = history.counts.sum() + max(books["unsized"][row], 0) + 1
            moved = abs(unsized) / losses + (amounts >= EDGES[len(sums)]).any()
            if total := max(before, after := sums.sum()):
                moved += abs(after - before) / total
            books["moved"][row] += moved / max(1 / np.sqrt(losses), _LEAST_ERROR)

    def _forecast(self, row: int, time: int) -> None:
        from foreshock.risks.operational.loss_forecast import forecast

        history, books = self._history(row), self.books
        history.advance(time)
        books["forecast_at"][row], books["moved"][row], books["values"][row] = time, 0, np.nan
        end = books["credible"][row] = history.credible_bins()[1]
        unsized = books["unsized"][row] > 0
        found: dict[str, bool]
        if lack := history.lack():
            lacks_amounts = unsized and history.counts.sum() < LOSSES_NEEDED
            found = {"amounts" if lacks_amounts else lack: True}
        else:
            books["values"][row] = forecast(history, self.settings.horizon, self.settings.level)
            found = {
                "slips": bool(history.counts[end:].any()),
                "dominant": history.counts[end - 1] < 2
                and history.sums[end - 1] > history.sums[: end - 1].sum(),
                "unsized": unsized,
                "unwatched": history.frequency().unwatched_days > 0,
            }
        books["findings"][row] = [found.get(name, False) for name in _FINDINGS]

    def _history(self, row: int) -> LossHistory:
        columns = {name: self.books[name][row, ...] for name in HISTORY}
        return LossHistory(self.settings.half_life, **columns)
