import asyncio
import json
from itertools import islice

import pytest

from foreshock.desk import Desk, parse_desk
from foreshock.engine import Engine
from foreshock.engine.framing import stream_frames
from foreshock.errors import StoredDataError
from foreshock.feeds.events import Events
from foreshock.streams.embedded import embedded
from foreshock.streams.log import wall_clock
from foreshock.streams.outputs import outputs_of
from foreshock.times import format_time
from tests.desks import ticks
from tests.streams.rig import simulated_days, undisturbed

DESK = Desk()
DAYS = list(islice(simulated_days(5), 30))


def run_embedded(chunks, emitted, *, finish=True, **options):
    def keep(outcome):
        for _, _, value in outputs_of(DESK.name, outcome):
            emitted.append((json.loads(value)["id"], value))

    async def main():
        async with embedded(DESK, keep, **options) as service:
            for chunk in chunks[service.sent :]:
                await service.send(chunk)
            if finish:
                await service.finish()

    asyncio.run(main())
    return emitted


@pytest.fixture(scope="module")
def expected():
    return list(undisturbed(DESK, DAYS).items())


@pytest.mark.parametrize("chunks", [DAYS, [Events.join(DAYS)]], ids=["by day", "at once"])
def test_it_emits_what_replay_does(chunks, expected):
    assert run_embedded(chunks, []) == expected


def slow_climb(hour):
    """Ticks a minute apart, whose last steps are quiet."""
    rows = [("A", f"2024-05-02T{hour}:{minute:02}:00Z", 100 + minute / 100) for minute in range(20)]
    return Events({"prices": ticks(rows)})


def test_it_ends_as_a_replay_does_and_can_go_on():
    engine, seen = Engine(DESK), []
    for frame in stream_frames([slow_climb(14)], DESK):
        engine.step(frame)
    [last] = engine.finish()

    async def main():
        async with embedded(DESK, seen.append) as service:
            await service.send(slow_climb(14))
            await service.finish()
            assert seen[-1].time == last.time
            assert {one.monitor for one in seen[-1].scores} == {one.monitor for one in last.scores}
            await service.send(Events({"prices": ticks([("A", "2024-05-02T14:20:00Z", 100.5)])}))
            await service.send(slow_climb(15))
            await service.finish()
            assert service.engine.view.prices.pulses["ticks"][0] == 41

    asyncio.run(main())


def test_it_resumes_from_its_folder_in_the_middle_of_a_step(tmp_path, expected):
    emitted = run_embedded(DAYS[:17], [], finish=False, folder=tmp_path)
    assert run_embedded(DAYS, emitted, folder=tmp_path) == expected


def test_a_damaged_checkpoint_is_named(tmp_path):
    run_embedded(DAYS[:2], [], folder=tmp_path)
    (path,) = tmp_path.iterdir()
    stored = bytearray(path.read_bytes())
    stored[4096:8192] = bytes(4096)
    path.write_bytes(stored)
    with pytest.raises(StoredDataError, match=r"default\.checkpoint is damaged"):
        run_embedded(DAYS, [], folder=tmp_path)


def test_an_error_reaches_the_caller_and_leaves_no_checkpoint(tmp_path):
    async def main():
        async with embedded(DESK, lambda outcome: 1 / 0, folder=tmp_path) as service:
            for day in DAYS:
                await service.send(day)

    with pytest.raises(ZeroDivisionError):
        asyncio.run(main())
    assert list(tmp_path.iterdir()) == []


def test_in_real_time_a_silent_feed_turns_stale():
    desk = parse_desk('step = "100ms"\nlateness = "100ms"\n[prices.A]\nmax_age = "300ms"')

    async def main():
        alerts = asyncio.Queue()

        def keep(outcome):
            for alert in outcome.alerts:
                alerts.put_nowait(alert)

        async with embedded(desk, keep, real_time=True) as service:
            ticks = [
                {"symbol": "A", "time": wall_clock() - ago, "price": 1} for ago in (400, 200, 0)
            ]
            (rejection,) = await service.send_json("prices", json.dumps([*ticks, {}]).encode())
            assert rejection.index == 3
            return await asyncio.wait_for(alerts.get(), 30)

    assert asyncio.run(main()).route == "data"


def test_after_history_the_clock_runs_on_from_its_end(tmp_path):
    (tmp_path / "past.csv").write_text("date,A\n2024-03-01,100\n")
    text = f'step = "100ms"\nlateness = "100ms"\nhistory.prices = ["{tmp_path}/past.csv"]'

    async def main():
        outcomes = asyncio.Queue()
        async with embedded(parse_desk(text), outcomes.put_nowait, real_time=True):
            return await asyncio.wait_for(outcomes.get(), 30)

    assert format_time(asyncio.run(main()).time).startswith("2024-03-02T00:00")


def test_many_messages_go_in_one_call_and_a_bad_one_is_named():
    good = b'{"symbol": "ACME", "time": "2024-03-0%d", "price": %d}'
    alerts = []

    async def run():
        async with embedded(Desk(), lambda outcome: alerts.extend(outcome.alerts)) as service:
            assert await service.send_json("prices") == []
            rejections = await service.send_json("prices", good % (4, 100), b"{", good % (5, 80))
            await service.finish()
        return rejections

    assert [(one.offset, one.payload) for one in asyncio.run(run())] == [(1, b"{")]
    assert [alert.rule for alert in alerts] == ["SharpFall", "Shock"]
