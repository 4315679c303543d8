"""What the monitors of the claims stream share: sums by book and day."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from foreshock.archive import Tree
from foreshock.arrays import Floats, Ints, Names
from foreshock.diagnostics import Diagnostic, Kind
from foreshock.monitors import Column, Table, View
from foreshock.text import listed

FAR = 1000
"""Losses that differ by this factor, with none between them, are not of one distribution."""


def about_books(
    books: Sequence[str] | Names, kind: Kind, cause: str, fix: str
) -> Iterator[Diagnostic]:
    """One diagnostic for all the books that it holds for, if there are any."""
    if len(books):
        yield Diagnostic(kind, f"claims/{listed(sorted(books))}", cause, fix)


class Postings(NamedTuple):
    """A step's claims as entries in a ledger: an amendment reverses the old and enters the new."""

    books: list[str]
    times: Ints
    """When the claim was first made, however much later it was amended."""
    amounts: Floats
    """NaN where there is none."""
    signs: Ints

    @classmethod
    def of(cls, view: View) -> Postings:
        entries = []
        for change in view.claims:
            new, old, time = change.claim, change.previous, min(change.first_time, view.time)
            if old is not None:
                if (old.book, old.amount) == (new.book, new.amount):
                    continue
                entries.append((old.book, time, old.amount, -1))
            entries.append((new.book, time, new.amount, 1))
        books, times, amounts, signs = zip(*entries, strict=True) if entries else ((),) * 4
        return cls(
            list(books), np.array(times, int), np.array(amounts, float), np.array(signs, int)
        )


class DailySums(Table):
    """For each book, some measures summed by day, today first.

    A book is ``opened`` on the day that its first claim arrives, whatever that claim's date.
    """

    def __init__(self, measures: int, days: int, surges: int) -> None:
        super().__init__(
            sums=Column(0.0, (measures, days)),
            today=Column(0),
            opened=Column(0),
            surges=Column(np.nan, (surges,)),
        )

    def post(self, today: int, books: Sequence[str], days: Ints, values: Floats) -> Ints:
        """Add ``values[entry, measure]``. Returns the rows that this or a new day changed."""
        known = len(self)
        rows = self.add(books)
        sums, depth = self["sums"], self["sums"].shape[2]
        self["today"][known:] = self["opened"][known:] = today
        ages = today - days
        if passed := known and min(today - self["today"][0], depth):
            sums[..., passed:] = sums[..., : depth - passed]
            sums[..., :passed], self["today"][:] = 0, today
        kept = ages < depth
        np.add.at(sums.transpose(0, 2, 1), (rows[kept], ages[kept]), values[kept])
        return np.arange(len(self)) if passed else np.unique(rows)

    def hold(self, view: View, rows: Ints, surges: Floats) -> None:
        """Put back each book's surges as of its last claim, so a dead feed resolves no alert."""
        books = {change.claim.book for change in view.claims}
        heard = np.fromiter((book in books for book in self.keys[rows]), bool, len(rows))
        self["surges"][rows[heard]] = surges[heard]
        surges[:] = self["surges"][rows]

    def restore(self, snapshot: Tree) -> None:
        """Measures that were added since the snapshot start at zero."""
        super().restore(snapshot)
        stored = snapshot["columns"]["sums"]
        self["sums"][self.add(snapshot["keys"]), : stored.shape[1]] = stored
