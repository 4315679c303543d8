"""Profits that rest on a price or rate in doubt, and their removal if the feed takes it back.

A value is in doubt while it is a held jump, and for some weeks after the feed has believed a change
of size, which may yet prove to be a wrong unit. A step's profit on a holding is its value after
less its value before. Each is kept under the quote behind it, so that it can be put right.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.feeds.doubts import EXCURSION_DAYS
from foreshock.monitors.view import View
from foreshock.risks.portfolio import track_record as record
from foreshock.risks.portfolio.holdings import Holdings
from foreshock.risks.portfolio.quotes import LEGS, close_in_force

_ORDINARY = 2.5
"""A believed quote that now differs by less than this factor has merely moved."""


class _Quote(NamedTuple):
    day: int
    value: float
    is_held: bool


class _Doubt(msgspec.Struct):
    latest: _Quote | None = None
    """Behind the holdings' present values."""
    entries: dict[_Quote, dict[tuple[int, int], list[float]]] = {}
    """By portfolio and day, the parts of its profit, return and opening gross exposure."""

    def add(self, quote: _Quote, place: tuple[int, int], parts: list[float]) -> None:
        entries = self.entries.setdefault(quote, {})
        if earlier := entries.pop(place, None):
            parts = [one + other for one, other in zip(parts, earlier, strict=True)]
        # Within a day, one step's closing value cancels the next one's opening value.
        if any(parts):
            entries[place] = parts
        elif not entries:
            del self.entries[quote]


class Restatements:
    def __init__(self, holdings: Holdings) -> None:
        self._holdings, self._quotes = holdings, holdings.quotes
        self._doubts: dict[tuple[int, str], _Doubt] = {}
        self._before: Floats = np.empty(0)

    def settle(self, view: View) -> Ints:
        """Before a revaluation: correct what rested on quotes now decided. Returns whose it was."""
        amended: list[int] = []
        in_doubt = dict.fromkeys(self._in_doubt(view))
        if self._doubts:
            factors = np.full(len(self._quotes.symbols), np.nan)
            for (instrument, kind), doubt in self._doubts.items():
                if self._quotes.routes[LEGS[kind]][instrument] >= 0:  # Its currency may change.
                    amended += self._restate(view, instrument, kind, doubt, factors)
            self._holdings.restate(factors)
        self._doubts = {one: self._doubts.get(one) or _Doubt() for one in sorted(in_doubt)}
        if self._doubts:
            self._before = self._holdings.values.copy()
        return np.array(amended, np.int64)

    def book(self, view: View, days: Ints) -> None:
        """After it, and before trades. The step's profits go to these days of the portfolios."""
        if not self._doubts:
            return
        holdings = self._holdings
        quotes: dict[int, list[tuple[_Doubt, _Quote | None, _Quote]]] = {}
        for (instrument, kind), doubt in self._doubts.items():
            quote = self._quote(view, instrument, kind)
            quotes.setdefault(instrument, []).append((doubt, doubt.latest, quote))
            doubt.latest = quote
        places = holdings.places_of(quotes)
        places = places[np.isfinite(self._before[places] + holdings.values[places])]
        owners = holdings.owners[places]
        days, opens, bases = record.booking(holdings.portfolios, owners, days[owners])
        values = self._before[places], holdings.values[places], np.where(bases > 0, bases, np.inf)
        columns = (
            one.tolist() for one in (holdings.instruments[places], owners, days, opens, *values)
        )
        for instrument, owner, day, is_new, before, after, base in zip(*columns, strict=True):
            for doubt, earlier, quote in quotes[instrument]:
                if earlier:
                    doubt.add(
                        earlier, (owner, day), [-before, -before / base, abs(before) * is_new]
                    )
                doubt.add(quote, (owner, day), [after, after / base, 0.0])

    def _in_doubt(self, view: View) -> Iterator[tuple[int, str]]:
        yield from ((one, jump.kind) for one, jump in self._quotes.jumps.items())
        for kind, leg in LEGS.items():
            doubts = view.series(kind).doubts
            if len(rows := (doubts["former_value"] > 0).nonzero()[0]):
                rows = rows[view.day - doubts["former_day"][rows] <= 2 * EXCURSION_DAYS]
                found = np.flatnonzero(np.isin(self._quotes.routes[leg], rows))
                yield from ((one, kind) for one in found.tolist())

    def _quote(self, view: View, instrument: int, kind: str) -> _Quote:
        jump = self._quotes.jumps.get(instrument)
        if jump and jump.kind == kind and jump.is_plausible:
            return _Quote(jump.day, jump.value, is_held=True)
        series, row = view.series(kind), self._quotes.routes[LEGS[kind]][instrument]
        close = close_in_force(series.closes[row], -1, kind == "rates")
        return _Quote(int(series.days[row, -1]), close, is_held=False)

    @np.errstate(all="ignore")
    def _restate(
        self, view: View, instrument: int, kind: str, doubt: _Doubt, factors: Floats
    ) -> list[int]:
        """Amend the record, and note the factor for the holdings' present values."""
        now, amended = self._quote(view, instrument, kind), []
        changes: dict[tuple[int, int], Floats] = {}
        for quote in dict.fromkeys([*doubt.entries, *filter(None, [doubt.latest])]):
            factor = self._quotes.correction(view, instrument, kind, quote.day, quote.value)
            if quote == now or (not quote.is_held and 1 / _ORDINARY < factor < _ORDINARY):
                continue
            entries = doubt.entries.pop(quote, {})
            power = -1 if kind == "rates" and self._quotes.quotations[instrument].inverted else 1
            right = _Quote(quote.day, quote.value * factor**power, is_held=False)
            for place, parts in entries.items():
                corrected = np.multiply(parts, [factor, factor, abs(factor)])
                doubt.add(right, place, corrected.tolist())
                amended.append(place[0])
                if factor != 1:
                    changes[place] = changes.get(place, 0) + (corrected - parts)
            if quote == doubt.latest:
                doubt.latest, factors[instrument] = right, factor
        for owner, day in sorted(changes):
            record.amend(self._holdings.portfolios, owner, day, *changes[owner, day])
        return amended

    def snapshot(self) -> list[list[Any]]:
        return [
            [
                self._quotes.symbols[instrument],
                kind,
                list(doubt.latest or ()),
                [
                    [[*quote], [*place], [*parts]]
                    for quote, entries in doubt.entries.items()
                    for place, parts in entries.items()
                ],
            ]
            for (instrument, kind), doubt in self._doubts.items()
        ]

    def restore(self, snapshot: list[list[Any]]) -> None:
        for symbol, kind, latest, entries in snapshot:
            doubt = _Doubt(_Quote(*latest) if latest else None)
            self._doubts[int(self._quotes.add([symbol])[0]), kind] = doubt
            for quote, (owner, day), parts in entries:
                doubt.add(_Quote(*quote), (owner, day), parts)
