"""The one way in which the package compiles a function, and where the result is kept.

numba's own cache needs a writable folder even to read, and notices changes only in a kernel's own
file, so after an upgrade a kernel could go on running the old code of one that it calls.
"""

import contextlib
import hashlib
import inspect
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import caching
from numba.extending import is_jitted


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with numba, cached on disk so that a restart does not compile again.

    Fast-math stays off: it reorders sums and assumes away NaN, which here means "unknown".
    """
    return _compile(function)


def in_place_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that makes no array, and so need not count references for each slice and call."""
    return _compile(function, _nrt=False)


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    compiled._cache = _Cache(function)
    return cast(Function, compiled)


@cache
def _source_stamp(module_name: str) -> bytes:
    """A hash of a module's source, and of each module from which it has imported kernels."""
    module = sys.modules[module_name]
    homes = {member.__module__ for member in vars(module).values() if is_jitted(member)}
    called = b"".join(map(_source_stamp, sorted(homes - {module_name})))
    return hashlib.sha256(Path(inspect.getfile(module)).read_bytes() + called).digest()


class _Locator(caching.InTreeCacheLocator):
    """The first of numba's usual folders that holds this module's kernels or could."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        self._module = function.__module__
        usual: list[Any] = [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
        kinds: list[Any] = (
            [caching.UserProvidedCacheLocator] if os.environ.get("NUMBA_CACHE_DIR") else usual
        )
        for kind in kinds:
            self._cache_path = kind(function, file).get_cache_path()
            if kind.from_function(function, file) or self._holds_kernels_of(Path(file).stem):
                break

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> _Locator:
        return cls(function, file)

    def get_source_stamp(self) -> bytes:
        return _source_stamp(self._module)

    def _holds_kernels_of(self, module: str) -> bool:
        return any(Path(self._cache_path).glob(f"{module}.*.nbi"))


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]


class _Cache(caching.FunctionCache):
    _impl_class = _Storage

    def _guard_against_spurious_io_errors(self) -> Any:
        """A folder that cannot be read or written costs a compilation, not the run."""
        return contextlib.suppress(OSError)
