"""Bars' highs and lows in files. The figures are made up."""

import numpy as np
import pytest

from foreshock.desk import parse_desk
from foreshock.feeds.events import Events
from foreshock.files import ReadOptions, Timeline

NONE = [np.nan, np.nan]


def ranges_of(folder, *texts, desk=None, **columns):
    paths = [folder / f"{name}.csv" for name in "AB"[: len(texts)]]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    with Timeline([("prices", path) for path in paths], ReadOptions(columns=columns)) as timeline:
        assert timeline.diagnostics == []
        if desk is not None:
            timeline.reconcile(parse_desk(desk), declare=True)
        return Events.join(timeline).ticks["prices"].ranges


@pytest.mark.parametrize(
    "text",
    [
        "Date,Open,High,Low,Close\n2024-03-01,10,12,9,11\n",
        "symbol,time,price,bar_low,bar_high\nA,2024-03-01,11,9,12\n",
        "time,price,bar_high,bar_low\n2024-03-01,11,12,9\n",
        "Date,High,Low,Close,Adj Close\n2024-03-01,24,18,22,11\n",
        "date,high,low,adjHigh,adjLow,adjClose\n2024-03-01,24,18,12,9,11\n",
        "Price,Close,High,Low\nTicker,A,A,A\nDate,,,\n2024-03-01,11,12,9\n",
    ],
)
def test_they_are_read_in_the_terms_of_the_close(tmp_path, text):
    np.testing.assert_allclose(ranges_of(tmp_path, text), [[12, 9]])


@pytest.mark.parametrize(
    "text",
    [
        "Date,Close\n2024-03-01,11\n",
        "Date,Low,Close\n2024-03-01,9,11\n",
        "Date,High,Low,Adj Close\n2024-03-01,12,9,11\n",
        "Date,HIGH,LOW,ACME\n2024-03-01,12,9,11\n",
    ],
)
def test_half_a_range_or_an_unadjusted_one_or_two_tickers_are_none(tmp_path, text):
    assert ranges_of(tmp_path, text) is None


def test_other_columns_can_be_named(tmp_path):
    text = "Date,Top,Bottom,Close\n2024-03-01,12,9,11\n"
    assert ranges_of(tmp_path, text, bar_high="Top", bar_low="Bottom").tolist() == [[12, 9]]


def test_a_bad_cell_costs_only_its_range_and_files_without_any_can_be_mixed_in(tmp_path):
    text = "Date,High,Low,Close\n2024-03-04,12,9,11\n2024-03-03,#REF!,9,11\n2024-03-02,1e200,9,11\n"
    found = ranges_of(tmp_path, text, "Date,Close\n2024-03-01,5\n")
    np.testing.assert_array_equal(found, [NONE, NONE, NONE, [12, 9]])


def test_they_are_turned_back_into_traded_prices_with_their_closes(tmp_path):
    text = "Date,High,Low,Close\n2024-03-01,12,9,11\n2024-03-04,13,10,11\n"
    found = ranges_of(tmp_path, text, desk="[prices.A]\nsplits = { 2024-03-04 = 2 }")
    assert found.tolist() == [[24, 18], [13, 10]]
