"""What drivers add to a step, where they cost most: worked out for every key on every step.

The desk runs only the rolling statistics and a drawn network with four observed nodes. It is timed
as it is, and again with the drivers and the conflict flag taken out. Prices are simulated.
"""

import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np

from foreshock.desk import parse_desk
from foreshock.engine import Engine
from foreshock.engine.discovery import monitor_types
from foreshock.feeds.events import Events, Frame, Ticks
from foreshock.models.network import Explanation, Network, Node, save_network
from foreshock.monitors.networks import discrete
from foreshock.times import DAY, MINUTE

TARGET = 2.0
MEASURES = {"volatility": 0.3, "drawdown": 0.1, "trend": 0.05, "return": 0.05}
_WARM_DAYS, _STEPS = 30, 300


def desk_text(path: Path) -> str:
    table = np.array([[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]])
    signs = [Node(name, ["low", "mid", "high"], ["regime"], table) for name in MEASURES]
    regime = Node("regime", ["calm", "stress"], [], np.array([0.9, 0.1]))
    save_network(Network([regime, *signs]), path)
    lines = [f"monitors.{name}.enabled = false" for name in monitor_types() if name != "rolling"]
    lines += ["[monitors.drawn]", 'type = "network"', f"network = '{path}'"]
    lines += ['target = "regime"', 'state = "stress"']
    lines += [
        f'evidence.{name} = {{ price = "*", measure = "{name}", '
        f"peaks = {{ low = 0, mid = {usual}, high = {2 * usual} }} }}"
        for name, usual in MEASURES.items()
    ]
    return "\n".join(lines)


def seconds_a_step(text: str, size: int) -> float:
    engine, random = Engine(parse_desk(text)), np.random.default_rng(0)
    keys, codes, prices = [f"K{n}" for n in range(size)], np.arange(size), np.full(size, 100.0)
    times = [day * DAY - 1 for day in range(1, _WARM_DAYS + 1)]
    times += [times[-1] + step * MINUTE for step in range(1, _STEPS + 1)]
    spent = []
    for moment in times:
        dated = (moment + 1) % DAY == 0
        prices = prices * np.exp(random.normal(0, 0.015 if dated else 0.0005, size))
        ticks = Ticks(keys, codes, np.full(size, moment), prices, np.full(size, dated))
        start = time.process_time()
        engine.step(Frame(moment, Events({"prices": ticks})))
        spent.append(time.process_time() - start)
    assert np.isfinite(engine.view.scores["drawn"].column("probability")).all()
    return float(np.median(spent[_WARM_DAYS:]))


def without_drivers(model, evidence, beliefs) -> Explanation:
    probability = model.forecast(evidence, beliefs)
    return Explanation(probability, {}, np.zeros_like(probability))


def main() -> None:
    print(f"  keys  step alone  with drivers  ratio (target at most {TARGET:g})")
    with tempfile.TemporaryDirectory() as folder:
        text = desk_text(Path(folder, "drawn.bif"))
        for size in (1, 500, 5000):
            whole = seconds_a_step(text, size)
            with (
                mock.patch.object(discrete, "weigh", without_drivers),
                mock.patch.object(Explanation, "conflicting", property(lambda why: why.surprise)),
            ):
                bare = seconds_a_step(text, size)
            ratio = whole / bare
            verdict = "met" if ratio <= TARGET else "MISSED"
            print(f"{size:6}{bare * 1e6:9,.0f} us{whole * 1e6:11,.0f} us{ratio:7.2f}  {verdict}")
