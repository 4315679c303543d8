"""Which attributes of a claim the fraud classifier sees, and which names never come."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from foreshock.archive import Tree
from foreshock.feeds.events import MAX_KEY_LENGTH, Attribute
from foreshock.models.nac.encoding import MAX_FEATURES
from foreshock.monitors import Diagnostic
from foreshock.text import listed

type Attributes = dict[str, Attribute]

_MOST_NAMES = 1024
_CLAIMS_NEEDED = 100
"""Before a name is called absent: an optional attribute may miss the first few claims."""


class AttributeFilter:
    """Names are in lower case, since a file's header and a feed seldom agree on it."""

    def __init__(self, ignore: Sequence[str], categorical: Sequence[str]) -> None:
        self.ignore, self.categorical = _lower(tuple(ignore)), _lower(tuple(categorical))
        self.trained: tuple[str, ...] = ()
        """The attributes of the model that the classifier started from."""
        self._seen: set[str] = set()
        self._claims = 0

    def usable(self, attributes: Attributes) -> Attributes:
        names = _lower(tuple(attributes))
        self._claims += 1
        if not self._seen.issuperset(names):
            wanted = {*self.ignore, *self.categorical, *self.trained}
            self._seen.update(
                names if len(self._seen) < _MOST_NAMES else wanted.intersection(names)
            )
        usable = dict(zip(names, attributes.values(), strict=True))
        for name in self.ignore:
            usable.pop(name, None)
        return usable

    def diagnose(self, table: str, learnt: Collection[str]) -> Iterator[Diagnostic]:
        named = {"ignore": self.ignore, "categorical": self.categorical, "model": self.trained}
        for setting, names in named.items() if self._claims >= _CLAIMS_NEEDED else ():
            if absent := [name for name in names if name not in self._seen]:
                yield Diagnostic(
                    "unmatched",
                    f"{table}.{setting}",
                    f"no claim has had the attribute {listed(sorted(absent))}",
                    f"Use the claims' own names, such as {listed(sorted(self._seen))}",
                )
        if len(learnt) >= MAX_FEATURES and (dropped := self._seen.difference(self.ignore, learnt)):
            yield Diagnostic(
                "ignored",
                table,
                f"the classifier has no room for the attribute {listed(sorted(dropped))}",
                "List those that matter least under `ignore`",
            )

    def snapshot(self) -> Tree:
        return {"seen": sorted(self._seen), "claims": self._claims}

    def restore(self, snapshot: Tree) -> None:
        self._seen, self._claims = set(snapshot["seen"]), snapshot["claims"]


def format_value(value: Attribute) -> str:
    """The same for 31 from a topic as for 31.0 from a file."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value[:80] if isinstance(value, str) else f"{value:.10g}"


def feature_name(attribute: str) -> str:
    """Cut short, because names are kept for good."""
    return attribute[:MAX_KEY_LENGTH].lower()


@lru_cache(maxsize=64)
def _lower(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(feature_name, names))
