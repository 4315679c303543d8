"""The shares that INVEST follows, and what is known of each now."""

import numpy as np

from foreshock.arrays import Codes, Flags, Floats, Ints, Names
from foreshock.feeds.status import STALE, WARMING
from foreshock.monitors.view import View
from foreshock.risks.invest import norms
from foreshock.risks.invest.accounts import NOBODY, SERIES, Accounts
from foreshock.risks.invest.ratios import Figures, earnings_trend, multiple
from foreshock.risks.invest.settings import InvestSettings
from foreshock.table import Column, Table
from foreshock.times import DAY, NEVER

PUBLISHED_FIGURES = {
    "own": {name: name for name in ("roe", "equity", "debt_equity", "beta")},
    "sector": {"sector_pe": "pe", "industry_debt_equity": "debt_equity"},
    "market": {"market_pe": "pe"}
    | {one: one for one in ("risk_free", "market_return", "inflation")},
}
"""By whose they are, the fields of ``Figures`` that are taken as published, with their series."""

_UNHEARD = -1
_HISTORY = ("month", "samples", "closed_sums")


class Universe:
    """Every entity that publishes ``eps``, and every share that a sector names."""

    def __init__(self, settings: InvestSettings, shares: Table) -> None:
        self.accounts = Accounts(settings.max_age)
        self.links = Table(own=Column(0), sector=Column(0), price=Column(_UNHEARD))
        """Each share's row, and its sector's, in the accounts, and its row in the prices."""
        self.market = self.accounts.table.add([settings.market])
        self._shares = shares
        self.settings = settings
        self._has_read = self._has_admitted = False
        self._prices_seen = 0

    def admit(self, view: View) -> bool:
        """Take in the step's publications and new shares. True if anything was published."""
        news = [(one.entity, one.series) for one in view.indicators.changed if one.series in SERIES]
        if news or not self._has_admitted:
            settings, entities = self.settings, view.indicators.entities
            candidates = {entity for entity, _ in news} if self._has_admitted else entities
            reporting = {entity for entity in candidates if "eps" in entities[entity]}
            named = {
                name for names in settings.sectors.values() for name in names if "*" not in name
            }
            self._shares.add(sorted(reporting - {settings.market, *settings.sectors} | named))
            self._has_admitted = True
            self.accounts.read(view.indicators, dict.fromkeys(news))
        if len(self._shares):
            self.catch_up(view)
        return bool(news)

    def catch_up(self, view: View) -> None:
        """Build what is derived from the view and not yet known, as after a restore."""
        if not self._has_read:
            entities = view.indicators.entities
            known = [(name, one) for name in entities for one in entities[name] if one in SERIES]
            self.accounts.read(view.indicators, known)
            self._has_read = True
        new = self._shares.keys[len(self.links) :]
        if len(new):
            rows = self.links.add(new)
            sectors = [self.settings.sector_of(symbol) or NOBODY for symbol in new]
            self.links["own"][rows] = self.accounts.table.add(new)
            self.links["sector"][rows] = self.accounts.table.add(sectors)
        if len(new) or self._prices_seen != len(view.prices):
            self._prices_seen = len(view.prices)
            for row in np.flatnonzero(self.links["price"] == _UNHEARD):
                self.links["price"][row] = view.prices.row_of.get(self.links.keys[row], _UNHEARD)

    def sectors(self, rows: Ints) -> Names:
        """``NOBODY`` for a share that has none."""
        return self.accounts.table.keys[self.links["sector"][rows]]

    def moved(self, view: View) -> Flags:
        """Whether each share's price, or the status of it, changed in this step."""
        return np.append(view.prices.marks, 0)[self.links["price"]] != 0

    def status(self, view: View, rows: Ints) -> Codes:
        status = np.append(view.prices.status, np.int8(WARMING))[self.links["price"][rows]]
        # A jump that waits for a second tick leaves the last believed price in doubt.
        is_held = np.append(view.prices.doubts["held_time"] != NEVER, False)
        status[is_held[self.links["price"][rows]] & (status < WARMING)] = WARMING
        own = self.links["own"][rows]
        has_lapsed = np.isnan(self.accounts.current("eps", own, view.time))
        status[has_lapsed & (self.accounts.published("eps", own) != NEVER)] = STALE
        return status

    def current(self, view: View, series: str, rows: Ints, of: str = "own") -> Floats:
        """A published figure of each share, or ``of`` its ``"sector"`` or the ``"market"``."""
        entities = self.market.repeat(len(rows)) if of == "market" else self.links[of][rows]
        return self.accounts.current(series, entities, view.time)

    def figures(self, view: View, rows: Ints, *, remember: bool) -> Figures:
        """With ``remember``, the figures also become this month's sample."""
        price, earnings = self._prices(view, rows), self.earnings(view, rows)
        published = {
            field: self.current(view, series, rows, of)
            for of, fields in PUBLISHED_FIGURES.items()
            for field, series in fields.items()
        }
        history = [self._shares[column] for column in _HISTORY]
        if remember:
            month = int(np.datetime64(view.day, "D").astype("datetime64[M]").astype(np.int64))
            peers = published["market_pe"], published["sector_pe"]
            latest = np.column_stack([price, earnings[:, -1], *peers])
            norms.sample(rows, month, latest, *history)
        usual_price, usual_earnings, usual_market_pe, usual_sector_pe = norms.means(
            rows, *history
        ).T
        forward_earnings, growth = earnings_trend(earnings)
        return Figures(
            price=price,
            earnings=earnings[:, -1],
            forward_earnings=forward_earnings,
            growth=growth,
            pe=multiple(price, earnings[:, -1]),
            historic_pe=multiple(usual_price, usual_earnings),
            historic_market_pe=usual_market_pe,
            historic_sector_pe=usual_sector_pe,
            **published,
        )

    def earnings(self, view: View, rows: Ints) -> Floats:
        """The latest years' earnings for one share as it trades now, after any split."""
        own, price_rows = self.links["own"][rows], self.links["price"][rows]
        earnings = self.accounts.table["earnings"][own]
        earnings[np.isnan(self.accounts.current("eps", own, view.time))] = np.nan
        if len(splitting := view.prices.splitting):
            for index in np.flatnonzero(np.isin(price_rows, splitting)):
                days = self.accounts.table["earnings_times"][own[index]] // DAY
                earnings[index] /= [view.prices.shares_now(price_rows[index], day) for day in days]
        return earnings

    def _prices(self, view: View, rows: Ints) -> Floats:
        prices, price_rows = np.full(len(rows), np.nan), self.links["price"][rows]
        is_fresh = self.status(view, rows) < WARMING
        prices[is_fresh] = view.prices.closes[price_rows[is_fresh], -1]
        return np.where(prices > 0, prices, np.nan)
