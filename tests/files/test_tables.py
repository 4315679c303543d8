import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock.errors import InputError
from foreshock.files import lines, read_table
from tests.files.layouts import write


def test_each_column_is_typed_by_what_it_holds(tmp_path):
    text = "Loans\n\nid;iso;year;rate;due;\n007;NA;2006;1,5;31.03.2007;\n008;GB;2007;..;;\n"
    table = read_table(write(tmp_path, text))
    assert list(table) == ["id", "iso", "year", "rate", "due"]
    assert table.iloc[0].tolist() == ["007", "NA", 2006, 1.5, pd.Timestamp("2007-03-31")]
    assert table.iloc[1].isna().tolist() == [False, False, False, True, True]
    assert table["year"].dtype == np.int64


def test_the_world_bank_layout(tmp_path):
    text = (
        '"Data Source","Indicators",\n\n"Last Updated Date","2024-03-28",\n\n'
        '"Country Name","Country Code","Indicator Name","Indicator Code","1960","1961",\n'
        '"Korea, Rep.","KOR","Credit","FS.AST","","4.5",\n'
    )
    table = read_table(write(tmp_path, text))
    assert table[["Country Name", "1961"]].to_numpy().tolist() == [["Korea, Rep.", 4.5]]


def test_a_table_of_words_keeps_every_row(tmp_path):
    table = read_table(write(tmp_path, "risk,shift\nhigh,day\nlow,time\n"))
    assert table.to_dict("list") == {"risk": ["high", "low"], "shift": ["day", "time"]}


def test_a_word_in_a_column_that_must_be_numbers_is_named(tmp_path):
    with pytest.raises(InputError, match="line 3, column 'Age': 'old' is not a number"):
        read_table(write(tmp_path, "Age,y\n31,0\nold,1\n"), numbers=["age"])


def test_two_columns_of_one_name_are_refused(tmp_path):
    with pytest.raises(InputError, match="2 columns are named 'a'"):
        read_table(write(tmp_path, "a,a\n1,2\n"))


WORDS = st.text('ab ,;"\n', max_size=12).map("<{}>".format)
NUMBERS = st.floats(-1e100, 1e100)


@given(
    st.lists(st.tuples(NUMBERS, WORDS), min_size=1, max_size=30),
    st.sampled_from(",;\t"),
    st.sampled_from([64, 2**20]),
)
def test_what_pandas_writes_comes_back_wherever_blocks_end(tmp_path_factory, rows, mark, block):
    table = pd.DataFrame([(0.5, "<>"), *rows], columns=["number", "words"])
    path = write(tmp_path_factory.getbasetemp(), table.to_csv(index=False, sep=mark))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_BYTES", block)
        assert read_table(path).to_dict("list") == table.to_dict("list")


@pytest.mark.data
@pytest.mark.parametrize("name", ["credit/credit_approval_crx", "macro/jst_r3"])
def test_real_tables_read_as_pandas_reads_them(data_folder, name):
    path = data_folder / f"{name}.csv"
    pd.testing.assert_frame_equal(read_table(path), pd.read_csv(path), check_dtype=False)


def test_dates_below_many_blanks_are_dates():
    table = read_table(pd.DataFrame({"n": range(301), "closed": [None] * 300 + ["1 Mar 2024"]}))
    assert table["closed"].dropna().tolist() == [pd.Timestamp("2024-03-01")]


def test_dates_that_whole_blocks_lack_are_dates(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 100)
    table = read_table(write(tmp_path, "n,closed\n" + "1,\n" * 99 + "2,2024-03-01\n" + "1,\n" * 99))
    assert table["closed"].dropna().to_dict() == {99: pd.Timestamp("2024-03-01")}


@pytest.mark.parametrize("written", ["2024-03-01T14", "2024-03-01T1400Z", "20240301T150000+01"])
@pytest.mark.parametrize("missing", ["NA", "NaT", "?"])
def test_iso_times_beside_marks_for_missing_ones_are_times(tmp_path, written, missing):
    table = read_table(write(tmp_path, f"n,closed\n1,{missing}\n2,{written}\n"))
    assert table["closed"].dropna().to_dict() == {1: pd.Timestamp("2024-03-01 14:00")}
