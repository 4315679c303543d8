"""Whatever a reader leaves out is counted and placed."""

import pandas as pd
import pytest

from foreshock.errors import InputError
from foreshock.files import ReadOptions, lines, read_table
from tests.files.layouts import notes, read, write

WIDE = "date,A,B\n2024-03-01,1.5,2\n2024-03-04,1.6,\n"


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (WIDE + "Total,3.1,2\n", "1 row of totals, at line 4"),
        (WIDE + "#2024-03-05,1.7,2,late\n2024-03-06,1,2\n", "figures behind a #, at line 4"),
        ("Latest,1.7\n" + WIDE, "1 row of notes round the table, at line 1"),
        (WIDE.replace("B\n", "B\nUnit,USD,USD\nToday,1.7,2.5\n"), "round the table, at line 3"),
        ("date,A,B\n2024-03-01,1,#REF!\n", "1 column with no known use: 'B'"),
        ("date,Close,A,B\n2024-03-01,1,2,3\n", "2 columns with no known use: 'A' and 'B'"),
        ("symbol,date,price,close\nA,2024-03-01,1,2\n", "1 column with no known use: 'close'"),
        ("date,stock,close\n2024-03-01,A,1\n2024-03-04,B,2\n", "no known use: 'stock'"),
        ("date,Close,Adj Close\n2024-03-01,1,1\n2024-03-04,2,\n", "its two closes, at line 3"),
    ],
)
def test_what_is_left_out_is_named(tmp_path, text, note):
    assert note in notes(write(tmp_path, text))


def test_rows_are_counted_once_however_often_the_file_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 64)
    rows = "A,2024-03-01,1\nA,2024-03-01,2\n" + "B,2024-03-01,N/A\nC,2024-03-01,1\n" * 20
    found = notes(write(tmp_path, "symbol,date,price\n" + rows))
    assert "left out 20 rows with no price, the first at line 4" in found


def test_a_statement_names_only_the_columns_that_it_does_not_use(tmp_path):
    text = "symbol,date,quantity,multiplier,delta\nA,2024-03-01,1,50,0.4\n"
    assert "1 column with no known use: 'delta'" in notes(write(tmp_path, text), kind="positions")


def test_a_workbook_names_the_tables_that_were_passed_over(tmp_path):
    table = pd.DataFrame({"date": ["2024-03-01", "2024-03-04", "Source: us"], "A": [1, 2, None]})
    with pd.ExcelWriter(path := tmp_path / "p.xlsx") as book:
        for name in ("Data", "Revised"):
            table.to_excel(book, sheet_name=name, index=False)
    assert "1 other sheet with a table: 'Revised'" in notes(path)
    assert notes(path, sheet="Data") == ""


def test_those_who_get_only_the_data_are_told_through_the_log(tmp_path, caplog):
    path = write(tmp_path, "name,age,land\nAl,31,GB\nBo,45,FR\nCyd Young,,\n")
    assert read_table(path, ReadOptions(where={"land": "FR"}))["age"].tolist() == [45]
    read(write(tmp_path, WIDE + "Total,3.1,2\n"))
    for note in ("round the table, at line 4", "is not 'FR', at line 2", "1 row of totals"):
        assert note in caplog.text


def test_an_unnamed_column_can_be_chosen_by_its_number(tmp_path):
    path = write(tmp_path, ",settled,A\n2024-03-01,2024-03-05,1.5\n")
    with pytest.raises(InputError, match=r"1 \(unnamed\).*name or number"):
        read(path)
    assert read(path, columns={"time": "1"}) == [("A", "2024-03-01", 1.5)]


def test_a_table_loses_its_totals_but_not_a_company_of_that_name(tmp_path, caplog):
    text = "firm,loss\nShell,5.5\nEni,2\nTotal,{}\n"
    assert read_table(write(tmp_path, text.format(4)))["loss"].tolist() == [5.5, 2, 4]
    assert read_table(write(tmp_path, text.format(7.5)))["loss"].tolist() == [5.5, 2]
    assert "1 row of totals, at line 4" in caplog.text


def test_an_indicator_with_no_value_is_reported(tmp_path):
    text = "entity,series,period,time,value\nGB,debt,2006,2007-03-30,1\nFR,debt,2006,2007-03-30,\n"
    assert "1 row with no value, at line 3" in notes(write(tmp_path, text), kind="indicators")
