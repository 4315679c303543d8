"""Adjusted closes give the returns and traded closes the values. The prices are simulated."""

import re
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from foreshock import replay
from foreshock.cli import build_app
from foreshock.desk import Desk, parse_desk
from foreshock.errors import DeskError
from foreshock.feeds.events import Events
from foreshock.files import Timeline, external_sort, read_series, timeline
from foreshock.streams import publish
from foreshock.streams.state import DeskState
from foreshock.times import LATEST

DAYS = pd.bdate_range("2024-03-04", periods=12)
HELD = pd.DataFrame({"portfolio": ["p"], "symbol": "A", "time": DAYS[0], "quantity": 100})
ACTIONS = {3: (1, 0.8), 5: (4, 0), 7: (1, 0.25), 9: (0.1, 0)}
SPLITS = "[prices.A]\nsplits = { 2024-03-11 = 4, 2024-03-15 = 0.1 }\n"
EVERYTHING = SPLITS + "dividends = { 2024-03-07 = 0.8, 2024-03-13 = 0.25 }\n"


def history(actions=ACTIONS):
    """From total returns and ``{row: (split, dividend)}``, the closes that a vendor would give."""
    growth = 1 + np.random.default_rng(3).normal(0, 0.01, len(DAYS))
    traded, shares = [80.0], [1.0]
    for row in range(1, len(DAYS)):
        split, cash = actions.get(row, (1, 0))
        traded.append((traded[-1] / split - cash) * growth[row])
        shares.append(shares[-1] * split)
    adjusted = growth.cumprod() / growth.prod() * traded[-1]
    table = {"symbol": "A", "date": DAYS, "close": traded, "adj_close": adjusted}
    return pd.DataFrame(table), np.array(shares)


def scores(prices, desk=""):
    result = replay(prices, positions=HELD, config=parse_desk(desk))
    by_metric = result.scores.groupby(["monitor", "metric"])["value"]
    returns = by_metric.get_group(("rolling", "return")).dropna()
    return returns.to_numpy(), by_metric.get_group(("portfolio", "value")).to_numpy()


def fed(prices, desk, declare=False):
    with Timeline([("prices", prices)]) as merged:
        desk = merged.reconcile(parse_desk(desk), declare=declare)
        return Events.join(merged).ticks["prices"].values, desk, merged.diagnostics


@pytest.mark.parametrize(
    ("layout", "desk"),
    [
        *(("both", desk) for desk in ("", SPLITS, EVERYTHING)),
        ("yfinance", ""),
        ("close allows for splits", SPLITS),
        ("adjusted alone", EVERYTHING),
        ("one close that allows for splits", EVERYTHING),
    ],
)
def test_returns_are_adjusted_and_values_are_traded(layout, desk):
    truth, shares = history()
    allowing = truth.assign(close=truth["close"] * shares / shares[-1])
    prices = {
        "both": truth,
        "yfinance": truth.pivot(index="date", columns="symbol"),
        "close allows for splits": allowing,
        "adjusted alone": truth.drop(columns="close"),
        "one close that allows for splits": allowing.drop(columns="adj_close"),
    }[layout]
    returns, values = scores(prices, desk)
    np.testing.assert_allclose(returns, truth["adj_close"].pct_change()[1:], atol=1e-9)
    np.testing.assert_allclose(values, 100 * shares * truth["close"])


SIZES = st.sampled_from([1, 1, 2, 3, 1.5, 1.25, 20, 0.5, 1 / 3, 0.125])


@settings(max_examples=25)
@given(st.dictionaries(st.integers(1, 11), SIZES, max_size=3), st.integers(2, 20))
def test_the_splits_that_made_a_file_are_found_wherever_chunks_end(splits, rows):
    truth, _ = history({row: (split, 0) for row, split in splits.items()})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(external_sort, "BLOCK_ROWS", rows)
        patch.setattr(timeline, "CHUNK_ROWS", rows)
        values, desk, _ = fed(truth[::-1], "", declare=True)
    made = {DAYS[row].date(): split for row, split in splits.items() if split != 1}
    assert (desk.prices["A"].splits if desk.prices else {}) == pytest.approx(made)
    assert values.tolist() == truth["close"].tolist()


def test_rounding_is_no_dividend_and_a_dividend_may_share_a_split_s_day():
    truth, _ = history({5: (2, 0.4)})
    found = fed(truth.round({"adj_close": 2}), "", declare=True)[1].prices["A"]
    assert found.splits == {date(2024, 3, 11): 2}
    assert found.dividends == pytest.approx({date(2024, 3, 11): 0.4}, abs=0.02)


def test_a_desk_that_cannot_be_changed_gets_adjusted_closes_and_the_lines_to_add():
    truth, _ = history()
    values, desk, (note,) = fed(truth, "")
    assert desk == Desk()
    np.testing.assert_allclose(values, truth["adj_close"])
    lines = re.search(r"(\[prices.*\]): (.*) and (.*)", note.fix).groups()
    values, _, notes = fed(truth, "\n".join(lines))
    assert (values.tolist(), notes) == (truth["close"].tolist(), [])


@pytest.mark.parametrize("desk", ["", SPLITS, EVERYTHING])
def test_a_warm_start_has_no_false_move_and_ends_at_the_traded_close(tmp_path, desk):
    truth, _ = history()
    truth.assign(adj_close=truth["adj_close"] / 2).to_csv(tmp_path / "p.csv", index=False)
    desk = parse_desk(f'{desk}[history]\nprices = ["p.csv"]', str(tmp_path / "desk.toml"))
    closes = DeskState.from_history(desk, LATEST).engine.view.prices.closes[0, -len(DAYS) :]
    np.testing.assert_allclose(closes, truth["adj_close"])


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ("splits = { 2024-03-12 = 4 }", "the like on 2024-03-11"),
        ("splits = { 2024-03-11 = 0.25 }", "two closes show 4 on 2024-03-11"),
        ("dividends = { 2024-03-08 = 0.8 }", "the like on 2024-03-07"),
    ],
)
def test_a_declaration_that_the_file_contradicts_is_refused(declared, message):
    with pytest.raises(DeskError, match=message):
        fed(history()[0], f"[prices.A]\n{declared}", declare=True)


def test_without_a_desk_the_adjusted_column_is_read():
    truth, _ = history()
    assert read_series(truth)["A"].tolist() == truth["adj_close"].tolist()


def test_publish_says_what_to_declare_and_sends_no_false_move(tmp_path, monkeypatch):
    truth, sent = history()[0], []
    truth.to_csv(path := tmp_path / "p.csv", index=False, encoding="utf-16")
    monkeypatch.setattr(publish, "publish", lambda desk, kinds, chunks, **_: sent.extend(chunks))
    command = ["publish", "--prices", str(path), "--encoding", "utf-16"]
    assert "splits = { 2024-03-11 = 4," in CliRunner().invoke(build_app(), command).output
    np.testing.assert_allclose(Events.join(sent).ticks["prices"].values, truth["adj_close"])
