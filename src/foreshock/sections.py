"""What every table of a desk file shares: strict fields, durations and paths."""

from pathlib import Path
from typing import Any

import msgspec

from foreshock.times import parse_duration


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A table of a desk file. To refuse one, raise ``ValueError`` from ``__post_init__``."""


class Duration(int):
    """Milliseconds, written like ``"30s"``."""


class DeskPath(str):
    """A file or folder. A relative path starts from the folder of the desk file."""


def convert[Shape](table: object, shape: type[Shape], folder: Path) -> Shape:
    """Check parsed TOML against a section's fields. Raises ``msgspec.ValidationError``."""

    def decode(wanted: type, found: Any) -> object:
        if wanted is Duration:
            return Duration(parse_duration(str(found)))
        if wanted is DeskPath and isinstance(found, str):
            return DeskPath(folder / Path(found).expanduser())
        raise TypeError("Expected a path in quotes")

    return msgspec.convert(table, shape, dec_hook=decode)
