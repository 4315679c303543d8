"""Given the 2021 program's inputs, the same evidence, decisions and (repaired) returns.

That program's inputs differ from a desk's in ways that are mistakes, so they are rebuilt here and
nowhere in the product: a year's accounts on its last day, a one-year P/E beside three-year ones,
one industry debt ratio, betas of zero, and growth across a change of sign.
"""

import itertools
import json

import numpy as np
import pandas as pd
import pytest

from foreshock.files import ReadOptions
from foreshock.risks.invest.analyst import OPTIONS, Analyst
from foreshock.risks.invest.ratios import (
    Comparison,
    Figures,
    compare,
    earnings_trend,
    failed_screens,
)
from foreshock.risks.invest.training.backtest import annual_returns, hold, summarise
from foreshock.risks.invest.training.study import load_study

pytestmark = pytest.mark.data

YEARS = (2015, 2016, 2017)
DATES = pd.DatetimeIndex([f"{year - 1}-12-31" for year in YEARS])
THEIR_NAMES = {"roe_vs_cost_of_equity": "roe_vs_coe", "fair": "fairValue", "equal": "EqualTo"}
LATEST = {
    "price": "Price",
    "earnings": "EPS",
    "pe": "PE",
    "market_pe": "PEMarket",
    "sector_pe": "PESector",
    "roe": "ROE",
    "equity": "ShareholdersEquity",
    "debt_equity": "Debt/Equity",
    "industry_debt_equity": "Debt/EquityIndustry",
    "beta": "ShareBeta",
    "risk_free": "RiskFreeRateOfReturn",
    "market_return": "MarketRateOfReturn",
    "inflation": "InflationRate",
}


def theirs(name):
    return THEIR_NAMES.get(name, name)


@pytest.fixture(scope="module")
def reference(data_folder):
    path = data_folder / "jse" / "invest_reference.json"
    if not path.exists():
        pytest.skip("needs jse/invest_reference.json, the outputs of the 2021 program")
    return json.loads(path.read_text())


@pytest.fixture(scope="module")
def study(data_folder, reference):
    names = ("jse_fundamentals_monthly.csv", "jse_indices_monthly.csv")
    return load_study(*(data_folder / "jse" / name for name in names), ReadOptions())


@pytest.fixture(scope="module")
def analyst():
    return Analyst()


def their_figures(study, year, repair_beta=False):
    rows = study.rows.assign(year=study.rows["Date"].dt.year).query("year < @year")
    if repair_beta:
        rows["ShareBeta"] = rows["ShareBeta"].replace(0, np.nan)
    latest = rows.groupby("Name").last()
    means = {
        span: rows[rows["year"] >= year - span].groupby("Name").mean(numeric_only=True)
        for span in (1, 3)
    }
    earnings = rows.pivot_table("EPS", "Name", "year", "last").to_numpy()[:, -4:]
    forward, growth = earnings_trend(earnings)
    change = earnings[:, -1] / earnings[:, 0]
    their_forward = earnings[:, -1] * (earnings[:, 1:] / earnings[:, :-1]).mean(axis=1)
    their_growth = np.where(change < 0, 0, 100 * (np.cbrt(change) - 1))
    return Figures(
        **{name: latest[column].to_numpy(float) for name, column in LATEST.items()},
        forward_earnings=np.where(np.isnan(forward), their_forward, forward),
        growth=np.where(np.isnan(growth), their_growth, growth),
        historic_pe=(means[1]["Price"] / means[1]["EPS"]).to_numpy(),
        historic_market_pe=means[3]["PEMarket"].to_numpy(),
        historic_sector_pe=means[3]["PESector"].to_numpy(),
    )


def picks(study, analyst, beta_limit, variant="base", repair_beta=False):
    table = []
    for year in YEARS:
        figures = their_figures(study, year, repair_beta)
        comparisons = compare(figures)
        if variant == "extension_as_published":
            comparisons["systematic_risk"] = Comparison(figures.beta * 0, figures.beta * 0 + 1)
        verdicts = analyst.decide(analyst.evidence(comparisons))
        support = {
            "value_only": 1 - verdicts.value.support[:, 2],
            "quality_only": 1 - verdicts.quality.support[:, 2],
        }.get(variant, verdicts.recommendation.support[:, 1])
        dropped = np.any(list(failed_screens(figures, beta_limit).values()), axis=0)
        table.append((support == 1) & ~dropped)
    return pd.DataFrame(table, DATES, study.prices.columns)


def assert_holds(chosen, expected):
    found = {
        str(year): sorted(row.index[row])
        for year, (_, row) in zip(YEARS, chosen.iterrows(), strict=True)
    }
    assert found == {year: sorted(names) for year, names in expected.items()}


@pytest.mark.parametrize("year", YEARS)
def test_evidence(study, analyst, reference, year):
    figures = their_figures(study, year)
    evidence, screens = analyst.evidence(compare(figures)), failed_screens(figures, np.inf)
    differences = []
    for row, share in enumerate(study.prices):
        expected = reference["evidence_states"][str(year)][share]
        passes = not (screens["earnings"][row] or screens["equity"][row])
        assert passes == expected["passes_earnings_and_equity_screens"]
        for name, shares in evidence.items() if passes else ():
            state = list(analyst.ratios[name].states)[shares[row].argmax()]
            if np.isnan(shares[row, 0]) or theirs(state) != expected[theirs(name)]:
                differences.append(
                    (share, name, shares[row], expected[theirs(name)], figures.pe[row])
                )
    assert differences == []


@pytest.mark.parametrize(
    ("table", "name", "nodes", "also"),
    [
        ("value", "value", "pe_vs_market pe_vs_sector forward_pe", {}),
        ("value_pos", "value", "pe_vs_market pe_vs_sector forward_pe", {"forecast": np.eye(3)[:1]}),
        ("quality", "quality", "roe_vs_cost_of_equity debt_vs_industry growth_vs_inflation", {}),
        (
            "quality_ext",
            "quality",
            "roe_vs_cost_of_equity debt_vs_industry growth_vs_inflation systematic_risk",
            {},
        ),
        ("rec", "recommendation", "value quality", {}),
    ],
)
def test_decision_tables(analyst, reference, table, name, nodes, also):
    diagram, nodes, found = analyst.diagrams[name], nodes.split(), {}
    for cell in itertools.product(range(3), repeat=len(nodes)):
        states = dict(zip(nodes, cell, strict=True))
        evidence = {node: np.eye(3)[[state]] for node, state in states.items()}
        key = "|".join(theirs(diagram.observed[node][state]) for node, state in states.items())
        found[key] = OPTIONS[name][diagram.decide(evidence | also, 1).support.argmax()]
    assert found == reference["decision_tables"][table]


@pytest.mark.parametrize(
    "variant", ["base", "extension_as_published", "value_only", "quality_only"]
)
def test_shares_chosen(study, analyst, reference, variant):
    for limit, sectors in reference["as_published"][variant].items():
        chosen = picks(study, analyst, float(limit), variant)
        for sector, expected in sectors.items():
            assert_holds(chosen[study.sectors[sector]], expected["ip"]["shares"])


@pytest.mark.parametrize("portfolio", ["0.2", "1.0", "all_shares_equal_weight", "index"])
@pytest.mark.parametrize("sector", ["JGIND", "JCSEV"])
def test_repaired_returns(study, analyst, reference, portfolio, sector):
    expected = reference["repaired"][portfolio][sector]
    prices = (
        study.indices[[sector]] if portfolio == "index" else study.prices[study.sectors[sector]]
    )
    chosen = prices.loc[DATES].notna()
    if "shares" in expected:
        chosen = picks(study, analyst, float(portfolio), repair_beta=True)[prices.columns]
        assert_holds(chosen, expected["shares"])
    returns = hold(prices, chosen, months=12, cost=0)
    assert annual_returns(returns, DATES).tolist() == pytest.approx(expected["annualReturns"])
    summary = summarise(returns, returns, study.risk_free, DATES, 12)
    assert summary["compound"] == pytest.approx(expected["geometricMean"])
