"""SIMULATED prices for the demo's shock: an ordinary month, then a scripted half minute."""

from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.desk import Desk
from foreshock.desk.web import Web
from foreshock.engine.discovery import monitor_types
from foreshock.feeds.events import Events, Ticks
from foreshock.sections import Duration
from foreshock.times import DAY, MINUTE, SECOND

KEYS = FALLING, MISPRINTED, *_ = ("SIM-BANK", "SIM-OIL", "SIM-STEEL", "SIM-RETAIL")
TICK = SECOND // 4
SCRIPT_TICKS = 32 * SECOND // TICK

_LAST_PRICES = np.array([50.0, 80.0, 24.0, 130.0])
_SIGMA = 0.012
_BAR, _HISTORY_DAYS, _CALM_SPAN = 5 * MINUTE, 25, 2 * DAY
_BAD_TICK_SECOND, _BAD_TICK_FACTOR = 6, 0.7
_FALL_SECONDS, _FALL_SIGMAS = (11, 16, 20, 26), (0, -5, -5, -12)
_CAPTIONS = {
    0: "Four simulated shares are ticking, four times a second. All is calm.",
    _BAD_TICK_SECOND: f"{MISPRINTED} sends one bad tick, {1 - _BAD_TICK_FACTOR:.0%} too low.",
    _FALL_SECONDS[0]: f"{FALLING} starts to fall.",
    _FALL_SECONDS[2]: f"{FALLING} falls again, and further.",
}
_NOTE = "These prices are simulated, and their shock is scripted. The clock is real."
_MONITORS = ("shock", "market_shock", "rolling", "feeds")


class Moment(NamedTuple):
    prices: Floats
    caption: str


def shock_desk() -> Desk:
    """These monitors' default rules. The short step only keeps the page's figures moving."""
    others = {name: {"enabled": False} for name in monitor_types() if name not in _MONITORS}
    return Desk(name="simulated", step=Duration(SECOND), monitors=others, web=Web(note=_NOTE))


def history(end: int) -> Events:
    """Five-minute bars up to a time, round the clock so that the demo works at any hour."""
    times = np.arange(end - _HISTORY_DAYS * DAY, end + 1, _BAR)
    moves = np.random.default_rng(7).normal(size=(len(times), len(KEYS)))
    moves[times > end - _CALM_SPAN] /= 3
    walk = moves.cumsum(axis=0) * _SIGMA * (_BAR / DAY) ** 0.5
    return as_events(times, _LAST_PRICES * np.exp(walk - walk[-1]))


def script() -> Iterator[Moment]:
    """One for each ``TICK``, without end. It is calm again after ``SCRIPT_TICKS``."""
    random, walk = np.random.default_rng(0), np.zeros(len(KEYS))
    for tick in count():
        second = tick * TICK / SECOND
        walk += random.normal(size=len(KEYS)) * _SIGMA * (TICK / DAY) ** 0.5
        prices = _LAST_PRICES * np.exp(walk)
        prices[0] *= np.exp(_SIGMA * np.interp(second, _FALL_SECONDS, _FALL_SIGMAS))
        prices[1] *= _BAD_TICK_FACTOR if second == _BAD_TICK_SECOND else 1
        yield Moment(prices, _CAPTIONS.get(int(second), "") if second.is_integer() else "")


def as_events(times: Ints, prices: Floats) -> Events:
    """From a row of prices for each time."""
    codes, values = np.tile(np.arange(len(KEYS)), len(times)), prices.round(3).ravel()
    dated = np.zeros(len(codes), np.bool_)
    return Events({"prices": Ticks(KEYS, codes, times.repeat(len(KEYS)), values, dated)})


def whole_shock(start: int) -> Events:
    """The history and the script at once."""
    prices = np.array([one.prices for one in islice(script(), SCRIPT_TICKS)])
    times = start + TICK * np.arange(1, SCRIPT_TICKS + 1)
    return Events.join([history(start), as_events(times, prices)])
