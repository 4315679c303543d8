"""Statements of holdings, as brokers and back offices write them."""

import pytest

from foreshock.errors import InputError
from foreshock.files import ReadOptions, read_events


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        path = tmp_path / "mine.csv"
        path.write_text("\n".join(lines))
        positions = read_events("positions", path).records["positions"]
        return [(one.portfolio, one.symbol, one.quantity) for one in positions]

    return read


@pytest.mark.parametrize("header", ["Side", "Long/Short", "L/S", "Direction", "Position"])
def test_a_side_gives_a_quantity_its_sign(read, header):
    rows = ["A,Long,1", "B,SHORT,2", "C,s,-3", "D,,0", "E,Flat,0"]
    found = read(f"date,symbol,{header},quantity", *(f"2024-03-01,{row}" for row in rows))
    assert [quantity for *_, quantity in found] == [1, -2, -3, 0, 0]


@pytest.mark.parametrize("header", ["Account", "Account Number", "Fund", "Book", "Portfolio Name"])
def test_accounts_are_kept_apart(read, header):
    found = read(f"{header},Ticker,Date,Shares", "007,A,2024-03-01,1", "8,A,2024-03-01,(2)")
    assert found == [("007", "A", 1), ("8", "A", -2)]


@pytest.mark.parametrize("header", ["multiplier,currency", "Contract Size,Local Ccy"])
def test_a_multiplier_and_a_currency_travel_with_the_position(tmp_path, header):
    path = tmp_path / "mine.csv"
    rows = ["A,1,share,,NA", "B,2,future,50,JPY", "C,3,bond,0.01,GBp"]
    path.write_text(
        "\n".join([f"date,symbol,quantity,type,{header}", *(f"2024-03-01,{row}" for row in rows)])
    )
    found = read_events("positions", path).records["positions"]
    terms = [(one.multiplier, one.currency) for one in found]
    assert terms == [(None, None), (50, "JPY"), (0.01, "GBp")]


def test_a_side_column_may_be_chosen_by_its_number(tmp_path):
    (path := tmp_path / "mine.csv").write_text("date,symbol,quantity,way\n2024-03-01,A,1,short")
    events = read_events("positions", path, ReadOptions(columns={"side": "4"}))
    assert events.records["positions"][0].quantity == -1


def test_lots_are_refused_though_other_days_lie_between_them(read):
    with pytest.raises(InputError, match="line 4: mine holds A twice"):
        read("date,symbol,quantity", "2024-03-01,A,1", "2024-03-04,A,1", "2024-03-01,A,2")


def test_a_wide_file_tells_an_account_from_a_ticker(read):
    assert read("date,FUND,LS", "2024-03-01,1,2") == [("mine", "FUND", 1), ("mine", "LS", 2)]
    assert read("date,Fund,A,B", "2024-03-01,core,,2") == [("core", "B", 2)]


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("symbol,quantity", ["A,1", "B,1", "A,2"], "line 4: mine holds A twice at one time"),
        ("symbol,quantity", ["A,1", "B,"], "line 3, column 'quantity': the quantity is missing"),
        ("symbol,side,quantity", ["A,Sell,1"], "'Sell' is not long or short"),
        ("symbol,side,quantity", ["A,Long,1", "B,,1"], "line 3, column 'side'"),
        ("symbol,side,quantity", ["A,Long,-1"], "'Long' contradicts the quantity -1"),
        ("symbol,side,quantity", ["A,Flat,1"], "'Flat' contradicts the quantity 1"),
        ("symbol,side,L/S,quantity", ["A,Long,S,1"], "another column gives the side as long"),
        ("symbol,Buy/Sell,quantity", ["A,B,1"], "'B' is not long or short"),
        ("symbol,Action,quantity", ["A,Sell,1"], "column 'Action': rows are holdings"),
        ("symbol,Is Short,quantity", ["A,no,1", "B,yes,1"], "line 3.*negative quantities"),
        ("symbol,Strike,quantity", ["A,,1", "B,0,1", "C,150,1"], "line 4.*the option's own price"),
        ("symbol,Lot Size,quantity", ["A,1,1", "B,50,1"], "line 3.*--column multiplier="),
        ("symbol,Asset Class,quantity", ["A,Equity,1", "B,FUT,1"], "line 3.*needs a `multiplier`"),
        ("symbol,multiplier,quantity", ["A,0,1"], "line 2.*above zero"),
        ("symbol,multiplier,Point Value,quantity", ["A,5,50,1"], "gives the multiplier as 5"),
        ("symbol,Ccy,quantity", ["A,USD,1", "B,US Dollar,1"], "line 3.*not a currency's code"),
        ("side,A,B", ["Short,1,2"], "write short positions as negative"),
    ],
)
def test_an_ambiguous_statement_is_refused_with_its_place(read, header, rows, message):
    with pytest.raises(InputError, match=message):
        read(f"date,{header}", *(f"2024-03-01,{row}" for row in rows))
