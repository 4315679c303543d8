"""Tying a trained model's inputs to a desk's prices and rates."""

import json
from collections.abc import Iterator, Mapping

import numpy as np

from foreshock.diagnostics import Kind
from foreshock.feeds.events import TICK_FIELDS
from foreshock.models.features import Feature, ModelInput
from foreshock.models.tasks import Task
from foreshock.monitors import Diagnostic, View
from foreshock.monitors.evidence import EACH, Bars, Evidence, Keys
from foreshock.monitors.networks.diagnostics import (
    Ranges,
    diagnose_features,
    diagnose_sources,
    is_absent,
    look_alike,
)
from foreshock.text import listed
from foreshock.times import DAY

# One key in a hundred is outside the range of training anyway, so only the far are named.
_MARGIN_FOR_EACH_KEY = 0.5


def horizon(task: Task) -> tuple[str, int]:
    """For an output: in words, and in calendar days."""
    return f"{task.bars} trading days", round(task.bars * 7 / 5)


class ModelEvidence(Evidence):
    """``keys`` is the desk file's table of input name to key.

    ``"prices/KEY"`` and ``"rates/KEY"`` also name the stream, and ``""`` leaves an input out. With
    ``each_price``, the task's input is the price of each key that is scored.
    """

    sources: Mapping[str, Bars]

    def __init__(
        self,
        inputs: Mapping[str, ModelInput],
        features: Mapping[str, Feature],
        task: Task | None,
        keys: Mapping[str, str],
        *,
        each_price: bool = False,
    ) -> None:
        if strangers := sorted(keys.keys() - inputs.keys()):
            raise ValueError(f"the model has no input {strangers[0]!r}; it has {', '.join(inputs)}")
        own, sources = task.input if task else "", {}
        for name, declared in inputs.items():
            key = keys.get(name, declared.key or name)
            kind, _, rest = key.partition("/")
            if kind not in TICK_FIELDS or not rest:
                kind, rest = f"{declared.kind}s", key
            if each_price and name == own:
                sources[name] = Bars("prices", declared.is_daily)
            elif rest == EACH:
                raise ValueError(f"inputs.{name} must name one series")
            elif key:
                max_age = (declared.max_age_days + 1) * DAY - 1
                sources[name] = Bars(kind, declared.is_daily, key=rest, max_age=max_age)
        super().__init__(features, sources)
        self.subject = sources.get(own)
        """The series that the forecast is about."""
        self.needed = [name for name, feature in features.items() if feature.inputs == (own,)]
        """The features of that series alone, without which there is no score."""
        self._own, self._written, self._each = own, keys, each_price

    def diagnose(
        self,
        view: View,
        place: str,
        keys: Keys,
        ranges: Mapping[str, tuple[float, float]],
        fills: Mapping[str, float],
    ) -> Iterator[Diagnostic]:
        """``ranges`` are training's, and ``fills`` stand in for unknown features."""
        if self.subject and is_absent(view, self.subject):
            yield from self._no_subject(view, place, self._own, self.subject)
            return
        yield from diagnose_sources(view, place, self, keys, _how_to_bind)
        filled = (fills.keys() & self.features.keys()) - {*self.needed}
        for name in sorted(filled):
            if np.isnan(self.values(view, keys)[name]).any():
                mean, series = self.features[name].show(fills[name]), self.sources_of(name)
                cause = f"{name} is taken to be its mean in training, {mean}, since "
                cause += self.why_unknown(view, keys.names[0], name)
                fix = f"Send {listed([*map(str, series)]) or 'its input'}"
                yield Diagnostic("assumed", place, cause, fix)
        if_unknown = {
            name: "so there is no score" if name in self.needed else "and scores without it"
            for name in self.features.keys() - filled
            # The engine itself names the keys that are still warming.
            if not (self._each and name in self.needed)
        }
        usual = Ranges(ranges, _MARGIN_FOR_EACH_KEY if self._each else 0, "train a model on them")
        yield from diagnose_features(view, place, self, keys, if_unknown, usual)

    def _no_subject(self, view: View, place: str, name: str, source: Bars) -> Iterator[Diagnostic]:
        keys, twin = sorted(view.series(source.kind).row_of), look_alike(view, source)
        if not (keys or twin):
            return
        cause = f"it scores nothing, since its {name} is {source.key!r}, which is not among the "
        cause += f"{source.kind} ({listed(keys) or 'none'})"
        if twin or len(keys) == 1:
            fix = f"If {twin or keys[0]} is that {name}, {_how_to_bind(name, twin or keys[0])}"
        else:
            fix = f"Send it, or to use another, {_how_to_bind(name, 'ITS_KEY')}"
        kind: Kind = "unmatched" if name in self._written else "missing_input"
        yield Diagnostic(kind, place, cause, fix)


def _how_to_bind(name: str, key: str) -> str:
    return f"put `inputs.{name} = {json.dumps(key, ensure_ascii=False)}` in that table"
