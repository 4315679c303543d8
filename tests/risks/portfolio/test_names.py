"""Names in the settings that match nothing."""

import pytest

from tests.risks.portfolio.books import INDEXED, diagnostics
from tests.risks.portfolio.test_monitor import (
    BOOK,
    PRICES,
    desk,
    hold,
    latest,
    notes,
    restart,
    rows,
)


@pytest.mark.parametrize(
    ("text", "unknown", "words"),
    [
        ('scenarios.x.prices = { "*" = -0.1, INDX = -0.5 }', "x_loss", "did you mean 'INDEX'"),
        ('scenarios.x.prices = { "*.DE" = -0.5 }', "x_loss", "moves *.DE, for which no price"),
        ("scenarios.x.prices.INDEX = -0.5", "x_loss", "moves nothing that a portfolio holds"),
        ('currencies.EUR.rate = "C"\nscenarios.x.currencies.EUR = -0.1', "x_loss", "is on prices"),
        ('benchmark = "index"', "beta", "benchmark: no index has arrived on prices"),
        ('risk_free = "BILL"', "sharpe", "risk_free: no BILL has arrived on rates"),
        ('currencies.GBP = { symbols = ["*.l"], unit = 0.01 }', None, "no price matches *.l"),
        ('stress_monitor = "stres"', None, "no running monitor named stres"),
    ],
)
def test_a_name_that_matches_nothing_is_reported(text, unknown, words):
    run = desk(text).feed(rows(PRICES[:30]), positions=hold(BOOK))
    assert words in diagnostics(run, "unmatched")
    assert unknown is None or latest(run, unknown) is None
    assert latest(run, "crash_loss") == pytest.approx(0.2 * latest(run, "value"))


def test_a_scenario_counts_once_its_symbol_has_a_price():
    text = INDEXED + 'scenarios.x.prices = { "*" = -0.1, LATE = -0.5 }'
    run = restart(desk(text).feed(rows(PRICES[:2]), positions=hold(BOOK)), text)
    assert "moves LATE" in notes(run, "x_loss")
    run.at("2020-06-03T09:00", [("LATE", "2020-06-03T09:00", 1)])
    assert latest(run, "x_loss") == pytest.approx(0.1 * latest(run, "value"))
    assert not diagnostics(run, "unmatched")
