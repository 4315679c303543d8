import pytest

from foreshock.dashboards import LiveDesks
from foreshock.demo.scenario import demo_desk, demo_events
from foreshock.engine import Engine
from foreshock.engine.framing import frames, split
from foreshock.times import parse_time


@pytest.fixture(scope="session")
def crisis():
    """The demo's desk at the close of 29 September 2008."""
    live, engine = LiveDesks(), Engine(demo_desk())
    live.attach(engine)
    events, _ = split(demo_events(), parse_time("2008-09-29")[0] + 1)
    for frame in frames(events, engine.desk):
        live.record(engine.desk.name, engine.step(frame))
    return live
