"""The notifier against a real Alertmanager, with the shipped routing."""

import asyncio
from contextlib import ExitStack

import pytest
from prometheus_client import CollectorRegistry

from foreshock.alerts import Notifier
from tests.desks import start
from tests.services.monitoring import Alertmanager
from tests.services.processes import soon

pytestmark = pytest.mark.service

RESEND_SECONDS = 1.5


@pytest.fixture
def manager(tmp_path, receiver):
    return Alertmanager(tmp_path / "alertmanager", receiver)


def desk(*managers, paging="", only=("rolling",)):
    addresses = [manager.url for manager in managers]
    text = f'step = "1d"\n[paging]\nalertmanagers = {addresses}\nresend = "1500ms"\n{paging}'
    return start(text + ("\n[rules.SharpFall]\nbelow = -0.1" if "rolling" in only else ""), only)


def close(run, day, price):
    time = f"2008-09-{day}"
    return run.at(time, prices=[("ACME", time, price)]).outcomes[-1].alerts


def fallen(run):
    close(run, 15, 100)
    close(run, 16, 85)
    return run


def pages(receiver):
    return [body["status"] for body in receiver.at("/desk")]


def test_an_old_event_pages_every_instance_now_and_then_resolves(tmp_path, manager, receiver):
    second = Alertmanager(tmp_path / "second", receiver)
    run = desk(manager, second, paging='labels = {team = "risk"}\nrunbook_url = "https://r/"')

    async def scenario():
        async with Notifier(run.engine) as notifier:
            close(run, 15, 100)
            notifier.notify(close(run, 16, 85))
            await soon(lambda: pages(receiver) == ["firing"] * 2)
            notifier.notify(close(run, 17, 86))
            await soon(lambda: pages(receiver) == ["firing"] * 2 + ["resolved"] * 2)

    with manager.running(), second.running():
        asyncio.run(scenario())
    (alert,) = receiver.at("/desk")[0]["alerts"]
    assert alert["labels"]["team"] == "risk"
    assert alert["annotations"]["summary"] == "Sharp fall: ACME return is -15.0%, below -10.0%"
    assert "move on 2008-09-16 -15.0% (100 to 85)" in alert["annotations"]["description"]
    assert alert["annotations"]["runbook_url"] == "https://r/SharpFall.md"


def test_a_shock_that_worsens_pages_again_and_is_over_only_at_its_end(manager, receiver):
    run = desk(manager, only=["shock"])

    def told():
        return [(one["status"], one["commonLabels"]["severity"]) for one in receiver.at("/desk")]

    async def scenario():
        async with Notifier(run.engine) as notifier:
            close(run, 15, 100)
            notifier.notify(close(run, 16, 90))
            await soon(lambda: told() == [("firing", "warning")])
            notifier.notify(close(run, 17, 60))
            await soon(lambda: len(told()) == 2)
            await asyncio.sleep(2 * RESEND_SECONDS)
            assert told() == [("firing", "warning"), ("firing", "critical")]
            notifier.notify(close(run, 18, 60.1))
            await soon(lambda: len(told()) == 4)

    with manager.running():
        asyncio.run(scenario())
    assert sorted(told()[2:]) == [("resolved", "critical"), ("resolved", "warning")]
    assert len({one["commonAnnotations"]["incident"] for one in receiver.at("/desk")}) == 1


def test_an_alert_that_comes_and_goes_in_an_outage_is_still_paged(manager, receiver):
    run, registry = desk(manager), CollectorRegistry()

    def reachable():
        labels = {"desk": "default", "target": manager.address}
        return registry.get_sample_value("foreshock_paging_up", labels)

    async def scenario():
        async with Notifier(fallen(run).engine, registry) as notifier:
            notifier.notify(close(run, 17, 86))
            await soon(lambda: reachable() == 0)
            with manager.running():
                await soon(lambda: pages(receiver) == ["firing", "resolved"])
                assert reachable() == 1

    asyncio.run(scenario())


def test_a_restarted_alertmanager_is_told_again_without_any_event(manager, receiver):
    async def scenario():
        with ExitStack() as first:
            first.enter_context(manager.running())
            async with Notifier(fallen(desk(manager)).engine):
                await soon(lambda: pages(receiver))
                first.close()
                with manager.running():
                    await soon(manager.alerts)

    asyncio.run(scenario())
    assert "resolved" not in pages(receiver)


def test_only_a_worker_that_knows_an_alert_to_be_over_ends_it(manager, receiver):
    async def scenario():
        async with Notifier(fallen(desk(manager)).engine):
            await soon(lambda: pages(receiver))
        successor = desk(manager)
        async with Notifier(successor.engine):
            close(successor, 17, 86)
            await asyncio.sleep(3 * RESEND_SECONDS)
            assert pages(receiver) == ["firing"]
            close(successor, 18, 87)
            await soon(lambda: pages(receiver) == ["firing", "resolved"])

    with manager.running():
        asyncio.run(scenario())


def test_a_desk_that_moves_between_workers_pages_once(manager, receiver):
    async def scenario():
        run = fallen(desk(manager))
        for _ in range(2):
            async with Notifier(run.engine):
                await asyncio.sleep(RESEND_SECONDS)
            run, stored = desk(manager), run.engine.snapshot()
            run.engine.restore(stored)

    with manager.running():
        asyncio.run(scenario())
    assert pages(receiver) == ["firing"]
