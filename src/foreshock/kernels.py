"""The one way in which the package compiles a function, and where the result is kept.

numba's usual cache needs a writable folder even to read, and watches only a kernel's own file,
although the code that it stores holds every callee and constant. So each compiled signature is
filed under a fingerprint of all that went into it, through a cache locator: the extension that
numba offers as ``NUMBA_CACHE_LOCATOR_CLASSES``. Nothing here meets numba's cache before a kernel's
first call, and whatever goes wrong with it costs only a compilation.
"""

import contextlib
import enum
import functools
import hashlib
import inspect
import os
import pickle
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, ClassVar, Self, cast

import numba
import numpy as np

_LIBRARIES = {"numba", "numpy", *sys.stdlib_module_names}
"""Their versions, which are part of every fingerprint or of numba's index, stand for their code."""
_USUAL = ("UserProvidedCacheLocator", "InTreeCacheLocator", "UserWideCacheLocator")
"""numba's documented locators: for ``NUMBA_CACHE_DIR``, ``__pycache__`` and the user's folder."""
_CONFIGURING = threading.Lock()


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with numba, cached on disk so that a restart does not compile again.

    Fast-math stays off: it reorders sums and assumes away NaN, which here means "unknown".
    """
    return _compile(function, counts_references=True)


def in_place_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that makes no array, and so need not count references for each slice and call."""
    return _compile(function, counts_references=False)


def _compile[Function: Callable[..., Any]](function: Function, counts_references: bool) -> Function:
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)
    if hasattr(compiled, "compile"):  # NUMBA_DISABLE_JIT leaves a plain function.
        compiled.compile = _cached(compiled, compiled.compile)
    # A private option, kept since a step of many ticks takes a fifth to a half longer without it.
    # A numba that lacks it gives the same answers. Left unset, it is that of the first caller.
    with contextlib.suppress(AttributeError):
        if compiled.targetdescr.options._nrt:
            compiled.targetoptions["_nrt"] = counts_references
    return cast(Function, compiled)


def _cached(compiled: Any, compile_signature: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """numba asks for a signature at its first use, which is also when it freezes the globals."""

    def load_or_compile(signature: Any) -> Any:
        if signature not in compiled.signatures:
            for on_disk in (True, False):
                _enable_cache(compiled, signature, on_disk)
                with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
                    return compile_signature(signature)
        # A kernel that could not be stored is in memory by now.
        return compile_signature(signature)

    return load_or_compile


def _enable_cache(compiled: Any, signature: Any, on_disk: bool) -> None:
    config: Any = numba.config
    try:
        parts = _describe((np.__version__, compiled, signature), (), set())
        name = hashlib.sha256("\n".join(parts).encode()).hexdigest()[:24]
        folder = _folder(compiled.py_func, name) if on_disk else None
        # numba cannot turn a cache off again, but finds and stores nothing in a missing folder.
        locator = Locator(
            inspect.getfile(compiled.py_func), str(folder or Path(os.sep, name)), name
        )
        # The setting is the whole process's, so it is ours only while numba reads it.
        with _CONFIGURING:
            theirs = config.CACHE_LOCATOR_CLASSES
            Locator.wanted = {compiled.py_func: locator}
            config.CACHE_LOCATOR_CLASSES = f"{__name__}.Locator,{theirs or ','.join(_USUAL)}"
            try:
                compiled.enable_caching()
            finally:
                config.CACHE_LOCATOR_CLASSES = theirs
    except Exception as error:
        _warn_once(repr(error))


@functools.cache
def _warn_once(cause: str) -> None:
    warnings.warn(
        f"kernels are compiled at every start, since numba {numba.__version__} cannot cache them "
        f"({cause}); install the numba that Foreshock's requirements.lock names",
        stacklevel=1,
    )


def _folder(function: FunctionType, name: str) -> Path | None:
    """Of numba's usual folders, one that holds this kernel, or else the first that could."""
    from numba.core import caching

    file = inspect.getfile(function)
    if not Path(file).is_file():
        return None
    kinds = _USUAL[:1] if cast(Any, numba.config).CACHE_DIR else _USUAL[1:]
    folders = [Path(getattr(caching, kind)(function, file).get_cache_path()) for kind in kinds]
    for folder in folders:
        if any(folder.glob(f"*-{name}.*.nbc")):
            return folder
    for folder in folders:
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


@dataclass(frozen=True)
class Locator:
    """Tells numba where one signature of one kernel is filed."""

    wanted: ClassVar[dict[FunctionType, Any]] = {}
    _py_file: str
    """numba names it when it warns that a function cannot be cached."""
    folder: str
    name: str

    @classmethod
    def from_function(cls, function: FunctionType, file: str) -> Self | None:
        return cls.wanted.get(function)

    def get_cache_path(self) -> str:
        return self.folder

    def ensure_cache_path(self) -> None:
        """``_folder`` has made it, if that was possible."""

    def get_disambiguator(self) -> str:
        return self.name

    get_source_stamp = get_disambiguator


def _describe(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[str]:
    """All that numba would compile in of a value. ``names`` are the attributes that may be read."""
    parts: Any = ()
    if isinstance(value, ModuleType):
        yield value.__name__
        if not _is_library(value.__name__) and (value, names) not in seen:
            seen.add((value, names))
            parts = [(name, getattr(value, name, None)) for name in names]
    elif isinstance(value, numba.types.Type):
        # A type's name leaves out the order of a named tuple's fields and an enum's values.
        yield str(value)
        parts = [getattr(value, part, None) for part in ("instance_class", "types", "dtype")]
    elif isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_exceptiontable.hex()} {value.co_argcount}"
        parts = (value.co_names, value.co_varnames, value.co_freevars, value.co_consts)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype!r} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, tuple | list):
        yield f"{type(value).__name__} {getattr(value, '_fields', len(value))}"
        parts = value
    elif isinstance(value, set | frozenset):
        yield repr(sorted(map(repr, value)))
    elif callable(value) and hasattr(value, "__name__"):
        home = getattr(value, "__module__", None) or ""
        yield f"{home}.{value.__name__}"
        if not _is_library(home) and id(value) not in seen:
            seen.add(id(value))
            parts, names = _contents(value)
    else:
        yield repr(value)
    for part in parts:
        yield from _describe(part, names, seen)


def _contents(value: Any) -> tuple[list[Any], tuple[str, ...]]:
    """What a function or class is made of, and the names that its code mentions."""
    if isinstance(value, enum.EnumType):
        return list(cast(Any, value).__members__.items()), ()
    if isinstance(value, type):
        return [getattr(value, part, None) for part in ("_fields", "_field_defaults")], ()
    function = inspect.unwrap(value)
    if not isinstance(function, FunctionType):
        return [], ()
    names = tuple(dict.fromkeys(_names_in(function.__code__)))
    return [
        getattr(value, "targetoptions", None),
        function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
        [cell.cell_contents for cell in function.__closure__ or ()],
        [(name, function.__globals__[name]) for name in names if name in function.__globals__],
    ], names


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES
