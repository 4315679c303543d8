"""What a file cannot say about itself, and how large it may be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from foreshock.errors import InputError

MAX_STREAMED_BYTES = 64 * 2**30
"""For CSV, JSON Lines and Parquet, which are read a piece at a time. Counted unpacked."""
MAX_LOADED_BYTES = 2**30
"""For workbooks, Stata files and tables that are returned whole. Counted unpacked."""
MAX_LINE_BYTES = 4 * 2**20
MAX_KEYS = 100_000
"""Keys in one file of prices or rates, and columns in any file."""


@dataclass(frozen=True)
class ReadOptions:
    date_order: str | None = None
    """``dmy`` or ``mdy``, for files in which no day is past the twelfth."""
    decimal: str | None = None
    """``point`` or ``comma``, for files in which every fraction looks like ``1,234``."""
    timezone: str = "UTC"
    """The zone of times that carry none."""
    sheet: str | None = None
    """The worksheet to read, in workbooks with several tables."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Fields and the columns that hold them, such as ``{"amount": "Total"}``."""
    encoding: str | None = None
    """Of text that is not UTF-8: any name that Python knows, such as ``cp1252`` or ``utf-16``."""
    where: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    """Columns and what a row must hold in them to be read, such as ``{"SERIES": ["EQ", "BE"]}``."""

    @classmethod
    def from_flags(
        cls,
        date_order: str | None = None,
        decimal: str | None = None,
        timezone: str = "UTC",
        sheet: str | None = None,
        columns: Sequence[str] | None = None,
        encoding: str | None = None,
        where: Sequence[str] | None = None,
    ) -> Self:
        """As the command line gives them: ``FIELD=COLUMN`` and ``COLUMN=VALUE``."""
        pairs = [text.partition("=") for text in columns or ()]
        if not all(all(pair) for pair in pairs):
            raise InputError("write --column as FIELD=COLUMN, such as amount=Total")
        wanted: dict[str, list[str]] = {}
        for name, equals, value in (text.partition("=") for text in where or ()):
            if not (name and equals):
                raise InputError("write --where as COLUMN=VALUE, such as SERIES=EQ")
            wanted.setdefault(name, []).append(value)
        named = {name: to for name, _, to in pairs}
        return cls(date_order, decimal, timezone, sheet, named, encoding, wanted)

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"the date order is dmy or mdy, not {self.date_order!r}")
        if self.decimal not in (None, "point", "comma"):
            raise InputError(f"the decimal mark is point or comma, not {self.decimal!r}")
        try:
            ZoneInfo(self.timezone)
        except ZoneInfoNotFoundError, ValueError, OSError:
            raise InputError(f"{self.timezone!r} is not a time zone like Europe/London") from None
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError, ValueError:
            raise InputError(f"{self.encoding!r} is not an encoding like cp1252") from None


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{name}: larger than the limit of {limit / 2**30:g} GiB; split it")
