"""Tying a trained model's inputs to a desk's prices and rates."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from foreshock.arrays import Flags, Floats, Ints, Names
from foreshock.diagnostics import Kind
from foreshock.feeds.bars import NO_BAR
from foreshock.feeds.events import TICK_FIELDS
from foreshock.feeds.usual_names import identity_of
from foreshock.models.features import Feature, ModelInput
from foreshock.models.tasks import Task
from foreshock.monitors import Diagnostic, Input, View
from foreshock.monitors.evidence import EACH, Bars, Evidence, Keys, Source
from foreshock.monitors.networks.diagnostics import (
    Ranges,
    diagnose_features,
    diagnose_sources,
    is_absent,
    look_alike,
)
from foreshock.monitors.networks.other_markets import EarlierBars, OtherKeys, rows_of_class
from foreshock.text import listed
from foreshock.times import DAY

# One key in a hundred is outside the range of training anyway, so only the far are named.
_MARGIN_FOR_EACH_KEY = 0.5


def horizon(task: Task) -> tuple[str, int]:
    """For an output: in words, and in calendar days."""
    return f"{task.bars} trading days", round(task.bars * 7 / 5)


def as_table(values: Mapping[str, Floats], rows: int) -> Floats:
    """A column for each feature. One number stands for every row."""
    table = np.empty((rows, len(values)))
    for place, column in enumerate(values.values()):
        table[:, place] = column
    return table


class ModelEvidence(Evidence):
    """``keys`` is the desk file's table of input name to key.

    ``"prices/KEY"`` and ``"rates/KEY"`` also name the stream, and ``""`` leaves an input out. With
    ``each_price``, the task's input is the price of each key that is scored. Evidence that the
    table does not name is found under any of its publishers' names, as a price or as a rate.
    """

    sources: dict[str, Source]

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
        own = task.input if task else ""
        self._own, self._written, self._each = own, keys, each_price
        self._class = inputs[own].asset_class if task else None
        self.subject = self._subject(inputs[own]) if task else None
        """The series that the forecast is about."""
        sources = {n: self.subject if n == own else self._source(n, i) for n, i in inputs.items()}
        super().__init__(features, {name: one for name, one in sources.items() if one})
        self.needed = [name for name, feature in features.items() if feature.inputs == (own,)]
        """The features of that series alone, without which there is no score."""
        self._needed_places = [list(features).index(name) for name in self.needed]
        self._usual = {
            name: source
            for name, source in self.sources.items()
            if name != own and name not in keys and isinstance(source, Bars)
        }
        self._spellings: dict[str, list[Bars]] = {}
        self._heard: tuple[Names, Names] | None = None
        self._list_inputs()

    def _subject(self, declared: ModelInput) -> Bars | None:
        if self._each:
            return Bars("prices", declared.is_daily)
        if declared.asset_class and self._own not in self._written:
            return Bars("prices", declared.is_daily, max_age=_max_age(declared))
        return self._bars(self._own, declared)

    def _source(self, name: str, declared: ModelInput) -> Source | None:
        subject = self.subject
        if subject and declared.asset_class and name not in self._written:
            return OtherKeys(subject=subject, declared=declared, asset_class=declared.asset_class)
        if (bars := self._bars(name, declared)) and subject and declared.weekdays_before:
            return EarlierBars(
                bars.kind,
                bars.daily,
                key=bars.key,
                max_age=bars.max_age,
                subject=subject,
                declared=declared,
            )
        return bars

    def _bars(self, name: str, declared: ModelInput) -> Bars | None:
        key = self._written.get(name, declared.key or name)
        kind, _, rest = key.partition("/")
        if kind not in TICK_FIELDS or not rest:
            kind, rest = f"{declared.kind}s", key
        if rest == EACH:
            raise ValueError(f"inputs.{name} must name one series")
        return Bars(kind, declared.is_daily, key=rest, max_age=_max_age(declared)) if key else None

    def _list_inputs(self) -> None:
        """In place, since the monitor declares this very list."""
        self.inputs[:] = [
            replace(source.input, optional=bool(self._class) and name in self._usual)
            for name, source in self.sources.items()
            if isinstance(source, Bars)
        ]
        if self._usual or self._class:
            self.inputs += [Input(kind, optional=True) for kind in TICK_FIELDS]

    def bind(self, view: View) -> None:
        """Of the spellings that the desk has, take the one with the latest bar."""
        heard, before = (view.prices.keys, view.rates.keys), self._heard
        if before is None or heard[0] is not before[0] or heard[1] is not before[1]:
            self._heard = heard
            self._spellings = {name: self._spelt(view, name) for name in self._usual}
        for name, found in self._spellings.items():
            best = found[0] if len(found) == 1 else max(found, key=lambda one: _day(view, one))
            if best is not self.sources[name]:
                self.sources[name] = best
                self._list_inputs()

    def _spelt(self, view: View, name: str) -> list[Bars]:
        usual = self._usual[name]
        # A rate's returns are its changes, so its volatility is not that of the same as a price.
        fixed = any(one.is_annualised for one in self.features.values() if name in one.inputs)
        wanted = identity_of(usual.key)
        found = [
            replace(usual, kind=kind, key=key)
            for kind in ([usual.kind] if fixed else TICK_FIELDS)
            for key in view.series(kind).row_of
            if identity_of(key) == wanted
        ]
        return sorted(found, key=lambda one: (str(one) != str(usual), str(one))) or [usual]

    def subject_rows(self, view: View) -> Ints:
        """In its series, of each key to forecast that has a bar."""
        if self.subject is None or self.subject.key != EACH or self._class is None:
            row = view.row(self.subject.input) if self.subject else None
            return np.array([] if row is None else [row], np.int64)
        rows = rows_of_class(view.prices, self._class)
        return rows[view.prices.days[rows, -1] != NO_BAR]

    def subjects(self, view: View, rows: Ints) -> Keys:
        return Keys.of(view.series(self.subject.kind if self.subject else "prices"), rows)

    def is_due(self, view: View) -> bool:
        """Whether a series that it reads has changed in this step, or has grown a day older."""
        if view.afresh or view.is_new_day:
            return True
        self.bind(view)
        for source in self.sources.values():
            if isinstance(source, Bars) and source.key != EACH:
                series = view.series(source.kind)
                if (row := series.row_of.get(source.key)) is not None and series.marks[row]:
                    return True
            elif self._class and view.prices.marks[rows_of_class(view.prices, self._class)].any():
                return True
        return False

    def values(self, view: View, keys: Keys) -> dict[str, Floats]:
        self.bind(view)
        return super().values(view, keys)

    def suffices(self, known: Flags) -> Flags:
        """For rows that say which features are known: whether there can be a score."""
        return known.any(axis=1) & known[:, self._needed_places].all(axis=1)

    def why_unknown(self, view: View, key: str, feature: str) -> str:
        for source in self.sources_of(feature):
            if isinstance(source, OtherKeys):
                return f"the desk has no {source} with enough recent bars"
        return super().why_unknown(view, key, feature)

    def diagnose(
        self,
        view: View,
        place: str,
        keys: Keys,
        ranges: Mapping[str, tuple[float, float]],
        fills: Mapping[str, float],
    ) -> Iterator[Diagnostic]:
        """``ranges`` are training's, and ``fills`` stand in for unknown features."""
        self.bind(view)
        if self.subject and is_absent(view, self.subject):
            yield from self._no_subject(view, place, self._own, self.subject)
            return
        if not len(keys.names):
            yield from self._none_of_class(view, place)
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
            if not any(isinstance(source, OtherKeys) for source in self.sources_of(name))
        }
        usual = Ranges(ranges, _MARGIN_FOR_EACH_KEY if self._each else 0, "train a model on them")
        yield from diagnose_features(view, place, self, keys, if_unknown, usual)

    def _none_of_class(self, view: View, place: str) -> Iterator[Diagnostic]:
        if self._class and len(view.prices) and not len(rows_of_class(view.prices, self._class)):
            keys = sorted(view.prices.row_of)
            cause = f"it scores nothing, since no price ({listed(keys)}) is of class {self._class}"
            key = json.dumps(keys[0], ensure_ascii=False) if len(keys) == 1 else "ITS_KEY"
            fix = f'If one is, put `prices.{key}.class = "{self._class}"` in the desk file'
            yield Diagnostic("missing_input", place, cause, fix)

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


def _max_age(declared: ModelInput) -> int:
    return (declared.max_age_days + 1) * DAY - 1


def _day(view: View, source: Bars) -> int:
    series = view.series(source.kind)
    return int(series.days[series.row_of[source.key], -1])


def _how_to_bind(name: str, key: str) -> str:
    return f"put `inputs.{name} = {json.dumps(key, ensure_ascii=False)}` in that table"
