"""Simulated prices, and the pages that a desk sends for them."""

import numpy as np

from foreshock.feeds.events import Position
from foreshock.times import DAY, MINUTE, format_day, parse_time
from tests.desks import start

MONITORS = ("shock", "market_shock", "portfolio", "feeds")
MONDAY = parse_time("2024-01-01")[0]
CALM_DAYS = 30


def calm(days=CALM_DAYS, sigma=0.01):
    """Returns of exactly one sigma each, which end where they began."""
    return [sigma, 1 / (1 + sigma) - 1] * (days // 2)


def closes(returns, first=100.0):
    return (first * np.cumprod([1, *(1 + np.asarray(returns))])).tolist()


def weekday(number):
    return format_day(MONDAY // DAY + number // 5 * 7 + number % 5)


def daily(series):
    days = range(max(map(len, series.values())))
    return [(key, weekday(day), series[key][day]) for day in days for key in series]


def by_the_bar(values, key="A", minutes=5):
    """Round the clock, from the first Monday."""
    times = np.datetime64(MONDAY, "ms") + np.arange(1, len(values) + 1) * minutes * MINUTE
    return [(key, f"{time}Z", value) for time, value in zip(times, values, strict=True)]


def holding(**quantities):
    return [Position("book", key, MONDAY, quantity) for key, quantity in quantities.items()]


def run(text="", **events):
    return start(text, only=MONITORS).feed(**events)


def pages(desk):
    return [one for one in desk.alerts if one.is_page and one.rule in ("Shock", "MarketShock")]


def paged(desk):
    """For daily closes: each page's day, counted from the first after the calm ones."""
    days = {weekday(CALM_DAYS + 1 + day): day for day in range(-CALM_DAYS - 1, 400)}
    return [(days[format_day(one.time // DAY)], one.key, one.severity) for one in pages(desk)]


def after_calm(*returns, key="A", text=""):
    return run(text, prices=daily({key: closes([*calm(), *returns])}))
