import asyncio
import json
from itertools import islice

import aiokafka
import pandas as pd
import pytest
from arch.data import sp500

from foreshock.desk import load_desk
from foreshock.feeds.events import Events
from foreshock.files import Timeline
from foreshock.streams.connection import open_admin
from foreshock.streams.log import wall_clock
from foreshock.streams.topics import create_topics, topics_of
from foreshock.times import DAY, format_day
from tests.services.processes import eventually
from tests.streams.rig import FIRST_DAY, simulated_days, undisturbed

pytestmark = pytest.mark.service


def price(day, value, symbol="ACME"):
    return json.dumps({"symbol": symbol, "time": format_day(day), "price": value}).encode()


def test_a_real_history_gives_the_same_live_as_in_replay(rig, run, tmp_path):
    history = tmp_path / "SP500.csv"
    sp500.load().loc["2007":"2009", "Adj Close"].rename("Close").to_csv(history)
    rig.configure(step="1m")
    worker = rig.start_worker()
    assert run("publish", "--config", rig.path, "--prices", history) == (
        0,
        "Published 756 events.\n",
    )
    assert (
        run("replay", "--config", rig.path, "--prices", history, "--out", tmp_path / "file")[0] == 0
    )
    with Timeline([("prices", history)]) as timeline:
        rig.assert_emits(undisturbed(rig.desk, timeline))
    assert worker.stop() == 0

    alerts = (tmp_path / "file/alerts.jsonl").read_bytes().splitlines()
    assert len(alerts) >= 2
    assert [record.value for record in rig.read("alerts")] == alerts
    written = pd.read_csv(tmp_path / "file/scores.csv").dropna()
    live = {
        (message["day"][0], message["monitor"], metric): values[0]
        for message in (json.loads(record.value) for record in rig.read("scores"))
        for metric, values in message["values"].items()
    }
    rolling = written[written.monitor == "rolling"]
    assert len(rolling) > 2500
    found = [live[row.time[:10], row.monitor, row.metric] for row in rolling.itertuples()]
    assert found == pytest.approx(rolling.value.tolist(), rel=1e-9)

    assert run("replay-log", "--config", rig.path, "--out", tmp_path / "log")[0] == 0
    for name in ("alerts.jsonl", "scores.csv"):
        assert (tmp_path / "log" / name).read_bytes() == (tmp_path / "file" / name).read_bytes()


def test_desks_spread_over_workers_and_read_one_feed(rig):
    other = rig.configure("[rules.SharpFall]\nbelow = -0.06\n", name=f"{rig.name}-b")
    workers = [rig.start_worker("--config", other) for _ in range(2)]
    days = [Events.join(islice(simulated_days(2), 40))]
    rig.publish(days, batch=1)
    for desk in (rig.desk, load_desk(other)):
        rig.assert_emits(undisturbed(desk, days), desk)
    names = (rig.name, f"{rig.name}-b")
    eventually(lambda: [sum(map(each.has_desk, names)) for each in workers] == [1, 1])


def test_transactions_compaction_and_a_key_on_many_partitions(rig):
    rig.create_inputs()
    rig.set_topic_config("prices", cleanup_policy="compact", segment_ms=1, max_compaction_lag_ms=1)

    async def produce():
        options = {"bootstrap_servers": rig.address, "compression_type": "zstd"}
        async with aiokafka.AIOKafkaProducer(transactional_id=rig.name, **options) as producer:

            async def transact(day, key, value, partition, commit=True):
                await producer.begin_transaction()
                message = value and price(day, value)
                await producer.send_and_wait(rig.topic("prices"), message, key, partition)
                await (producer.commit_transaction() if commit else producer.abort_transaction())

            for day in range(12):
                await transact(FIRST_DAY + day, b"%d" % day, 1, day % 4)
                await transact(FIRST_DAY + day, b"%d" % day, 100 + day, day % 4)
                await transact(FIRST_DAY + day, b"aborted", 2, day % 4, commit=False)
            await transact(0, b"tombstone", None, 0)

    asyncio.run(produce())
    eventually(lambda: len(rig.read("prices")) < 25)
    worker = rig.start_worker()
    closes = pd.DataFrame(
        {"ACME": range(100, 112)}, pd.to_datetime(range(FIRST_DAY, FIRST_DAY + 12), unit="D")
    )
    with Timeline([("prices", closes)]) as timeline:
        rig.assert_emits(undisturbed(rig.desk, timeline))
    assert worker.metric("foreshock_lost_messages_total") == 0
    eventually(lambda: worker.metric("foreshock_lag_messages") == 0)


def test_dead_letters_are_counted_listed_and_sent_again(rig, run, tmp_path):
    rig.configure(**{"fields.prices.price": "px"})
    rig.create_inputs()
    rig.set_topic_config("prices", max_message_bytes=2**22)
    good = {"symbol": "A", "time": "2006-01-03", "px": 1}
    array = [good, good | {"symbol": "B\x1b[2J", "px": "n/a"}, good | {"symbol": "C"}]
    future = good | {"time": "2199-01-01"}
    framed = b"\x00\x00\x00\x00\x01" + json.dumps(good | {"symbol": "D"}).encode()
    huge = b'{"pad": "%b"}' % (b"x" * 2**21)
    rig.send(
        "prices", json.dumps(array).encode(), b"\xff\x1b", json.dumps(future).encode(), huge, framed
    )
    worker = rig.start_worker()
    eventually(lambda: worker.metric("foreshock_dead_letters_total", stream="prices") == 4)
    eventually(lambda: worker.metric("foreshock_events_total") == 3)
    scores = json.loads(eventually(lambda: rig.read("scores"))[0].value)
    assert (scores["keys"], scores["time"][:10]) == (["A", "C", "D"], "2006-01-03")

    code, listing = run("dead-letters", "list", "--config", rig.path)
    assert f"{rig.topic('prices')}/0/0/1  Expected `float`, got `str` - at `$.px`" in listing
    assert "in the future" in listing
    assert "limit of 1 MiB" in listing
    assert "\x1b" not in listing
    code, output = run("dead-letters", "resend", "--config", rig.path)
    assert (code, output.splitlines()[-1]) == (1, "Sent 0 of 4 dead letters.")

    letter = run("dead-letters", "list", "--json", "--config", rig.path)[1].splitlines()[0]
    (tmp_path / "fixed.jsonl").write_text(letter.replace('\\"n/a\\"', "2"))
    assert run("dead-letters", "resend", tmp_path / "fixed.jsonl", "--config", rig.path)[0] == 0
    eventually(lambda: worker.metric("foreshock_events_total") == 4)


def test_a_warm_desk_pages_what_still_fires_and_not_what_is_over(rig, receiver, tmp_path):
    today = wall_clock() // DAY
    history = pd.DataFrame(
        {"OVER": 100.0, "STILL": 100.0, "LATER": 100.0},
        pd.to_datetime(range(today - 40, today - 9), unit="D").rename("date"),
    )
    history.to_csv(tmp_path / "history.csv")
    rig.configure('[history]\nprices = ["history.csv"]\n')
    rig.create_inputs()
    backlog = [(-9, 80, 100), (-8, 80, 100), (-7, 80, 80)]
    for day, over, still in backlog:
        rig.send("prices", *(price(today + day, *p) for p in ((over, "OVER"), (still, "STILL"))))

    def paged(symbol):
        return [body for body in receiver.at("/hook") if f"Shock: {symbol} has fallen" in str(body)]

    rig.environment["FORESHOCK_WEBHOOK_URL"] = f"{receiver.url}/hook"
    worker = rig.start_worker().wait_until_ready()
    eventually(lambda: paged("STILL"))
    rig.send("prices", price(today - 6, 80, "LATER"))
    eventually(lambda: paged("LATER"))
    assert paged("OVER") == []
    changes = [json.loads(record.value) for record in rig.read("alerts")]
    over = [each["state"] for each in changes if (each["rule"], each["key"]) == ("Shock", "OVER")]
    assert over == ["firing", "resolved"]
    first = next(
        m for r in rig.read("scores") if (m := json.loads(r.value))["monitor"] == "rolling"
    )
    assert first["values"]["volatility"][0] > 0
    assert worker.metric("foreshock_lag_seconds") < 30


def test_a_worker_stalled_by_a_deleted_topic_exits_and_then_reads_the_new_one(rig):
    rig.configure(stall_timeout="12s")
    with open_admin(rig.desk.kafka) as admin:
        create_topics(admin, topics_of(rig.desk))
    rig.send("prices", price(FIRST_DAY, 100), price(FIRST_DAY + 1, 101))
    worker = rig.start_worker().wait_until_ready()
    assert worker.get("/healthz") == (200, "ok")
    with open_admin(rig.desk.kafka) as admin:
        admin.delete_topics([rig.topic("prices")])
    assert "no progress" in eventually(
        lambda: worker.get("/healthz")[0] == 503 and worker.get("/healthz")[1]
    )
    assert worker.process.wait(30) == 3

    rig.create_inputs()
    rig.send("prices", price(FIRST_DAY + 2, 50), price(FIRST_DAY + 3, 50))
    rig.start_worker()
    eventually(lambda: any(b"Sharp fall: ACME" in record.value for record in rig.read("alerts")))
