import json

import pandas as pd
import pytest

from foreshock.errors import InputError
from foreshock.feeds.events import Claim, Command, Indicator, Position
from foreshock.files import ReadOptions, read_events
from foreshock.times import parse_time
from tests.files.layouts import write


def at(text):
    return parse_time(text)[0]


def read(kind, source, **options):
    return list(read_events(kind, source, ReadOptions(**options)).records[kind])


CLAIMS = [
    Claim("007", "motor", at("2024-03-01"), 1200.5, {"age": 31.0, "cars": "1"}),
    Claim("c-2", "home", at("2024-03-13"), -50.0, {"cars": "2 to 4"}, fraud=True),
]
EVENTS = [
    {"id": "007", "book": "motor", "time": "2024-03-01", "amount": 1200.5},
    {"id": "c-2", "book": "home", "time": "2024-03-13", "amount": -50, "fraud": True},
]
EVENTS = [event | {"attributes": one.attributes} for event, one in zip(EVENTS, CLAIMS, strict=True)]


def test_extra_columns_become_attributes_typed_by_their_whole_column(tmp_path):
    text = (
        "Claim ID;Book;Date;Amount;age;cars;FraudFound\n"
        "c-2;home;13.03.2024;-50;;2 to 4;Yes\n007;motor;01.03.2024;1.200,50;31;1;\n"
    )
    assert read("claims", write(tmp_path, text)) == CLAIMS


def test_nested_attributes_are_read_from_every_format_that_has_them(tmp_path):
    frame = pd.DataFrame(EVENTS)
    frame.to_parquet(tmp_path / "c.parquet")
    lines = write(tmp_path, "\n".join(map(json.dumps, EVENTS)), "c.jsonl")
    for source in (frame, pd.json_normalize(EVENTS), tmp_path / "c.parquet", lines):
        assert read("claims", source) == CLAIMS


def test_a_bare_list_of_losses_takes_ids_and_a_book_from_its_file(tmp_path):
    path = write(tmp_path, "Date,Paid\n2024-03-01,1.5\n2024-03-01,1.5\n", "fire.csv")
    assert [claim.amount for claim in read("claims", path)] == [None, None]
    claims = read("claims", path, columns={"amount": "paid"})
    assert [(claim.id, claim.book) for claim in claims] == [
        ("fire-2024-03-01-1", "fire"),
        ("fire-2024-03-01-2", "fire"),
    ]


def test_a_blank_amount_is_unknown(tmp_path):
    path = write(tmp_path, "time,amount\n2024-03-01,1\n2024-03-02,\n")
    assert [claim.amount for claim in read("claims", path)] == [1, None]


def test_a_revised_indicator_keeps_both_publications_in_order(tmp_path):
    text = (
        "entity,series,period,time,value\nUSA,gdp,2024Q1,2024-05-30,-0.5\n"
        "USA,gdp,2024Q1,2024-04-30,1.0\nUSA,gdp,2024Q2,2024-07-30,\n"
    )
    assert read("indicators", write(tmp_path, text)) == [
        Indicator("USA", "gdp", "2024Q1", at("2024-04-30"), 1.0),
        Indicator("USA", "gdp", "2024Q1", at("2024-05-30"), -0.5),
    ]


def test_wide_indicators_and_positions(tmp_path):
    text = "iso,year,published,credit,money\nGBR,2006.0,2007-03-30,1.52,\n"
    assert read("indicators", write(tmp_path, text)) == [
        Indicator("GBR", "credit", "2006", at("2007-03-30"), 1.52)
    ]
    assert read("positions", write(tmp_path, "date,A,B\n2024-03-01,10,0\n", "main.csv")) == [
        Position("main", "A", at("2024-03-01"), 10),
        Position("main", "B", at("2024-03-01"), 0),
    ]


def test_commands(tmp_path):
    event = {"monitor": "m", "action": "swap", "time": "2024-03-01", "arguments": {"to": [1]}}
    assert read("commands", write(tmp_path, json.dumps(event), "c.jsonl")) == [
        Command("m", "swap", at("2024-03-01"), {"to": [1]})
    ]


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("indicators", "entity,series,year,value\nGBR,credit,2006,1.5\n", "no column for 'time'"),
        ("indicators", "entity,series,date,value\nGBR,c,2006-12-31,1\n", "no column for 'period'"),
        ("claims", "time,book\n2024-03-01,a\n2024-03-01,\n", "line 3.*the book is missing"),
        ("claims", "time,amount,fraud\n2024-03-01,1,maybe\n", "line 2.*'maybe' is not true"),
        ("claims", "time,amount,attributes\n2024-03-01,1,[1]\n", "line 2.*not a JSON object"),
        ("claims", f"id,time,amount\n{'x' * 129},2024-03-01,1\n", "line 2.*length <= 128"),
        ("claims", "opened,shut,amount\n2024-03-01,2024-03-04,1\n", "--column time=COLUMN"),
    ],
)
def test_a_bad_record_is_named(tmp_path, kind, text, message):
    with pytest.raises(InputError, match=message):
        read(kind, write(tmp_path, text))


@pytest.mark.parametrize("year", ["2,006", "2.006", "2 006", "2006.00", "2006,0", "2,006.00"])
def test_a_year_formatted_as_a_number_is_that_year(year):
    row = {"entity": "US", "period": year, "time": "2007-03-01", "growth": 1}
    assert read_events("indicators", pd.DataFrame([row])).records["indicators"][0].period == "2006"


@pytest.mark.parametrize("ticker", ["SIDE", "CURRENCY", "FUND"])
def test_a_wide_file_may_hold_a_ticker_that_sounds_like_a_field(tmp_path, ticker):
    path = write(tmp_path, f"date,{ticker},A\n2024-03-01,10,5\n")
    held = read_events("positions", path).records["positions"]
    assert {one.symbol: one.quantity for one in held} == {ticker: 10, "A": 5}
