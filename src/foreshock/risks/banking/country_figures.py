"""Each country's latest annual features, from the indicators and yields that a desk has heard."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.models.bnn.macro import LONG_RATE, MAX_YEARS_BACK, SHORT_RATE, year_ends
from foreshock.models.bnn.model import Banking
from foreshock.monitors import Column, Input, Section, Table, View

DAYS_IN_A_YEAR = 365
_FRESH_DAYS = 550
"""A year's figure is the latest that anyone has until about 18 months after the year ends."""
_YEARS = 2 * MAX_YEARS_BACK + 1


class YieldKeys(Section, frozen=True, kw_only=True):
    """A country's ten-year and three-month yields on the rates topic, in per cent."""

    long: str
    short: str


class CountryFigures:
    """``table`` holds each country's own figure for each feature, and the year that it is for."""

    def __init__(self, subject: Banking, yields: Mapping[str, YieldKeys]) -> None:
        self._features = list(subject.features.values())
        self._subject, self._yields = subject, yields
        self._persistence = np.array(subject.persistence)
        self.is_own = np.array([feature.of == "own" for feature in self._features])
        self._from_yields = np.array(
            [{LONG_RATE, SHORT_RATE} >= set(feature.needs) for feature in self._features]
        )
        self._using_yields = [
            column
            for column, feature in enumerate(self._features)
            if {LONG_RATE, SHORT_RATE} & set(feature.needs)
        ]
        shape = (len(self._features),)
        self.table = Table(
            figures=Column(np.nan, shape), years=Column(0, shape), unseen=Column(0.0, shape)
        )

    def refresh(self, view: View, year: int, countries: Collection[str]) -> None:
        """Compute these countries' figures again, and those that depend on daily yields."""
        if countries:
            self._compute(view, year, sorted(countries), list(range(len(self._features))))
        quoted = [
            country
            for country, keys in sorted(self._yields.items())
            if keys.long in view.rates.row_of or keys.short in view.rates.row_of
        ]
        if quoted and len(self.table):
            self._compute(view, year, quoted, self._using_yields)

    def _compute(self, view: View, year: int, countries: list[str], columns: list[int]) -> None:
        """Periods later than ``year`` are projections, and are not read."""
        features = [self._features[column] for column in columns]
        years = np.arange(year - _YEARS + 1, year + 1)
        needed = {name for feature in features for name in feature.needs}
        series = {
            name: annual(view, countries, self._subject.series[name], years) for name in needed
        }
        unseen = np.zeros(len(countries))
        for place, country in enumerate(countries):
            if keys := self._yields.get(country):
                for name, key in ((LONG_RATE, keys.long), (SHORT_RATE, keys.short)):
                    if name in series:
                        share = _roll_forward(view, key, series[name][place])
                        unseen[place] = max(unseen[place], share)
        figures = np.stack([feature.at_home(series) for feature in features], axis=1)
        latest = _YEARS - 1 - np.isfinite(figures[:, :, ::-1]).argmax(axis=2)
        cells = self.table.add(countries)[:, None], np.array(columns)
        self.table["figures"][cells] = np.take_along_axis(figures, latest[..., None], 2)[..., 0]
        self.table["years"][cells] = years[latest]
        self.table["unseen"][cells] = unseen[:, None] * self._from_yields[columns]

    def inputs(self, day: int) -> tuple[Floats, Floats]:
        """Every country's values for the network, and how far each is to be trusted."""
        # In alphabetical order, so that sums do not depend on which country was heard of first.
        keys = self.table.keys.tolist()
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
        countries, figures = self.table.keys[order].tolist(), self.table["figures"][order]
        late_days = day - year_ends(self.table["years"][order]) - _FRESH_DAYS
        overdue = np.ceil(late_days / DAYS_IN_A_YEAR).clip(0) + self.table["unseen"][order]
        values, trust = figures.copy(), np.ones(figures.shape)
        np.power(self._persistence, overdue, out=trust, where=overdue > 0)
        for column in np.flatnonzero(~self.is_own):
            feature = self._features[column]
            if feature.of == "others":
                current = np.isfinite(figures[:, column]) & (late_days[:, column] <= 0)
                figures[~current, column] = np.nan
                # The mean of a few countries is a noisy guide to the mean of the world.
                trust[:, column] = np.sqrt((current.sum() - current) / self._subject.peers).clip(
                    0, 1
                )
            else:
                trust[:, column] = feature.as_seen(trust[:, column], countries)
            values[:, column] = feature.as_seen(figures[:, column], countries)
        trust[np.isnan(values)] = 0
        back = np.argsort(order)
        return values[back], trust[back]

    def newest_years(self) -> Ints:
        """The year that each country's forecast is made from; 0 if it has no figures of its own."""
        known = np.isfinite(self.table["figures"]) & self.is_own & ~self._from_yields
        return np.where(known, self.table["years"], 0).max(axis=1)


def annual(view: View, countries: Sequence[str], names: Sequence[str], years: Ints) -> Floats:
    """``[country, year]``: the figure under the first of a series' names to have one."""
    place_of = {str(year): place for place, year in enumerate(years.tolist())}
    values = np.full((len(countries), len(years)), np.nan)
    for row, country in enumerate(countries):
        for name in reversed(names):
            periods = view.indicators.periods(country, name)
            for period in periods.keys() & place_of.keys():
                values[row, place_of[period]] = periods[period].value
    return values


def _roll_forward(view: View, key: str, means: Floats) -> float:
    """Make this year's rate the mean of the last 365 days, as training's is a year's mean.

    Days that the desk has not seen take the latest published mean. Without one the mean is of the
    days seen, and the share of the year that is unseen is returned.
    """
    row = view.row(Input("rates", key))
    if row is None:
        return 0.0
    days, closes = view.rates.days[row], view.rates.closes[row]
    recent = days > view.day - DAYS_IN_A_YEAR
    if not recent.any():
        return 0.0
    days, mean = days[recent], closes[recent].mean()
    # A close stands for the days up to the next, and a few days short of a year is a whole year.
    spacing = np.ptp(days) / (len(days) - 1) if len(days) > 1 else 1
    unseen = max(0.0, 1 - len(days) * spacing / (DAYS_IN_A_YEAR - 7))
    published = means[np.isfinite(means)]
    if len(published):
        mean += unseen * (published[-1] - mean)
    # To a tenth of a basis point, or every tick would rescore every country for nothing.
    means[-1] = round(mean, 3)
    return 0.0 if len(published) else unseen
