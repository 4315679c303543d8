"""The claims ledger: a repeated claim counts once, and an amendment replaces."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterable, Iterator

import msgspec
import numpy as np

from foreshock.archive import Tree
from foreshock.diagnostics import Diagnostic
from foreshock.feeds.events import Claim

_encode = msgspec.msgpack.Encoder(order="sorted").encode


class ClaimChange(msgspec.Struct, frozen=True):
    claim: Claim
    previous: Claim | None
    """The version that this one replaces, without its attributes. None for a new claim."""
    first_time: int
    """The time of the claim's first version."""


class _Entry(msgspec.Struct, array_like=True, gc=False):
    book: str
    first_time: int
    time: int
    amount: float | None
    fraud: bool | None
    digests: bytes
    """Of the latest versions. Attributes can be personal, so the ledger keeps none."""


_DIGEST_BYTES = 8
_REMEMBERED_VERSIONS = 8
_EXAMPLES = 3


class Tally:
    """How often each thing was left out or assumed, with its first few examples."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[int, list[str]]] = {}

    def __contains__(self, what: str) -> bool:
        return what in self._found

    def add(self, what: str, example: str) -> None:
        count, examples = self._found.get(what, (0, []))
        if len(examples) < _EXAMPLES and example not in examples:
            examples = [*examples, example]
        self._found[what] = count + 1, examples

    def describe(self, what: str) -> str:
        count, examples = self._found[what]
        return f"{count:,} so far, such as {', '.join(map(repr, examples))}"

    def snapshot(self) -> str:
        return msgspec.json.encode(self._found).decode()

    def restore(self, snapshot: str | None) -> None:
        self._found = msgspec.json.decode(snapshot or "{}", type=dict[str, tuple[int, list[str]]])


class Ledger:
    """Remembers the ``capacity`` claims that changed last. An older id counts as a new claim.

    >>> ledger = Ledger(capacity=10)
    >>> first, amended = Claim("c-1", "motor", 1, 100.0), Claim("c-1", "motor", 2, 80.0)
    >>> [change.claim.amount for change in ledger.advance([first, first, amended, first])]
    [100.0, 80.0]
    """

    def __init__(self, capacity: int, max_books: int = 5_000) -> None:
        self.refused = 0
        """Claims left out because their books were past the limit."""
        self._tally = Tally()
        self._books: set[str] = set()
        self._max_books = max_books
        self._capacity = capacity
        self._entries: OrderedDict[str, _Entry] = OrderedDict()

    def advance(self, claims: Iterable[Claim]) -> list[ClaimChange]:
        ordered = sorted(claims, key=lambda claim: (claim.time, claim.id))
        return [change for claim in ordered if (change := self._enter(claim))]

    def diagnose(self) -> Iterator[Diagnostic]:
        tally = self._tally
        if self.refused:
            books = f" ({tally.describe('refused')})" if "refused" in tally else ""
            yield Diagnostic(
                "ignored",
                "claims",
                f"claims of books past the limit of {self._max_books:,} are left out{books}",
                "Raise `max_books` in the desk file, or send fewer books",
            )
        if "outdated" in tally:
            yield Diagnostic(
                "ignored",
                "claims",
                "amendments dated before the version that they would replace are left out "
                f"({tally.describe('outdated')})",
                "Date an amendment when it was made, and give each claim its own id",
            )
        if "moved" in tally:
            yield Diagnostic(
                "assumed",
                "claims",
                "an id that comes again in another book is one claim, which has moved "
                f"({tally.describe('moved')})",
                "If each book numbers its own claims, put the book in the id",
            )
        if "forgotten" in tally:
            yield Diagnostic(
                "assumed",
                "claims",
                f"ids before the latest {self._capacity:,} are forgotten, so an amendment to one "
                f"counts as a new claim ({tally.describe('forgotten')})",
                "Raise `remembered_claims` in the desk file if claims so old are still amended",
            )

    def _enter(self, claim: Claim) -> ClaimChange | None:
        if claim.book not in self._books and len(self._books) >= self._max_books:
            self.refused += 1
            self._tally.add("refused", claim.book)
            return None
        self._books.add(claim.book)
        digests = hashlib.blake2b(_encode(claim), digest_size=_DIGEST_BYTES).digest()
        known = self._entries.get(claim.id)
        if known is None:
            change = ClaimChange(claim, None, claim.time)
        elif digests in known.digests:
            return None
        elif claim.time < known.time:
            self._tally.add("outdated", claim.id)
            return None
        else:
            if claim.book != known.book:
                self._tally.add("moved", claim.id)
            if claim.amount is None:
                claim = msgspec.structs.replace(claim, amount=known.amount)
            previous = Claim(claim.id, known.book, known.time, known.amount, fraud=known.fraud)
            change = ClaimChange(claim, previous, known.first_time)
            digests += known.digests[: (_REMEMBERED_VERSIONS - 1) * _DIGEST_BYTES]
            self._entries.move_to_end(claim.id)
        self._entries[claim.id] = _Entry(
            claim.book, change.first_time, claim.time, claim.amount, claim.fraud, digests
        )
        if len(self._entries) > self._capacity:
            self._tally.add("forgotten", self._entries.popitem(last=False)[0])
        return change

    def snapshot(self) -> Tree:
        entries = msgspec.msgpack.encode(list(self._entries.items()))
        return {
            "entries": np.frombuffer(entries, np.uint8),
            "books": sorted(self._books),
            "refused": self.refused,
            "tally": self._tally.snapshot(),
        }

    def restore(self, snapshot: Tree) -> None:
        entries = msgspec.msgpack.decode(
            snapshot["entries"].tobytes(), type=list[tuple[str, _Entry]]
        )
        self._entries = OrderedDict(entries[-self._capacity :])
        self._books = set(snapshot["books"])
        self._tally.restore(snapshot.get("tally"))
        self.refused = snapshot["refused"] if len(self._books) >= self._max_books else 0
