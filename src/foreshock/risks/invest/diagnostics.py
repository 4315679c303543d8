"""What INVEST lacks, sets aside or assumes, summed over its shares."""

from collections.abc import Iterator, Sequence

import numpy as np

from foreshock.arrays import Flags
from foreshock.diagnostics import Diagnostic, Kind
from foreshock.monitors.view import View
from foreshock.risks.invest import norms
from foreshock.risks.invest.accounts import NOBODY, year_of
from foreshock.risks.invest.settings import InvestSettings
from foreshock.risks.invest.universe import PUBLISHED_FIGURES, Universe
from foreshock.risks.portfolio.names import spelling_fix
from foreshock.risks.portfolio.settings import matches_any
from foreshock.risks.portfolio.stress_period import stress_probability
from foreshock.text import folded, listed

_TABLE = "monitors.invest"
_OF_SHARES = {"eps", "roe", "equity", "beta"}


def diagnose(view: View, universe: Universe) -> Iterator[Diagnostic]:
    settings, followed = universe.settings, universe.links.row_of
    entities = view.indicators.entities
    others = {*followed, settings.market, *settings.sectors}
    yield from _about(
        "ignored",
        [
            name
            for name, series in entities.items()
            if name not in others and not _OF_SHARES.isdisjoint(map(folded, series))
        ],
        "accounts but no `eps` have come for {}, so there is no verdict",
        "Publish `eps`, in small letters",
    )
    if followed and entities:
        yield from _names(view, universe)
    if followed:
        yield from _gaps(view, universe)


def _about(kind: Kind, names: Sequence[str], cause: str, fix: str) -> Iterator[Diagnostic]:
    if names:
        yield Diagnostic(kind, _TABLE, cause.format(listed(names)), fix)


def _names(view: View, universe: Universe) -> Iterator[Diagnostic]:
    settings, entities = universe.settings, view.indicators.entities
    shares = {name for name in universe.links.row_of if name in entities}
    named = {f"sectors.{sector}": sector for sector in settings.sectors}
    if settings.market != InvestSettings().market:
        named["market"] = settings.market
    for setting, entity in named.items():
        if entity not in entities:
            cause = f"{entity} has published nothing, so no share is compared with it"
            fix = spelling_fix(entity, entities.keys() - shares, "publish its figures")
            yield Diagnostic("unmatched", f"{_TABLE}.{setting}", cause, fix)
    for sector, names in settings.sectors.items():
        if strange := [one for one in names if one not in shares and not matches_any(one, shares)]:
            cause = f"no share with accounts matches {listed(strange)}"
            fix = spelling_fix(strange[0], shares, "publish the accounts")
            yield Diagnostic("unmatched", f"{_TABLE}.sectors.{sector}", cause, fix)


def _gaps(view: View, universe: Universe) -> Iterator[Diagnostic]:
    settings, symbols, indicators = universe.settings, universe.links.keys, view.indicators
    rows = np.arange(len(symbols))
    figures, earnings = universe.figures(view, rows, remember=False), universe.earnings(view, rows)
    has_sector = universe.sectors(rows) != NOBODY
    has_figures = ~np.isnan(figures.price + figures.earnings)
    unobserved = ", so a ratio is left unobserved"
    no_verdict = ", so there is no recommendation"
    gaps: list[tuple[Flags, str, str]] = [
        (
            np.isnan(figures.price),
            "{} lack a fresh, confirmed price above zero, or fresh accounts" + no_verdict,
            "Publish prices under the same name as the accounts",
        ),
        *(
            (np.isnan(figure), f"no recent {name} has come for {{}}{result}", f"Publish `{name}`")
            for name, figure, result in (
                ("eps", figures.earnings, no_verdict),
                ("beta", figures.beta, no_verdict),
                ("equity", figures.equity, no_verdict),
                ("roe", figures.roe, unobserved),
                ("debt_equity", figures.debt_equity, unobserved),
            )
        ),
        (
            ~np.isnan(figures.earnings) & np.isnan(earnings).any(axis=1),
            "growth and forward P/E are unobserved for {}",
            f"Publish `eps` for {earnings.shape[1]} years in a row",
        ),
        (
            has_figures & (figures.earnings > 0) & np.isnan(figures.historic_pe),
            "the usual P/E of {} is unknown, and so is the verdict on value",
            f"Send {norms.FEWEST_MONTHS} months of prices and accounts",
        ),
        (~has_sector, "no sector lists {}, so there are no peers", "Name them under `sectors`"),
        (
            has_sector & np.isnan(figures.sector_pe + figures.industry_debt_equity),
            "the sector of {} lacks a recent pe or debt_equity" + unobserved,
            "Publish both under the sector's name",
        ),
    ]
    for chosen, cause, fix in gaps:
        yield from _about("missing_input", symbols[chosen].tolist(), cause, fix)
    market = {
        name: getattr(figures, field)[0] for field, name in PUBLISHED_FIGURES["market"].items()
    }
    yield from _about(
        "missing_input",
        [name for name, value in market.items() if np.isnan(value)],
        "the market has published no recent {}" + unobserved,
        f"Publish them for the entity {settings.market}",
    )
    if settings.stress_monitor and np.isnan(stress_probability(view, settings.stress_monitor)):
        cause = f"{settings.stress_monitor} gives no probability, so stress is left unobserved"
        yield Diagnostic("missing_input", _TABLE, cause, "Give that monitor its inputs")
    yield from _about(
        "ignored",
        [one for one in symbols if not all(map(year_of, indicators.periods(one, "eps").values()))],
        "some eps of {} are set aside",
        "Give a year, such as 2024, as the period, and no estimates for later years",
    )
    yield from _about(
        "assumed",
        [one for one in symbols if (beta := indicators.latest(one, "beta")) and beta.value == 0],
        "a beta of 0 is taken for missing for {}, and any earlier one stands",
        "Publish the true beta",
    )
    fractions = ["market_return"] * bool(0 < market["market_return"] < 1)
    fractions += ["roe"] * bool(0 < np.fmax.reduce(np.abs(figures.roe)) < 1)
    yield from _about(
        "assumed", fractions, "{} is under 1, and is taken as percent", "Write 9 for 9%, not 0.09"
    )
