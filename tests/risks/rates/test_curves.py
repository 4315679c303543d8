"""Binding curves, and their level, slope and inversion."""

import numpy as np
import pandas as pd
import pytest

from foreshock import replay
from foreshock.desk import parse_desk
from foreshock.engine import Engine
from foreshock.errors import DeskError
from foreshock.feeds.events import Command
from foreshock.times import parse_time
from tests.desks import Run, desk_of, start

ONLY = ["yield_curve"]
DAYS = pd.bdate_range("2020-01-06", periods=700).strftime("%Y-%m-%d")
TABLE = '[curves.US]\n2y = "short"\n10y = "long"\n'


def quotes(columns, first=0):
    """Daily rows from each key's list, in which None is a day without a quote."""
    rows = [
        (key, DAYS[first + place], value)
        for key, values in columns.items()
        for place, value in enumerate(values)
        if value is not None
    ]
    return sorted(rows, key=lambda row: row[1])


def last(run, metric="slope", curve="US"):
    return run.history("yield_curve", curve, metric)[-1]


def notes(run):
    return [str(one) for one in run.engine.diagnostics() if "curve" in one.subject]


@pytest.mark.parametrize("stream", ["rates", "prices"])
@pytest.mark.parametrize(
    ("text", "short", "long"),
    [(TABLE, "short", "long"), ("", "DGS2", "DGS10"), ("", "2 Yr", "10 Yr"), ("", "y2y", "^TNX")],
)
def test_a_curve_is_bound_by_its_table_or_by_usual_names(stream, text, short, long):
    run = start(text, ONLY).feed(**{stream: quotes({short: [4.5], long: [4.1]})})
    figures = [last(run, metric)[1] for metric in ("slope", "level", "inversion", "inverted_days")]
    assert figures == [-0.4, 4.1, 0.4, 1]
    assert run.alerts[0].summary == "Yield curve inversion: US 10y is 4.10%, 40 bp under 2y"
    assert notes(run) == []


def test_countries_are_kept_apart_and_a_lone_yield_or_a_share_is_no_curve():
    rates = quotes({"DE2Y": [-0.7], "DE10Y": [-0.2], "JP2Y": [0.1], "JP10Y": [1], "DGS10": [4]})
    run = start(only=ONLY).feed(quotes({"3M": [95]}), rates)
    assert list(run.engine.view.curves) == ["DE", "JP"]
    assert (last(run, curve="DE")[1], last(run, curve="JP")[1], notes(run)) == (0.5, 0.9, [])


def test_a_price_that_is_declared_to_be_something_else_is_no_yield():
    run = start('[prices."US*"]\nclass = "commodity"\n', ONLY)
    assert not run.feed(quotes({"US2Y": [112], "US10Y": [104]})).engine.view.curves


def test_a_table_replaces_the_curve_that_its_names_would_make():
    rates = quotes({"US2Y": [4], "US5Y": [4.1], "US10Y": [4.2], "US30Y": [4.3]})
    run = start('[curves.bonds]\n2y = "US2Y"\n10y = "US10Y"\n', ONLY).feed(rates=rates)
    assert list(run.engine.view.curves) == ["bonds"]


def test_a_late_tenor_makes_no_false_slope():
    falling = [4.0, 3.9, 3.6, 3.3, 3.0]
    run = start(only=ONLY)
    for place, level in enumerate(falling):
        late = [("US2Y", DAYS[place - 1], falling[place - 1] - 0.1)] if place else []
        neighbour = [("US1Y", DAYS[place], 9)] if place else []
        run.at(DAYS[place], rates=[*late, *neighbour, ("US10Y", DAYS[place], level)])
    assert run.history("yield_curve", "US", "slope") == [(day, 0.1, "live") for day in DAYS[:4]]
    assert run.alerts == []


def test_every_slope_is_that_of_one_day_whatever_is_missing():
    random = np.random.default_rng(0)
    table = pd.DataFrame(4 + random.normal(0, 0.03, (300, 3)).cumsum(0), DAYS[:300])
    table.columns = ["US2Y", "US5Y", "US10Y"]
    truth = table["US10Y"] - table["US2Y"]
    patchy = table.astype(object).mask(random.random(table.shape) < 0.15, None)
    run = start(only=ONLY).feed(rates=quotes(patchy.to_dict("list")))
    known = {day: v for day, v, _ in run.history("yield_curve", "US", "slope") if v is not None}
    assert known == pytest.approx(truth[patchy[["US2Y", "US10Y"]].notna().all(axis=1)].to_dict())


def test_a_dead_end_is_unknown_and_resolves_nothing_but_another_tenor_may_end():
    live = {"US2Y": [4.5] * 20, "US5Y": [4.4] * 20, "US10Y": [4.1] * 10 + [4.3] * 10}
    run = start(only=ONLY).feed(rates=quotes(live | {"US5Y": [4.4] * 5}))
    assert last(run) == (DAYS[19], -0.2, "live")
    run = start(only=ONLY).feed(rates=quotes(live | {"US2Y": [4.5] * 5}))
    assert (None, "stale") in [row[1:] for row in run.history("yield_curve", "US", "slope")]
    assert last(run)[1] is None
    assert [alert.state for alert in run.alerts if alert.key == "US"] == ["firing"]


def test_a_second_publisher_stands_in_for_one_that_stops():
    rates = quotes({"DGS2": [4] * 20, "DGS10": [4.5] * 5, "^TNX": [4.5] * 10 + [4.6] * 10})
    assert last(start(only=ONLY).feed(rates=rates)) == (DAYS[19], 0.6, "live")


def test_a_missing_tenor_is_interpolated_and_never_extrapolated():
    run = start(only=ONLY).feed(rates=quotes({"DGS1": [3], "DGS5": [4], "DGS10": [5]}))
    assert last(run)[1] == 1.75
    caveat = run.engine.explain("yield_curve", "US").caveat
    assert caveat == "2y interpolated from 1y at 3.00% and 5y at 4.00%"
    assert "no 2y yield, so it is read off a line between 1y and 5y" in notes(run)[0]
    rates = quotes({"AU3Y": [3], "AU10Y": [5]})
    run = start(only=ONLY).feed(rates=rates)
    assert (last(run, curve="AU")[1], last(run, "level", "AU")[1]) == (None, 5)
    assert any("AU has no 2y yield, nor one on each side" in note for note in notes(run))
    run = start('[monitors.yield_curve]\nshort = "3y"', ONLY).feed(rates=rates)
    assert last(run, curve="AU")[1] == 2


def test_a_flat_curve_pages_once_and_resolves_when_it_is_clearly_steep():
    slopes = [0.1, *[-0.02, 0.1] * 10, 0.24, 0.25]
    run = start(only=ONLY).feed(rates=quotes({"US2Y": [4] * 23, "US10Y": [4 + s for s in slopes]}))
    changes = [(alert.state, alert.value) for alert in run.alerts]
    assert changes == [("firing", -0.02), ("resolved", 0.25)]


def test_an_inversion_is_timed_past_the_window_through_a_brief_recovery_and_a_restart():
    run = start(only=ONLY).feed(rates=quotes({"US2Y": [4] * 400, "US10Y": [4.1] + [3.9] * 399}))
    restarted = Run(Engine(run.engine.desk))
    restarted.engine.restore(run.engine.snapshot())
    for hour, long in (("14", 4.01), ("15", 3.95)):
        time = f"{DAYS[400]}T{hour}:00Z"
        restarted.at(time, rates=[("US2Y", time, 4), ("US10Y", time, long)])
    lasted = (pd.Timestamp(DAYS[400]) - pd.Timestamp(DAYS[1])).days + 1
    assert restarted.values("yield_curve", "US", "inverted_days") == [0, lasted]


def test_a_curve_that_leaves_is_unknown():
    run = start(TABLE, ONLY).feed(rates=quotes({"short": [4.5], "long": [4.1]}))
    changed = Run(Engine(desk_of("", ONLY)))
    changed.engine.restore(run.engine.snapshot())
    changed.at(DAYS[1])
    assert last(changed)[1:] == (None, "stale")
    assert changed.changes == [("CurveInverted", "US", "resolved")]

    run = start(only=ONLY).feed(rates=quotes({"A": [1], "US2Y": [4], "US10Y": [4.5]}))
    for day, key, slope in ((DAYS[1], "A", 0.6), (DAYS[2], "US2Y", None)):
        command = Command("*", "retire", parse_time(day)[0], {"keys": [key]})
        run.at(day, rates=[("US2Y", day, 4), ("US10Y", day, 4.6)], commands=[command])
        assert last(run)[1] == slope


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        ('ten = "A"', "'ten' is no tenor"),
        ('0y = "A"', "'0y' is no tenor"),
        ("2y = 4.5", "2y takes the name of a series"),
        ('12m = "A"\n1y = "B"', "12m and 1y are the same tenor"),
        ('1.5m = "A"', "a tenor with a point in it needs quotes"),
        ("", "a curve is a table"),
    ],
)
def test_a_mistake_in_the_table_is_named(lines, complaint):
    with pytest.raises(DeskError, match=f"desk: curves.US: {complaint}"):
        parse_desk(f"[curves.US]\n{lines}")


def test_a_misspelt_or_misplaced_series_is_named():
    text = '[curves.US]\n2y = "US5Y"\n10y = "US1OY"\n'
    run = start(text, ONLY).feed(rates=quotes({"US5Y": [4], "US10Y": [4.1]}))
    found = "\n".join(notes(run))
    assert "curves.US.10y: no rate or price is named 'US1OY'" in found
    assert "did you mean 'US10Y'?" in found
    assert "curves.US.2y: 'US5Y' is taken for this tenor, though its name says 5y" in found
    assert last(run)[1] is None


@pytest.mark.data
@pytest.mark.parametrize(
    ("file", "short", "long"),
    [
        ("rates/treasury_curve.csv.gz", "y2y", "y10y"),
        ("rates/treasury_fred.csv.gz", "DGS2", "DGS10"),
        ("markets/treasury_daily.csv", "y2y", "y10y"),
        ("downloads/treasury_daily_rates.csv", "2 Yr", "10 Yr"),
    ],
)
def test_publishers_files_need_no_desk_file(data_folder, file, short, long):
    table = pd.read_csv(data_folder / file, index_col=0, parse_dates=True).sort_index()
    table = table.loc["2000":"2002"]
    scores = replay(rates=table, config=desk_of("", ONLY)).scores
    slopes = scores[scores["metric"] == "slope"]["value"]
    assert slopes.tolist() == pytest.approx((table[long] - table[short]).dropna().tolist())
