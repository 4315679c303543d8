"""What release f48b0eb stored opens whole, and its desk goes on as that release would have.

``make_files.py`` says what the simulated desk has been through. ``after.json.xz`` holds the events
that follow the checkpoint, and the messages that the release itself then wrote. Never write those
files again: when a figure is corrected on purpose, add it to ``CORRECTED`` with the reason.
"""

import asyncio
import copy
import json
import lzma
import shutil
import subprocess
import sys
import tarfile
from contextlib import closing
from fnmatch import fnmatchcase
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import kafka
import numpy as np
import pytest

import foreshock
from foreshock.desk import load_desk
from foreshock.engine import Engine
from foreshock.risks.banking import BankingCrisis
from foreshock.streams.embedded import embedded
from foreshock.streams.outputs import outputs_of
from tests.services.kafka_broker import HOW_TO_GET, Broker, free_ports, is_installed
from tests.services.processes import eventually, running

FILES = Path(__file__).parent / "files"
RELEASE = json.loads(lzma.decompress((FILES / "after.json.xz").read_bytes()))
MONITORS = sorted({message["monitor"] for role, message in RELEASE["resumed"] if role == "scores"})
LAST_STEP = "2008-11-28T23:59:59.999Z"

CORRECTED = {
    # A year is 52 of its bars, not 252.
    "rolling/WEEKLY/volatility": {"rel": 0.55},
    "network/WEEKLY/probability": {"abs": 0.3},
    # LATE has no history. The benchmark's returns stood in unscaled, whatever its own volatility.
    "portfolio/unpriced/exceptions": {"abs": 1},
    "portfolio/unpriced/kupiec": {"abs": 0.6},
    "portfolio/unpriced/christoffersen": {"abs": 0.3},
    # Stressed losses keep the benchmark's worst quarter, and are never under the plain ones.
    "portfolio/*/stressed_*": {"rel": 2},
    # Only watched time counts, and drift is bounded.
    "loss_capital/*/*": {"rel": 0.2},
    # The claim "waits" has no attributes. The release scored it all the same.
    "*_fraud/simulated-travel/flagged": {"abs": 1},
    "*_fraud/simulated-travel/surge": {"abs": 2},
    "*_fraud/simulated-travel/*": {"abs": 0.06},
    "operational_risk/simulated-travel/*": {"rel": 0.02},
}
"""``monitor/key/metric`` of figures that must stay known, and how far from the release's."""
MAY_BE_UNKNOWN = [
    "instrument_stress*/WEEKLY/*",  # Its model is of daily bars.
    # Until LATE has two returns its volatility is unknown; after that it scales its stand-ins.
    *(f"portfolio/unpriced/{metric}" for metric in ("*var*", "*shortfall")),
]
MIGRATED = [
    "*/fingerprint",  # It only says whether the desk file has changed.
    "*/portfolio/board/metrics",  # There are more metrics. Scores are matched by name.
    "*/portfolio/board/columns/values",
    "*/state/_unsettled",  # Now `_pending`: see test_pending_labels.py.
    "*/network/state/_keys/columns/before",  # Now `closed`.
    "*/network/state/_keys/columns/after",  # Now `open`.
    "*/loss_capital/*/monthly",  # Losses are now counted by day: see test_loss_capital.py.
    "*/loss_capital/*/clock",
    "*/loss_capital/*/forecast_at",  # So its forecast is made again.
]
"""The paths in the checkpoint of what is carried over in another form."""


def with_checkpoint(folder):
    checkpoint = lzma.decompress((FILES / "released.checkpoint.xz").read_bytes())
    (folder / "released.checkpoint").write_bytes(checkpoint)
    return folder


def run(folder=None, events=RELEASE["events"]):
    """The messages that the desk writes for the later events, each after its topic's role."""
    desk, messages = load_desk(FILES / "desk.toml"), []

    def keep(outcome):
        written = outputs_of(desk.name, outcome)
        messages.extend((role, json.loads(value)) for role, _, value in written)

    async def main():
        async with embedded(desk, keep, folder=folder) as service:
            for stream, some in groupby(events, itemgetter(0)):
                encoded = [json.dumps(event).encode() for _, event in some]
                assert await service.send_json(stream, *encoded) == []
            await service.finish()

    asyncio.run(main())
    return messages


def figures_by_day(messages, monitor):
    """Each figure's value and status at the end of a day on which the monitor scored."""
    standing, days = {}, {}
    for role, message in messages:
        if role == "scores" and message["monitor"] == monitor:
            for metric, values in message["values"].items():
                status = message.get("metric_status", {}).get(metric, message["status"])
                for key, *figure in zip(message["keys"], values, status, strict=True):
                    standing[f"{monitor}/{key}/{metric}"] = figure
            days[message["time"][:10]] = dict(standing)
    return days


def differences(messages, monitor, released=RELEASE["resumed"]):
    """Where a figure that the release knew is now unknown, no longer live, or another."""
    ours, found = figures_by_day(messages, monitor), []
    for day, figures in figures_by_day(released, monitor).items():
        standing = ours.get(max((each for each in ours if each <= day), default=None), {})
        for name, (expected, was) in figures.items():
            if expected is None or any(fnmatchcase(name, each) for each in MAY_BE_UNKNOWN):
                continue
            value, status = standing.get(name, (None, "missing"))
            bounds = (bound for each, bound in CORRECTED.items() if fnmatchcase(name, each))
            agrees = value == pytest.approx(expected, **next(bounds, {"rel": 1e-6, "abs": 1e-9}))
            if value is None or not agrees or status not in ("live", was):
                found.append(f"{day} {name}: {value} ({status}), was {expected} ({was})")
    return found


def changes(messages, rules):
    alerts = (message for role, message in messages if role == "alerts")
    fields = itemgetter("time", "rule", "monitor", "key", "state", "incident", "since")
    return sorted({fields(alert) for alert in alerts if alert["rule"] in rules})


def assert_incidents_go_on(messages):
    """No open incident pages again, each ends when it would have, and a begun hold runs on."""
    rules = {alert["rule"] for alert in RELEASE["firing"]} | {"YieldStaysHigh"}
    expected = changes(RELEASE["resumed"], rules)
    assert changes(messages, rules) == expected
    open_before = {alert["incident"] for alert in RELEASE["firing"]}
    assert len(open_before & {incident for *_, incident, _ in expected}) == 5


@pytest.fixture(scope="module")
def resumed(tmp_path_factory):
    return run(with_checkpoint(tmp_path_factory.mktemp("state")))


@pytest.fixture(scope="module")
def afresh():
    return run()


@pytest.mark.parametrize("monitor", MONITORS)
def test_a_monitor_goes_on_from_a_folder_checkpoint(resumed, afresh, monitor):
    assert differences(resumed, monitor) == []
    if monitor not in ("claims_feed", "spread_forecast"):  # These need only the latest events.
        assert differences(afresh, monitor), "the comparison cannot tell that the state was lost"


def lost(stored, kept, path=""):
    """The paths of what is stored and not kept. More may be kept, as after an array's end."""
    if isinstance(stored, np.ndarray) and stored.dtype.names:
        stored, kept = ({name: one[name] for name in one.dtype.names} for one in (stored, kept))
    if isinstance(stored, dict):
        for name, part in stored.items():
            place = f"{path}/{name}"
            yield from lost(part, kept[name], place) if name in kept else [place]
        return
    if isinstance(stored, list) and stored and isinstance(stored[0], dict):
        yield from lost(dict(enumerate(stored)), dict(enumerate(kept)), path)
        return
    try:
        is_array = isinstance(stored, np.ndarray)
        np.testing.assert_equal(kept[*map(slice, stored.shape)] if is_array else kept, stored)
    except AssertionError:
        yield path


def test_nothing_that_was_stored_is_passed_over(tmp_path, monkeypatch):
    """Some state, such as a drift test's sums, takes longer to show than the later events last."""
    restore, found = Engine.restore, set()

    def checked(engine, snapshot):
        stored = copy.deepcopy(snapshot)
        restore(engine, snapshot)
        found.update(lost(stored, engine.snapshot()))

    monkeypatch.setattr(Engine, "restore", checked)
    run(with_checkpoint(tmp_path), events=[])
    assert found, "nothing was restored"
    assert [one for one in found if not any(fnmatchcase(one, each) for each in MIGRATED)] == []


def test_learnt_weights_are_kept_while_learning_is_off(tmp_path, monkeypatch):
    restore, stored = Engine.restore, []
    monkeypatch.setattr(Engine, "restore", lambda *both: stored.append(both[1]) or restore(*both))
    run(with_checkpoint(tmp_path), events=[])
    state = stored[0]["monitors"]["seats"]["banking_crisis"]["state"]
    monitor = BankingCrisis(BankingCrisis.Settings(model=FILES / "models/banking.bnn"))
    monitor.restore(state)
    assert state["log_weights"].any()
    assert not monitor.draws.log_weights.any()
    np.testing.assert_array_equal(monitor.snapshot()["log_weights"], state["log_weights"])


def test_incidents_go_on_from_a_folder_checkpoint(resumed):
    assert_incidents_go_on(resumed)


def test_the_same_claims_go_to_review(resumed):
    def reviewed(messages):
        return [(each["monitor"], each["key"]) for role, each in messages if role == "review"]

    without_reasons = ("river_fraud", "waits")
    expected = [each for each in reviewed(RELEASE["resumed"]) if each != without_reasons]
    assert reviewed(resumed) == expected


def test_a_fraud_model_file_gives_each_claim_the_score_that_it_did_on_a_new_desk(afresh):
    """Books' figures differ: the release scored verdicts on claims that it had never seen."""

    def scores(messages):
        reviews = (each for role, each in messages if role == "review")
        return {
            each["key"]: each["body"]["probability"]
            for each in reviews
            if each["monitor"] == "claim_fraud"
        }

    assert scores(afresh) == pytest.approx(scores(RELEASE["afresh"]))
    assert len(scores(afresh)) > 20


def test_a_model_file_scores_as_it_did_on_a_new_desk(afresh):
    """The other model files need a history, which the checkpoint gives them."""
    monitor = "spread_forecast"
    assert figures_by_day(RELEASE["afresh"], monitor)
    assert differences(afresh, monitor, RELEASE["afresh"]) == []


@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net"])
def test_a_saved_network_opens(suffix):
    network = foreshock.load_network(FILES / f"models/storm.{suffix}")
    posterior = network.posterior("storm", {"wind": "strong"})
    assert posterior.ravel().tolist() == pytest.approx([0.09 / 0.17, 0.08 / 0.17])


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A broker on the release's data, and the desk file with its address.

    The last worker was killed, so the log goes on past the checkpoint, and the inputs past the log.
    """
    if not is_installed():
        pytest.skip(HOW_TO_GET)
    folder = tmp_path_factory.mktemp("cluster")
    with tarfile.open(FILES / "broker.tar.xz") as archive:
        archive.extractall(folder)
    keep_for_ever = {"log.retention.ms": -1, "offsets.retention.minutes": 2**31 - 1}
    with Broker(folder, settings=keep_for_ever) as broker:
        desk = shutil.copytree(FILES, folder / "desk") / "desk.toml"
        desk.write_text(desk.read_text().replace("localhost:9092", broker.address))
        yield broker.address, desk


def command(*arguments):
    return [sys.executable, "-m", "foreshock", *map(str, arguments)]


@pytest.mark.service
def test_the_desk_log_replays_from_its_first_checkpoint(cluster, tmp_path):
    subprocess.run(command("replay-log", "--config", cluster[1], "--out", tmp_path), check=True)
    alerts = map(json.loads, (tmp_path / "alerts.jsonl").read_text().splitlines())
    replayed = {alert["incident"] for alert in alerts}
    rules = {"FeedSilent", "JumpUnconfirmed", "SharpFall", "UnpricedPosition", "YieldHigh"}
    assert replayed >= {each["incident"] for each in RELEASE["firing"] if each["rule"] in rules}


@pytest.mark.service
def test_a_worker_resumes_from_the_released_topics(cluster, tmp_path):
    (address, desk), log = cluster, tmp_path / "worker.log"
    worker = command("worker", "--config", desk, "--port", *free_ports(1))

    def read(role):
        topic = f"foreshock.released.{role}"
        options = {"auto_offset_reset": "earliest", "consumer_timeout_ms": 3000}
        with closing(kafka.KafkaConsumer(topic, bootstrap_servers=address, **options)) as reader:
            return [(role, json.loads(record.value)) for record in reader]

    def has_finished():
        assert process.poll() is None, log.read_text()
        return any(message["time"] == LAST_STEP for _, message in read("scores"))

    with running(worker, log) as process:
        eventually(has_finished, 300)
        process.terminate()
        assert process.wait(60) == 0, log.read_text()
    messages = read("scores") + read("alerts")
    later = [(role, m) for role, m in messages if "2008-11-05T15" < m["time"] <= LAST_STEP]
    assert [fault for monitor in MONITORS for fault in differences(later, monitor)] == []
    assert_incidents_go_on(later)
