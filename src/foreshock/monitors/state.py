"""Finding a monitor's tables, and noticing other state of its, which a restart would lose."""

from collections import deque
from collections.abc import Iterator
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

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


def _parts(monitor: object) -> Iterator[tuple[str, Any]]:
    package = type(monitor).__module__.partition(".")[0]
    waiting, seen = deque(_members(monitor, package)), {id(monitor)}
    while waiting:
        path, part = waiting.popleft()
        yield path, part
        if id(part) not in seen:
            seen.add(id(part))
            waiting += ((f"{path}.{name}", one) for name, one in _members(part, package))


def _members(part: Any, package: str) -> Iterator[tuple[str, Any]]:
    if isinstance(part, dict | list | tuple | set | deque):
        if len(part) <= _LARGEST_WATCHED:
            items = part.items() if isinstance(part, dict) else enumerate(part)
            yield from ((str(name), one) for name, one in items)
    elif isinstance(part, Table | type) or not hasattr(part, "__dict__"):
        return
    elif isinstance(part, SimpleNamespace) or type(part).__module__.partition(".")[0] == package:
        for name, one in vars(part).items():
            if not isinstance(getattr(type(part), name, None), cached_property):
                yield name, one
