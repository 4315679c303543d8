import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreshock.errors import InputError
from foreshock.files import ReadOptions
from foreshock.risks.banking.training.dataset import Recipe, banking_rows
from foreshock.training.recipes import load_job
from tests.risks.banking.panels import CODES, download, macrohistory, rows_of, world_bank

JST = macrohistory()


def read(table, folder, recipe="crisis-jst"):
    table.to_csv(folder / "panel.csv", index=False)
    return rows_of(recipe, folder / "panel.csv")


def test_outcomes_and_features_follow_the_protocol(tmp_path):
    rows, _ = read(JST, tmp_path)
    # Crises start in 1994 and 2007, and the data ends in 2012.
    assert rows.loc["GBR"].loc[1991:, "outcome"].to_dict() == {
        1991: 0,
        1992: 1,
        1993: 1,
        **dict.fromkeys(range(1999, 2005), 0),
        2005: 1,
        2006: 1,
    }
    table = JST.set_index(["year", "iso"])
    ratio = table["tloans"] / table["gdp"]
    change, row = ratio[2006] - ratio[2004], rows.loc["GBR", 2006]
    assert row["credit"] == pytest.approx(change["GBR"])
    assert row["global_credit"] == pytest.approx(change.drop("GBR").mean())
    assert row["shares"] == pytest.approx((1 + table["eq_tr"][[2005, 2006]][:, "GBR"]).prod() - 1)


@pytest.mark.parametrize("suffix", ["xlsx", "dta"])
def test_macrohistory_reads_alike_in_each_of_its_formats(tmp_path, suffix):
    path = tmp_path / f"JSTdatasetR6.{suffix}"
    if suffix == "dta":
        JST.to_stata(path, write_index=False)
    else:
        with pd.ExcelWriter(path) as book:
            described = pd.DataFrame({"name": JST.columns, "meaning": "A variable"})
            described.to_excel(book, sheet_name="Variable description", index=False)
            JST.to_excel(book, sheet_name="Data", index=False)
    pd.testing.assert_frame_equal(rows_of("crisis-jst", tmp_path)[0], read(JST, tmp_path)[0])


@pytest.mark.parametrize("dates", ["dummy", "list"])
def test_world_bank_downloads_read_like_the_tidy_panel(tmp_path, dates):
    panel = world_bank()
    for column, code in CODES.items():
        with zipfile.ZipFile(tmp_path / f"API_{code}_DS2_en_csv_v2_1.zip", "w") as archive:
            archive.writestr(f"API_{code}_DS2_en_csv_v2_1.csv", download(panel, column, code))
            archive.writestr(f"Metadata_Country_API_{code}.csv", '"Country Code","Region",\n')
    if dates == "dummy":
        lasting = panel.groupby("iso")["banking_crisis_start"].rolling(3, min_periods=1).max()
        text = download(panel.assign(crisis=lasting.to_numpy()), "crisis", "GFDD.OI.19")
        (tmp_path / "API_GFDD.OI.19_DS32_en_csv_v2_1.csv").write_text(text, "utf-8")
    else:
        listed = panel.query("banking_crisis_start == 1")[["iso", "year"]].assign(type="banking")
        ends = pd.DataFrame({"iso": "AAA", "year": [1960, 2012], "type": "currency"})
        pd.concat([listed, ends]).to_csv(tmp_path / "laeven_valencia_crises.csv", index=False)
    found, _ = rows_of("crisis-world-bank", tmp_path)
    pd.testing.assert_frame_equal(found, read(panel, tmp_path, "crisis-world-bank")[0])


def test_a_gap_is_reported_and_nothing_is_computed_across_it(tmp_path):
    rows, notes = read(JST.query("not (iso == 'GBR' and year == 2001)"), tmp_path)
    assert "GBR between 2000 and 2002" in notes[0]
    assert rows.loc["GBR"].loc[1999:].index.tolist() == [2004, 2005, 2006]


@pytest.mark.parametrize(
    ("spoilt", "message"),
    [
        (pd.concat([JST, JST.iloc[[3]]]), "repeats AAA 1963"),
        (JST.assign(crisisJST=0), "followed by a crisis"),
        (JST.assign(crisisJST=2), "AAA 1960 is 2; it must be 0 or 1"),
        (JST.drop(columns="crisisJST"), "no crisis dates; add a column named crisisJST"),
        (JST.rename(columns={"tloans": "loans"}), "credit, which needs the columns: tloans"),
        (JST.rename(columns={"iso": "place"}), "needs the columns iso and year"),
        (JST.replace({"year": {1961: 61}}), "data row 2: expected a country code and a year"),
        (JST.assign(gdp=JST["gdp"].astype(object).mask(JST.index == 2, "big")), "gdp of AAA 1962"),
    ],
)
def test_a_bad_panel_gets_a_clear_message(tmp_path, spoilt, message):
    with pytest.raises(InputError, match=message):
        read(spoilt, tmp_path)


@settings(max_examples=25)
@given(
    st.integers(0, len(JST) - 1),
    st.sampled_from(list(JST.columns)),
    st.sampled_from(["", "..", "inf", "-1e308", "0", "2006.5", "2006-01-01"]) | st.text(max_size=4),
)
def test_any_one_cell_is_read_or_refused(tmp_path_factory, row, column, cell):
    table = JST.astype(object)
    table.loc[row, column] = cell
    try:
        rows, _ = read(table, tmp_path_factory.getbasetemp())
    except InputError:
        return
    assert not np.isinf(rows.to_numpy()).any()


@pytest.mark.data
def test_release_3_has_the_published_positives(data_folder):
    rows, _ = rows_of("crisis-jst", next(data_folder.rglob("jst_r3.csv")))
    # The paper's 1,249 rows count 17 countries in two last years whose outcomes were unknown.
    assert (len(rows), rows["outcome"].sum()) == (1249 - 2 * 17, 95)


def test_the_options_for_files_reach_the_daily_yields(tmp_path):
    yields = pd.DataFrame({"date": pd.bdate_range("2000", "2001"), "y10y": 1.0, "y3m": -0.5})
    for name, table in ("panel.csv", world_bank()), ("treasury_daily.csv", yields):
        table.assign(é=1).to_csv(tmp_path / name, index=False, encoding="cp1252")
    job = load_job(
        "crisis-world-bank", [*tmp_path.iterdir()], reading=ReadOptions(encoding="cp1252")
    )
    rows, _ = banking_rows(job, job.recipe(Recipe))
    assert rows.features["us_slope"].dropna().unique().tolist() == [1.5]
