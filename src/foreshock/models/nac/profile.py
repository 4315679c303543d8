"""All that the classifier keeps of its training rows, and the exact fast form of its score.

Averaging similarity over a class's members is the same as summing, over features, the fraction of
the class that matches. That fraction is two binary searches in the feature's sorted values.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foreshock.arrays import Flags, Floats, Ints
from foreshock.kernels import in_place_kernel
from foreshock.models.nac.encoding import FIRST_CATEGORY

_LARGEST_NUMBER = FIRST_CATEGORY / 2**100
_SIZE, _NUMERIC, _COUNT, _MEAN, _SQUARES, _PEAK, _TOLERANCE = range(7)
_CANCELLATION = 1e-4


class Profile(NamedTuple):
    levels: Floats
    """``[feature, i]``: the feature's distinct values, rising, followed by spare room."""
    below: Ints
    """``[feature, class, i]``: how many members have a value below level ``i``."""
    summary: Floats
    """``[feature, ...]``: the number of levels, and the running standard deviation."""
    members: Ints

    @classmethod
    def of(cls, rows: Floats, labels: Ints, classes: int, categorical: Flags) -> Profile:
        """``categorical`` marks features whose numbers are mere names."""
        found = [np.unique(column[np.isfinite(column)]) for column in rows.T]
        room = max(map(len, found), default=0)
        profile = cls(
            np.zeros((len(found), room)),
            np.zeros((len(found), classes, room + 1), np.int64),
            np.zeros((len(found), _TOLERANCE + 1)),
            np.bincount(labels, minlength=classes),
        )
        for feature, (column, levels) in enumerate(zip(rows.T, found, strict=True)):
            present, size = np.isfinite(column), len(levels)
            cells = labels[present] * size + np.searchsorted(levels, column[present])
            counts = np.bincount(cells, minlength=classes * size).reshape(classes, size)
            profile.levels[feature, :size] = levels
            profile.below[feature, :, 1 : size + 1] = counts.cumsum(axis=1)
            profile.summary[feature, [_SIZE, _NUMERIC]] = size, not categorical[feature]
            _measure(profile, feature)
        return profile

    @property
    def tolerances(self) -> Floats:
        """How far apart two values of each feature may lie and still match."""
        return self.summary[:, _TOLERANCE]

    @property
    def most_levels(self) -> int:
        return int(self.summary[:, _SIZE].max(initial=0))

    def is_sound(self) -> bool:
        """Whether the kernels, which check no bounds, would stay inside these arrays."""
        features, room = self.levels.shape
        return (
            self.below.shape == (features, len(self.members), room + 1)
            and self.summary.shape == (features, _TOLERANCE + 1)
            and all(0 <= size <= room for size in self.summary[:, _SIZE])
        )

    def matches(self, rows: Floats) -> Floats:
        """``[row, class, feature]``: the fraction of the class that matches the row there."""
        fractions = np.empty((len(rows), len(self.members), len(self.levels)))
        _match_rows(self, np.ascontiguousarray(rows), fractions)
        return fractions

    def resized(self, spare: int = 0, new_categorical: Sequence[bool] = ()) -> Profile:
        """A copy, with room for so many more levels and features that no member has yet."""
        kept, more = self.most_levels, (0, len(new_categorical))
        summary = np.pad(self.summary, (more, (0, 0)))
        summary[len(self.summary) :, _NUMERIC] = np.logical_not(new_categorical)
        return Profile(
            np.pad(self.levels[:, :kept], (more, (0, spare))),
            np.pad(self.below[..., : kept + 1], (more, (0, 0), (0, spare))),
            summary,
            self.members.copy(),
        )


@in_place_kernel
def match(profile: Profile, row: Floats, fractions: Floats) -> None:
    """Fill ``fractions[class, feature]`` for one row."""
    levels, below, summary, members = profile
    for feature in range(len(row)):
        value, tolerance = row[feature], summary[feature, _TOLERANCE]
        size = int(summary[feature, _SIZE]) if np.isfinite(value) else 0
        first = _levels_under(levels, feature, size, value, -tolerance)
        if tolerance:
            end = _levels_under(levels, feature, size, value, np.nextafter(tolerance, np.inf))
        else:
            end = first + (first < size and levels[feature, first] == value)
        for label in range(len(members)):
            found = below[feature, label, end] - below[feature, label, first]
            fractions[label, feature] = found / max(members[label], 1)


@in_place_kernel
def count(profile: Profile, row: Floats, label: int, sign: int) -> None:
    """Add a member, for which every feature needs a spare level; or with -1 take one out."""
    levels, below, summary, members = profile
    members[label] += sign
    for feature in range(len(row)):
        value, size = row[feature], int(summary[feature, _SIZE])
        if not np.isfinite(value):
            continue
        at = _levels_under(levels, feature, size, value, 0.0)
        if at == size or levels[feature, at] != value:
            _insert_level(levels[feature], below[feature], size, at, value)
            size += 1
        for level in range(at + 1, size + 1):
            below[feature, label, level] += sign
        if sign < 0 and _members_at(below, feature, at) == 0:
            _delete_level(levels[feature], below[feature], size, at)
            size -= 1
        summary[feature, _SIZE] = size
        if summary[feature, _NUMERIC] and abs(value) < _LARGEST_NUMBER:
            _accumulate(summary, feature, value, sign)
            # Taking out an outlier leaves mostly rounding error, so measure what remains afresh.
            if summary[feature, _SQUARES] < _CANCELLATION * summary[feature, _PEAK]:
                _measure(profile, feature)


@in_place_kernel
def _match_rows(profile: Profile, rows: Floats, fractions: Floats) -> None:
    for row in range(len(rows)):
        match(profile, rows[row], fractions[row])


@in_place_kernel
def _levels_under(levels: Floats, feature: int, size: int, value: float, gap: float) -> int:
    """How many levels have ``level - value < gap``. Comparing ``value + gap`` would round."""
    low, high = 0, size
    while low < high:
        middle = (low + high) // 2
        if levels[feature, middle] - value < gap:
            low = middle + 1
        else:
            high = middle
    return low


@in_place_kernel
def _members_at(below: Ints, feature: int, level: int) -> int:
    found = 0
    for label in range(below.shape[1]):
        found += below[feature, label, level + 1] - below[feature, label, level]
    return found


@in_place_kernel
def _insert_level(levels: Floats, below: Ints, size: int, at: int, value: float) -> None:
    for level in range(size, at, -1):
        levels[level] = levels[level - 1]
    levels[at] = value
    for label in range(len(below)):
        for level in range(size, at - 1, -1):
            below[label, level + 1] = below[label, level]


@in_place_kernel
def _delete_level(levels: Floats, below: Ints, size: int, at: int) -> None:
    for level in range(at, size - 1):
        levels[level] = levels[level + 1]
    for label in range(len(below)):
        for level in range(at, size):
            below[label, level] = below[label, level + 1]


@in_place_kernel
def _accumulate(summary: Floats, feature: int, value: float, weight: int) -> None:
    """Welford's update of the sample standard deviation. A negative weight undoes one."""
    seen = summary[feature, _COUNT] + weight
    gap = value - summary[feature, _MEAN]
    summary[feature, _COUNT] = seen
    if seen == weight or seen == 0:
        summary[feature, _MEAN], summary[feature, _SQUARES] = value, 0.0
    else:
        summary[feature, _MEAN] += gap * weight / seen
        summary[feature, _SQUARES] += weight * gap * (value - summary[feature, _MEAN])
    squares = max(summary[feature, _SQUARES], 0.0)
    summary[feature, _PEAK] = max(summary[feature, _PEAK], squares)
    summary[feature, _TOLERANCE] = np.sqrt(squares / max(seen - 1, 1.0))


@in_place_kernel
def _measure(profile: Profile, feature: int) -> None:
    levels, below, summary, _ = profile
    for field in range(_COUNT, _TOLERANCE + 1):
        summary[feature, field] = 0.0
    for level in range(int(summary[feature, _SIZE])):
        value = levels[feature, level]
        if summary[feature, _NUMERIC] and abs(value) < _LARGEST_NUMBER:
            _accumulate(summary, feature, value, _members_at(below, feature, level))
