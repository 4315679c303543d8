"""Faults to inflict on a running desk, for the tests and the soak."""

import os
import random
import signal
import time
from itertools import islice
from pathlib import Path

from foreshock.feeds.events import Events
from foreshock.monitors import Input, Monitor, Output
from tests.services.processes import ROOT, eventually
from tests.streams.rig import simulated_days, undisturbed

FAULTS = (
    "kill_desk",
    "kill_ingest",
    "terminate",
    "join_and_leave",
    "freeze",
    "restart_broker",
    "refuse_update",
    "refuse_scores",
    "die_in_monitor",
)
POISON = 77.777777
_TRIPWIRE, _TRIPPED = "tripwire", 77


class Tripwire(Monitor):
    """Ends the worker in the middle of a step when a file appears, and raises at one price."""

    name = "tripwire"
    inputs = (Input("prices"),)
    outputs = (Output("nothing", "Never scored"),)

    def step(self, view):
        if Path(_TRIPWIRE).exists():
            Path(_TRIPWIRE).unlink()
            os._exit(_TRIPPED)
        if POISON in view.prices.closes[:, -1]:
            raise RuntimeError("poisoned")


def plug_in_tripwire(rig):
    plugin = rig.folder / "tripwire-1.dist-info"
    plugin.mkdir()
    (plugin / "METADATA").write_text("Name: tripwire\nVersion: 1\n")
    (plugin / "entry_points.txt").write_text(
        "[foreshock.monitors]\ntripwire = tests.streams.faults:Tripwire\n"
    )
    rig.environment["PYTHONPATH"] = f"{rig.folder}:{ROOT}:{ROOT}/src"


class Storm:
    """Two workers, a feed, and faults that strike while a burst of the feed is being worked on."""

    def __init__(self, rig, broker, seed):
        self.rig, self.broker = rig, broker
        self._random = random.Random(seed)
        self._feed, self._published = simulated_days(seed), []
        # A broker that has just restarted can take seconds longer to accept one topic than another.
        # With less lateness the feed itself would then be late, and rightly unlike a replay.
        rig.configure(checkpoint_interval="3s", lateness="6s")
        plug_in_tripwire(rig)

    def inflict(self, fault):
        while len(self._running()) < 2:
            self.rig.start_worker()
        for worker in self._running():
            eventually(lambda worker=worker: worker.metric("foreshock_rebalances_total"), 120)
        self._with_desk()
        # Strike after some output, which a recovery from the last checkpoint may have to repeat.
        before = len(self.rig.emitted())
        self._burst()
        eventually(lambda: len(self.rig.emitted()) > before, 120)
        self._burst()
        getattr(self, fault)()
        self._burst()

    def assert_undisturbed(self):
        if not self._running():
            self.rig.start_worker()
        expected = undisturbed(self.rig.desk, self._published)
        self.rig.assert_emits(expected)
        return len(expected)

    def _burst(self):
        days = Events.join(islice(self._feed, self._random.randint(5, 15)))
        self.rig.publish([days], batch=self._random.choice([1, 7, 500]))
        self._published.append(days)
        time.sleep(self._random.uniform(0, 0.2))

    def _running(self):
        return [worker for worker in self.rig.workers if worker.process.poll() is None]

    def _with_desk(self):
        def owner():
            owners = [worker for worker in self._running() if worker.has_desk(self.rig.name)]
            return owners[0] if len(owners) == 1 else None

        self._owner = eventually(owner, 120)

    def kill_desk(self):
        self._owner.kill()

    def kill_ingest(self):
        next(worker for worker in self._running() if worker is not self._owner).kill()

    def terminate(self):
        worker = self._random.choice(self._running())
        assert worker.stop() == 0, worker.log

    def join_and_leave(self):
        third = self.rig.start_worker()
        eventually(lambda: third.metric("foreshock_rebalances_total"), 120)
        self._burst()
        self.terminate()

    def freeze(self):
        other = next(worker for worker in self._running() if worker is not self._owner)
        self._owner.process.send_signal(signal.SIGSTOP)
        try:
            eventually(lambda: other.has_desk(self.rig.name), 120)
            self._burst()
        finally:
            self._owner.process.send_signal(signal.SIGCONT)

    def restart_broker(self):
        self.broker.restart()

    def refuse_update(self):
        self._refuse("updates")

    def refuse_scores(self):
        self._refuse("scores")

    def _refuse(self, role):
        # Small messages still pass, so later ones overtake those that are refused.
        self.rig.set_topic_config(role, max_message_bytes=700)
        try:
            failed = self._burst_until_a_worker_exits()
        finally:
            self.rig.set_topic_config(role, max_message_bytes=8 * 2**20)
        assert f"did not accept a message for topic {self.rig.topic(role)}" in failed.log, (
            failed.log
        )
        # The other worker may be on its way out too.
        time.sleep(2)

    def die_in_monitor(self):
        (self.rig.folder / _TRIPWIRE).touch()
        assert self._burst_until_a_worker_exits().process.returncode == _TRIPPED

    def _burst_until_a_worker_exits(self):
        workers = self._running()

        def exited():
            self._burst()
            time.sleep(0.5)
            return next((worker for worker in workers if worker.process.poll()), None)

        return eventually(exited, 120)
