"""Finding a column that a recipe names, however the table's header spells it."""

from pathlib import Path

import pandas as pd

from foreshock.desk import suggest
from foreshock.errors import InputError
from foreshock.files.headers import plain


def find_column(table: pd.DataFrame, name: str) -> str | None:
    """
    >>> find_column(pd.DataFrame(columns=["Economic Cycle"]), "economic_cycle")
    'Economic Cycle'
    """
    if name in table:
        return name
    alike = [column for column in table.columns if plain(column) == plain(name)]
    return alike[0] if len(alike) == 1 else None


def require_column(table: pd.DataFrame, name: str, path: Path, advice: str = "") -> str:
    if (found := find_column(table, name)) is None:
        nearest = suggest(name, list(table.columns))
        raise InputError(f"{path} has no column {name!r}; {advice}{nearest}")
    return found
