"""Price and rate files in publishers' layouts. The figures are made up."""

import gzip
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from foreshock.desk import Desk
from foreshock.errors import InputError
from foreshock.files import Timeline, lines, read_series
from tests.files.layouts import notes, read, write

WIDE = "date,A,B\n2024-03-01,1.5,1200.25\n2024-03-13,-2.5,1300\n"
EXPECTED = [
    ("A", "2024-03-01", 1.5),
    ("A", "2024-03-13", -2.5),
    ("B", "2024-03-01", 1200.25),
    ("B", "2024-03-13", 1300.0),
]
FRAME = pd.DataFrame(
    {"A": [1.5, -2.5], "B": [1200.25, 1300]}, pd.to_datetime(["2024-03-01", "2024-03-13"])
)
LONG = FRAME.rename_axis("time").melt(var_name="symbol", value_name="price", ignore_index=False)

SAVED_AS = {
    "clean": WIDE,
    "byte-order mark": "\ufeff" + WIDE,
    "windows": WIDE.replace("\n", "\r\n"),
    "old mac": WIDE.replace("\n", "\r"),
    "no last line end": WIDE.strip(),
    "tabs": WIDE.replace(",", "\t"),
    "semicolons": WIDE.replace(",", ";"),
    "german": "Datum;A;B\n01.03.2024;1,5;1.200,25\n13.03.2024;-2,5;1.300\n",
    "french": "Date;A;B\n01/03/2024;1,5;1\u202f200,25\n13/03/2024;\u22122,5;1\u202f300\n",
    "accountant": 'Date,A,B\n3/1/24,$1.50,"$1,200.25"\n3/13/24,($2.50),"$1,300"\n',
    "quoted decimal commas": 'date,A,B\n2024-03-01,"1,5","1200,25"\n2024-03-13,"-2,5",1300\n',
    "title rows": "Closing prices, daily\nExported,2024-04-01\n\n" + WIDE,
    "padded title": "Closing prices,,\n,,\n" + WIDE,
    "title above semicolons": "Prices, daily\n" + WIDE.replace(",", ";").replace(".", ","),
    "separator line": "sep=;\n" + WIDE.replace(",", ";"),
    "group names": "When,Shares,Shares\n" + WIDE,
    "units": WIDE.replace("B\n", "B\n,USD,USD\n"),
    "notes under an unnamed date": '"";A;B\n"";First;Second\nDecimals;2;2\nUnit;EUR;EUR\n'
    "Updated;14.03.2024 16:00;\n2024-03-01;1,5;1200,25\n2024-03-13;-2,5;1300\n"
    '"";Remark: provisional;\n',
    "footnotes": WIDE + '\nSource: a bank\n"1) Closes, in dollars",,\nEND',
    "disclaimer": WIDE + '\n"These are closes.\nThey are ""indicative"", as of 2024."\n',
    "blank rows": WIDE.replace("25\n", "25\n\n  \n,,\n") + ",,\n\n",
    "totals": WIDE + "Total,-1,2500.25\n",
    "spaces": WIDE.replace(",", " , "),
    "trailing delimiter": WIDE.replace("\n", ",\n"),
    "trailing delimiter on data": "date,A,B\n2024-03-01,1.5,1200.25,\n2024-03-13,-2.5,1300,\n",
    "newest first": "DATE,A,B\n2024-03-13,-2.5,1300\n2024-03-01,1.5,1200.25\n",
    "date last": "B,A,Date\n1200.25,1.5,2024-03-01\n1300,-2.5,2024-03-13\n",
    "unnamed index": FRAME.to_csv(),
    "row numbers": FRAME.reset_index(names="date").to_csv(),
    "pivoted": FRAME.rename_axis(index="date", columns="symbol").to_csv(),
    "text column": "date,A,B,Note\n2024-03-01,1.5,1200.25,ok\n2024-03-13,-2.5,1300,late\n",
    "long": LONG.to_csv(),
    "long in capitals": LONG.to_csv().replace("time,symbol,price", "DATE,Ticker,CLOSE"),
    "yfinance": pd.concat({"Close": FRAME, "Open": FRAME * 2}, axis=1, names=["Price", "Ticker"])
    .rename_axis("Date")
    .to_csv(),
    "yfinance by ticker": pd.concat({"Open": FRAME * 2, "Close": FRAME}, axis=1)
    .swaplevel(axis=1)
    .rename_axis(index="Date", columns=["Ticker", "Price"])
    .to_csv(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, form):
    path = write(tmp_path, SAVED_AS[form])
    assert sorted(read(path)) == EXPECTED
    assert bool(notes(path)) == (form == "totals")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.csv", "date;Nestlé €\r\n" + "2024-03-01;1,5\r\n" * 9),
        ("p.jsonl", '{"symbol": "Nestlé €", "time": "2024-03-01", "price": 1.5}\n' * 9),
        ("p.json", '[{"symbol": "Nestlé €", "time": "2024-03-01", "price": 1.5}]'),
    ],
)
def test_text_in_another_encoding_is_read_once_named(tmp_path, monkeypatch, name, text, encoding):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 70)
    path = write(tmp_path, text.encode(encoding), name)
    assert set(read(path, encoding=encoding)) == {("Nestlé €", "2024-03-01", 1.5)}
    if encoding != "utf-8":
        with pytest.raises(InputError, match=r"line 1: not UTF-8.*--encoding"):
            read(path)
    with pytest.raises(InputError, match=r"not ascii text.*--encoding"):
        read(path, encoding="ascii")
    with pytest.raises(InputError, match="'hex' is not an encoding"):
        read(path, encoding="hex")


def as_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("Metadata_notes.csv", "a,b\n1,2\n")
        archive.writestr("table.csv", WIDE)


def as_workbook_with_notes(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Closing prices"]}).to_excel(book, sheet_name="README")
        FRAME.to_excel(book, sheet_name="Daily", startrow=3, startcol=1, index_label="Date")


def long_records():
    return [{"symbol": key, "time": time, "price": price} for key, time, price in EXPECTED]


WRITERS = {
    "p.CSV.GZ": lambda path: path.write_bytes(gzip.compress(WIDE.encode())),
    "p.zip": as_zip,
    "wide.parquet": FRAME.to_parquet,
    "long.parquet": LONG.astype({"symbol": "category", "price": "float32"}).to_parquet,
    "two-rows.parquet": pd.concat({"Close": FRAME}, axis=1).to_parquet,
    "p.xlsx": FRAME.to_excel,
    "yfinance.xlsx": pd.concat(
        {"Open": FRAME * 2, "Close": FRAME}, axis=1, names=["Price", "Ticker"]
    )
    .rename_axis("Date")
    .to_excel,
    "notes.xlsx": as_workbook_with_notes,
    "p.dta": FRAME.rename_axis("date").to_stata,
    "p.jsonl": lambda path: path.write_text("\n\n".join(map(json.dumps, long_records()))),
    "arrays.jsonl": lambda path: path.write_text(json.dumps(long_records())),
    "p.json": lambda path: path.write_text(json.dumps(long_records(), indent=2)),
    "epoch.jsonl": lambda path: path.write_text(
        "\n".join(
            json.dumps(row | {"time": pd.Timestamp(row["time"]).value // 10**6})
            for row in long_records()
        )
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_events(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert sorted(read(tmp_path / name)) == EXPECTED


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.tz_localize("Asia/Tokyo"),
        FRAME.to_period("D"),
        FRAME.astype(object),
        FRAME.set_axis(FRAME.index.date),
        LONG,
        LONG.reset_index(),
        LONG.set_index("symbol", append=True),
        pd.concat({"Close": FRAME, "Volume": FRAME * 9}, axis=1),
    ],
)
def test_dataframes_are_read_like_files(frame):
    assert sorted(read(frame)) == EXPECTED


def test_typed_numbers_are_safe_from_the_decimal_mark_of_text_beside_them():
    frame = FRAME[:1].assign(A=1.234, B="1,5", C=None)
    assert read(frame) == [("A", "2024-03-01", 1.234), ("B", "2024-03-01", 1.5)]


def test_a_pandas_series_is_keyed_by_its_name():
    assert read(FRAME["A"]) == EXPECTED[:2]


@pytest.mark.parametrize("header", ["DATE", "observation_date"])
@pytest.mark.parametrize("missing", [".", "", "#N/A", "NaN", "n.a.", "\u2014"])
def test_a_missing_fred_day_is_no_observation_and_never_zero(tmp_path, header, missing):
    text = f"{header},DGS10\n2024-03-01,4.10\n2024-03-04,{missing}\n2024-03-05,4.15\n"
    assert read(write(tmp_path, text), "rates") == [
        ("DGS10", "2024-03-01", 4.10),
        ("DGS10", "2024-03-05", 4.15),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Date,Open,High,Low,Close,Adj Close,Volume\n2024-03-01,1,2,3,4,7.5,0\n"
        "2024-03-04,null,null,null,null,null,null\n",
        "Data,Otwarcie,Najwyzszy,Najnizszy,Zamkniecie,Wolumen\n2024-03-01,1,2,3,7.5,900\n",
        "Date,Close/Last,Volume,Open\n03/01/2024,$7.50,900,$7\n03/13/2024,N/A,0,$7\n",
        '"Date","Price","Open","Vol.","Change %"\n"Mar 1, 2024","7.5","7","1.2M","0.5%"\n',
    ],
    ids=["yahoo", "stooq", "nasdaq", "investing"],
)
def test_one_series_takes_its_best_close_and_the_name_of_its_file(tmp_path, text):
    assert read(write(tmp_path, text, "BRK.B.csv")) == [("BRK.B", "2024-03-01", 7.5)]


def test_a_zipped_series_and_keys_stored_as_bytes_keep_their_names(tmp_path):
    frame = pd.DataFrame({"date": ["2024-03-01"], "close": 1.5})
    frame.to_csv(tmp_path / "A.csv.zip", index=False)
    frame.assign(symbol=b"A").to_parquet(tmp_path / "p.parquet")
    assert read(tmp_path / "A.csv.zip") == read(tmp_path / "p.parquet") == EXPECTED[:1]


def test_a_bar_counts_from_its_close_time(tmp_path):
    text = "open_time,open,high,low,close,close_time\n1709303400000,1,1,1,2,1709303459999999\n"
    assert read(write(tmp_path, text)) == [("prices", "2024-03-01T14:30:59.999Z", 2)]


def test_a_key_that_sounds_like_a_field_drops_no_other_key(tmp_path):
    path = write(tmp_path, "date,IDX,RATE\n2024-03-01,1,2\n")
    assert read(path) == [("IDX", "2024-03-01", 1), ("RATE", "2024-03-01", 2)]
    assert read(path, columns={"price": "rate"}) == [("prices", "2024-03-01", 2)]


@pytest.mark.parametrize("index", ["date", ""])
@pytest.mark.parametrize("tickers", ["KEY A", "DAY A", "SYM TS", "LOW MID A B", "TIME A"])
def test_tickers_that_sound_like_columns_are_keys(tmp_path, index, tickers):
    keys = tickers.split()
    text = f"{index},{','.join(keys)}\n2024-03-01{',17.5' * len(keys)}\n"
    assert read(write(tmp_path, text)) == [(key, "2024-03-01", 17.5) for key in keys]


def test_a_decimal_option_meant_for_another_file_leaves_a_workbook_alone(tmp_path):
    pd.DataFrame({"date": ["2024-03-01"], "A": [1.234]}).to_excel(tmp_path / "p.xlsx", index=False)
    assert read(tmp_path / "p.xlsx", decimal="comma") == [("A", "2024-03-01", 1.234)]


def test_ecb_and_treasury_layouts(tmp_path):
    ecb = "Date,USD,CYP,\n2024-03-04,1.11,N/A,\n2024-03-01,1.1,N/A,\n"
    assert read_series(write(tmp_path, ecb)).to_dict("list") == {"USD": [1.1, 1.11]}
    treasury = 'Date,"3 Mo","10 Yr"\n03/13/2024,5.5,\n03/01/2024,5.4,4.2\n'
    table = read_series(write(tmp_path, treasury))
    assert list(table) == ["3 Mo", "10 Yr"]
    np.testing.assert_array_equal(table, [[5.4, 4.2], [5.5, np.nan]])


def test_keys_that_look_like_numbers_or_gaps_stay_as_written(tmp_path):
    text = "symbol,date,close\n0005,2024-03-01,1\nNA,2024-03-01,2\nTotal,2024-03-01,3\n"
    assert [key for key, _, _ in read(write(tmp_path, text))] == ["0005", "NA", "Total"]


def test_a_figure_counts_from_its_publication_if_the_file_gives_that(tmp_path):
    text = "date,claims,available\n2024-03-02,210000,2024-03-07\n"
    assert read(write(tmp_path, text), "rates") == [("claims", "2024-03-07", 210000)]


def test_a_series_is_the_last_value_of_each_day(tmp_path):
    text = "time,A\n2024-03-01T16:00:00Z,2\n2024-03-01T10:00:00Z,1\n2024-03-04T10:00:00Z,3\n"
    table = read_series(write(tmp_path, text))
    assert table["A"].to_dict() == {pd.Timestamp("2024-03-01"): 2, pd.Timestamp("2024-03-04"): 3}


@pytest.mark.parametrize("key", ["stock", "permno"])
def test_keys_under_an_unknown_name_are_never_blended(tmp_path, key):
    first, second = ("A", "B") if key == "stock" else ("10001", "10002")
    path = write(tmp_path, f"date,{key},close\n2024-03-01,{first},1\n2024-03-01,{second},2\n")
    with pytest.raises(InputError, match=f"--column symbol={key}"):
        read(path)
    assert [row[0] for row in read(path, columns={"symbol": key})] == [first, second]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("date,A\n", "no rows of data"),
        ("date,A\n2024-03-01,.\n", "every value is missing"),
        ("2024-03-01,1.5\n2024-03-04,1.6\n", "add a first row of column names"),
        ("A,B\n1.5,2.5\n", "no column for 'time' among 'A', 'B'"),
        ("date,open,high,low\n2024-03-01,1,2,3\n", "no column for 'price'"),
        ("date,A,A\n2024-03-01,1,2\n", "column 3 needs a name of its own"),
        ("Title\n\n" + WIDE + "\n2024-03-14,1,x\n", "line 7, column 'B': 'x' is not a number"),
        (WIDE + "2024-03-14,inf,1\n", "line 4, column 'A': 'inf' is beyond the limit"),
        (WIDE + '2024-03-14,"1,5",1\n', "line 4, column 'A': '1,5' .* decimal points"),
        (WIDE + "2024-02-30,1,1\n", "line 4, column 'date': '2024-02-30' is not a date"),
        (WIDE + "2424-03-14,1,1\n", "line 4.*between 1800 and 2199"),
        (WIDE + ",1,1\n", "line 4.*the time is missing"),
        (WIDE + "2024-03-14,1\n", "line 4: 2 fields where the header has 3"),
        (WIDE + '2024-03-14,1,"2\n2024-03-15,1,2\n', "line 4: a quote is opened and never closed"),
        ("symbol,time,price\nA,2024-03-01,1\n,2024-03-01,1\n", "line 3, column 'symbol'"),
        (f"symbol,time,price\n{'A' * 129},2024-03-01,1\n", "longer than 128 characters"),
        (WIDE.encode() + b"2024-03-14,1,\xe9\n", "line 4: not UTF-8.*--encoding cp1252"),
        (WIDE.encode("utf-16"), "line 1: not UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_line_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"prices.csv.*{message}"):
        read(write(tmp_path, text))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("p.xlsx", "not an Excel workbook"),
        ("p.parquet", "not a Parquet file"),
        ("p.dta", "not a Stata file"),
        ("p.csv.gz", "damaged archive"),
        ("p.zip", "damaged archive"),
        ("p.jsonl", "line 1: not one JSON object"),
        ("p.xls", "save it as CSV or .xlsx"),
    ],
)
def test_a_file_that_is_not_what_its_name_says(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, WIDE, name))


@pytest.mark.parametrize("bad", ["{", '{"symbol": "A", "time": "2024-03-01", "price": "x"}'])
def test_a_bad_json_line_is_named(tmp_path, bad):
    text = json.dumps(long_records()) + f"\n\n{bad}\n"
    with pytest.raises(InputError, match=r"p\.jsonl, line 3"):
        read(write(tmp_path, text, "p.jsonl"))


def test_a_workbook_with_two_tables_asks_which_and_errors_name_the_row(tmp_path):
    book = openpyxl.Workbook()
    for page, last in ((book.active, 2), (book.create_sheet("Other"), "soon")):
        for row in (["Title"], ["date", "A"], ["2024-03-01", 1], ["2024-03-04", last]):
            page.append(row)
    book.save(tmp_path / "p.xlsx")
    with pytest.raises(InputError, match="'Sheet', 'Other' with --sheet"):
        read(tmp_path / "p.xlsx")
    assert len(read(tmp_path / "p.xlsx", sheet="sheet")) == 2
    with pytest.raises(InputError, match="sheet 'Other', row 4, column 'A': 'soon'"):
        read(tmp_path / "p.xlsx", sheet="Other")


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "key", "column", "skipped"),
    [
        ("ecb_eurofxref_hist", "ZAR", "ZAR", None),
        ("fred_dot_missing_wti_usdates", "DCOILWTICO", "DCOILWTICO", None),
        ("fred_new_blank_missing_dgs10", "DGS10", "DGS10", None),
        ("fred_new_blank_missing_sp500", "SP500", "SP500", None),
        ("ofr_fsi", "OFR FSI", "OFR FSI", None),
        ("stooq_spx", "stooq_spx", "Zamkniecie", None),
        ("treasury_daily_rates", "10 Yr", "10 Yr", None),
        ("yahoo_classic_hsi", "yahoo_classic_hsi", "Adj Close", None),
        ("yfinance_multiheader_spx", "^SPX", "Adj Close", [1, 2]),
    ],
)
def test_real_downloads_load_as_they_are(data_folder, name, key, column, skipped):
    path = data_folder / "downloads" / f"{name}.csv"
    told = pd.read_csv(path, index_col=0, parse_dates=True, na_values=".", skiprows=skipped)
    expected = told[column].dropna().to_dict()
    assert read_series(path)[key].dropna().to_dict() == pytest.approx(expected, rel=1e-15)
    assert notes(path) == ""


@pytest.mark.parametrize("table", [WIDE, LONG.reset_index().set_index("symbol").to_csv()])
@pytest.mark.parametrize(
    "footnote", ["Source: a bank, 2024", "Note: closes, in dollars, as traded, and unaudited"]
)
def test_a_footnote_may_hold_the_delimiter(tmp_path, table, footnote):
    assert sorted(read(write(tmp_path, f"{table}{footnote}\n(c) 2024\n"))) == EXPECTED


def test_a_closing_row_of_averages_is_left_out_with_a_note(tmp_path):
    path = write(tmp_path, WIDE + "Average,1,2\n")
    assert sorted(read(path)) == EXPECTED
    assert "left out 1 row of notes round the table, at line 4" in notes(path)


def test_a_zero_among_recent_epoch_counts_is_no_time(tmp_path):
    with pytest.raises(InputError, match="line 3, column 'time': '0' is not a date"):
        read(write(tmp_path, "time,A\n1709303400,1\n0,2\n1709389800,3\n"))


@pytest.mark.parametrize("adjusted", ["Adj Close", "adj_price"])
def test_a_price_beside_an_adjusted_one_is_the_traded_close(tmp_path, adjusted):
    path = write(tmp_path, f"date,price,{adjusted}\n2024-03-01,180,90\n2024-03-04,90,90\n")
    assert [value for _, _, value in read(path)] == [90, 90]
    assert [value for _, _, value in read(path, columns={"price": "price"})] == [180, 90]
    with Timeline([("prices", path)]) as timeline:
        assert list(timeline.reconcile(Desk(), declare=True).prices["prices"].splits.values()) == [
            2
        ]


def test_a_numbered_second_security_is_asked_about(tmp_path):
    rows = "A,2024-03-01,10,71\nA,2024-03-01,990,72\nA,2024-03-04,10,71\nA,2024-03-05,10,71\n"
    with pytest.raises(InputError, match="--where security_id=71"):
        read(write(tmp_path, "symbol,date,close,security_id\n" + rows))


@pytest.mark.parametrize("row", ["NaT,3,4", "March 5th,$3,$4", "March 5th,$3,"])
def test_a_last_row_with_a_bad_date_is_no_footnote(tmp_path, row):
    with pytest.raises(InputError, match="line 4, column 'date'"):
        read(write(tmp_path, WIDE + row))


def test_a_last_key_that_looks_like_a_remark_is_a_key(tmp_path):
    text = "symbol,date,price\nA,2024-03-01,1\nNOTE:X,2024-03-01,3\n"
    assert read(write(tmp_path, text))[-1] == ("NOTE:X", "2024-03-01", 3)


@pytest.mark.parametrize("value", ["price", "close"])
@pytest.mark.parametrize("flags", [("1", "0"), ("yes", "no"), ("True", "True")])
def test_a_flag_named_adjusted_is_no_price(tmp_path, value, flags):
    text = "date,{},adjusted\n2024-03-01,5,{}\n2024-03-04,6,{}\n".format(value, *flags)
    assert [value for _, _, value in read(write(tmp_path, text))] == [5, 6]
