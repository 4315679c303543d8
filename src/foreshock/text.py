"""Users' text in messages."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    r"""A key from a feed must not start a line of its own, or steer a terminal.

    >>> print(printable("A\nB"))
    A\nB
    """
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """
    >>> listed(["A"]), listed(["A", "B", "C"]), listed(["A", "B", "C"], most=2)
    ('A', 'A, B and C', 'A, B and 1 more')
    """
    parts = [*names[:most], *([f"{len(names) - most:,} more"] if len(names) > most else [])]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def folded(name: str) -> str:
    r"""A name less its letter case, spaces and invisible characters.

    >>> folded("Core\u00a0") == folded("co\u200bre\t")
    True
    """
    plain = unicodedata.normalize("NFKC", name).casefold().replace(" ", "")
    return plain if plain.isprintable() else "".join(filter(str.isprintable, plain))


def nearest(name: str, choices: Iterable[str], likeness: float = 0.6) -> str | None:
    """The choice that is spelt most like a name, if any is alike enough.

    >>> nearest("appl", ["AAPL", "MSFT"]), nearest("X", ["AAPL"])
    ('AAPL', None)
    """
    spellings = {folded(choice): choice for choice in choices}
    close = difflib.get_close_matches(folded(name), spellings, 1, likeness)
    return spellings[close[0]] if close else None
