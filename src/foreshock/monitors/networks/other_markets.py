"""Evidence from other markets, as it stood before the bar that is being forecast."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.feeds.asset_classes import ASSET_CLASSES, AssetClass
from foreshock.feeds.series import Series
from foreshock.models.features import Feature, ModelInput
from foreshock.models.other_markets import latest_known, mean_of_others
from foreshock.monitors.evidence import Bars, Keys, Reader, Source
from foreshock.monitors.view import View


def rows_of_class(prices: Series, asset_class: AssetClass) -> Ints:
    return np.flatnonzero(prices.asset_classes == ASSET_CLASSES.index(asset_class))


@dataclass(eq=False, kw_only=True)
class EarlierBars(Bars):
    """A price or a rate, up to some weekdays before the latest bar of each ``subject``."""

    subject: Bars
    declared: ModelInput

    def reader(self, view: View, keys: Keys) -> Reader | None:
        if (row := view.row(self.input)) is None:
            return None
        days = _latest_days(view, keys, self.subject, self.declared)
        rows = np.full(len(days), row)
        return lambda feature: feature.as_of(view.series(self.kind), rows, days, self.declared)


@dataclass(eq=False, kw_only=True)
class OtherKeys(Source):
    """The mean over the prices of one class, less each ``subject`` itself."""

    subject: Bars
    declared: ModelInput
    asset_class: AssetClass

    @property
    def origin(self) -> str:
        return f"other prices of class {self.asset_class}"

    def reader(self, view: View, keys: Keys) -> Reader | None:
        peers, own = rows_of_class(view.prices, self.asset_class), self.subject.rows(view, keys)
        if not len(peers) or np.array_equal(peers, own[:1]):
            return None
        days = _latest_days(view, keys, self.subject, self.declared)
        return partial(self._mean, view.prices, peers, own, days)

    def _mean(self, prices: Series, peers: Ints, own: Ints, days: Ints, feature: Feature) -> Floats:
        # Open and closed markets are a day apart, so there are few distinct days.
        distinct = np.unique(days)
        rows, dates = np.tile(peers, len(distinct)), distinct.repeat(len(peers))
        table = feature.as_of(prices, rows, dates, self.declared).reshape(len(distinct), -1)
        day, place = distinct.searchsorted(days), peers.searchsorted(own) % len(peers)
        known = ~np.isnan(table)
        total, count = table.sum(axis=1, where=known)[day], known.sum(axis=1)[day]
        return mean_of_others(
            total, count, np.where(peers[place] == own, table[day, place], np.nan)
        )


def _latest_days(view: View, keys: Keys, subject: Bars, declared: ModelInput) -> Ints:
    return latest_known(subject.observe(view, keys).days, declared.weekdays_before)
