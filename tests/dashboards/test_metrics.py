import asyncio
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from foreshock.alerts import Notifier
from foreshock.dashboards import LiveDesks
from foreshock.dashboards.api import overview
from foreshock.dashboards.metrics import Scrape
from foreshock.dashboards.score_history import MOST_SAMPLES, ScoreHistory
from foreshock.times import DAY, SECOND
from tests.dashboards.small_desk import Shown, in_a_shock
from tests.desks import start
from tests.services.processes import free_port, program

RETURN = "foreshock_rolling_return_ratio"


def samples(scrape, name, label="key"):
    return {
        sample.labels[label]: sample.value
        for family in text_string_to_metric_families(scrape.text().decode())
        for sample in family.samples
        if sample.name == name and sample.labels.get("monitor", "rolling") == "rolling"
    }


def test_a_value_that_is_warming_or_stale_is_left_out():
    shown = Shown.after_a_fall()
    scrape = Scrape(shown.live, with_scores=True)
    assert samples(scrape, RETURN) == {"ACME": pytest.approx(-0.15), "CALM": 0}
    assert samples(scrape, "foreshock_rolling_volatility_ratio") == {}

    scrape = Scrape(shown.close("2008-10-18", {}).live, with_scores=True)
    assert samples(scrape, RETURN) == samples(scrape, "foreshock_score_age_seconds") == {}
    assert samples(scrape, "foreshock_score_status", "status") == {"stale": 1}
    assert samples(scrape, "foreshock_feed_age_seconds", "stream") == {"prices": 30 * 86400}
    assert list(samples(scrape, "foreshock_alert_since_timestamp_seconds")) == ["ACME"]


def test_a_desk_that_is_behind_or_gone_shows_no_scores():
    live = Shown.after_a_fall().live
    behind = Scrape(live, with_scores=False)
    assert samples(behind, RETURN) == samples(behind, "foreshock_alerts_firing", "route") == {}
    assert samples(behind, "foreshock_steps_total", "desk") == {"default": 4}
    live.detach("default")
    assert b"foreshock_" not in Scrape(live, with_scores=True).text()


def test_a_scrape_is_of_one_moment_though_the_desk_steps_on():
    shown = Shown.after_a_fall()
    scrape = Scrape(shown.live, with_scores=True)
    shown.close("2008-09-19", {"ACME": 86, "NEW": 1})
    assert samples(scrape, RETURN)["ACME"] == pytest.approx(-0.15)
    assert samples(scrape, "foreshock_score_status").keys() == {"ACME", "CALM"}


def test_past_the_cap_the_worst_keys_are_kept():
    shown = Shown("[web]\nmetric_keys = 3")
    shown.close("2008-09-15", {f"K{n}": 100 for n in range(20)})
    shown.close("2008-09-16", {f"K{n}": 100 - n / 4 for n in range(20)})
    scrape = Scrape(shown.live, with_scores=True)
    assert samples(scrape, RETURN).keys() == {"K17", "K18", "K19"}
    assert samples(scrape, "foreshock_monitor_keys_left_out", "desk") == {"default": 17}


@given(st.text('a"\\\n{},= é', min_size=1, max_size=12))
def test_any_key_survives_as_a_label(key):
    scrape = Scrape(Shown.after_a_fall(key).live, with_scores=True)
    assert samples(scrape, RETURN).keys() == {key, "CALM"}


@pytest.mark.service
def test_the_whole_desk_follows_the_conventions_of_prometheus(crisis):
    text = Scrape(crisis, with_scores=True).text()
    series = [line.rpartition(b" ")[0] for line in text.splitlines() if not line.startswith(b"#")]
    assert len(set(series)) == len(series) > 500
    assert b"NaN" not in text
    command = [program("promtool", install="apt install prometheus"), "check", "metrics"]
    result = subprocess.run(command, input=text, capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


def test_the_trail_thins_out_instead_of_growing():
    engine, score_history = Shown.after_a_fall().run.engine, ScoreHistory()
    for time in range(0, DAY, 10 * SECOND):
        if time >= score_history.due:
            score_history.sample(time, engine.view.scores)
    times, values = score_history.of(engine.view.scores["rolling"], "ACME", DAY)
    assert MOST_SAMPLES / 2 <= len(times) == len(values) <= MOST_SAMPLES + 1
    assert times == sorted(times)
    assert times[0] < DAY / 100


def test_the_notifiers_of_two_desks_share_one_family(monkeypatch):
    monkeypatch.setenv("FORESHOCK_WEBHOOK_URL", f"http://127.0.0.1:{free_port()}")
    live = LiveDesks()
    first, second = (start(f'name = "{name}"', only=[]).engine for name in "ab")

    async def scenario():
        async with Notifier(first, live.registry), Notifier(second, live.registry):
            return Scrape(live, with_scores=True)

    scrape = asyncio.run(scenario())
    assert samples(scrape, "foreshock_paging_up", "desk") == {"a": 1, "b": 1}
    assert scrape.text().count(b"# TYPE foreshock_paging_up") == 1


def test_a_key_whose_figure_is_unknown_is_warming_on_metrics_and_the_api():
    shown = Shown(only=("rolling", "instrument_stress"))
    for day in (15, 16, 17):
        shown.close(f"2008-09-{day}", {"ACME": 100})
    text = Scrape(shown.live, with_scores=True).text().decode()
    assert 'monitor="instrument_stress",status="warming",key="ACME"} 1' in text
    assert 'monitor="instrument_stress",status="live"} 0' in text
    rows = {
        one["name"]: one["rows"][0] for one in overview(shown.live.desks["default"])["monitors"]
    }
    assert rows["instrument_stress"]["status"] == "warming"
    statuses = rows["rolling"]["metric_status"]
    assert (statuses["return"], statuses["volatility"]) == ("live", "warming")


def test_an_alert_has_its_own_severity_and_each_stage_is_a_page():
    live = in_a_shock()
    text = Scrape(live, with_scores=True).text().decode()
    found = [one for family in text_string_to_metric_families(text) for one in family.samples]
    [began] = (
        one.labels
        for one in found
        if one.name == "foreshock_alert_since_timestamp_seconds" and one.labels["rule"] == "Shock"
    )
    assert (began["key"], began["severity"]) == ("SIM-BANK", "critical")
    pages = {
        (one.labels["route"], one.labels["severity"]): one.value
        for one in found
        if one.name == "foreshock_pages_total" and one.value
    }
    assert pages.keys() == {("risk", "warning"), ("risk", "critical")}
    assert sum(pages.values()) == len(overview(live.desks["simulated"])["pages"])


def test_the_largest_moves_come_first_whichever_way_they_go():
    shown = Shown(only=["shock"]).close("2008-09-15", {"UP": 100, "DOWN": 100, "FLAT": 100})
    shown.close("2008-09-16", {"UP": 101, "DOWN": 97, "FLAT": 100})
    [monitor] = overview(shown.live.desks["default"])["monitors"]
    assert [row["key"] for row in monitor["rows"]] == ["DOWN", "UP", "FLAT"]


def test_a_new_page_is_shown_above_a_graver_one_that_has_long_stood():
    rules = """
    rules.Old = { monitor = "rolling", metric = "drawdown", above = 0.02, severity = "critical" }
    rules.New = { monitor = "rolling", metric = "return", below = -0.05 }
    """
    shown = Shown(rules)
    for day, price in ((15, 100), (16, 97), (17, 97), (18, 85)):
        shown.close(f"2008-09-{day}", {"ACME": price})
    firing = overview(shown.live.desks["default"])["firing"]
    assert [one["rule"] for one in firing] == ["New", "Old", "SharpFall"]
