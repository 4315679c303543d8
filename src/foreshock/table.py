"""Named arrays with one row per key: the form in which the engine and monitors remember."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.archive import Tree
from foreshock.arrays import Flags, Ints, Names


@dataclass(frozen=True)
class Column:
    """What a new key starts with. The fill's type is the column's type."""

    fill: Any = np.nan
    shape: tuple[int, ...] = ()
    row_in: str = ""
    """Its stream, if it holds rows of the prices or the rates. They move when keys retire."""

    def blank(self, rows: int) -> NDArray[Any]:
        return np.full((rows, *self.shape), self.fill)


class Table:
    """Columns grow as keys appear, so fetch a column after the call that adds its rows.

    >>> table = Table(count=Column(0))
    >>> rows = table.add(["motor", "home"])
    >>> table["count"][rows] += 2
    >>> table["count"], table.row_of["home"]
    (array([2, 2]), 1)
    """

    def __init__(self, **columns: Column) -> None:
        self.row_of: dict[str, int] = {}
        self.columns = columns
        self._spare_keys: Names = np.empty(0, object)
        self._spare = {name: column.blank(0) for name, column in columns.items()}
        self.keys = self._spare_keys
        self._arrays = dict(self._spare)

    def __len__(self) -> int:
        return len(self.row_of)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._arrays[column]

    def add(self, keys: Sequence[str] | Names) -> Ints:
        """The rows of these keys, made if they are new."""
        try:
            return np.fromiter(map(self.row_of.__getitem__, keys), np.int64, len(keys))
        except KeyError:
            self._append(key for key in keys if key not in self.row_of)
            return self.add(keys)

    def follow(self, keys: Names) -> slice:
        """Keep the same rows as another table, given its keys. Returns the rows that are new."""
        new = slice(len(self), len(keys))
        if new.start < new.stop:
            self._append(keys[new])
        return new

    def drop(self, keys: Collection[str]) -> Flags:
        """Remove those that it has. Returns which rows stay; they keep their order.

        >>> table = Table(count=Column(0))
        >>> _ = table.add(["a", "b", "c"])
        >>> table.drop({"b", "z"}), table.row_of
        (array([ True, False,  True]), {'a': 0, 'c': 1})
        """
        stays = np.ones(len(self), np.bool_)
        stays[[self.row_of[key] for key in keys if key in self.row_of]] = False
        if not stays.all():
            self.keys = self._spare_keys = self.keys[stays]
            for name in self.columns:
                self._spare[name] = self._arrays[name] = self._arrays[name][stays]
            self.row_of.clear()  # Others hold this very dict.
            self.row_of.update(zip(self.keys, range(len(self.keys)), strict=True))
        return stays

    def _append(self, keys: Iterable[str]) -> None:
        new = list(dict.fromkeys(keys))
        start, size = len(self), len(self) + len(new)
        if size > len(self._spare_keys):
            extra = size + size // 4 - len(self._spare_keys)
            self._spare_keys = np.concatenate([self._spare_keys, np.empty(extra, object)])
            for name, column in self.columns.items():
                self._spare[name] = np.concatenate([self._spare[name], column.blank(extra)])
        self._spare_keys[start:size] = new
        self.row_of.update(zip(new, range(start, size), strict=True))
        self.keys = self._spare_keys[:size]
        self._arrays = {name: array[:size] for name, array in self._spare.items()}

    def snapshot(self) -> Tree:
        columns = {name: array.copy() for name, array in self._arrays.items()}
        return {"keys": self.keys.tolist(), "columns": columns}

    def restore(self, snapshot: Tree) -> None:
        """Take what still applies: a column that is gone or has another shape starts afresh.

        So does a field that a structured column has gained.
        """
        rows = self.add(snapshot["keys"])
        for name, stored in snapshot["columns"].items():
            if name in self.columns and stored.shape[1:] == self.columns[name].shape:
                column = self[name]
                if column.dtype.names is None:
                    column[rows] = stored
                for field in set(column.dtype.names or ()).intersection(stored.dtype.names or ()):
                    column[field][rows] = stored[field]
