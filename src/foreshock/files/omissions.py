"""What a reader left out of one file."""

import logging
from collections.abc import Callable, Iterable, Sequence

from foreshock.diagnostics import Diagnostic
from foreshock.text import counted, listed, printable

logger = logging.getLogger(__name__)


class Omissions:
    """A file is read more than once, so rows are counted by the part of it that they are in."""

    def __init__(self, name: str, unit: str = "line") -> None:
        self.unit = unit
        """What the file calls a row."""
        self._name = name
        self._rows: dict[tuple[str, str], tuple[str, dict[int, int]]] = {}
        self._others: list[Diagnostic] = []

    def rows(self, part: int, count: int, first: Callable[[], str], why: str, fix: str) -> None:
        """``first`` gives the place of the first of these rows."""
        if count:
            if (why, fix) not in self._rows:
                self._rows[why, fix] = first(), {}
            self._rows[why, fix][1][part] = count

    def named(self, noun: str, names: Sequence[str], why: str, fix: str) -> None:
        """Columns or sheets."""
        if names:
            cause = f"left out {counted(len(names), noun)} {why}: {listed_names(names)}"
            self._others.append(Diagnostic("ignored", self._name, cause, fix))

    def diagnostics(self) -> list[Diagnostic]:
        found = []
        for (why, fix), (place, parts) in self._rows.items():
            count = sum(parts.values())
            at = "at" if count == 1 else "the first at"
            cause = f"left out {counted(count, 'row')} {why}, {at} {place}"
            found.append(Diagnostic("ignored", self._name, cause, fix))
        return found + self._others


def log(diagnostics: Iterable[Diagnostic]) -> None:
    """For callers that get only the data. Unless logging is set up, this goes to standard error."""
    for diagnostic in diagnostics:
        logger.warning("Note: %s", printable(str(diagnostic)))


def listed_names(names: Iterable[str]) -> str:
    """The first few, quoted, and cut short where a whole paragraph stands for a name."""
    return listed([repr(name[:80]) for name in names])
