"""The ``[monitors.portfolio]`` table."""

import re
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Annotated, NamedTuple

import msgspec

from foreshock.sections import Section

Confidence = Annotated[float, msgspec.Meta(ge=0.5, lt=1)]
Shock = Annotated[float, msgspec.Meta(ge=-1, le=100)]

DEFAULT_STRESS_MONITOR = "market_stress"
_CENTS = {"GBp": "GBP", "GBX": "GBP", "ZAC": "ZAR", "ILA": "ILS", "USX": "USD"}
"""Codes that exchanges use for a hundredth of a currency."""


class Currency(Section, frozen=True, kw_only=True):
    symbols: tuple[str, ...] = ()
    """Names, or patterns with ``*``, of the prices quoted in it. Positions may name it instead."""
    rate: str | None = None
    """The series on ``rates`` that gives the desk's currency for one unit of this one."""
    inverted: bool = False
    """The rate is the other way round: units of this currency for one of the desk's."""
    unit: Annotated[float, msgspec.Meta(gt=0, le=1e9)] | None = None
    """What one quoted unit is of the currency: 0.01 for pence."""

    def __post_init__(self) -> None:
        if self.rate is None and (self.unit is None or self.inverted):
            raise ValueError("name its `rate`, or give only a `unit` if it is the desk's own")


class Scenario(Section, frozen=True, kw_only=True):
    prices: dict[str, Shock] = {}
    """Changes as fractions, by symbol or pattern."""
    currencies: dict[str, Shock] = {}
    """Changes in each currency's worth against the desk's."""


class Quotation(NamedTuple):
    """How a symbol's price becomes the desk's currency; or why it cannot, and the fix."""

    currency: str = ""
    rate: str | None = None
    unit: float = 1.0
    inverted: bool = False
    fault: str = ""
    fix: str = ""


class PortfolioSettings(Section, frozen=True, kw_only=True):
    benchmark: str | None = None
    """The price behind beta and the stressed figures, which also stands in for missing history.

    By default SP500, if the desk has it.
    """
    risk_free: str | Annotated[float, msgspec.Meta(ge=-100, le=1000)] = 0.0
    """Percent a year: a number, or a series on ``rates``."""
    var_confidence: Confidence = 0.99
    shortfall_confidence: Confidence = 0.975
    window_days: Annotated[int, msgspec.Meta(ge=20, le=5000)] = 250
    """The trading days behind Value-at-Risk and expected shortfall."""
    stress_monitor: str = DEFAULT_STRESS_MONITOR
    max_portfolios: Annotated[int, msgspec.Meta(ge=1)] = 10_000
    max_positions: Annotated[int, msgspec.Meta(ge=1)] = 1_000_000
    """Pairs of portfolio and symbol, closed ones included."""
    currency: Annotated[str, msgspec.Meta(pattern="^[A-Z]{3,5}$")] | None = None
    """The code of the desk's own currency, for positions that state theirs. By default USD."""
    currencies: dict[str, Currency] = {}
    """Those other than the desk's own."""
    scenarios: dict[str, Scenario] = {}
    """Each adds the metric ``NAME_loss``. Unless ``crash`` is given, it is a fall of 20%."""

    def __post_init__(self) -> None:
        scenarios = {"crash": Scenario(prices={"*": -0.2})} | self.scenarios
        msgspec.structs.force_setattr(self, "scenarios", scenarios)
        if self.currency in self.currencies and self.currencies[self.currency].rate:
            raise ValueError(f"{self.currency} is the desk's own `currency`; remove its `rate`")
        for name, scenario in self.scenarios.items():
            if not re.fullmatch(r"[a-z][a-z0-9_]{0,40}", name):
                raise ValueError(f"name scenario {name!r} in small letters, digits and underscores")
            if strange := sorted(scenario.currencies.keys() - self.currencies.keys()):
                raise ValueError(
                    f"scenario {name} moves {strange[0]}, which is not in `currencies`"
                )
        confidence = max(self.var_confidence, self.shortfall_confidence)
        if round((self.window_days + 1) * (1 - confidence), 9) < 1:
            raise ValueError(
                f"{self.window_days} days cannot show a {100 * confidence:g}% loss; "
                "raise `window_days` or lower the confidence"
            )

    @property
    def benchmark_symbol(self) -> str:
        return self.benchmark or "SP500"

    @property
    def own_currency(self) -> str:
        unconverted = (name for name, one in self.currencies.items() if one.rate is None)
        return self.currency or _code_and_unit(next(unconverted, "USD"))[0]

    def quotation(self, symbol: str, stated: Collection[str] = ()) -> Quotation:
        """Given the currencies that positions in the symbol have stated."""
        owners = {name: code for code, one in self.currencies.items() for name in one.symbols}
        name = listed = owners.get(best_match(symbol, owners))
        if len(codes := set(map(_code_and_unit, stated))) > 1:
            both = " and ".join(sorted(stated)[:2])
            return Quotation(fault=f"Positions give both {both} for", fix="Send each again")
        code, unit = codes.pop() if codes else ("", 1.0)
        if code and listed and len(listed) == 3 and _code_and_unit(listed)[0] != code:
            fault = f"Positions give {code}, and the desk file {listed}, for"
            return Quotation(fault=fault, fix="Correct one of them")
        if code and not listed:
            name = next((one for one in self.currencies if _code_and_unit(one)[0] == code), None)
            if name is None and code != self.own_currency:
                return Quotation(
                    fault=f"No rate is named for {code}, the currency of",
                    fix=f'In [monitors.portfolio] write currency = "{code}" if it is the desk\'s '
                    f'own, or else currencies.{code}.rate = "{code}{self.own_currency}"',
                )
        if name is None:
            return Quotation(unit=unit)
        currency = self.currencies[name]
        if currency.unit and (listed or not currency.symbols):
            unit = currency.unit
        return Quotation(name, currency.rate, unit, currency.inverted)

    def shocks_of(self, symbol: str, currency: str) -> list[float]:
        """The change in the symbol's worth to the desk in each scenario."""
        return [
            (1 + scenario.prices.get(best_match(symbol, scenario.prices), 0.0))
            * (1 + scenario.currencies.get(currency, 0.0))
            - 1
            for scenario in self.scenarios.values()
        ]


def _code_and_unit(code: str) -> tuple[str, float]:
    whole = _CENTS.get(code) or _CENTS.get(code.upper())
    return (whole, 0.01) if whole else (code.upper(), 1.0)


def matches_any(name: str, keys: Iterable[str]) -> bool:
    return any(key == name or ("*" in name and fnmatchcase(key, name)) for key in keys)


def best_match(symbol: str, names: Mapping[str, object]) -> str:
    """As for ``[prices]`` tables: later patterns beat earlier ones, and its own name beats all."""
    if symbol in names:
        return symbol
    patterns = [name for name in names if "*" in name]
    return next((name for name in reversed(patterns) if matches_any(name, [symbol])), "")
