"""A desk of rolling statistics that is being shown."""

from foreshock.dashboards import LiveDesks
from foreshock.demo import shock_prices
from foreshock.engine import Engine
from foreshock.engine.framing import stream_frames
from foreshock.times import DAY, parse_time
from tests.desks import start


class Shown:
    def __init__(self, text="", only=("rolling", "feeds")):
        self.run, self.live = start(f'step = "1d"\n{text}', only=only), LiveDesks()
        self.live.attach(self.run.engine)

    def close(self, day, prices):
        self.run.at(day, prices=[(key, day, price) for key, price in prices.items()])
        self.live.record("default", self.run.outcomes[-1])
        return self

    @classmethod
    def after_a_fall(cls, key="ACME"):
        shown = cls()
        for day, price in ((15, 100), (16, 100), (17, 100), (18, 85)):
            shown.close(f"2008-09-{day}", {key: price, "CALM": 50})
        return shown


def in_a_shock():
    """The demo's simulated fall, which has paged and then paged again as critical."""
    live, engine = LiveDesks(), Engine(shock_prices.shock_desk())
    events = shock_prices.whole_shock(parse_time("2024-03-05T14:00:00Z")[0])
    live.attach(engine)
    for frame in stream_frames([events], engine.desk, DAY):
        for outcome in engine.run(frame):
            live.record(engine.desk.name, outcome)
    return live
