"""Closes that already allow for splits and dividends, for a desk that allows for them itself.

A desk wants each close as it traded, and restates earlier ones when a declared split or dividend
comes. Between two days, the ratio of a file's adjusted close to its traded one changes by just
what such actions restate, so the two columns together show them.
"""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from foreshock.arrays import Floats, Ints
from foreshock.desk import Desk
from foreshock.diagnostics import Diagnostic
from foreshock.feeds.events import Ticks
from foreshock.feeds.settings import SeriesSettings, settings_for
from foreshock.text import counted, listed
from foreshock.times import DAY, day_of, format_day

_PLAIN_JUMP = math.log(1.35)
"""A split of this size can be seen in the closes alone."""
_LEAST_SPLIT = math.log(1.19)
"""A smaller restatement is taken for a cash dividend."""
_SPLIT_FORMS = ((1, 0.04), (2, 0.02), (3, 0.003), (4, 0.003), (5, 0.003))
"""The lesser number of shares in a split, and how far a dividend on that day may put it off."""
_NEARBY_DAYS = 10
_DAYS_TO_A_KEY = 2**20
_MOST_KEYS_NAMED = 10
_LATEST_DIVIDENDS = 4


@dataclass(frozen=True, slots=True)
class Step:
    """Two closes of a key, between which something happened or is declared to have."""

    last_day: int
    day: int
    last_close: float
    move: float
    """The logarithm of the earlier close over the later."""
    restated: float
    """The logarithm of what the adjusted column has divided the earlier close by."""
    rounding: float
    """How much of that may be rounding. NaN if the file has no adjusted column."""


@dataclass
class Reconciliation:
    desk: Desk
    diagnostics: list[Diagnostic] = field(default_factory=list)
    scales: dict[int, float] = field(default_factory=dict)
    """By key and day, what the closes before that day are multiplied by."""

    def rescale(self, ticks: Ticks) -> Ticks:
        if not self.scales:
            return ticks
        places, scales = map(np.array, zip(*sorted(self.scales.items()), strict=True))
        following = np.searchsorted(places, _places(ticks.codes, ticks.times // DAY), "right")
        is_own = np.append(places // _DAYS_TO_A_KEY, -1)[following] == ticks.codes
        factors = np.where(is_own, np.append(scales, 1)[following], 1)
        ranges = None if ticks.ranges is None else ticks.ranges * factors[:, None]
        return replace(ticks, values=ticks.values * factors, ranges=ranges)


def reconcile(
    desk: Desk,
    keys: Sequence[str],
    closes: Iterable[tuple[Ticks, Floats]],
    adjusted_only: Collection[str],
    *,
    declare: bool,
    held_since: int | None,
) -> Reconciliation:
    """``closes`` gives chunks of traded closes in time order, with the adjusted ones or NaN.

    With ``declare``, actions that only the files show are added to the desk. Without it the closes
    stay adjusted for those, and the diagnostics say what to declare for positions that begin
    at ``held_since``, if that is known.
    """
    declared = [settings_for(key, desk.prices) for key in keys]
    result, tables = Reconciliation(desk), dict(desk.prices)
    for code, steps in _steps(closes, declared).items():
        key = keys[code]
        actions = _Actions(desk, key, declared[code], steps, is_bare=key in adjusted_only)
        for day, (to_traded, to_adjusted) in actions.scales.items():
            if (scale := to_traded * (1 if declare else to_adjusted)) != 1:
                result.scales[_places(code, day)] = scale
        result.diagnostics += actions.diagnostics(declare, held_since)
        if declare and (actions.splits or actions.dividends):
            tables[key] = msgspec.structs.replace(
                tables.get(key, SeriesSettings()),
                splits=(declared[code].splits or {}) | actions.splits,
                dividends=(declared[code].dividends or {}) | actions.dividends,
            )
    result.desk = msgspec.structs.replace(desk, prices=tables)
    if others := result.diagnostics[_MOST_KEYS_NAMED:]:
        cause = f"the same goes for {listed(list(dict.fromkeys(one.subject for one in others)))}"
        summary = Diagnostic("assumed", "prices", cause, "Settle the others to see these")
        result.diagnostics[_MOST_KEYS_NAMED:] = [summary]
    return result


class _Actions:
    """One key's steps, set against what the desk declares, from the last back to the first."""

    def __init__(
        self, desk: Desk, key: str, declared: SeriesSettings, steps: list[Step], *, is_bare: bool
    ) -> None:
        self.splits: dict[date, float] = {}
        self.dividends: dict[date, float] = {}
        """These and the splits are what the desk lacks."""
        self.scales: dict[int, tuple[float, float]] = {}
        """For the closes before a day: from the file's to traded, and from traded to adjusted."""
        self._desk, self._key, self._steps, self._is_bare = desk, key, steps, is_bare
        self._declared = declared
        self._undone: list[date] = []
        self._large: list[date] = []
        self._disbelieved: list[date] = []
        self._to_traded = self._to_adjusted = 1.0
        for step in reversed(steps):
            self._take(step)
            self.scales[step.day] = self._to_traded, self._to_adjusted

    def _take(self, step: Step) -> None:
        when, rest = _date(step.day), step.restated
        split = math.prod(_between(self._declared.splits, step))
        cash = _between(self._declared.dividends, step)
        if split != 1:
            rest = self._take_declared_split(step, split)
        elif abs(rest) > _PLAIN_JUMP and not _is_nearer(step.move, rest):
            self._disbelieved.append(when)
            return
        elif not (cash and 0 < rest < _PLAIN_JUMP) and (split := _split_in(rest)) != 1:
            self.splits[when] = split
            self._to_adjusted /= split
            rest -= math.log(split)
        close = step.last_close * self._to_traded / split
        if cash and self._is_bare:
            self._to_traded *= max(1 + sum(cash) / close, 1e-6)
            self._undone.append(when)
        elif cash and not step.restated:
            self._refuse_misdated(step, "dividends", sum(cash) / close)
        elif not cash and abs(rest) > step.rounding:
            self.dividends[when] = float(f"{-close * math.expm1(-rest):.12g}")
            self._to_adjusted /= math.exp(rest)
            self._large += [when] * (abs(rest) > _LEAST_SPLIT / 2)

    def _take_declared_split(self, step: Step, split: float) -> float:
        """Returns what is left of the restatement."""
        size = math.log(split)
        if _is_nearer(step.restated, size) and abs(step.restated - size) < _LEAST_SPLIT:
            return step.restated - size
        if abs(step.restated) >= _LEAST_SPLIT:
            shown = f"{math.exp(step.restated):.4g} on {format_day(step.day)}"
            cause = f"it gives {split:g}, but the file's two closes show {shown}; correct it"
            raise self._desk.mistake(f"prices.{self._key}.splits", cause)
        is_plain, is_adjusted = abs(size) > _PLAIN_JUMP, not math.isnan(step.rounding)
        if not _is_nearer(step.move, size) if is_plain else is_adjusted:
            self._refuse_misdated(step, "splits", size)
            self._to_traded *= split
            self._undone.append(_date(step.day))
        return step.restated

    def _refuse_misdated(self, step: Step, name: str, size: float) -> None:
        """An action declared some days off would be applied twice, or undone wrongly."""
        for other in self._steps:
            shown = other.restated or (other.move if abs(size) > _PLAIN_JUMP else 0)
            is_free = not _between(getattr(self._declared, name), other)
            is_near = abs(other.day - step.day) <= _NEARBY_DAYS
            if is_free and is_near and abs(shown - size) < abs(size) / 4:
                cause = (
                    f"the file shows nothing on {format_day(step.day)}, but the like on "
                    f"{format_day(other.day)}; declare it for that day"
                )
                raise self._desk.mistake(f"prices.{self._key}.{name}", cause)

    def diagnostics(self, are_declared: bool, held_since: int | None) -> Iterator[Diagnostic]:
        subject, table = f"prices/{self._key}", f"[prices.{json.dumps(self._key)}]"
        if self._undone:
            cause = (
                f"the file's closes already allow for what is declared on {_dates(self._undone)}, "
                "so earlier ones were turned back into traded prices"
            )
            yield Diagnostic("assumed", subject, cause, "If they do not, correct the desk file")
        if self._disbelieved:
            cause = (
                f"the adjusted close jumps on {_dates(self._disbelieved)} and the other does not"
            )
            fix = "The traded close's return was used. Download the whole history at one time"
            yield Diagnostic("ignored", subject, cause, fix)
        if are_declared and (self.splits or self._large):
            large = {when: self.dividends[when] for when in self._large}
            cause = f"the file's two closes were taken to show {_toml(self.splits, large)}"
            fix = f"A split changes the shares held. If these are wrong, declare them under {table}"
            yield Diagnostic("assumed", subject, cause, fix)
        elif not are_declared:
            since = date.min if held_since is None else _date(held_since // DAY)
            splits, dividends = (
                {when: size for when, size in sorted(found.items()) if when > since}
                for found in (self.splits, self.dividends)
            )
            if splits or dividends:
                kinds = {"split": len(splits), "dividend": len(dividends)}
                lacking = " and ".join(counted(n, kind) for kind, n in kinds.items() if n)
                cause = (
                    f"the desk lacks {lacking} that the file shows, so adjusted "
                    "closes were used. Returns are right, but not the value of a position held "
                    f"before {max(splits | dividends)}"
                )
                fix = f"To value positions as traded, add to {table}: "
                if held_since is None and len(dividends) > _LATEST_DIVIDENDS:
                    fix = f"Give positions with the prices to see all. The latest, for {table}: "
                    dividends = dict(list(dividends.items())[-_LATEST_DIVIDENDS:])
                yield Diagnostic("assumed", subject, cause, fix + _toml(splits, dividends))


def _steps(
    closes: Iterable[tuple[Ticks, Floats]], declared: Sequence[SeriesSettings]
) -> dict[int, list[Step]]:
    places = [
        _places(code, day_of(day))
        for code, settings in enumerate(declared)
        for day in (settings.splits or {}) | (settings.dividends or {})
    ]
    actions = np.sort(np.array(places, np.int64))
    found: dict[int, list[Step]] = defaultdict(list)
    latest: list[pd.DataFrame] = []
    for ticks, adjusted in closes:
        new = {"code": ticks.codes, "day": ticks.times // DAY, "close": ticks.values}
        now = pd.DataFrame(new | {"adjusted": adjusted})[(ticks.values > 0) & ~(adjusted <= 0)]
        now = pd.concat([*latest, now], ignore_index=True)
        now = now.drop_duplicates(["code", "day"], keep="last")
        latest = [now.drop_duplicates("code", keep="last")]
        now["factor"] = np.log(now["adjusted"]) - np.log(now["close"])
        now["rounding"] = _last_digit(now["adjusted"]).groupby(now["code"]).transform("min")
        now["rounding"] = 0.51 * now["rounding"] / now["adjusted"] + 1e-6
        before = now.groupby("code").shift().dropna(subset="day")
        now, last_day = now.loc[before.index], before["day"].astype(np.int64)
        rounding = now["rounding"] + before["rounding"]
        restated = now["factor"] - before["factor"]
        # A download ends with its two closes equal, and a later one starts again below that.
        starts_again = (before["factor"] == 0) & restated.between(-_LEAST_SPLIT, 0)
        restated = restated.where((restated.abs() > rounding) & ~starts_again, 0.0)
        move = np.log(before["close"]) - np.log(now["close"])
        since, until = (
            np.searchsorted(actions, _places(now["code"], day), "right")
            for day in (last_day, now["day"])
        )
        kept = (restated != 0) | (since < until) | (move.abs() > _PLAIN_JUMP * 0.75)
        columns = (now["code"], last_day, now["day"], before["close"], move, restated, rounding)
        for code, *fields in zip(*(column[kept].tolist() for column in columns), strict=True):
            found[code].append(Step(*fields))
    return found


def _last_digit(values: pd.Series) -> pd.Series:
    """The size of the last decimal that was written. A round price is no sign of fewer than two."""
    digit = pd.Series(1e-6, values.index)
    for decimals in (5, 4, 3, 2):
        digit = digit.mask(np.isclose(values, values.round(decimals), 2e-7, 0), 10.0**-decimals)
    return digit


def _split_in(restated: float) -> float:
    """The split within a restatement, or 1. Only a split makes earlier closes much larger."""
    if not _LEAST_SPLIT <= abs(restated) < math.log(1e6):
        return 1.0
    size = math.exp(abs(restated))
    for fewer, tolerance in _SPLIT_FORMS:
        if abs((more := round(size * fewer)) / fewer / size - 1) < tolerance:
            return more / fewer if restated > 0 else fewer / more
    return 1.0 if restated > 0 else 1 / size


def _is_nearer(size: float, to: float) -> bool:
    """Than to nothing."""
    return abs(size - to) < abs(size)


def _between(actions: Mapping[date, float] | None, step: Step) -> list[float]:
    first, last = _date(step.last_day), _date(step.day)
    return [size for day, size in (actions or {}).items() if first < day <= last]


def _places(codes: Ints | pd.Series | int, days: Ints | pd.Series | int) -> Any:
    """Numbers that sort by key and then by day."""
    return codes * _DAYS_TO_A_KEY + days + _DAYS_TO_A_KEY // 2


def _date(day: int) -> date:
    return date.fromisoformat(format_day(day))


def _dates(days: Iterable[date]) -> str:
    return listed([str(day) for day in sorted(days)])


def _toml(splits: Mapping[date, float], dividends: Mapping[date, float]) -> str:
    return " and ".join(
        f"{name} = {{ {', '.join(f'{day} = {sizes[day]:.6g}' for day in sorted(sizes))} }}"
        for name, sizes in (("splits", splits), ("dividends", dividends))
        if sizes
    )
