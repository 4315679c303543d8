"""Tying a market model's inputs to a desk's series, and reading its features from them."""

import json
import math
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from foreshock.arrays import Floats
from foreshock.models import features as market
from foreshock.monitors import STALE, WARMING, Diagnostic, Input, View
from foreshock.text import listed
from foreshock.times import DAY

_STREAMS = {"price": "prices", "rate": "rates"}
_UNKNOWN = np.full(1, np.nan)
_USUAL_NAMES = {
    "SP500": ("GSPC", "SPX", "US500"),
    "VIX": ("VIXCLS",),
    "US10Y": ("DGS10", "TNX"),
    "US2Y": ("DGS2",),
}
"""Vendors' names for the shipped models' inputs. They are suggested, and never bound unasked."""


class Binding:
    """``keys`` is the desk file's table of input name to key.

    ``"prices/KEY"`` and ``"rates/KEY"`` also name the stream, and ``""`` leaves an input out.
    """

    def __init__(
        self,
        inputs: Mapping[str, market.Input],
        features: Mapping[str, market.Feature],
        keys: Mapping[str, str],
    ) -> None:
        if strangers := sorted(keys.keys() - inputs.keys()):
            raise ValueError(f"the model has no input {strangers[0]!r}; it has {', '.join(inputs)}")
        self.features = features
        self._inputs, self._written = inputs, keys
        self._reads = {name: {*feature.inputs} for name, feature in features.items()}
        self.depth = max((feature.depth for feature in features.values()), default=1)
        self.sources: dict[str, Input] = {}
        for name, declared in inputs.items():
            key = keys.get(name, declared.key or name)
            stream, _, rest = key.partition("/")
            if stream not in _STREAMS.values() or not rest:
                stream, rest = _STREAMS[declared.kind], key
            if key:
                self.sources[name] = Input(stream, rest, (declared.max_age_days + 1) * DAY - 1)

    def values(self, view: View) -> dict[str, Floats]:
        """One row of each feature: NaN if an input is absent, stale or short of bars."""
        rows = {
            name: np.array([view.row(source)])
            for name, source in self.sources.items()
            if view.status(source) not in (WARMING, STALE)
        }

        def measure(feature: market.Feature, name: str) -> Floats:
            series = view.series(self.sources[name].kind)
            return feature.of_series(series, rows[name], daily=self._inputs[name].is_daily)

        return {
            name: feature.combine(partial(measure, feature))
            if rows.keys() >= self._reads[name]
            else _UNKNOWN
            for name, feature in self.features.items()
        }

    def why_unknown(self, view: View, feature: str) -> str:
        for name in self.features[feature].inputs:
            if (source := self.sources.get(name)) is None:
                return f"the desk file leaves out its input {name}"
            if view.row(source) is None:
                return f"nothing has been heard of {source.kind}/{source.key}"
            if view.status(source) == STALE:
                return f"{source.kind}/{source.key} is stale"
        if any(self._slow_bars(view, feature, "")):
            return "it needs daily bars"
        return "it needs more bars"

    def _slow_bars(self, view: View, feature: str, place: str) -> Iterator[Diagnostic]:
        for name in self.features[feature].inputs:
            source = self.sources.get(name)
            if source and self._inputs[name].is_daily and (row := view.row(source)) is not None:
                series, depth = view.series(source.kind), self.features[feature].depth
                yield from market.diagnose_slow_bars(series, np.array([row]), depth, place)

    def diagnose(
        self,
        view: View,
        place: str,
        anchor: str | None,
        ranges: Mapping[str, tuple[float, float]],
        fills: Mapping[str, float],
    ) -> Iterator[Diagnostic]:
        """``anchor`` is the input that it cannot score without, and ``ranges`` are training's."""
        absent = {name: one for name, one in self.sources.items() if view.row(one) is None}
        if anchor in absent:
            yield from self._no_anchor(view, place, anchor)
            return
        for name, source in absent.items():
            if twin := _look_alike(view, source):
                cause = f"its input {name} is {source.kind}/{source.key}, and the desk has {twin}"
                fix = f"If that is the same series, {_binding(name, twin)}"
                yield Diagnostic("missing_input", place, cause, fix)
        slow = {name: list(self._slow_bars(view, name, place)) for name in self.features}
        yield from {one.subject: one for found in slow.values() for one in found}.values()
        for name, (value,) in self.values(view).items():
            if slow[name]:
                continue
            feature, (low, high) = self.features[name], ranges.get(name, (-math.inf, math.inf))
            sources = [self.sources[each] for each in feature.inputs if each in self.sources]
            series = listed([f"{source.kind}/{source.key}" for source in sources])
            if math.isnan(value) and name in fills:
                cause = f"{name} is taken to be its mean in training, {feature.show(fills[name])}"
                cause += f", since {self.why_unknown(view, name)}"
                yield Diagnostic("assumed", place, cause, f"Send {series or 'its input'}")
            elif math.isnan(value):
                # The engine names inputs that never came, and one left out is no surprise.
                if all(each in self.sources and each not in absent for each in feature.inputs):
                    cause = f"it does not know {name}: {self.why_unknown(view, name)}"
                    fix = f"Send {series} up to the present; it reads {feature.depth} bars"
                    yield Diagnostic("missing_input", place, cause, fix)
            elif not low <= value <= high:
                cause = (
                    f"{name} is {feature.show(value)}, and the model cannot tell that from the "
                    f"edge of its training, {feature.show(low)} to {feature.show(high)}"
                )
                fix = f"Unless the market is that unusual, correct the units of {series}"
                yield Diagnostic("assumed", place, cause, fix)

    def _no_anchor(self, view: View, place: str, name: str) -> Iterator[Diagnostic]:
        source = self.sources[name]
        keys, twin = sorted(view.series(source.kind).row_of), _look_alike(view, source)
        if not (keys or twin):
            return
        cause = f"it scores nothing, since its {name} is {source.key!r}, which is not among the "
        cause += f"{source.kind} ({listed(keys) or 'none'})"
        if twin or len(keys) == 1:
            fix = f"If {twin or keys[0]} is that {name}, {_binding(name, twin or keys[0])}"
        else:
            fix = f"Send it, or to use another, {_binding(name, 'ITS_KEY')}"
        yield Diagnostic(
            "unmatched" if name in self._written else "missing_input", place, cause, fix
        )


def _binding(name: str, key: str) -> str:
    return f"put `inputs.{name} = {json.dumps(key, ensure_ascii=False)}` in that table"


def _look_alike(view: View, source: Input) -> str | None:
    """A series that is probably this one, on the other stream or by another name."""

    def bare(key: str) -> str:
        return "".join(filter(str.isalnum, key)).upper()

    names = {bare(source.key or ""), *_USUAL_NAMES.get(source.key or "", ())}
    keys = ((kind, key) for kind in _STREAMS.values() for key in view.series(kind).row_of)
    return min((f"{kind}/{key}" for kind, key in keys if bare(key) in names), default=None)
