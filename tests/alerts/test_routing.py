"""The files in alerts/, run by the programs that they are written for."""

import asyncio
import json
import ssl
import subprocess

import httpx
import pytest
import yaml
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from typer.testing import CliRunner

from foreshock.alerts import Notifier, probe_alertmanagers
from foreshock.cli import build_app
from foreshock.desk import load_desk
from foreshock.desk.paging import Paging
from tests.desks import start
from tests.services.monitoring import ALERTS, Alertmanager
from tests.services.processes import eventually, program, self_signed, soon

pytestmark = pytest.mark.service

EXAMPLES = yaml.safe_load((ALERTS / "alertmanager/receivers.example.yml").read_text())["receivers"]
# The bcrypt hash of "open sesame", at the lowest cost.
PASSWORD_HASH = "$2b$04$k4TJqwL.7YboixjteUoj.eW/oIWnmgPIp75JmfZD7DAhzSGze4ACi"


def test_the_service_rules_pass_their_promtool_tests():
    promtool = program("promtool", install="apt install prometheus")
    command = [promtool, "test", "rules", ALERTS / "prometheus/rules.test.yml"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_service_alert_has_a_runbook():
    (group,) = yaml.safe_load((ALERTS / "prometheus/rules.yml").read_text())["groups"]
    for rule in group["rules"]:
        assert "## What to do" in (ALERTS / f"runbooks/{rule['alert']}.md").read_text()


def test_who_is_told_of_what_while_the_market_is_in_trouble(tmp_path, receiver):
    names = ("alertname", "route", "area", "scope", "severity", "desk")
    alerts = [
        ("Market", "risk", "market", "market", "critical", "a"),
        ("MarketWarning", "risk", "market", "market", "warning", "a"),
        ("Instrument", "risk", "market", "instrument", "critical", "a"),
        ("Limit", "risk", "portfolio", "portfolio", "warning", "a"),
        ("Shock", "risk", "shock", "instrument", "warning", "a"),
        ("Silent", "data", "feeds", "feed", "warning", "a"),
        ("Tick", "data", "feeds", "feed", "info", "a"),
        ("Drift", "model", "model_health", "market", "warning", "a"),
        ("MildMarket", "risk", "market", "market", "warning", "b"),
        ("MildInstrument", "risk", "market", "instrument", "warning", "b"),
        ("GraveInstrument", "risk", "market", "instrument", "critical", "b"),
        ("MarketShock", "risk", "shock", "market", "critical", "c"),
        ("Forecast", "risk", "market", "market", "critical", "c"),
    ]
    expected = {
        ("/desk", "Market"),
        ("/desk", "Limit"),
        ("/desk", "Shock"),
        ("/desk", "MarketShock"),
        ("/on-call", "Silent"),
        ("/nobody", "Tick"),
        ("/model-owners", "Drift"),
        ("/desk", "MildMarket"),
        ("/desk", "GraveInstrument"),
    }
    manager = Alertmanager(tmp_path / "alertmanager", receiver)
    with manager.running():
        body = [{"labels": dict(zip(names, alert, strict=True))} for alert in alerts]
        httpx.post(f"{manager.url}/api/v2/alerts", json=body, trust_env=False).raise_for_status()
        eventually(lambda: len(receiver.posts) >= len(expected))
        held = {
            one["labels"]["alertname"] for one in manager.alerts() if one["status"]["inhibitedBy"]
        }
    told = {
        (path, one["labels"]["alertname"])
        for path, body in receiver.posts
        for one in body["alerts"]
    }
    assert told == expected
    assert held == {"MarketWarning", "Instrument", "MildInstrument", "Forecast"}


def test_the_example_receivers_send_messages_that_fit_a_phone(tmp_path, receiver):
    (tmp_path / "key").write_text("0" * 32)
    (tmp_path / "hook").write_text(f"{receiver.url}/slack")
    receivers = json.loads(json.dumps(EXAMPLES))
    local = {"routing_key_file": f"{tmp_path}/key", "url": f"{receiver.url}/pagerduty"}
    receivers[0]["pagerduty_configs"][0] |= local
    receivers[0]["slack_configs"][0]["api_url_file"] = f"{tmp_path}/hook"
    # Only the desk's receiver is used. The others are there for Alertmanager to check.
    manager = Alertmanager(tmp_path / "alertmanager", receiver, receivers)
    text = f'step = "1d"\n[paging]\nalertmanagers = ["{manager.url}"]'
    run = start(text + "\n[rules.SharpFall]\nbelow = -0.1", only=["rolling"])
    keys = ["<!here>", *(f"K{number}" for number in range(40))]
    for day, price in (("2008-09-15", 100), ("2008-09-16", 85)):
        run.at(day, prices=[(key, day, price) for key in keys])

    async def scenario():
        async with Notifier(run.engine):
            await soon(lambda: receiver.at("/slack") and receiver.at("/pagerduty"))

    with manager.running():
        asyncio.run(scenario())
    page = receiver.at("/pagerduty")[0]["payload"]
    title = "[warning] default: Sharp fall: <!here> return is -15.0%, below -10.0% (41 alerts)"
    assert (page["summary"], page["severity"]) == (title, "warning")
    assert page["custom_details"]["firing"].count("What to do: Review the positions") == 5
    assert page["custom_details"]["firing"].endswith("41 alerts are firing in all.\n")
    (chat,) = receiver.at("/slack")[0]["attachments"]
    assert chat["title"] == "[warning] default: market, 41 firing"
    assert "&lt;!here&gt;" in chat["text"]
    assert "<" not in chat["text"]


def test_one_command_sends_a_test_page_with_the_login(tmp_path, receiver, monkeypatch):
    manager = Alertmanager(tmp_path / "alertmanager", receiver, login=("risk", "open sesame"))
    (tmp_path / "web.yml").write_text(f"basic_auth_users: {{risk: '{PASSWORD_HASH}'}}")
    desk = tmp_path / "desk.toml"
    desk.write_text(f'[paging]\nalertmanagers = ["{manager.url}"]\nusername = "risk"')

    def send(password):
        monkeypatch.setenv("FORESHOCK_ALERTMANAGER_PASSWORD", password)
        (problem,) = asyncio.run(probe_alertmanagers(load_desk(desk).paging)).values()
        arguments = ["test-page", "--config", str(desk), "--route", "data"]
        result = CliRunner().invoke(build_app(), arguments)
        assert result.output == f"{manager.address}: {problem or 'accepted'}\n"
        return result.exit_code, problem

    with manager.running(f"--web.config.file={tmp_path}/web.yml"):
        assert send("wrong") == (1, "it answered 401 Unauthorized")
        assert send("open sesame") == (0, None)
        (page,) = eventually(lambda: receiver.at("/on-call"))
    assert "Test page" in page["commonAnnotations"]["summary"]


def test_a_token_is_sent_only_to_a_server_whose_certificate_is_trusted(tmp_path, monkeypatch):
    monkeypatch.setenv("FORESHOCK_ALERTMANAGER_TOKEN", "s3cret\n")
    certificate, key = self_signed(tmp_path)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    heard = []

    async def proxy(request):
        heard.append(request.headers["Authorization"])
        return web.Response()

    async def scenario():
        server = RawTestServer(proxy)
        await server.start_server(ssl=context)
        url = str(server.make_url(""))
        async with server:
            return [
                (await probe_alertmanagers(Paging(alertmanagers=(url,), ca_file=trusted)))[url]
                for trusted in (None, certificate)
            ]

    assert asyncio.run(scenario()) == ["TLS failed; is its certificate trusted?", None]
    assert heard == ["Bearer s3cret"]
