"""A real, single-node Apache Kafka broker on free loopback ports, for tests and benchmarks.

Import the ``kafka_broker`` fixture into a test module or a conftest, or use ``Broker`` directly.
"""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

JARS = Path(os.environ.get("FORESHOCK_KAFKA_JARS", Path(__file__).parents[2] / ".services/kafka"))
HOW_TO_GET = "needs Java 25 and Kafka's jars: run `make services`, or set FORESHOCK_KAFKA_JARS"
_CLUSTER_ID = "MkU3OEVBNTcwNTJENDM2Qk"
_START_SECONDS = 120


def is_installed():
    return bool(shutil.which("java") and any(JARS.glob("kafka_2*.jar")))


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]


class Broker:
    """``listeners`` names further protocols to serve, such as SASL_SSL; see ``addresses``."""

    def __init__(self, folder, *, listeners=(), settings=None, optimise=False):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        names = ["PLAINTEXT", "CONTROLLER", *listeners]
        ports = free_ports(len(names))
        self.addresses = {n: f"127.0.0.1:{port}" for n, port in zip(names, ports, strict=True)}
        self.address = self.addresses["PLAINTEXT"]
        # The optimising compiler costs more CPU than it saves in a short test.
        quick = [] if optimise else ["-XX:TieredStopAtLevel=1"]
        self._java = ["java", "-Xmx1g", "-XX:+UseSerialGC", *quick, "-cp", f"{JARS}/*"]
        self._process = None
        self._properties = self.folder / "server.properties"
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join(f"{n}://{address}" for n, address in self.addresses.items()),
            "listener.security.protocol.map": ",".join(
                ["CONTROLLER:PLAINTEXT", *(f"{n}:{n}" for n in ("PLAINTEXT", *listeners))]
            ),
            "log.dirs": self.folder / "data",
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 6000,
            "log.cleaner.backoff.ms": 500,
            "log.cleaner.dedupe.buffer.size": 2**24,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
        } | (settings or {})
        self._properties.write_text("".join(f"{k}={v}\n" for k, v in properties.items()))

    def start(self):
        log_path = self.folder / "broker.log"
        with log_path.open("w") as log:
            output = {"stdout": log, "stderr": subprocess.STDOUT, "cwd": self.folder}
            if not (self.folder / "data").exists():
                tool = ["kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID]
                subprocess.run([*self._java, *tool, "-c", self._properties], check=True, **output)
            self._process = subprocess.Popen(
                [*self._java, "kafka.Kafka", self._properties], **output
            )
        deadline = time.monotonic() + _START_SECONDS
        while "Kafka Server started" not in log_path.read_text():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Kafka did not start:\n{log_path.read_text()[-3000:]}")
            time.sleep(0.1)
        return self

    def restart(self):
        self._process.terminate()
        self._process.wait()
        self.start()

    def kill(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


@pytest.fixture(scope="session")
def kafka_broker(tmp_path_factory):
    """One broker for many tests, which keep apart by naming their own desks and topics."""
    if not is_installed():
        pytest.skip(HOW_TO_GET)
    with Broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker
