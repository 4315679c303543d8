"""Prometheus's text format, written by the column.

prometheus_client checks, escapes and sorts the labels of each sample anew, which is nearly all of
the cost of a scrape. The samples of a column share all labels but one, so here that is done once.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Column:
    """Samples that differ only in the label ``varying``. A name ending in _total is a counter."""

    name: str
    meaning: str
    labels: dict[str, str]
    varying: str
    samples: Iterable[tuple[str, float]]


def columns_text(columns: Iterable[Column]) -> bytes:
    r"""Leaves out values that are not finite.

    >>> column = Column("size", "How big", {"desk": "a"}, "key", [('"x"', 2.0), ("y", math.nan)])
    >>> print(columns_text([column]).decode())
    # HELP size How big
    # TYPE size gauge
    size{desk="a",key="\"x\""} 2.0
    <BLANKLINE>
    """
    families: dict[str, list[str]] = {}
    for column in columns:
        name = column.name
        shared = "".join(f'{label}="{_quoted(text)}",' for label, text in column.labels.items())
        start = f'{name}{{{shared}{column.varying}="'
        lines = [
            f'{start}{_quoted(key)}"}} {value}\n'
            for key, value in column.samples
            if math.isfinite(value)
        ]
        if lines:
            kind = "counter" if name.endswith("_total") else "gauge"
            heading = f"# HELP {name} {_escaped(column.meaning)}\n# TYPE {name} {kind}\n"
            families.setdefault(name, [heading]).extend(lines)
    return "".join(map("".join, families.values())).encode()


def _escaped(text: str) -> str:
    return text.replace("\\", r"\\").replace("\n", r"\n")


def _quoted(text: str) -> str:
    return _escaped(text).replace('"', r"\"")
