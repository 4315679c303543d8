import asyncio

import msgspec
import pytest

from foreshock.alerts import Notifier, check_paging
from foreshock.desk import parse_desk
from foreshock.errors import DeskError
from tests.desks import start
from tests.services.processes import soon


def crash(keys, paging='resend = "200ms"'):
    run = start(f'step = "1d"\n[paging]\n{paging}\n[rules.SharpFall]\nbelow = -0.1', ["rolling"])
    for day, price in (("2008-09-15", 100), ("2008-09-16", 85)):
        run.at(day, prices=[(key, day, price) for key in keys])
    return run


def notify(run, until, alerts=()):
    async def scenario():
        async with Notifier(run.engine) as notifier:
            notifier.notify(alerts)
            await soon(until)

    asyncio.run(scenario())


def test_a_crash_is_one_request_retried_until_accepted(receiver, monkeypatch, caplog, capsys):
    monkeypatch.setenv("FORESHOCK_WEBHOOK_URL", f"{receiver.url}/hooks/s3cret")
    receiver.refusals = 2
    notify(crash([f"K{number}" for number in range(500)]), lambda: receiver.posts)
    (body,) = receiver.at("/hooks/s3cret")
    assert len(body["alerts"]) == 500
    assert body["text"].endswith("And 495 more.")
    assert "503" in caplog.text
    assert "s3cret" not in caplog.text
    assert "Also: 495 SharpFall warning" in capsys.readouterr().out


def test_a_key_stays_text_in_chat_and_on_the_console(receiver, monkeypatch, capsys):
    monkeypatch.setenv("FORESHOCK_WEBHOOK_URL", receiver.url)
    key = "<!here> [red]\x1b[2J\n"
    notify(crash([key]), lambda: receiver.posts)
    (body,) = receiver.at("/")
    assert body["alerts"][0]["key"] == key
    assert "&lt;!here&gt; [red]\\x1b[2J\\n return" in body["text"]
    assert "<!here> [red]\\x1b[2J\\n return" in capsys.readouterr().out


@pytest.mark.parametrize(("setting", "sent"), [("false", 1), ("true", 2)])
def test_info_is_sent_only_to_a_webhook_that_asks_for_it(receiver, monkeypatch, setting, sent):
    monkeypatch.setenv("FORESHOCK_WEBHOOK_URL", receiver.url)
    run = crash(["ACME"], f"webhook_info = {setting}")
    notify(run, lambda: receiver.posts, [msgspec.structs.replace(run.alerts[0], severity="info")])
    assert len(receiver.at("/")[0]["alerts"]) == sent


def test_a_risk_page_does_not_wait_to_be_gathered(receiver, monkeypatch):
    monkeypatch.setenv("FORESHOCK_WEBHOOK_URL", receiver.url)
    run = crash(["ACME"], 'resend = "1d"')

    async def scenario():
        async with Notifier(run.engine) as notifier:
            await soon(lambda: receiver.posts)
            notifier.notify([msgspec.structs.replace(run.alerts[0], key="NEXT")])
            await soon(lambda: len(receiver.posts) == 2)

    asyncio.run(scenario())


def test_an_alert_in_shadow_pages_no_one(receiver, monkeypatch, capsys):
    monkeypatch.setenv("FORESHOCK_WEBHOOK_URL", receiver.url)
    run = crash(["ACME"])
    shadow = msgspec.structs.replace(run.alerts[0], route="shadow", summary="hidden")
    notify(run, lambda: receiver.posts, [shadow])
    assert [alert["route"] for alert in receiver.at("/")[0]["alerts"]] == ["risk"]
    assert "hidden" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('alertmanagers = ["host:9093"]', "like http://host:9093"),
        ('alertmanagers = ["http://me:s3cret@host"]', "no login"),
        ('labels = {"a-b" = "c"}', "letters, digits"),
        ('labels = {severity = "low"}', "set by Foreshock"),
        ('expiry = "2m"', "at least 4 times"),
        ('username = "me"', "set FORESHOCK_ALERTMANAGER_PASSWORD"),
        ('ca_file = "absent.pem"', "cannot read"),
        ('webhook_env = "BAD_WEBHOOK"', "BAD_WEBHOOK must hold an http"),
    ],
)
def test_a_mistake_is_named_at_start_up_without_the_secret(line, complaint, monkeypatch):
    monkeypatch.setenv("BAD_WEBHOOK", "hooks.example.org/s3cret")
    with pytest.raises(DeskError, match=complaint) as caught:
        check_paging(parse_desk(f"[paging]\n{line}").paging)
    assert "s3cret" not in str(caught.value)
