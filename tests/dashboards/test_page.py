"""The desk page in headless Chromium."""

import asyncio
import re

import pytest

from foreshock.dashboards import LiveDesks, serve
from foreshock.desk.web import Web
from foreshock.engine import Engine
from tests.dashboards.small_desk import Shown, in_a_shock
from tests.services.processes import program

pytestmark = pytest.mark.service

_FLAGS = (
    "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-sync "
    "--disable-background-networking --disable-component-update --enable-logging=stderr --dump-dom"
)


async def browse(folder, url, milliseconds=900):
    """The document once the page's own clock has run that long, and its console's complaints."""
    browser = await asyncio.create_subprocess_exec(
        program("chromium", "chromium-browser", "google-chrome", install="apt install chromium"),
        *_FLAGS.split(),
        f"--virtual-time-budget={milliseconds}",
        f"--user-data-dir={folder}",
        url,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        document, log = await asyncio.wait_for(browser.communicate(), 90)
    finally:
        if browser.returncode is None:
            browser.kill()
    return document.decode(), [line for line in log.decode().splitlines() if ":CONSOLE" in line]


def shown(folder, live, fragment="", login=""):
    async def scenario():
        async with serve(live, Web(port=0)) as url:
            return await browse(folder, url.replace("//", f"//{login}") + f"/{fragment}")

    document, complaints = asyncio.run(scenario())
    assert complaints == []
    return document


def test_the_crisis_is_shown_with_bands_alerts_and_the_network(tmp_path, crisis):
    document = shown(tmp_path, crisis, "#monitor=market_stress")
    board = crisis.desks["demo"].engine.view.scores["market_stress"]
    assert f"<strong>{board.value('SP500', 'probability'):.1%}</strong>" in document
    for part in (
        "2008-09-29 23:59:59 UTC",
        'class="band"',
        'class="node observed"',
        'class="node inferred"',
        "Horizon 60 trading days",
        "Market stress is high",
        "Tell the head of the desk",
        "Claims to review",
    ):
        assert part in document
    index = crisis.desks["demo"].engine.view.scores["systemic_stress"].value("system", "index")
    assert index > 1
    assert document.index("<h2>The whole system") < document.index("<h2>Fast market stress")
    assert not re.search(r"NaN|undefined|\[object|>(null|false)<|https?://", document)


def test_slow_vulnerability_stands_apart_and_disagreement_is_announced(tmp_path, crisis):
    demo = crisis.desks["demo"].engine
    engine, live = Engine(demo.desk), LiveDesks()
    engine.restore(demo.snapshot())
    live.attach(engine)
    boards = engine.view.scores
    boards["market_crisis"].column("disagreement")[:] = 1
    countries = boards["banking_crisis"].table
    rows = countries.add(["GBR"])
    countries["values"][rows] = 0.123

    fast, slow = shown(tmp_path, live).split("Slow vulnerability")
    assert "The models disagree." in fast
    assert "GBR" not in fast
    assert re.search("horizon one or two years.*GBR.*12.3% to 12.3%", slow)


def test_a_dead_feed_is_shown_as_stale_and_a_key_as_text(tmp_path, monkeypatch):
    monkeypatch.setenv("FORESHOCK_WEB_TOKEN", "a-token-of-enough-length")
    live = Shown.after_a_fall("<b>A&B</b>").close("2008-10-18", {}).live
    document = shown(tmp_path, live, "#monitor=rolling&key=CALM", "wall:a-token-of-enough-length@")
    assert "<b>prices</b>30d · 2 stale" in document
    assert "CALM · return – · stale" in document  # noqa: RUF001
    assert "Sharp fall: &lt;b&gt;A&amp;B&lt;/b&gt;" in document


def test_a_lost_connection_is_announced_over_greyed_figures(tmp_path):
    async def scenario():
        answers = asyncio.Queue()
        live = Shown.after_a_fall().live
        async with serve(live, Web(port=0), ready=lambda: answers.put_nowait(None)) as url:
            browsing = asyncio.create_task(browse(tmp_path, url, milliseconds=60_000))
            # By then the page has been drawn once, and is asking again.
            for _ in range(5):
                await asyncio.wait_for(answers.get(), 60)
        return await browsing

    document, _ = asyncio.run(scenario())
    assert "Connection lost" in document
    assert 'class="columns doubtful"' in document
    assert "Sharp fall: ACME" in document


def test_what_is_not_covered_is_shown_as_text_with_its_fix(tmp_path):
    rule = '[rules.Deep]\nmonitor = "rolling"\nmetric = "drawdown"\nkeys = ["<b>acme"]\nabove = 0.5'
    document = shown(tmp_path, Shown(rule).close("2008-09-15", {"ACME": 100}).live)
    assert "Rolling has no key '&lt;b&gt;acme'" in document
    assert "did you mean 'ACME'?" in document


def test_a_shock_leads_as_one_incident_with_info_apart(tmp_path):
    document = shown(tmp_path, in_a_shock())
    main, side = document.split("<aside>")
    paged, info = side.split("<h2>Info")
    assert "<title>Shock · Foreshock" in document
    assert main.index("<h2>Shocks") < main.index("SIM-BANK · move") < main.index("<h2>Instruments")
    assert paged.count("<article") == 1
    assert re.search("critical.*of an incident that began.* · warning", paged)
    assert "Bad tick" in info
    assert "Bad tick" not in paged
