"""Whether each book's claims are still arriving."""

from collections.abc import Iterator

import numpy as np

from foreshock.archive import Tree
from foreshock.arrays import Codes, Flags, Floats, Ints, Names
from foreshock.monitors import (
    LIVE,
    STALE,
    Column,
    Diagnostic,
    Duration,
    Explanation,
    Input,
    Monitor,
    Output,
    Reading,
    Rule,
    Runbook,
    Section,
    Table,
    View,
)
from foreshock.risks.claims.books import about_books
from foreshock.times import DAY, NEVER

_USUAL_GAPS = 12
"""Claims that come at random leave a gap of this many times their mean once in 160,000."""
_GAPS_REMEMBERED = 50
_GAPS_NEEDED = 10
_PATIENCE_WHILE_LEARNING = 100 * DAY
_DAYS_OF_A_FEED = 5
"""Claims on fewer days may be backdated stragglers, from before a feed that has yet to start."""
_OUTAGES = 2


class ClaimsFeed(Monitor["ClaimsFeed.Settings"]):
    """Whether each book's claims are still arriving.

    A book is silent after twelve times its usual gap between days with claims. The other claims
    monitors then call it stale, since no claims would otherwise look like calm. An outage is not
    among the usual gaps, and a book is not judged until it has had claims on five days.
    """

    class Settings(Section, frozen=True, kw_only=True):
        silent_after: Duration | None = None
        """A fixed limit for every book, in place of the learnt one. It is checked once a day."""

    name = "claims_feed"
    scope = "book"
    inputs = (Input("claims"),)
    daily = True
    outputs = (
        Output("silent", "1 if the book's claims have stopped arriving", "flag"),
        Output("quiet_days", "Days without a claim, as of the last claim or change of `silent`"),
    )
    rules = (
        Rule(
            name="ClaimsSilent",
            metric="silent",
            above=0.5,
            route="data",
            summary="Claims have stopped arriving",
            runbook=Runbook(
                what_happened="A book has had no claims for far longer than is usual for it.",
                why_it_matters="Its activity, fraud and capital figures are unknown meanwhile.",
                how_to_investigate="Check the claims system's export and the dead-letter topic.",
                what_to_do="Restore the feed. If the book has closed, narrow this rule's keys.",
            ),
        ),
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.books = Table(
            heard=Column(NEVER),
            gap=Column(0.0),
            gaps=Column(0),
            latest_gaps=Column(0.0, (_GAPS_REMEMBERED,)),
            silent=Column(False),
        )

    def step(self, view: View) -> Reading | None:
        books = self.books
        if not view.claims and not len(books):
            return None
        rows = books.add(list({change.claim.book: None for change in view.claims}))
        gaps = view.day - books["heard"][rows] // DAY
        counted = (gaps > 0) & (books["heard"][rows] != NEVER)
        for row, gap in zip(rows[counted], gaps[counted], strict=True):
            books["latest_gaps"][row, books["gaps"][row] % _GAPS_REMEMBERED] = gap
            books["gaps"][row] += 1
            books["gap"][row] = _usual_gap(books["latest_gaps"][row, : books["gaps"][row]])
        books["heard"][rows] = view.time

        patience = (books["gaps"] < _GAPS_NEEDED) * _PATIENCE_WHILE_LEARNING
        learnt = np.maximum(_USUAL_GAPS * DAY * books["gap"], patience)
        silent = view.time - books["heard"] > (self.settings.silent_after or learnt)
        changed = np.union1d(rows, np.flatnonzero((silent != books["silent"]) | view.afresh))
        books["silent"][:] = silent
        flags = np.where(self._unjudged(), np.nan, silent)[changed]
        quiet_days = (view.time - books["heard"][changed]) / DAY
        return Reading(books.keys[changed], np.column_stack([flags, quiet_days]), LIVE)

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        return Explanation(input_times=last_heard(view, key))

    def diagnose(self, view: View) -> Iterator[Diagnostic]:
        return about_books(
            self.books.keys[self._unjudged()],
            "unjudged",
            "claims came on too few days to tell whether this long quiet is an outage",
            "Check the book's feed, or set `silent_after` in [monitors.claims_feed]",
        )

    def restore(self, snapshot: Tree) -> None:
        super().restore(snapshot)
        # Release 0.1.0 kept the mean gap alone.
        if "latest_gaps" not in snapshot["books"]["columns"]:
            self.books["latest_gaps"][:] = self.books["gap"][:, None]

    def _unjudged(self) -> Flags:
        is_new = self.books["gaps"] < _DAYS_OF_A_FEED - 1
        return self.books["silent"] & is_new & (not self.settings.silent_after)


def _usual_gap(gaps: Floats) -> float:
    """Their mean, less the longest one or two if each would have been a silence without it."""
    gaps = np.sort(gaps)
    for kept in range(max(len(gaps) - _OUTAGES, _DAYS_OF_A_FEED - 2), len(gaps)):
        if gaps[kept] > _USUAL_GAPS * gaps[:kept].mean():
            return float(gaps[:kept].mean())
    return float(gaps.mean())


def book_status(view: View, books: Names) -> Codes:
    """Stale for the silent among these books, and live for the others."""
    feed = view.scores.get(ClaimsFeed.name)
    silent = [feed is not None and feed.value(book, "silent") == 1 for book in books]
    return np.where(silent, STALE, LIVE).astype(np.int8)


def due_rows(view: View, books: Table, changed: Ints) -> Ints:
    """The ``changed`` rows, and those of books that have claims or have just fallen silent."""
    if view.afresh:
        return np.arange(len(books))
    feed = view.scores.get(ClaimsFeed.name)
    names = {change.claim.book for change in view.claims}
    names.update(() if feed is None else feed.table.keys[feed.changed])
    return np.union1d(changed, books.add([name for name in names if name in books.row_of]))


def last_heard(view: View, book: str) -> dict[str, int]:
    """For an explanation's ``input_times``."""
    feed = view.scores.get(ClaimsFeed.name)
    if feed is None or book not in feed.table.row_of:
        return {}
    posted = feed.table["times"][feed.table.row_of[book]]
    return {f"claims/{book}": int(posted - round(feed.value(book, "quiet_days") * DAY))}
