"""The next hour's forecast, from a file of simulated bars to a desk."""

import numpy as np
import pandas as pd
import pytest

from foreshock import replay
from foreshock.errors import DeskError, InputError
from foreshock.models import SHIPPED
from foreshock.models.fuzzy_network import load_model
from foreshock.training.recipes import load_job, run
from tests.desks import desk_of, start
from tests.evaluation.recomputing import assert_figures_follow_from_predictions


def simulated(seed, every="5min", days=6):
    """About 1% a day, with spells of a few hours that are twelve times as volatile."""
    random = np.random.default_rng(seed)
    times = pd.date_range("2024-01-01", f"2024-01-{days + 1:02}", freq=every, tz="UTC")[1:]
    spells = random.choice([1, 12], 8 * days + 1, p=[0.9, 0.1])
    volatility = (
        0.01 * np.sqrt(days / len(times)) * spells[np.arange(len(times)) * 8 * days // len(times)]
    )
    return pd.Series(100 * np.exp(random.normal(0, volatility).cumsum()), times).round(4)


def write(path, **series):
    tables = [pd.DataFrame({"symbol": key, "price": each}) for key, each in series.items()]
    pd.concat(tables).sort_index(kind="stable").rename_axis("time").to_csv(path)
    return path


def judged(path, out, **changes):
    run(load_job("shock", [path], out, {"protocol": "trained"} | changes), "evaluate")
    table = pd.read_csv(out / "predictions.csv", parse_dates=["time"])
    return table.set_index(["key", "time"]).sort_index()


def served(text="", **sources):
    scores = replay(**sources, config=desk_of(text, only=["shock"]), every_step=True).scores
    scores = scores[scores["metric"] == "probability"]
    minutes = scores["time"].dt.floor("min")
    return scores.assign(time=minutes).set_index(["key", "time"])["value"].sort_index()


def rows_of(closes, key="A"):
    return [(key, f"{time:%FT%T}Z", close) for time, close in closes.items()]


def test_a_replay_gives_the_forecasts_that_were_judged(tmp_path):
    series = {"A": simulated(0), "B": simulated(1, "1min", 2), "C": simulated(2, "1h", 12)}
    for closes in series.values():
        closes.iloc[200] *= 1.2  # A bad tick, and then a real jump.
        closes.iloc[250:] *= 0.93
    path = write(tmp_path / "bars.csv", **series)
    expected = judged(path, tmp_path / "out")["probability"]
    assert expected.groupby("key").size().min() > 250
    assert expected.max() > 100 * expected.min()
    # A bar that is held as a doubtful jump changes no score.
    found = served(prices=path).unstack("key").ffill().unstack()
    np.testing.assert_allclose(found[expected.index], expected, rtol=1e-9)


def test_the_outcome_is_a_move_within_twelve_bars_that_lasts_and_no_forecast_sees_it(tmp_path):
    times = simulated(0).index
    calm = pd.Series(100 + 0.01 * (np.arange(len(times)) % 2), times)
    jolted = calm.copy()
    jolted.iloc[500] *= 1.1
    jolted.iloc[1000:] *= 0.9
    rows = judged(write(tmp_path / "bars.csv", A=calm, B=jolted), tmp_path / "out")
    assert rows.index[rows["outcome"] == 1].tolist() == [("B", time) for time in times[988:1000]]
    assert rows.loc["A"].index[-1] == times[-13]
    chances = rows["probability"].unstack("key")[: times[499]]
    assert chances["A"].equals(chances["B"])


@pytest.mark.parametrize("stream", ["prices", "rates"])
def test_a_desk_serves_a_model_that_was_trained_on_its_own_bars(tmp_path, stream):
    series = {key: simulated(seed) - 100 * (stream == "rates") for seed, key in enumerate("ABC")}
    path = write(tmp_path / "bars.csv", **series)
    run(load_job("shock", [path], tmp_path / "own", {"stream": stream}), "train")
    own = str(tmp_path / "own" / "shock.fbn")
    expected = judged(path, tmp_path / "out", stream=stream, **{"judging.model": own})
    found = served(f"[monitors.shock]\nmodel = '{own}'", **{stream: path})
    both = expected.join(found, how="inner")
    assert len(both) > 0.95 * len(expected)
    np.testing.assert_allclose(both["value"], both["probability"], rtol=1e-9)
    assert load_model(own).version != load_model("shock").version


def test_it_is_judged_beside_its_baselines_and_daily_series_are_left_out(tmp_path):
    (bars := tmp_path / "bars").mkdir()
    write(bars / "fast.csv", A=simulated(0), B=simulated(3))
    write(bars / "slow.csv", D=simulated(2, "1D", 30))
    said = run(load_job("shock", [bars], tmp_path / "out"), "evaluate")
    assert assert_figures_follow_from_predictions(tmp_path / "out", said)["auc"] > 0.8
    assert all(words in said for words in ("logistic regression", "base rate", "Left out D"))


@pytest.mark.parametrize(
    ("files", "changes", "cause"),
    [
        (0, {}, "needs bars: pass --data"),
        (1, {}, "every series has too few values within the day"),
        (1, {"stream": ["claims"]}, 'choose "prices" or "rates"'),
    ],
)
def test_data_that_cannot_train_it_is_refused(tmp_path, files, changes, cause):
    data = [write(tmp_path / "daily.csv", D=simulated(2, "1D", 30))] * files
    with pytest.raises(InputError, match=cause):
        run(load_job("shock", data, tmp_path / "out", changes), "train")


def test_a_model_of_something_else_is_refused():
    with pytest.raises(DeskError, match="must come from `foreshock train shock`"):
        start(f"[monitors.shock]\nmodel = '{SHIPPED / 'instrument_stress.fbn'}'")


def test_daily_closes_have_no_forecast_and_lack_nothing_else():
    closes = simulated(4, "1D", 30)
    desk = start(only=["shock", "feed_health", "model_health", "desk_health"])
    desk.feed(prices=[("A", f"{time:%F}", close) for time, close in closes.items()])
    assert {*desk.values("shock", "A", "probability")} == {None}
    assert {status for *_, status in desk.history("shock", "A", "strength")[1:]} == {"live"}
    assert {alert.route for alert in desk.alerts} <= {"risk"}
    assert not [one for one in desk.engine.diagnostics() if "shock" in str(one).lower()]
    assert "hourly" in desk.engine.explain("shock", "A", "probability").notes[0]


@pytest.mark.parametrize(("every", "hours"), [("1min", 4), ("15min", 4), ("1h", 14)])
def test_a_new_key_has_a_forecast_within_its_first_day_and_not_before_it_is_warm(every, hours):
    closes = simulated(5, every, 1)
    known = served(prices=closes.to_frame("A"))["A"].dropna()
    assert hours <= (known.index[0] - closes.index[0]) / pd.Timedelta("1h") <= hours + 3


def test_a_turbulent_hour_raises_the_forecast_and_its_drivers_say_why():
    times = simulated(0, days=3).index
    swings = np.where(np.arange(len(times)) < len(times) - 12, 0.001, 0.008)
    closes = pd.Series(100 * (1 + swings * (np.arange(len(times)) % 2)), times)
    desk = start(only=["shock"]).feed(prices=rows_of(closes))
    *_, before = (chances := desk.values("shock", "A", "probability"))[:-14]
    assert chances[-1] > 10 * before
    why = desk.engine.explain("shock", "A", "probability")
    assert why.drivers[0].name == "volatility"
    assert 0 < why.drivers[0].effect < chances[-1]
    assert why.network[-1].beliefs[-1] == pytest.approx(chances[-1])


def test_the_shipped_model_has_its_card_and_no_evidence_lowers_it():
    model = load_model("shock")
    assert model.version in (SHIPPED / "shock.md").read_text()
    job = load_job("shock")
    assert model.design.provenance.recipe == {"method": job.method, **job.settings}
    chances = model.network.nodes[model.target].table[..., 1]
    assert all((np.diff(chances, axis=axis) > -1e-12).all() for axis in range(chances.ndim))


@pytest.mark.data
def test_the_shipped_model_still_suits_the_evidence_that_the_feeds_give(data_folder, tmp_path):
    """If a change to the paths or to sigma fails this, train the model again."""
    rows = judged(data_folder / "intraday" / "SPY_5m_regular_2018-2020.csv.gz", tmp_path)
    figures = assert_figures_follow_from_predictions(tmp_path)
    assert figures["auc"] > 0.91
    assert figures["skill"] > 0.15
    assert rows["probability"].mean() == pytest.approx(rows["outcome"].mean(), rel=0.25)
