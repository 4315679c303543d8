"""Alert rules, as monitors declare them and as the ``[rules.NAME]`` tables change them."""

import math
from fnmatch import fnmatchcase
from typing import Annotated, Literal

import msgspec

from foreshock.feeds.asset_classes import AssetClass
from foreshock.sections import Duration, Section

type Severity = Literal["info", "warning", "critical"]
type Route = Literal["risk", "data", "model"]


class Runbook(Section, frozen=True):
    what_happened: str
    why_it_matters: str
    how_to_investigate: str
    what_to_do: str


class Rule(Section, frozen=True):
    """Fires once a metric has been past its level for ``hold``; resolves when back at ``clear``."""

    name: str = ""
    monitor: str = ""
    metric: str = ""
    keys: tuple[str, ...] = ("*",)
    """Names, or patterns with ``*``, of the keys that the rule watches."""
    classes: tuple[AssetClass, ...] = ()
    """If any are given, it watches only the prices or rates of these asset classes."""
    above: float | None = None
    below: float | None = None
    clear: float | None = None
    hold: Duration = Duration(0)
    confidence: Annotated[float, msgspec.Meta(ge=0, lt=1)] | bool | None = None
    """Fire only when the monitor is this sure that the metric is past the level. TOML has no
    null, so ``false`` or 0 stands for None."""
    severity: Severity = "warning"
    route: Route = "risk"
    summary: str = ""
    """The condition in a few words, such as "Sharp fall". The alert adds key and figures."""
    runbook: Runbook | str = ""
    enabled: bool = True

    def __post_init__(self) -> None:
        if self.confidence is True:
            raise ValueError("`confidence` is a share such as 0.9, or false to ask for none")
        if not self.confidence:
            msgspec.structs.force_setattr(self, "confidence", None)
        if self.above is not None and self.below is not None:
            raise ValueError("give `above` or `below`, not both")
        levels = (self.above, self.below, self.clear)
        if not all(level is None or math.isfinite(level) for level in levels):
            raise ValueError("`above`, `below` and `clear` must be finite numbers")
        if self.has_level and self.direction * self.clear_level > self.direction * self.level:
            side = "at or under `above`" if self.direction > 0 else "at or over `below`"
            raise ValueError(f"`clear` is {self.clear}; it must be {side}, which is {self.level}")

    @property
    def has_level(self) -> bool:
        return self.above is not None or self.below is not None

    @property
    def direction(self) -> float:
        """1 for a rule that fires on high values, -1 for one that fires on low values."""
        return 1.0 if self.below is None else -1.0

    @property
    def level(self) -> float:
        return self.above or self.below or 0.0

    @property
    def clear_level(self) -> float:
        return self.level if self.clear is None else self.clear

    def watches(self, key: str) -> bool:
        return any(key == name or fnmatchcase(key, name) for name in self.keys)

    def changed_by(self, other: Rule, fields: set[str]) -> Rule:
        """This rule with some fields of another. A moved level takes its clear level along.

        Whoever sets a level for a risk means to be paged at it, unless they say otherwise.

        >>> Rule(above=0.5, clear=0.4).changed_by(Rule(above=0.25), {"above"}).clear
        0.2
        """
        changes = {field: getattr(other, field) for field in fields}
        if other.has_level:
            changes |= {"above": other.above, "below": other.below, "clear": other.clear}
            alike = other.direction == self.direction and other.level * self.level > 0
            if other.clear is None and alike:
                changes["clear"] = other.level * (self.clear_level / self.level)
            if self.severity == "info" and self.route == "risk":
                changes.setdefault("severity", "warning")
        return Rule(**msgspec.structs.asdict(self) | changes)
