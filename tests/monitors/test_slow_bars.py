import pandas as pd
import pytest

from tests.desks import start
from tests.feeds.test_cadence import dates, rows_on
from tests.monitors.test_network_monitor import desk, expected


@pytest.mark.parametrize("monitor", ["instrument_stress", "market_stress", "market_crisis"])
@pytest.mark.parametrize(("cadence", "is_daily"), [("B", True), ("W", False), ("ME", False)])
def test_a_model_of_daily_bars_gives_no_probability_from_slower_ones(monitor, cadence, is_daily):
    rows = [("SP500", day, price) for _, day, price in rows_on(dates(cadence, 80))]
    run = start(only=[monitor]).feed(rows)
    assert any(run.values(monitor, "SP500", "probability")) == is_daily
    said = [one for one in run.engine.diagnostics() if "weekly or slower" in one.cause]
    assert [one.subject for one in said] == ([] if is_daily else ["prices/SP500"])


@pytest.mark.parametrize(
    ("cadence", "max_age", "year"),
    [("B", "", 252), ("D", "", 365), ("W", "", None), ("W", ', max_age = "14d"', 52)],
)
def test_a_drawn_network_reads_slow_bars_only_if_told_and_in_their_own_year(cadence, max_age, year):
    evidence = '{ price = "*", measure = "volatility", peaks = { quiet = 0, wild = 1 }'
    rows = rows_on(dates(cadence))
    run = desk(f"evidence.market = {evidence}{max_age} }}").feed(rows)
    shown = run.values("drawn", "A", "probability")
    assert any("weekly or slower" in one.cause for one in run.engine.diagnostics()) == (not year)
    if year is None:
        assert not any(shown)
    else:
        returns = pd.Series([price for *_, price in rows]).pct_change()[-20:]
        wild = ((returns**2).mean() * year) ** 0.5
        assert shown[-1] == expected(market=[1 - wild, wild])
