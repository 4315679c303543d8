import subprocess
import sys

from tests.services.processes import ROOT

# In a process of its own, where no other test has loaded a kernel.
SCRIPT = """
import asyncio, gc
import numpy as np
from foreshock.cli import build_app
from foreshock.desk import Desk
from foreshock.feeds.events import Events
from foreshock.streams.embedded import embedded
from tests.desks import ticks
from tests.monitors.full_desk import full_events

def loaded():
    kernels = [each for each in gc.get_objects() if type(each).__name__ == "CPUDispatcher"]
    return {(k.__module__, k.__name__, str(s)) for k in kernels for s in k.signatures}

async def serve(events):
    async with embedded(Desk()) as service:
        ticks = {kind: some[np.argsort(some.times)] for kind, some in events.ticks.items()}
        records = {k: sorted(some, key=lambda r: r.time) for k, some in events.records.items()}
        await service.send(Events(ticks, records))
        await service.finish()

falling = [("COIN", f"2008-10-01T{at // 12:02}:{at % 12 * 5:02}Z", 300 - at) for at in range(280)]
events = Events.join([full_events(), Events({"prices": ticks(falling)})])
build_app()(["compile"], standalone_mode=False)
before = loaded()
asyncio.run(serve(events))
assert len(before) > 20 and loaded() == before, loaded() - before
"""


def test_a_desk_needs_no_kernel_that_compile_left_out():
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
