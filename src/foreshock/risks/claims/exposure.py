"""On which days a book was watched, judged from its daily counts of claims.

A day without claims says something of the rate only if claims would have been seen on it. That
is not so during an outage, even if a trickle gets through, nor among the few backdated claims
that precede a feed's real start. Only the counts are used, so a backlog that fills a gap makes its
days watched again.
"""

import numpy as np

from foreshock.arrays import Flags, Floats
from foreshock.kernels import kernel

_START_RATIO = 4
"""A feed's real start is at least this many times as busy as the stragglers before it."""
_START_CLAIMS = 20
_WEEK = 7
_DAYS_COMPARED = 30
_LONGEST_HOLIDAY = 5
_CLAIMS_MISSED = 12
"""Claims that come at random leave a gap in which so many were due once in 160,000."""
_TRICKLE = 0.1
"""The share of the median week's claims under which a fortnight or more is an outage."""
_TRICKLE_DUE = 40
"""The claims that must have been due, for a trickle not to be chance."""
_YEAR = 52 * _WEEK


@kernel
def watched_days(counts: Floats, opened: int, recent: int) -> Flags:
    """Days come newest first, and the first claim arrived ``opened`` days ago.

    The ``recent`` days cannot be the start of the feed. The day that ends an unwatched gap is
    unwatched too, since it may hold the gap's backlog.

    >>> watched_days(np.array([20.0] * 4 + [0] * 6 + [1]), 10, 0).astype(int).tolist()
    [1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0]
    """
    watched = np.zeros(len(counts), np.bool_)
    history = len(counts) if _is_history(counts, opened) else opened + 1
    start = _start(counts[:history], recent)
    since = counts[: start + 1]
    ages = np.flatnonzero((since > 0) & ~_trickle(since))
    if len(ages) < 2:
        return watched

    gaps = ages[1:] - ages[:-1]
    gaps_within = np.cumsum(np.bincount(gaps))
    usual, long = np.searchsorted(gaps_within, np.array([0.5, 0.9]) * (len(gaps) - 1), "right")
    # Little more than the usual for regular batches, and ten times the mean for random claims.
    ordinary = max(1.5 * long + 4 * (long - usual), _LONGEST_HOLIDAY)
    claims = days = 0.0
    for index, gap in enumerate(gaps):
        if gap <= ordinary:
            claims, days = claims + counts[ages[index]], days + gap
    longest = max(ordinary, _CLAIMS_MISSED * days / claims)

    for index, age in enumerate(ages):
        newer = ages[index - 1] if index else 0
        for day in range(newer, age):
            watched[day] = age - newer <= longest
    # A book that is older than these counts was already being watched where they begin.
    if opened >= len(counts) and len(counts) - start <= longest and not counts[start + 1 :].any():
        watched[start:] = True
    return watched


@kernel
def _trickle(counts: Floats) -> Flags:
    """The days of spells with hardly any claims. One that comes every year is a quiet season."""
    thin, totals = np.zeros(len(counts), np.bool_), np.zeros(len(counts) + 1)
    totals[1:] = np.cumsum(counts)
    weeks = np.diff(totals[::_WEEK].copy())
    daily = np.sort(weeks)[len(weeks) // 2] / _WEEK if len(weeks) else 0.0
    if daily < 1:
        return thin
    days = max(2 * _WEEK, int(_TRICKLE_DUE / daily))
    for age in range(len(counts) - days + 1):
        if totals[age + days] - totals[age] <= _TRICKLE * daily * days:
            thin[age : age + days] = True
    trickle = thin.copy()
    for age in range(len(counts) - _YEAR):
        if thin[age] and thin[age + _YEAR]:
            trickle[age] = trickle[age + _YEAR] = False
    return trickle


@kernel
def _is_history(counts: Floats, opened: int) -> bool:
    """Whether the days before the first arrival are about as busy as the week that followed it."""
    since, earlier = counts[max(opened - _WEEK + 1, 0) : opened + 1], counts[opened + 1 :]
    before = earlier[earlier > 0][:_DAYS_COMPARED]
    return bool(_START_RATIO * before.sum() * (since > 0).sum() >= since.sum() * len(before))


@kernel
def _start(counts: Floats, recent: int) -> int:
    """The age of the feed's first day: the likeliest sharp rise that has lasted, if there is one.

    Most claims must have come since, so that a storm does not disown the years before it.
    """
    newest, oldest, totals = -1, -1, np.zeros(len(counts) + 1)
    for age in range(len(counts)):
        totals[age + 1] = totals[age] + (counts[age] if age >= recent else 0)
        if counts[age] > 0:
            newest, oldest = age if newest < recent else newest, age
    start, best = oldest, -np.inf
    for age in range(max(newest, recent), oldest):
        after, before = totals[age + 1], totals[-1] - totals[age + 1]
        if counts[age] <= 0 or before <= 0 or after < _START_CLAIMS:
            continue
        days, earlier_rate = max(age - newest + 1, _WEEK), before / (oldest - age)
        later_half = totals[(age + newest) // 2 + 1]
        if min(after, 2 * later_half) >= _START_RATIO * earlier_rate * days:
            likelihood = after * np.log(after / days) + before * np.log(earlier_rate)
            if likelihood > best:
                start, best = age, likelihood
    return start if 2 * totals[start + 1] >= totals[-1] else oldest
