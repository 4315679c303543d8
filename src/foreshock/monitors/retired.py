"""Keys that are leaving the desk, and what that does to the rows of those that stay."""

from collections.abc import Collection

import numpy as np

from foreshock.arrays import Ints
from foreshock.feeds.events import TICK_FIELDS
from foreshock.monitors.view import View
from foreshock.table import Table

SERIES_SCOPES = ("instrument", "rate", "market")
"""The scopes whose keys are named after prices and rates."""


class Retired:
    """Made before the keys leave the view. A name leaves the prices and the rates together."""

    def __init__(self, view: View, names: Collection[str]) -> None:
        self.names = frozenset(names)
        self.qualified = frozenset(f"{kind}/{name}" for kind in TICK_FIELDS for name in names)
        """The same with their streams, as in ``prices/AAPL``."""
        self._rows = {}
        for kind in TICK_FIELDS:
            stays = np.array([key not in self.names for key in view.series(kind).keys], np.bool_)
            self._rows[kind] = np.where(stays, np.cumsum(stays) - 1, -1)
        self._renumbered: list[Table] = []

    def keys_in(self, scope: str) -> frozenset[str]:
        """A country or a portfolio stays, though it may share its name with a retired share."""
        return self.names | self.qualified if scope in SERIES_SCOPES else self.qualified

    def rows(self, kind: str, before: Ints) -> Ints:
        """Where these rows of a series will be: -1 for those that leave. Negative ones are kept."""
        after = before.copy()
        after[before >= 0] = self._rows[kind][before[before >= 0]]
        return after

    def remove_from(self, table: Table, keys: Collection[str]) -> None:
        """Drop these keys, and renumber each column that holds rows of a series."""
        table.drop(keys)
        if not any(table is done for done in self._renumbered):  # Monitors may share one.
            self._renumbered.append(table)
            for name, column in table.columns.items():
                if column.row_in:
                    table[name][:] = self.rows(column.row_in, table[name])
