"""Finding a monitor's tables, and noticing other state of its, which a restart would lose."""

from collections import deque
from collections.abc import Iterator
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from foreshock.feeds.series import Series
from foreshock.monitors.view import View
from foreshock.table import Table

_LARGEST_WATCHED = 10_000
"""A larger array or container is taken to be a model's, and is not compared after every step."""


def own_tables(monitor: object, *, nested: bool) -> dict[str, Table]:
    """By attribute, and if ``nested`` by a path such as ``parts.fast.0``."""
    parts = _parts(monitor) if nested else vars(monitor).items()
    firsts: dict[int, tuple[str, Table]] = {}
    for path, part in parts:
        if isinstance(part, Table):
            firsts.setdefault(id(part), (path, part))
    return dict(firsts.values())


def reachable_tables(monitor: object) -> list[Table]:
    """Those too that are never stored, such as the caches in Foreshock's own helpers."""
    return [part for _, part in _parts(monitor, "foreshock") if isinstance(part, Table)]


def holds_arrays(stored: Any) -> bool:
    """Whether a snapshot has any outside its tables. They may follow the rows of a series."""
    if isinstance(stored, dict):
        return stored.keys() != {"keys", "columns"} and any(map(holds_arrays, stored.values()))
    return isinstance(stored, np.ndarray | list | tuple)


class StateGuard:
    """Knows what a new monitor holds outside its tables. Objects of other packages are opaque."""

    def __init__(self, monitor: object) -> None:
        self._monitor = monitor
        self._parts = dict(_parts(monitor))
        self._arrays = {
            path: part.tobytes()
            for path, part in self._parts.items()
            if isinstance(part, np.ndarray) and part.size <= _LARGEST_WATCHED
        }

    def check(self) -> None:
        parts = dict(_parts(self._monitor))
        changed = [
            path
            for path in sorted(parts.keys() | self._parts.keys())
            if parts.get(path, self) is not self._parts.get(path, self)
            or (path in self._arrays and parts[path].tobytes() != self._arrays[path])
        ]
        if changed:
            raise TypeError(
                f"self.{changed[0]} has changed, and no checkpoint would keep it; hold it in a "
                "Table made in __init__, or write snapshot and restore"
            )


def _parts(monitor: object, *other_packages: str) -> Iterator[tuple[str, Any]]:
    packages = type(monitor).__module__.partition(".")[0], *other_packages
    waiting, seen = deque(_members(monitor, packages)), {id(monitor)}
    while waiting:
        path, part = waiting.popleft()
        yield path, part
        if id(part) not in seen:
            seen.add(id(part))
            waiting += ((f"{path}.{name}", one) for name, one in _members(part, packages))


def _members(part: Any, packages: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    if isinstance(part, dict | list | tuple | set | deque):
        if len(part) <= _LARGEST_WATCHED:
            items = part.items() if isinstance(part, dict) else enumerate(part)
            yield from ((str(name), one) for name, one in items)
    elif isinstance(part, Table | View | Series | type) or not hasattr(part, "__dict__"):
        return
    elif isinstance(part, SimpleNamespace) or type(part).__module__.partition(".")[0] in packages:
        for name, one in vars(part).items():
            if not isinstance(getattr(type(part), name, None), cached_property):
                yield name, one
