"""How volatile a series usually is at each time of day and week, beside its own recent days.

It is learnt from five-minute intervals in which something was quoted, so its clock stops when the
market does, and "the next hour" of a market that is about to shut holds its overnight gap.
"""

import math
from typing import Any

import numpy as np

from foreshock.kernels import in_place_kernel
from foreshock.times import DAY, HOUR, MINUTE

INTERVAL = 5 * MINUTE
IN_AN_HOUR, IN_A_DAY = HOUR // INTERVAL, DAY // INTERVAL
_IN_A_QUARTER, _IN_A_WEEK = 3, 7 * IN_A_DAY
_LN2 = math.log(2)
_HALF_LIFE = 20
"""In days for the times of day, and in weeks for the hours of the week."""
# A lesson is capped at a multiple of what was expected, so that one shock teaches little.
_CAP_OF_AN_INTERVAL, _CAP_OF_AN_HOUR = 18, 6
_LEAST = 0.02

SEASONALITY = np.dtype(
    [
        ("intervals", "i8"),
        ("daily_variance", "f8"),  # of an interval, with a half-life of a day
        ("weekly_variance", "f8"),
        ("last_half_hour", "f8"),  # the usual variance of the intervals just past
        ("last_two_hours", "f8"),
        ("recent_starts", "i2", IN_AN_HOUR),  # where in the week the hour after each began
        ("recent_squares", "f4", IN_AN_HOUR),
        ("usual", "f4", IN_A_DAY),  # of each interval of the day
        ("ahead", "f4", IN_A_DAY // _IN_A_QUARTER),  # of the trading hour after each quarter
        ("week", "f4", 7 * 24),  # a factor on that for each hour of the week
    ]
)
FLAT = np.ones((), SEASONALITY)
FLAT["intervals"] = FLAT["daily_variance"] = FLAT["weekly_variance"] = 0


@in_place_kernel
def weight(half_life: int, length: float) -> float:
    """Of the latest value in a moving average, if quotes come every ``length`` intervals."""
    return min(length * _LN2 * INTERVAL / (half_life + _LN2 * INTERVAL / 2), 1.0)


@in_place_kernel
def learn(season: Any, interval: int, square: float, length: float, day: int) -> None:
    """From an interval's squared change. ``day`` is how many intervals a trading day has."""
    place, rate = interval % IN_A_DAY, max(1 / (season.intervals / day + 2), _LN2 / _HALF_LIFE)
    season.intervals += 1
    count, usual = season.intervals, season.usual[place]
    normal = (season.daily_variance + season.weekly_variance) / 2
    relative = square / normal if count > IN_AN_HOUR and normal > 0 else 1.0
    season.daily_variance += max(1 / count, _LN2 / day) * (square - season.daily_variance)
    season.weekly_variance += max(1 / count, _LN2 / 5 / day) * (square - season.weekly_variance)
    season.last_half_hour += weight(HOUR // 2, length) * (usual - season.last_half_hour)
    season.last_two_hours += weight(2 * HOUR, length) * (usual - season.last_two_hours)
    season.usual[place] += rate * (min(relative, _CAP_OF_AN_INTERVAL * max(usual, 0.3)) - usual)

    hour = max(int(IN_AN_HOUR / length + 0.5), 1)
    began = season.recent_starts[count % hour]
    season.recent_starts[count % hour] = (interval + 1) % _IN_A_WEEK
    season.recent_squares[count % hour] = min(relative, 1e6)
    if count > hour:
        followed = 0.0
        for each in range(hour):
            followed += season.recent_squares[each] / hour
        quarter, of_week = began % IN_A_DAY // _IN_A_QUARTER, began // IN_AN_HOUR
        ahead, week = season.ahead[quarter], season.week[of_week]
        week += _LN2 / _HALF_LIFE / hour * (min(followed / ahead, _CAP_OF_AN_HOUR * week) - week)
        ahead += (
            rate * min(length / _IN_A_QUARTER, 1) * (min(followed, _CAP_OF_AN_HOUR * ahead) - ahead)
        )
        season.week[of_week], season.ahead[quarter] = max(week, 0.05), max(ahead, _LEAST)


@in_place_kernel
def outlook(season: Any, interval: int, length: float) -> tuple[float, float]:
    """The usual volatility of the next hour, over that of the last half hour and two hours."""
    now, following = season.usual[interval % IN_A_DAY], (interval + 1) % _IN_A_WEEK
    coming = season.ahead[following % IN_A_DAY // _IN_A_QUARTER]
    coming *= season.week[following // IN_AN_HOUR]
    near = season.last_half_hour + weight(HOUR // 2, length) * (now - season.last_half_hour)
    far = season.last_two_hours + weight(2 * HOUR, length) * (now - season.last_two_hours)
    return math.sqrt(coming / max(near, _LEAST)), math.sqrt(coming / max(far, _LEAST))
