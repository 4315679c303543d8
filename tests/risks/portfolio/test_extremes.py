"""No legal number raises, or changes what a restart gives."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreshock.times import parse_time
from tests.risks.portfolio.books import INDEXED, diagnostics, position
from tests.risks.portfolio.test_monitor import (
    BOOK,
    DAYS,
    PRICES,
    desk,
    effects,
    hold,
    latest,
    restart,
    rows,
    walk,
)


@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1e98])
def test_risk_is_the_same_share_at_any_size(scale):
    books = hold(BOOK) + hold({name: size * scale for name, size in BOOK.items()}, portfolio="far")
    run = desk().feed(rows(PRICES[:252]), positions=books)
    for metric in ("var_share", "return", "largest_weight"):
        assert latest(run, metric, "far") == pytest.approx(latest(run, metric))
    assert sum(effects(run, "var_share", "far").values()) == pytest.approx(latest(run, "var_share"))


EXTREMES = st.sampled_from([0, 5e-324, 1e-300, -1e-300, 0.01, -37, 100, 1e100, -1e100])
SYMBOLS = st.sampled_from(["A", "B", "INDEX", "NEW"])
EVENTS = st.tuples(
    st.sampled_from([0, 0, 24, 24, 24 * 400, 24 * 9000]),
    st.lists(st.tuples(SYMBOLS, EXTREMES), max_size=3),
    st.lists(EXTREMES, max_size=1),
    st.lists(st.tuples(SYMBOLS, EXTREMES, st.sampled_from([None, 1e-300, 1e100])), max_size=1),
)


@pytest.fixture(scope="module", params=["", '[prices."*"]\nmax_jump = inf'])
def seasoned(request):
    text = INDEXED + 'currencies.EUR = { symbols = ["B"], rate = "FX", inverted = true }\n'
    text += request.param
    rates = rows(walk(["FX"], DAYS[:255]))
    return desk(text).feed(rows(PRICES[:255]), rates, positions=hold(BOOK)), text


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(EVENTS, min_size=1, max_size=6))
def test_no_legal_number_raises_or_makes_a_restart_differ(seasoned, steps):
    text, now = seasoned[1], DAYS[255]
    run = restart(*seasoned)
    for hours, prices, rates, trades in steps:
        now += pd.Timedelta(hours=hours, minutes=1)
        time = f"{now:%Y-%m-%dT%H:%M}"
        both = run, restart(run, text)
        for one in both:
            one.at(
                time,
                [(symbol, time, price) for symbol, price in prices],
                [("FX", time, rate) for rate in rates],
                positions=[
                    position(symbol, size, time=parse_time(time)[0], multiplier=multiplier)
                    for symbol, size, multiplier in trades
                ],
            )
        np.testing.assert_array_equal(*(one.engine.latest()[0].values for one in both))
        assert len({diagnostics(one, "assumed") for one in both}) == 1
    for metric in run.engine.latest()[0].metrics:
        run.engine.explain("portfolio", "book", metric)
