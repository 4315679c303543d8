"""What a monitor reads, and what it gives."""

from dataclasses import dataclass
from typing import Literal, get_args

from foreshock.desk import suggest
from foreshock.feeds.events import KINDS, TICK_FIELDS

type Scope = Literal[
    "instrument", "market", "rate", "curve", "country", "book", "portfolio", "feed", "model"
]
type Unit = Literal["probability", "fraction", "money", "count", "flag", "number"]

SCOPES, UNITS = get_args(Scope.__value__), get_args(Unit.__value__)
_KEYED = (*TICK_FIELDS, "indicators")
_WAKERS = frozenset([*KINDS, "curves", "refusals", "faults"])


@dataclass(frozen=True)
class Input:
    """A stream, or one key of it, whose changes wake the monitor.

    ``key`` is a symbol or series of prices, rates or indicators. ``max_age``, in milliseconds,
    makes ``view.status`` call the input stale even while its own feed is keeping to its cadence.
    Nobody is told that an ``optional`` one is absent.
    """

    kind: str
    key: str | None = None
    max_age: int | None = None
    optional: bool = False

    def __post_init__(self) -> None:
        if self.kind not in _WAKERS:
            raise ValueError(f"there is no input {self.kind!r}; {suggest(self.kind, KINDS)}")
        if self.key is not None and self.kind not in _KEYED:
            raise ValueError(f"only {', '.join(_KEYED)} can be read by key, not {self.kind}")


@dataclass(frozen=True)
class Output:
    name: str
    meaning: str
    unit: Unit = "number"
    horizon: str | None = None
    """How far ahead a forecast looks, such as "20 trading days"."""
    horizon_days: int | None = None
    """The same in calendar days, roughly, so that pages can keep slow and fast forecasts apart."""
    interval: tuple[str, str] | None = None
    """The outputs that hold this one's lower and upper bounds."""
    rests_on_model: bool = True
    """If not, its alerts leave out the version of the monitor's model."""

    def __post_init__(self) -> None:
        if self.unit not in UNITS:
            raise ValueError(f"{self.name} has the unit {self.unit!r}; {suggest(self.unit, UNITS)}")
