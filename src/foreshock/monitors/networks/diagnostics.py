"""What a network's evidence lacks or may have wrong, in the same words for every monitor."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from foreshock.arrays import Flags
from foreshock.feeds.events import TICK_FIELDS
from foreshock.feeds.usual_names import identity_of
from foreshock.models.features import DAILY_MAX_AGE_DAYS
from foreshock.monitors import Diagnostic, View
from foreshock.monitors.evidence import EACH, Bars, Evidence, Keys
from foreshock.text import listed


class Ranges(NamedTuple):
    """The values of each feature that a model knows."""

    of: Mapping[str, tuple[float, float]]
    margin: float
    """How many times a range's width a value may lie outside it unremarked."""
    remedy: str


def is_absent(view: View, source: object) -> bool:
    return isinstance(source, Bars) and source.key != EACH and view.row(source.input) is None


def look_alike(view: View, source: Bars) -> str | None:
    """A series that is probably this one, on the other stream or by another name."""

    def bare(key: str) -> str:
        return "".join(filter(str.isalnum, key)).upper()

    def is_alike(key: str) -> bool:
        return bare(key) == bare(source.key) or identity_of(key) == identity_of(source.key)

    keys = ((kind, key) for kind in TICK_FIELDS for key in view.series(kind).row_of)
    found = {f"{kind}/{key}" for kind, key in keys if is_alike(key)}
    return min(found - {str(source)}, default=None)


def diagnose_sources(
    view: View, place: str, evidence: Evidence, keys: Keys, how_to_bind: Callable[[str, str], str]
) -> Iterator[Diagnostic]:
    """Prices and rates that go by another name, have slow bars or have fallen to zero."""
    for name, source in evidence.sources.items():
        if not isinstance(source, Bars):
            continue
        if is_absent(view, source) and (twin := look_alike(view, source)):
            cause = f"its input {name} is {source}, and the desk has {twin}"
            fix = f"If that is the same series, {how_to_bind(name, twin)}"
            yield Diagnostic("missing_input", place, cause, fix)
        series = view.series(source.kind)
        features = {n: one for n, one in evidence.features.items() if name in one.inputs}
        rows = [row for one in features for row in evidence.slow_rows(view, keys, one, source)]
        if slow := sorted({*series.keys[rows]}):
            depth = max(feature.depth for feature in features.values())
            yield Diagnostic(
                "unjudged",
                f"{series.kind}/{slow[0]}" if len(slow) == 1 else series.kind,
                f"{place} reads daily bars, and some of the last {depth} bars of "
                f"{listed(slow)} are weekly or slower",
                "Send daily values, or use a model made for such bars, whose input has a greatest "
                f"age of over {DAILY_MAX_AGE_DAYS} days",
            )
        if any(feature.needs_positive(source.kind) for feature in features.values()):
            heard = source.rows(view, keys)
            heard = heard[heard >= 0]
            if low := sorted(series.keys[heard[series.closes[heard, -1] <= 0]]):
                cause = f"a change in per cent means nothing for {listed(low)}, at zero or less"
                fix = "Send a series that crosses zero as a rate, and measure its change"
                yield Diagnostic("unjudged", place, cause, fix)


def diagnose_features(
    view: View,
    place: str,
    evidence: Evidence,
    keys: Keys,
    if_unknown: Mapping[str, str],
    ranges: Ranges,
) -> Iterator[Diagnostic]:
    """Features that are unknown, or beyond what the model knows.

    ``if_unknown`` says what becomes of the score. A feature that it omits is not reported as
    unknown, nor is one whose price or rate never came or has slow bars: others say that.
    """
    names = np.array(keys.names, object)
    for name, values in evidence.values(view, keys).items():
        feature, sources = evidence.features[name], evidence.sources_of(name)
        series, each = listed([*map(str, sources)]), any(one.key == EACH for one in sources)

        def whose(flags: Flags, name: str = name, each: bool = each) -> str:
            among = names[np.broadcast_to(flags, len(names))]
            return f"{name} of {listed(sorted(among))}" if each else name

        if name in if_unknown and (unknown := np.isnan(values)).any():
            why = evidence.why_unknown(view, names[unknown.argmax()], name)
            is_said = len(sources) < len(feature.inputs) or any(is_absent(view, s) for s in sources)
            if not is_said and why != "it needs daily bars":
                cause = f"it does not know {whose(unknown)}, {if_unknown[name]}: {why}"
                bars = f"; it reads {feature.depth} bars" if feature.depth > 1 else ""
                fix = f"Send {series} up to the present{bars}"
                yield Diagnostic("missing_input", place, cause, fix)
        low, high = ranges.of.get(name, (-np.inf, np.inf))
        slack = ranges.margin * (high - low) if ranges.margin else 0
        if (far := (values < low - slack) | (values > high + slack)).any():
            value = feature.show(values[far][0])
            cause = (
                f"{whose(far)} is {value if far.sum() == 1 else f'as far out as {value}'}, and the "
                f"model knows only {feature.show(low)} to {feature.show(high)}"
            )
            check = "correct the units of" if feature.measure in ("level", "change") else "check"
            fix = f"If that is wrong, {check} {series}; if such values are usual, {ranges.remedy}"
            yield Diagnostic("assumed", place, cause, fix)
