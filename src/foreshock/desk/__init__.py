"""The desk file: one TOML file that names a desk's series, monitors, rules and connections."""

import math
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import msgspec

from foreshock.desk.curves import parse_curve
from foreshock.desk.kafka import Kafka
from foreshock.desk.paging import Paging
from foreshock.desk.web import Web
from foreshock.errors import DeskError
from foreshock.feeds.asset_classes import AssetClass
from foreshock.feeds.events import KINDS
from foreshock.feeds.settings import SeriesSettings, class_of, settings_for
from foreshock.sections import DeskPath, Duration, Section, convert
from foreshock.text import folded, nearest
from foreshock.times import DAY, MINUTE, SECOND

MAX_FILE_BYTES = 16 * 2**20
SHORTEST_STEP, LONGEST_SLOT = 100, 250
_CHOICES_SHOWN = 40
_COMPLAINT = re.compile(r"(?P<cause>.*?)(?: - at (?:`key` in )?`\$(?P<path>[^`]*)`)?", re.DOTALL)
_UNKNOWN_NAMES = {
    r"Object contains unknown field `(.*)`": "unknown field {!r}",
    r"Invalid enum value '(.*)'": "{!r} is not allowed",
}


class Desk(Section, frozen=True):
    name: str = "default"
    step: Duration = Duration(MINUTE)
    lateness: Duration = Duration(SECOND)
    max_keys: Annotated[int, msgspec.Meta(ge=1)] = 100_000
    max_books: Annotated[int, msgspec.Meta(ge=1)] = 5_000
    remembered_claims: Annotated[int, msgspec.Meta(ge=1)] = 500_000
    prices: dict[str, SeriesSettings] = {}
    rates: dict[str, SeriesSettings] = {}
    curves: dict[str, Any] = {}
    """For each yield curve, the series at each tenor."""
    history: dict[str, tuple[DeskPath, ...]] = {}
    """Files for each stream, which a new desk reads before its topics."""
    monitors: dict[str, dict[str, Any]] = {}
    """Checked when the engine is built, against each monitor's own settings."""
    rules: dict[str, dict[str, Any]] = {}
    kafka: Kafka = msgspec.field(default_factory=Kafka)
    paging: Paging = msgspec.field(default_factory=Paging)
    web: Web = msgspec.field(default_factory=Web)
    source: str = "desk"
    """The file that this came from. Errors name it, and relative paths start beside it."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}", self.name):
            raise ValueError("`name` may hold up to 63 letters, digits, hyphens and underscores")
        if self.step < SHORTEST_STEP or DAY % self.step:
            raise ValueError("`step` must be from 100ms to 1d and divide a day evenly, like 5s")
        for kind in sorted(self.history.keys() - set(KINDS)):
            raise ValueError(f"`history` has no stream {kind!r}; {suggest(kind, KINDS)}")
        for name, table in self.curves.items():
            try:
                parse_curve(table)
            except ValueError as error:
                raise ValueError(f"curves.{name}: {error}") from None

    @property
    def slot(self) -> int:
        """The part of a step within which ticks are conflated, and an urgent one is judged."""
        return int(self.step) if self.step <= LONGEST_SLOT else math.gcd(self.step, LONGEST_SLOT)

    def asset_class(self, kind: str, key: str) -> AssetClass:
        return class_of(kind, key, settings_for(key, getattr(self, kind)))

    def read[Shape](self, place: str, table: object, shape: type[Shape]) -> Shape:
        """Check one of this desk's tables, such as ``monitors.rolling``, against its fields."""
        return _read(self.source, place, table, shape)

    def mistake(self, place: str, cause: str) -> DeskError:
        return DeskError(f"{self.source}: {place}: {cause}")


def load_desk(path: str | Path | None = None) -> Desk:
    """The desk in a file, or with no file the default desk."""
    if path is None:
        return Desk()
    if Path(path).stat().st_size > MAX_FILE_BYTES:
        raise DeskError(f"{path} is larger than the limit of 16 MiB for a desk file")
    try:
        return parse_desk(Path(path).read_text("utf-8-sig"), str(path))
    except UnicodeDecodeError as error:
        raise DeskError(f"{path} is not UTF-8 text (byte {error.start}); save it so") from None


def parse_desk(text: str, source: str = "desk") -> Desk:
    """
    >>> parse_desk('step = "5s"').step
    5000
    >>> parse_desk('[prices.AAPL]\\nmax_ag = "1h"')
    Traceback (most recent call last):
    foreshock.errors.DeskError: desk: prices.AAPL: unknown field 'max_ag'; did you mean 'max_age'?
    """
    try:
        tables = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise DeskError(f"{source} is not valid TOML: {error}") from None
    if "source" in tables:
        raise DeskError(f"{source}: unknown field 'source'")
    # msgspec leaves a dict's key out of its messages, so each series is first checked by name.
    for kind in ("prices", "rates"):
        if isinstance(tables.get(kind), dict):
            for key, table in tables[kind].items():
                _read(source, f"{kind}.{key}", table, SeriesSettings)
    return _read(source, "", tables | {"source": source}, Desk)


def suggest(word: str, choices: Iterable[str]) -> str:
    """The fix for an unknown name: the nearest known one, or else all of them."""
    names = list({folded(choice): choice for choice in sorted(choices)}.values())
    if (meant := nearest(word, names)) is not None:
        return f"did you mean {meant!r}?"
    return (
        f"choose from {', '.join(names[:_CHOICES_SHOWN])}{', ...' * (len(names) > _CHOICES_SHOWN)}"
    )


def _read[Shape](source: str, place: str, table: object, shape: type[Shape]) -> Shape:
    try:
        return convert(table, shape, Path(source).resolve().parent)
    except msgspec.ValidationError as error:
        complaint = _COMPLAINT.fullmatch(str(error))
        assert complaint is not None
        cause, path = complaint["cause"], complaint["path"] or ""
    for pattern, wording in _UNKNOWN_NAMES.items():
        if unknown := re.fullmatch(pattern, cause, re.DOTALL):
            names = _names_at(msgspec.inspect.type_info(shape), path)
            advice = suggest(unknown[1], names) if names else "remove it"
            cause = f"{wording.format(unknown[1])}; {advice}"
    raise DeskError(": ".join(filter(None, [source, (place + path).lstrip("."), cause])))


def _names_at(shape: Any, path: str) -> list[str]:
    """The fields or choices at the end of a path of msgspec's, such as ``.a[0].b``."""
    steps = re.findall(r"\.(\w+)", path)
    while True:
        if isinstance(shape, msgspec.inspect.StructType):
            fields = {field.encode_name: field.type for field in shape.fields}
            if not steps:
                return [name for name in fields if name != "source" or shape.cls is not Desk]
            shape = fields.get(steps.pop(0))
        elif isinstance(shape, msgspec.inspect.UnionType):
            shape = next((one for one in shape.types if _names_at(one, "")), None)
        elif isinstance(shape, msgspec.inspect.LiteralType):
            return [str(choice) for choice in shape.values]
        elif shape is None:
            return []
        else:
            shape = getattr(shape, "item_type", None) or getattr(shape, "value_type", None)
