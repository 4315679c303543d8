"""A whole desk on a real broker, beside stream processors that keep only a mean and variance.

Simulated ticks of 500 keys, 20,000 to a second of event time, with a step of one second, every
default monitor and rule on a year of history, and checkpoints. Rates are events per CPU second of
the consuming process. Each stream processor runs in an environment of its own, which `make bench`
builds from benchmarks/peers.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.kafka_feed import local_broker, work_off_backlog

KEYS = 500
EVENTS = 2_000_000
PEERS = {
    "bytewax": 600_000,
    "quix_streams": 200_000,
    "pathway": 800_000,
    "bare_aiokafka": 1_000_000,
    "idiomatic_faust": 12_000,
    "obvious_way": 2500,
}
STREAM_PROCESSORS = ("bytewax", "quix_streams", "pathway")
ROOT = Path(__file__).parents[1]


def python_of(name):
    return ROOT / f".peers/{name}/bin/python" if name in STREAM_PROCESSORS else Path(sys.executable)


def peer_rate(name, broker, topic):
    arguments = [name, broker.address, topic, str(PEERS[name])]
    command = [python_of(name), "-m", "benchmarks.kafka_peers", *arguments]
    # A user's own settings could connect Quix Streams or Pathway to its maker's service.
    environment = {
        variable: value
        for variable, value in os.environ.items()
        if not variable.upper().startswith(("QUIX", "PATHWAY"))
    } | {"PYTHONPATH": str(ROOT)}
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, timeout=900
        )
    if done.returncode:
        sys.exit(f"{name} failed:\n{done.stderr[-2000:]}")
    return float(done.stdout.split()[-1])


def show(name, rate, note=""):
    print(f"  {name:<18}{rate:>12,.0f}  {note}", flush=True)


def main():
    if missing := [name for name in PEERS if not python_of(name).exists()]:
        sys.exit(f"no environment for {', '.join(missing)}: run `make bench ONLY=kafka_throughput`")
    with local_broker() as broker:
        print("One event to a message")
        single, _, _, topic = work_off_backlog(broker, KEYS, EVENTS)
        show("foreshock", single)
        rates = {}
        for name in PEERS:
            rates[name] = peer_rate(name, broker, topic)
            show(name, rates[name], f"foreshock is {single / rates[name]:.1f}x")
        fastest = max(rates[name] for name in STREAM_PROCESSORS)

        print("Arrays of 500 events")
        arrays, _, _, topic = work_off_backlog(broker, KEYS, EVENTS, per_message=500)
        show("foreshock", arrays)
        for name in STREAM_PROCESSORS:
            rate = peer_rate(name, broker, topic)
            show(name, rate, f"foreshock is {arrays / rate:.1f}x")

    print(f"Against the fastest stream processor: {single / fastest:.1f}x (target 2x)")
    print(f"Arrays against its single events: {arrays / fastest:.1f}x (target 5x)")
    print(f"Against idiomatic Faust: {single / rates['idiomatic_faust']:.0f}x (target 50x)")
    print(f"Against the obvious way: {single / rates['obvious_way']:.0f}x (target 200x)")
    print(f"Share of bare aiokafka's rate: {single / rates['bare_aiokafka']:.0%}")
