"""Replay as its users call it, checked against pandas."""

import base64
import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import foreshock
from foreshock.cli import build_app
from foreshock.demo.markets import real_prices
from foreshock.desk import parse_desk
from foreshock.engine import Engine, Outcome
from foreshock.errors import DeskError, InputError
from foreshock.monitors import Notice
from foreshock.replays import Recorder
from tests.desks import desk_of

PLAIN = ["feeds", "rates", "rolling"]


@pytest.fixture(scope="module")
def desk():
    return desk_of(only=PLAIN)


@pytest.fixture(scope="module")
def prices():
    """Calm days, in which A falls 15% on the 101st."""
    moves = np.random.default_rng(1).normal(0, 0.01, (120, 7))
    moves[100, 0] = -0.15
    days = pd.bdate_range("2024-01-01", periods=120, name="date", unit="ms")
    return pd.DataFrame(100 * np.cumprod(1 + moves, axis=0), days, list("ABCDEFG"))


def command(*arguments):
    arguments = ["replay", *map(str, arguments)]
    return CliRunner().invoke(build_app(), arguments, catch_exceptions=False)


def column(scores, key, metric):
    return scores[(scores.key == key) & (scores.metric == metric)].set_index("time")


def plots(page):
    """The text in each image of a report."""
    images = map(base64.b64decode, re.findall(r'base64,([^"]+)', page))
    return ["".join(ElementTree.fromstring(image).itertext()) for image in images]


def test_the_command_writes_scores_alerts_and_a_report(tmp_path, prices):
    prices.to_csv(tmp_path / "prices.csv")
    result = command("--prices", tmp_path / "prices.csv", "--out", tmp_path / "out")
    assert "Replayed 840 events" in result.stdout
    assert "1  SharpFall (risk)" in result.stdout
    assert not result.stderr

    scores = pd.read_csv(tmp_path / "out/scores.csv", parse_dates=["time"])
    assert list(scores) == ["time", "monitor", "key", "metric", "value", "status"]
    assert scores.time.is_monotonic_increasing
    volatility = column(scores[scores.monitor == "rolling"], "B", "volatility")
    assert list(volatility.index) == list(prices.index)
    np.testing.assert_allclose(volatility.value, prices.B.pct_change().rolling(20).std() * 252**0.5)
    assert list(volatility.status) == ["warming"] * 20 + ["live"] * 100

    alerts = map(json.loads, (tmp_path / "out/alerts.jsonl").read_text().splitlines())
    falls = [(one["state"], one["time"][:10]) for one in alerts if one["rule"] == "SharpFall"]
    assert falls == [("firing", "2024-05-20"), ("resolved", "2024-05-21")]
    page = (tmp_path / "out/report.html").read_text()
    assert "move on 2024-05-20: -15.0%" in page
    assert any("median key" in text and "info alert" in text for text in plots(page))


def test_python_gives_what_it_writes(tmp_path, desk, prices):
    halves = [prices.iloc[::-1, :3], prices.iloc[:, 3:]]
    result = foreshock.replay(halves, config=desk, out=tmp_path)
    written = pd.read_csv(tmp_path / "scores.csv", parse_dates=["time"])
    pd.testing.assert_frame_equal(result.scores.astype(written.dtypes), written, rtol=1e-15)
    pd.testing.assert_frame_equal(result.scores, foreshock.replay(prices, config=desk).scores)
    assert result.alerts.time[0] == pd.Timestamp("2024-05-20T23:59:59.999Z")


def test_cutting_off_the_future_changes_no_score(desk, prices):
    whole, early = (foreshock.replay(some, config=desk).scores for some in (prices, prices[:60]))
    pd.testing.assert_frame_equal(whole[: len(early)], early)


def test_a_missing_fred_day_is_skipped_and_the_next_change_is_five_points(tmp_path, desk):
    path = tmp_path / "DGS10.csv"
    path.write_text("observation_date,DGS10\n2024-03-01,4.10\n2024-03-04,.\n2024-03-05,4.15\n")
    changes = column(foreshock.replay(rates=path, config=desk).scores, "DGS10", "change_bp")
    assert changes.value.tolist() == pytest.approx([np.nan, 5], nan_ok=True)


def test_a_series_that_ends_early_is_stale_and_has_no_value(desk, prices):
    cut = prices.assign(B=prices.B[:50])
    drawdown = column(foreshock.replay(cut, config=desk).scores, "B", "drawdown")
    assert list(drawdown.status) == ["live"] * 50 + ["stale"]
    assert np.isnan(drawdown.value.iloc[-1])


def test_ticks_give_one_row_a_day_or_one_a_step(tmp_path, desk):
    times = pd.date_range("2024-03-04 14:30", periods=3, freq="15min", tz="UTC")
    ticks = pd.Series([100, 98, 97], times, name="A")
    bars = foreshock.replay(ticks, config=desk).scores
    assert column(bars, "A", "drawdown").value.tolist() == pytest.approx([0])
    steps = foreshock.replay(ticks, config=desk, every_step=True, out=tmp_path).scores
    assert list(column(steps, "A", "drawdown").index) == list(times + pd.Timedelta("59999ms"))
    assert "2024-03-04T14:45:59.999Z,rolling,A,drawdown" in (tmp_path / "scores.csv").read_text()
    assert "nothing to plot" in (tmp_path / "report.html").read_text()


def test_a_short_run_is_plotted_within_its_days(tmp_path, desk):
    times = pd.date_range("2024-03-04 23:00", periods=180, freq="min", tz="UTC")
    foreshock.replay(
        pd.Series(np.linspace(100, 97, 180), times, name="A"), config=desk, out=tmp_path
    )
    assert "01:00" in plots((tmp_path / "report.html").read_text())[0]


def test_keys_stay_text_in_the_report_and_its_plots(tmp_path, desk, prices):
    key = "_<b>$x^$&"
    foreshock.replay(prices[["A", "B"]].rename(columns={"A": key}), config=desk, out=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "<b>" not in page
    assert "_&lt;b&gt;$x^$&amp;" in page
    assert any(key in text for text in plots(page))


def test_the_command_notes_look_alike_keys_and_an_unconfirmed_last_jump(tmp_path):
    path = tmp_path / "p.csv"
    path.write_text("date,ACME,acme\n2024-03-04,250,1\n2024-03-05,251,1\n2024-03-06,25100,1\n")
    printed = command("--prices", path, "--out", tmp_path).stdout
    assert "'ACME' and 'acme' look alike" in printed
    assert "25100" in printed.replace(",", "")


def test_the_command_notes_history_that_only_a_worker_would_read(tmp_path):
    old, new, config = (tmp_path / name for name in ("old.csv", "new.csv", "desk.toml"))
    old.write_text("date,ACME\n2024-03-04,250\n")
    new.write_text("date,ACME\n2024-03-05,251\n")
    config.write_text('[history]\nprices = ["old.csv"]\n')
    given = "--config", config, "--out", tmp_path / "out", "--prices", new
    assert "did not read old.csv" in " ".join(command(*given).stdout.split())
    assert "history.prices" not in command(*given, "--prices", old).stdout


def test_the_command_takes_reading_options(tmp_path):
    (tmp_path / "p.csv").write_text("day;Kurs;x\n01/02/2024;1.234;5\n")
    options = ["--date-order", "dmy", "--decimal", "comma", "--column", "value=Kurs"]
    command("--rates", tmp_path / "p.csv", "--out", tmp_path, *options)
    assert "2024-02-01,rates,p,level,1234,live" in (tmp_path / "scores.csv").read_text()


def test_nothing_to_replay_and_too_many_keys_are_refused(prices):
    assert command().exit_code == 2
    with pytest.raises(InputError, match="nothing to replay"):
        foreshock.replay()
    with pytest.raises(DeskError, match=r"max_keys.*have 7 keys"):
        foreshock.replay(prices, config=desk_of("max_keys = 3", PLAIN))


def test_a_recorder_changes_its_folder_only_when_it_finishes(tmp_path, desk):
    notice = Notice("review", "c-1", {"score": 0.5})
    with Recorder(Engine(desk), tmp_path, notes=["Claims are simulated."]) as recorder:
        recorder.record(Outcome(0, notices=[notice]))
        assert "Claims are simulated." in recorder.finish().read_text()
    assert json.loads((tmp_path / "notices.jsonl").read_text())["body"] == {"score": 0.5}
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    with Recorder(Engine(desk), tmp_path) as recorder:
        recorder.record(Outcome(1, notices=[notice, notice]))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

    with Recorder(Engine(desk), tmp_path) as recorder:
        recorder.finish()
    assert {path.name for path in tmp_path.iterdir()} == {
        "rules.json",
        "scores.csv",
        "alerts.jsonl",
        "report.html",
        "closes.parquet",
    }


def test_a_tick_on_the_next_morning_goes_in_that_days_row():
    index = real_prices().loc["2007":"2008-09-12", ["SP500"]]
    vix = [("VIX", str(day.date()), 20.0) for day in index.index]
    morning = ("VIX", "2008-09-15T08:00:00Z", 28.0)

    def stress(rows):
        rates = pd.DataFrame(rows, columns=["series", "time", "value"])
        scores = foreshock.replay(prices=index, rates=rates).scores
        chosen = scores.query("monitor == 'systemic_stress' and metric == 'index'")
        return chosen.set_index("time").value

    before, after = stress(vix), stress([*vix, morning])
    assert after[:-1].equals(before)
    assert after["2008-09-15"] > after["2008-09-12"]


def test_a_day_lasts_until_it_has_ended_in_the_desks_time_zone():
    times = ["2024-03-04T20:00Z", "2024-03-05T20:00Z", "2024-03-06T00:30Z"]
    ticks = pd.DataFrame({"symbol": "A", "time": times, "price": [100, 101, 102]})
    desk = parse_desk('[prices.A]\ntimezone = "America/New_York"')
    returns = foreshock.replay(ticks, config=desk).scores.query("metric == 'return'")
    assert returns.time.dt.day.tolist() == [4, 5]
    assert returns.value.iloc[-1] == pytest.approx(0.02)


def test_pages_are_counted_apart_from_info_and_stages_are_one_incident(tmp_path):
    moves = np.resize([0.01, -0.01], 80)
    moves[60:62] = -0.06, -0.12
    days = pd.bdate_range("2024-01-01", periods=80, name="date")
    pd.Series(100 * np.cumprod(1 + moves), days, name="[b]:smile:").to_csv(tmp_path / "p.csv")
    printed = command("--prices", tmp_path / "p.csv", "--out", tmp_path).stdout
    assert re.search(r"Risk pages: 2 .* Info alerts: [1-9]", printed)
    assert re.search(r" 2 +1 +0 +1  Shock \(risk\)", printed)
    assert re.search(r"CRITICAL Shock: \[b\]:smile: .* \(2 pages from 2024-03-25\)", printed)
    assert printed.index("CRITICAL") < printed.index("Note: ")
    page = (tmp_path / "report.html").read_text()
    assert "Stages: 2024-03-25 warning and 2024-03-26 critical" in page
