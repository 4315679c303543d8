"""What the monitors of the whole system add to a step of 5,000 simulated keys, all ticking."""

import time

import numpy as np

from foreshock.desk import parse_desk
from foreshock.engine import Engine
from foreshock.feeds.events import Events, Frame, Ticks
from foreshock.times import DAY, HOUR, MINUTE, end_of_day

MONITORS = (
    *("systemic_stress", "cross_section", "crash_loss"),
    *("market_stress", "market_crisis", "yield_curve", "recession"),
)
KEYS = {
    "prices": [*(f"^INDEX{number}" for number in range(10)), *map("S{}".format, range(4985))],
    "rates": ["VIX", "BAA10Y", "DGS1", "DGS2", "DGS10"],
}
_HISTORY_DAYS, _DAYS, _STEPS_A_DAY = 270, 7, 100


def frames():
    """Each with its kind: history, the first step of a day, or a later one."""
    random = np.random.default_rng(0)
    levels = {"prices": np.full(4995, 100.0), "rates": np.array([20, 2, 3, 3.5, 4.0])}

    def frame(end, dated, volatility):
        ticks = {}
        for kind, keys in KEYS.items():
            levels[kind] = levels[kind] * np.exp(random.normal(0, volatility, len(keys)))
            times, flags = np.full(len(keys), end), np.full(len(keys), dated)
            ticks[kind] = Ticks(keys, np.arange(len(keys)), times, levels[kind], flags)
        return Frame(end, Events(ticks))

    for day in range(19_000, 19_000 + _HISTORY_DAYS):
        yield "history", frame(end_of_day(day), True, 0.01)
    for later in range(1, _DAYS + 1):
        for step in range(_STEPS_A_DAY):
            end = (day + later) * DAY + 14 * HOUR + step * MINUTE - 1
            kind = "history" if later == 1 else "a later step" if step else "a day's first step"
            yield kind, frame(end, False, 0.0005)


def main():
    off = "".join(f"[monitors.{name}]\nenabled = false\n" for name in MONITORS)
    engines, seconds = [Engine(parse_desk(text)) for text in (off, "")], {}
    for kind, frame in frames():
        for side, engine in enumerate(engines):
            began = time.process_time()
            engine.step(frame)
            seconds.setdefault(kind, ([], []))[side].append(time.process_time() - began)
    assert all(len(engines[1].view.scores[name].table) for name in MONITORS)
    for kind in ("a later step", "a day's first step"):
        without, with_them = 1000 * np.mean(seconds[kind], axis=1)
        added = f"{with_them / without - 1:.0%} more (target: 10% at most)"
        print(f"{kind}: {without:.1f} ms without them and {with_them:.1f} ms with them, {added}")
