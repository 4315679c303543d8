import asyncio
import re

import httpx
import pytest

from foreshock.dashboards import serve
from foreshock.dashboards.access import guard
from foreshock.desk.web import Web
from foreshock.errors import DeskError
from tests.dashboards.small_desk import Shown

TOKEN = "a-token-of-enough-length"
DESK = "/api/v1/desks/default"


def ask(live, *paths, settings=None, checks=(), **options):
    async def scenario():
        async with (
            serve(live, Web(port=0, **settings or {}), *checks) as url,
            httpx.AsyncClient(base_url=url, trust_env=False, **options) as client,
        ):
            return [await client.get(path) for path in paths]

    return asyncio.run(scenario())


def codes(*paths, **options):
    return [answer.status_code for answer in ask(Shown.after_a_fall().live, *paths, **options)]


def test_the_api_describes_a_fall():
    paths = ("/api/v1/desks", DESK, f"{DESK}/alerts", f"{DESK}/monitors/rolling/detail?key=A%2FB")
    answers = ask(Shown.after_a_fall("A/B").live, *paths)
    desks, overview, alerts, detail = (answer.json() for answer in answers)
    assert desks == {"desks": ["default"], "problem": None}
    assert overview["time"] == "2008-09-18T23:59:59.999Z"
    assert overview["firing"] == [
        {"rule": "SharpFall", "count": 1, "paged": 0, "alerts": alerts["alerts"]}
    ]
    (rolling,) = (monitor for monitor in overview["monitors"] if monitor["name"] == "rolling")
    worst = rolling["rows"][0]
    assert (worst["key"], worst["firing"]) == ("A/B", {"return": "info"})
    assert worst["values"]["volatility"] is None
    assert detail["history"]["values"] == {"return": [None, 0, 0, -0.15]}
    assert detail["drivers"][0]["detail"] == "100 to 85"


def test_the_api_names_what_it_does_not_know():
    detail = f"{DESK}/monitors/rolling/detail"
    paths = (
        "/api/v1/desks/x",
        f"{DESK}/monitors/x",
        f"{detail}?key=x",
        f"{detail}?key=ACME&metric=x",
    )
    for answer in ask(Shown.after_a_fall().live, *paths):
        assert answer.status_code == 404
        assert "'x'" in answer.json()["error"]


def test_a_desk_can_be_shown_before_its_first_event():
    overview, metrics = ask(Shown().live, DESK, "/metrics")
    assert (overview.json()["time"], overview.json()["monitors"]) == (None, [])
    assert 'foreshock_desk_info{desk="default"} 1' in metrics.text


def test_a_worker_that_is_not_ready_says_so_everywhere():
    checks = (lambda: None, lambda: "catching up")
    paths = ("/healthz", "/readyz", DESK, "/metrics")
    health, ready, overview, metrics = ask(Shown.after_a_fall().live, *paths, checks=checks)
    assert (health.status_code, ready.status_code, ready.text) == (200, 503, "catching up")
    assert overview.json()["problem"] == "catching up"
    assert "foreshock_rolling" not in metrics.text


def test_a_token_guards_all_but_the_probes(monkeypatch):
    monkeypatch.setenv("FORESHOCK_WEB_TOKEN", TOKEN)
    paths = ("/", "/page/main.js", DESK, "/metrics", "/healthz", "/readyz")
    for wrong in ("", "Bearer wrong", "Basic not-base64", f"Digest {TOKEN}"):
        assert codes(*paths, headers={"Authorization": wrong}) == [401] * 4 + [200] * 2
    assert codes(*paths, headers={"Authorization": f"Bearer {TOKEN}"}) == [200] * 6
    assert codes(*paths, auth=("anyone", TOKEN)) == [200] * 6
    assert codes("/metrics", DESK, settings={"public_metrics": True}) == [200, 401]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "risk.example.org"])
@pytest.mark.parametrize("token", ["", "short"])
def test_leaving_loopback_needs_a_token(monkeypatch, host, token):
    monkeypatch.setenv("FORESHOCK_WEB_TOKEN", token)
    with pytest.raises(DeskError, match="set FORESHOCK_WEB_TOKEN"):
        guard(Web(host=host))


def test_without_a_token_only_this_machines_own_names_are_served():
    assert codes(DESK, headers={"Host": "localhost:6066"}) == [200]
    assert codes(DESK, headers={"Host": "site.example"}) == [403]
    assert codes(
        DESK, headers={"Host": "site.example"}, settings={"url": "https://site.example"}
    ) == [200]


def test_a_port_in_use_is_named():
    async def scenario():
        live = Shown().live
        async with serve(live, Web(port=0)) as url, serve(live, Web(port=httpx.URL(url).port)):
            pass

    with pytest.raises(DeskError, match=re.escape("cannot listen on 127.0.0.1:")):
        asyncio.run(scenario())
