"""What ``banking_crisis`` makes of the figures that it is sent, where that may surprise."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from foreshock.arrays import Floats, Names
from foreshock.models.bnn.model import Banking, CrisisModel
from foreshock.monitors import Diagnostic, View
from foreshock.text import listed, nearest

_COUNTRY_CODE = re.compile(r"[A-Z]{3}")
_NEAR_ENOUGH = 0.8
_SERIES_COMPARED = 50


def unread_series(
    view: View, place: str, known: Collection[str], countries: Collection[str]
) -> Iterator[Diagnostic]:
    """Series of a country, or of what looks like one, that no monitor has a use for."""
    taken = {
        source.key
        for monitor in view.monitors.values()
        for source in monitor.inputs
        if source.kind == "indicators"
    }
    others = [view.prices.row_of, *(board.table.row_of for board in view.scores.values())]
    unread: set[str] = set()
    near: dict[str, str] = {}
    for entity, series in view.indicators.entities.items():
        if entity in countries or not any(entity in keys for keys in others):
            names = series.keys() - taken - {*known}
            if entity in countries or _COUNTRY_CODE.fullmatch(entity):
                unread |= names
            near |= dict.fromkeys(names, "")
    for name in sorted(near)[:_SERIES_COMPARED]:
        if meant := nearest(name, known, _NEAR_ENOUGH):
            unread.add(name)
            near[name] = f" (is it {meant!r}?)"
    if unread:
        shown = [repr(name) + near[name] for name in sorted(unread, key=lambda n: (not near[n], n))]
        plain = sorted(name for name in known if name.islower())
        fix = f"If they are meant for it, rename them: it reads {', '.join(plain)}"
        yield Diagnostic("ignored", place, f"it reads no series named {listed(shown)}", fix)


def doubtful_features(
    place: str, model: CrisisModel[Banking], countries: Names, values: Floats
) -> Iterator[Diagnostic]:
    """Among the countries that are being scored, with a row of ``values`` each."""
    features, scale = list(model.subject.features.items()), model.posterior.scale

    def series_of(columns: Sequence[int]) -> str:
        return listed(sorted({name for at in columns for name in features[at][1].needs}))

    if (unknown := np.isnan(values)).any():
        columns = np.flatnonzero(unknown.any(axis=0)).tolist()
        cause = (
            f"it does not know {listed([features[at][0] for at in columns])} for "
            f"{listed(sorted(countries[unknown.any(axis=1)]))}, which widens the interval"
        )
        fix = f"Send {series_of(columns)}, each for the latest year and for two years before"
        yield Diagnostic("missing_input", place, cause, fix)

    # A wrong unit may stay inside the range of all countries, but puts most of them at its edge.
    rare = (values < scale.quantiles[:, 0]) | (values > scale.quantiles[:, -1])
    odd = scale.outside(values) | (rare & (2 * rare.sum(axis=0) > (~unknown).sum(axis=0)))
    if columns := np.flatnonzero(odd.any(axis=0)).tolist():
        examples = []
        for at in columns:
            row = min(np.flatnonzero(odd[:, at]), key=countries.__getitem__)
            low, high = scale.quantiles[at, [0, -1]]
            usual = f"{low:.3g} to {high:.3g}"
            examples.append(
                f"{features[at][0]} of {countries[row]} ({values[row, at]:.3g}; {usual})"
            )
        cause = f"these lie beyond the usual range of training: {listed(examples)}"
        fix = f"Check the units of {series_of(columns)} against the model's card: 152% is 152"
        yield Diagnostic("assumed", place, cause, fix)
