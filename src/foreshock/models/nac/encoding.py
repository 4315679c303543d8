"""Mixed values as one array of floats.

A number stands for itself and a missing value is NaN. A text becomes a hash, placed so far beyond
any accepted number that no tolerance reaches from one hash to the next. So one rule of matching
serves every feature, there is no vocabulary to grow, and stored models hold no text of a claim.
"""

import hashlib
import math
import struct
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from foreshock.arrays import Floats

MAX_FEATURES = 256
"""How many names a classifier of a stream takes in."""
FIRST_CATEGORY = 2.0**500
_SPELT_OUT = {"": math.nan, "false": 0.0, "true": 1.0}
"""A table spells out what a feed sends as a boolean, and the two must match."""
_REMEMBERED_TEXTS = 20_000
_LONGEST_REMEMBERED = 200


def category_code(text: str) -> float:
    """
    >>> category_code("urban") > FIRST_CATEGORY, category_code("")
    (True, nan)
    >>> category_code("TRUE")
    1.0
    >>> category_code("Web") == category_code("web")
    True
    """
    text = unicodedata.normalize("NFKC", text).casefold()
    if (number := _SPELT_OUT.get(text)) is not None:
        return number
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=6).digest()
    return FIRST_CATEGORY * (1 + int.from_bytes(digest) / 2**48)


class Encoder:
    """Turns mappings into rows whose columns are ``names``."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)
        self._pack = struct.Struct(f"{len(names)}d").pack
        self._values: Callable[[Any], tuple[Any, ...]] = (
            itemgetter(*names) if len(names) > 1 else lambda one: tuple(map(one.get, self.names))
        )
        self._codes: dict[Any, float] = {None: math.nan}

    def row(self, record: Mapping[str, Any]) -> bytes:
        try:
            values = self._values(record)
        except KeyError:
            values = tuple(map(record.get, self.names))
        try:
            # Texts seen before become their codes and numbers pass through, all without a loop
            # in Python. A new text passes through too, and the packer refuses it.
            return self._pack(*map(self._codes.get, values, values, strict=True))
        except struct.error:
            return self._pack(*map(self._code, values))

    def column(self, values: Iterable[Any]) -> Floats:
        return np.fromiter(map(self._code, values), np.float64)

    def _code(self, value: Any) -> float:
        if (known := self._codes.get(value)) is not None:
            return known
        if not isinstance(value, str) and hasattr(value, "__float__"):
            return float(value)
        code = category_code(text := str(value))
        if len(self._codes) > _REMEMBERED_TEXTS:
            self._codes = {None: math.nan}
        if len(text) <= _LONGEST_REMEMBERED:
            self._codes[value] = code
        return code

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self.names,)
