"""What was left out, assumed or not judged, and what to do about it.

File readers, feeds and monitors each report their own. The terminal, the replay's report,
``foreshock doctor`` and the desk page all show the same list.
"""

from collections.abc import Iterable
from typing import Literal, get_args

import msgspec

type Kind = Literal["failed", "unjudged", "unmatched", "missing_input", "ignored", "assumed"]
"""From the most serious to the least. An ``unmatched`` name also raises a data alert."""


class Diagnostic(msgspec.Struct, frozen=True):
    """
    >>> print(Diagnostic("ignored", "prices.csv", "3 rows have no date", "Add their dates"))
    prices.csv: 3 rows have no date. Add their dates.
    """

    kind: Kind
    subject: str
    """The place: a file, a series such as ``prices/AAPL``, or a table of the desk file."""
    cause: str
    fix: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.cause}. {self.fix}{'' if self.fix.endswith('?') else '.'}"


def by_seriousness(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    kinds = get_args(Kind.__value__)
    return sorted(dict.fromkeys(diagnostics), key=lambda one: kinds.index(one.kind))
