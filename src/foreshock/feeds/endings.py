"""Telling a key that has ended, such as an expired contract, from one whose feed has died.

Silence is measured up to the latest tick of the key's stream, so it does not grow while that whole
stream is dead. All times are those of arrival, on the desk's clock.
"""

import numpy as np

from foreshock.arrays import Flags, Ints
from foreshock.feeds.bars import NO_BAR
from foreshock.feeds.freshness import INTRADAY_TICKS, SILENT
from foreshock.feeds.series import Series
from foreshock.feeds.status import STALE
from foreshock.times import DAY, MINUTE

CROWD = 5
"""So many keys that do the same thing do not do it by chance."""
_SHORT_LIFE = 7 * DAY
_LIVES_REMEMBERED = 1000
_LEAST_WAIT, _USUAL_WAIT = 2 * DAY, 30 * DAY
_WAIT_IN_BARS = 4
_WAIT_FOR_A_SECOND_BAR = 400 * DAY
"""A key with one value may be a yearly figure."""
_NEARLY_FULL = 0.75
_TOGETHER = DAY // 2


def ended(series: Series) -> Flags:
    """The keys that have been silent for as long as they lived, and not because a vendor died."""
    rows, pulses = np.arange(len(series)), series.pulses
    stops = _stops(series)
    silences = stops.max() - stops
    if silences.max() < _LEAST_WAIT:
        return np.zeros(len(series), np.bool_)
    lives, is_stale = _lives(series), series.status == STALE
    has_one_bar = pulses["bar_gap"] == SILENT["bar_gap"]
    is_lone_value = has_one_bar & (pulses["ticks"] < INTRADAY_TICKS)
    cadences = np.where(has_one_bar, 0, pulses["bar_gap"] * DAY * 7 / 5)
    waits = np.maximum(lives.clip(_LEAST_WAIT, _USUAL_WAIT), _WAIT_IN_BARS * cadences)
    lacks_room = len(series) >= _NEARLY_FULL * series.max_keys
    found = is_lone_value & (silences >= (_LEAST_WAIT if lacks_room else _WAIT_FOR_A_SECOND_BAR))
    if len(due := rows[is_stale & ~is_lone_value & (silences >= waits)]):
        crowds = _crowds(series, due)
        is_alone = (crowds == 1) | ((crowds < CROWD) & (2 * crowds < len(series)))
        found[due] = is_alone | _are_replaced(series, due, crowds) | _are_usual(series, due, crowds)
    return found


def are_expected_to_end(series: Series, rows: Ints) -> Flags:
    """Which of these stale keys have had a short life, in a stream that is known to have such."""
    if (series.status == STALE).all():
        return np.zeros(len(rows), np.bool_)
    crowds = _crowds(series, rows)
    is_turnover = (crowds >= CROWD) & _are_replaced(series, rows, crowds)
    return is_turnover & (_lives(series)[rows] <= _SHORT_LIFE) | _are_usual(series, rows, crowds)


def remember_lives(series: Series, rows: Ints) -> None:
    """Of keys that have ended, so that later ones are known to be short-lived."""
    lives = _lives(series)[rows]
    known = np.concatenate([series.short_lives, lives[lives <= _SHORT_LIFE]])
    series.short_lives = known[-_LIVES_REMEMBERED:]


def _stops(series: Series) -> Ints:
    return np.maximum(series.pulses["heard"] + series.pulses["delay"], series.admitted)


def _births(series: Series) -> Ints:
    """A key that came with its history is as old as that."""
    days = series.days
    first = days[np.arange(len(days)), (days != NO_BAR).argmax(axis=1)].astype(np.int64)
    return np.minimum(
        series.admitted, np.where(first == NO_BAR, series.admitted, (first + 2) * DAY)
    )


def _lives(series: Series) -> Ints:
    return _stops(series) - _births(series)


def _count_within(values: Ints, centres: Ints, reach: Ints | int) -> Ints:
    ordered = np.sort(values)
    return ordered.searchsorted(centres + reach, "right") - ordered.searchsorted(centres - reach)


def _crowds(series: Series, rows: Ints) -> Ints:
    """How many stale keys stopped with each of these, itself included."""
    stops = _stops(series)
    return _count_within(stops[series.status == STALE], stops[rows], _TOGETHER)


def _are_replaced(series: Series, rows: Ints, crowds: Ints) -> Flags:
    """Whether half as many keys have taken their places, as new contracts do at an expiry."""
    births = np.sort(_births(series)[series.status != STALE])
    since = _stops(series)[rows] - np.minimum(_lives(series)[rows] // 4, DAY)
    return 2 * (len(births) - births.searchsorted(since, "right")) >= crowds


def _are_usual(series: Series, rows: Ints, crowds: Ints) -> Flags:
    """Whether enough keys have retired after a life of about the same length."""
    lives = _lives(series)[rows]
    alike = _count_within(series.short_lives, lives, lives // 10 + 5 * MINUTE)
    return alike >= np.clip(crowds // 2, CROWD, _LIVES_REMEMBERED // 4)
