"""One key with two values at one time, and one row with two candidates for its value."""

import re
import shlex

import pytest
from typer.testing import CliRunner

from foreshock.cli import build_app
from foreshock.errors import InputError
from foreshock.files import lines
from tests.files.layouts import notes, read, write

BOARD = (
    "SYMBOL, SERIES, DATE, OPEN_PRICE, HIGH_PRICE, LOW_PRICE, LAST_PRICE, CLOSE_PRICE\n"
    "BANK, EQ, 13-Mar-2024, 1, 1, 1, 31, 30\n"
    "BANK, N1, 13-Mar-2024, 2, 2, 2, 991, 990\n"
    "MILL, BE, 13-Mar-2024, 3, 3, 3, 8, 7\n"
    "BANK, EQ, 14-Mar-2024, 4, 4, 4, 33, 32\n"
)


def test_a_second_security_under_one_symbol_gets_a_question_whose_fix_works(tmp_path):
    command = ["replay", "--prices", str(write(tmp_path, BOARD)), "--out", str(tmp_path / "out")]
    question = str(CliRunner().invoke(build_app(), command).exception)
    assert "line 2: 'BANK' at 2024-03-13 is 30 where 'SERIES' is 'EQ' and 990 where" in question
    fix = shlex.split(re.search(r"--where \S+", question)[0])
    result = CliRunner().invoke(build_app(), command + fix)
    assert "Replayed 2 events" in result.output
    assert "left out 2 rows in which 'SERIES' is not 'EQ', the first at line 3" in result.output


def test_rows_are_chosen_by_any_of_several_values(tmp_path):
    path = write(tmp_path, BOARD)
    assert [row[2] for row in read(path, where={"series": ["EQ", "BE"]})] == [30, 7, 32]
    with pytest.raises(InputError, match="no row meets --where series; it holds 'EQ', 'N1'"):
        read(path, where={"series": "E"})
    with pytest.raises(InputError, match="no file has a column 'seires'"):
        read(path, where={"series": "EQ", "seires": "EQ"})


@pytest.mark.parametrize("time", ["2024-03-1{}", "2024-03-13T10:0{}:00Z"])
@pytest.mark.parametrize(
    ("column", "first", "second"),
    [
        ("exchange", "XLON", "XNYS"),
        ("ccy", "GBP", ""),
        ("expiry", "2024-06-21", "2024-09-20"),
        ("strike", "100", "105"),
        ("security", "10001", "10002"),
    ],
)
def test_any_column_that_tells_rows_apart_is_asked_about(
    tmp_path, monkeypatch, time, column, first, second
):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 128)
    text = f"symbol,time,price,{column}\n" + "".join(
        f"A,{time.format(n)},{price},{label}\n"
        for label, price in ((first, 10), (second, 13))
        for n in range(3, 8)
    )
    path = write(tmp_path, text)
    with pytest.raises(InputError, match=f"--where {column}={first}"):
        read(path)
    assert {price for _, _, price in read(path, where={column: second})} == {13}


@pytest.mark.parametrize(
    ("column", "first", "second"),
    [("", "", ""), ("volume", "900", "950"), ("note", "", "corrected"), ("name", "A Inc", "A Inc")],
)
def test_a_plain_repeat_is_a_correction_and_is_reported(tmp_path, column, first, second):
    text = f"symbol,date,close,{column}\nA,2024-03-01,9,{first}\nA,2024-03-04,1,{first}\n"
    path = write(tmp_path, f"{text}A,2024-03-04,10,{second}\n")
    assert read(path)[-1] == ("A", "2024-03-04", 10)
    assert re.search(r"1 row for a correction.*'A' at 2024-03-04 \(line 3\)", notes(path))


def test_equal_repeats_and_trades_of_one_moment_are_no_conflict(tmp_path):
    assert notes(write(tmp_path, "date,A\n2024-03-01,1\n2024-03-01,1\n")) == ""
    trades = "symbol,time,price,size,venue\nA,1709303400,10,5,P\nA,1709303400,10.01,7,Q\n"
    assert notes(write(tmp_path, trades)) == ""


def test_files_that_disagree_are_reported(tmp_path):
    old = write(tmp_path, "date,A\n2024-03-01,1\n2024-03-04,2\n", "old.csv")
    new = write(tmp_path, "date,A\n2024-03-01,1\n2024-03-04,3\n", "new.csv")
    assert re.search("1 row for a correction of one in an earlier file.*03-04", notes(old, new))


@pytest.mark.parametrize(
    ("kind", "text", "field"),
    [
        ("rates", "series,date,price,yield\nT,2024-03-01,98.5,4.2\n", "value"),
        ("prices", "symbol,date,mid,last\nT,2024-03-01,98.5,4.2\n", "price"),
        ("prices", "date,value,open,high,last\n2024-03-01,98.5,1,1,4.2\n", "price"),
    ],
)
def test_several_candidates_for_the_value_get_a_question(tmp_path, kind, text, field):
    path, last = write(tmp_path, text), text.split()[0].split(",")[-1]
    with pytest.raises(InputError, match=f"could be any of the columns.*--column {field}="):
        read(path, kind)
    assert read(path, kind, columns={field: last})[0][2] == 4.2


def test_several_candidates_for_an_amount_get_a_question(tmp_path):
    with pytest.raises(InputError, match="amount could be any of the columns 'Loss' and 'Total'"):
        notes(write(tmp_path, "date,Loss,Total\n2024-03-01,5,7\n"), kind="claims")


def test_two_figures_for_one_period_are_a_correction_unless_a_column_tells_them_apart(tmp_path):
    text = "entity,series,period,time,value,unit\nGB,debt,2006,2007-03-30,80,GDP\n"
    text += "GB,debt,2006,2007-03-30,95,{}\n"
    assert "1 row for a correction" in notes(write(tmp_path, text.format("GDP")), kind="indicators")
    with pytest.raises(InputError, match=r"both 80 and 95.*--where COLUMN=VALUE on 'unit'"):
        notes(write(tmp_path, text.format("GBP")), kind="indicators")
