"""Running a desk in a test: events in, plain lists out."""

import math
from dataclasses import dataclass, field

from foreshock.desk import parse_desk
from foreshock.engine import Engine
from foreshock.engine.discovery import monitor_types
from foreshock.engine.framing import stream_frames
from foreshock.feeds.events import Events, Frame, Ticks
from foreshock.feeds.status import STATUS_NAMES
from foreshock.times import format_day, parse_time


def ticks(rows):
    """From ``(key, time, value)`` rows, with times as a producer would write them."""
    parsed = ((key, *parse_time(time), value) for key, time, value in rows)
    return Ticks.of((key, time, float(value), dated) for key, time, dated, value in parsed)


def desk_of(text="", only=None):
    """A desk from TOML. With ``only``, every other monitor is switched off."""
    others = [name for name in monitor_types() if only is not None and name not in only]
    return parse_desk(text + "".join(f"\n[monitors.{name}]\nenabled = false" for name in others))


@dataclass
class Run:
    engine: Engine
    outcomes: list = field(default_factory=list)

    def feed(self, prices=(), rates=(), **records):
        """History in time order."""
        for frame in stream_frames([events_of(prices, rates, records)], self.engine.desk):
            self.outcomes.append(self.engine.step(frame))
        return self

    def at(self, time, prices=(), rates=(), **records):
        """One step at this time, whatever the times of the events in it."""
        step = self.engine.desk.step
        moment = time if isinstance(time, int) else parse_time(time)[0]
        end = moment // step * step + step - 1
        self.outcomes.append(self.engine.step(Frame(end, events_of(prices, rates, records))))
        return self

    @property
    def alerts(self):
        return [alert for outcome in self.outcomes for alert in outcome.alerts]

    @property
    def changes(self):
        return [(alert.rule, alert.key, alert.state) for alert in self.alerts]

    def history(self, monitor, key, metric):
        """``(day, value, status)`` each time it was scored. An unknown value is None."""
        return [
            (format_day(scores.days[row]), None if math.isnan(value) else value, STATUS_NAMES[code])
            for outcome in self.outcomes
            for scores in outcome.scores
            if scores.monitor == monitor
            for row in (scores.keys == key).nonzero()[0]
            for value in [float(scores.values[row, scores.metrics.index(metric)])]
            for code in [scores.metric_status()[row, scores.metrics.index(metric)]]
        ]

    def values(self, monitor, key, metric):
        return [value for _, value, _ in self.history(monitor, key, metric)]


def events_of(prices, rates, records):
    columns = {"prices": prices, "rates": rates}
    return Events({kind: ticks(rows) for kind, rows in columns.items() if rows}, records)


def start(text="", only=None):
    return Run(Engine(desk_of(text, only)))
