"""The alerts of a replay, judged against the falls in its prices."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foreshock import progress
from foreshock.analysis.incidents import incidents_of, read_alerts
from foreshock.arrays import Flags, Floats, Ints
from foreshock.errors import InputError
from foreshock.files import Source, read_series
from foreshock.models.alarms import Falls, Terms, Verdict, alert_days, pooled, propose, sweep
from foreshock.models.network.nodes import unknown
from foreshock.models.rolling import TRADING_DAYS
from foreshock.reports import csv_field
from foreshock.times import DAY

_VOLATILITY_BARS = 20
_MOST_VOLATILITY = 5
_RETURNS = ("rolling", "return")
_ROWS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Track:
    """One key's score and alert, on the trading days of the price that they are judged against."""

    key: str
    closes: pd.Series
    """By day number, with the days before and after the judged ones."""
    start: int
    scores: Floats
    on: Flags

    @property
    def judged(self) -> slice:
        return slice(self.start, self.start + len(self.on))

    @property
    def days(self) -> Ints:
        return self.closes.index.to_numpy()[self.judged]

    def falls(self, terms: Terms, part: slice = slice(None), *, blind: bool = False) -> Falls:
        """With ``blind``, the closes after that part of the judged days stay unseen."""
        start, end = (self.start + at for at in part.indices(len(self.on))[:2])
        return Falls(self.closes.to_numpy()[: end if blind else None], terms, start, end)

    def volatility(self) -> Floats:
        deviations = self.closes.pct_change().rolling(_VOLATILITY_BARS).std()
        return deviations.to_numpy()[self.judged] * np.sqrt(TRADING_DAYS)


@dataclass
class Backtest:
    terms: Terms
    budget: float
    rules: pd.DataFrame
    """Each rule that fired, followed by its volatility baseline."""
    thresholds: pd.DataFrame
    """For each score, levels chosen on the first half and judged on the second; then on all."""
    skipped: list[str] = field(default_factory=list)
    tracks: dict[str, list[Track]] = field(default_factory=dict)


def backtest(
    replay: str | os.PathLike[str],
    *,
    index: str | None = None,
    keys: Sequence[str] = (),
    scores: Sequence[str] = (),
    prices: Source | None = None,
    budget: float = 0.3,
    most_time_on: float = 0.25,
    volatility: float | None = None,
    terms: Terms | None = None,
) -> Backtest:
    """Judge the risk rules in a replay's folder, and propose thresholds for ``budget`` false alarms
    a year for each key. ``scores`` adds ``monitor.metric`` pairs that no rule fired on.

    A key is judged against its own price, and one that is not a price against ``index``.
    """
    folder, terms = Path(replay), terms or Terms()
    if not (budget >= 0 and 0 < most_time_on < 1):
        raise InputError("the budget is at least 0, and the most time on is between 0 and 1")
    if volatility is not None and not 0 < volatility < _MOST_VOLATILITY:
        raise InputError(f"volatility is a fraction, such as 0.2 for 20%, not {volatility:g}")
    if unclear := [score for score in scores if "." not in score]:
        raise InputError(f"write a score as MONITOR.METRIC, not {unclear[0]!r}")
    incidents = incidents_of(read_alerts(folder / "alerts.jsonl"))
    incidents = incidents[incidents["route"].isin(["risk", "shadow"])]
    subjects: dict[tuple[str, ...], pd.DataFrame] = {
        (str(monitor), str(metric), str(rule)): fired
        for (monitor, metric, rule), fired in incidents.groupby(["monitor", "metric", "rule"])
    }
    subjects |= {(*score.partition(".")[::2], ""): incidents[:0] for score in scores}
    found = _read_scores(folder / "scores.csv", {_RETURNS, *(s[:2] for s in subjects)})
    closes = _closes(found.get(_RETURNS, {}), prices)
    if index is not None and index not in closes:
        raise unknown("price in this replay", index, closes)
    scored = sorted({key for by_key in found.values() for key in by_key})
    if absent := [key for key in keys if key not in scored]:
        raise unknown("key of the scores being judged", absent[0], scored)
    index = index or (next(iter(closes)) if len(closes) == 1 else None)

    result = Backtest(terms, budget, pd.DataFrame(), pd.DataFrame())
    rules, thresholds, proposed = [], [], set()
    for (monitor, metric, rule), fired in progress.track([*subjects.items()], "Judging alerts"):
        if (monitor, metric) not in found:
            raise InputError(f"{folder / 'scores.csv'} has no score {monitor}.{metric}")
        chosen = {k: v for k, v in found[monitor, metric].items() if k in keys or not keys}
        name = f"{monitor}: {rule or metric}"
        if not chosen:
            continue
        if not (tracks := list(_tracks(chosen, fired, closes, index))):
            result.skipped.append(name)
            continue
        if rule:
            result.tracks[name] = tracks
            rules += _judge(name, tracks, terms, volatility)
        below = bool(fired["below"].any())
        if (monitor, metric, below) not in proposed:
            proposed.add((monitor, metric, below))
            naming = {"score": f"{monitor}.{metric}", "fires": "below" if below else "above"}
            rows = _propose(tracks, terms, -1 if below else 1, budget, most_time_on)
            thresholds += [naming | row for row in rows]
    result.rules, result.thresholds = pd.DataFrame(rules), pd.DataFrame(thresholds)
    return result


def _read_scores(
    path: Path, wanted: set[tuple[str, ...]]
) -> dict[tuple[str, ...], dict[str, pd.Series]]:
    """By monitor and metric, then by key: each day's last known value."""
    types = dict.fromkeys(["time", "monitor", "key", "metric"], "category") | {"value": "float64"}
    parts = []
    try:
        options: dict[str, Any] = {"keep_default_na": False, "na_values": {"value": [""]}}
        for chunk in pd.read_csv(
            path, usecols=[*types], dtype=types, chunksize=_ROWS_AT_ONCE, **options
        ):
            chunk = chunk[pd.MultiIndex.from_frame(chunk[["monitor", "metric"]]).isin(wanted)]
            times = chunk.pop("time").cat
            days = np.array(times.categories.str[:10], "datetime64[D]").astype(np.int64)
            parts.append(chunk.assign(day=days[times.codes]).dropna())
    except (ValueError, AttributeError) as error:
        raise InputError(f"{path} is not the scores file of a replay: {error}") from None
    found: dict[tuple[str, ...], dict[str, pd.Series]] = {}
    last = pd.concat(parts).groupby(["monitor", "metric", "key", "day"])["value"].last()
    for _, values in last.groupby(level=[0, 1, 2]):
        monitor, metric, key, _ = values.index[0]
        # A key that a spreadsheet would run as a formula was written behind an apostrophe.
        plain = key[1:] if csv_field(key[1:]) == csv_field(key) else key
        found.setdefault((monitor, metric), {})[plain] = values.droplevel([0, 1, 2])
    return found


def _closes(returns: dict[str, pd.Series], prices: Source | None) -> dict[str, pd.Series]:
    if prices is None:
        closes = {key: (1 + values).cumprod() for key, values in returns.items()}
    else:
        table = read_series(prices)
        table.index = pd.Index(table.index.to_numpy("datetime64[D]").astype(np.int64))
        closes = {str(key): column.dropna() for key, column in table.items()}
    if not (closes := {key: values[values > 0] for key, values in closes.items()}):
        raise InputError("the replay has no returns from the rolling monitor; give --prices")
    return closes


def _tracks(
    scores: dict[str, pd.Series],
    incidents: pd.DataFrame,
    closes: dict[str, pd.Series],
    index: str | None,
) -> Iterator[Track]:
    spans = dict(iter(incidents.groupby("key")[["start", "end"]]))
    for key, values in scores.items():
        price = closes.get(key, closes.get(index or ""))
        if price is None:
            continue
        start = int(price.index.searchsorted(values.index[0]))
        days = price.index.to_numpy()[start:]
        if len(days) < 2:
            continue
        on = np.zeros(len(days), np.bool_)
        for first, last in days.searchsorted(spans[key].to_numpy() // DAY) if key in spans else ():
            on[first : max(last, first + 1)] = True
        yield Track(key, price, start, values.reindex(days, method="ffill").to_numpy(), on)


def _judge(
    name: str, tracks: list[Track], terms: Terms, level: float | None
) -> list[dict[str, Any]]:
    falls = [track.falls(terms) for track in tracks]
    verdict = pooled([one.judge(track.on) for one, track in zip(falls, tracks, strict=True)])
    volatilities = [np.nan_to_num(track.volatility()) for track in tracks]
    if level is None:
        level = float(np.quantile(np.concatenate(volatilities), 1 - verdict.time_on))
    plain = pooled([one.judge(v > level) for one, v in zip(falls, volatilities, strict=True)])
    return [
        {"rule": name, "keys": len(tracks)} | _figures(verdict),
        {"rule": f"volatility above {level:.0%}", "keys": len(tracks)} | _figures(plain),
    ]


def _propose(
    tracks: list[Track], terms: Terms, sign: int, budget: float, most_time_on: float
) -> Iterator[dict[str, Any]]:
    # One date splits every key, since keys fall together and would otherwise leak to one another.
    middle = np.median(np.concatenate([track.days for track in tracks]))
    cuts = [int(track.days.searchsorted(middle)) for track in tracks]
    whole = [slice(0, len(track.on)) for track in tracks]
    first = [slice(0, cut) for cut in cuts]
    second = [slice(cut, len(track.on)) for cut, track in zip(cuts, tracks, strict=True)]

    def parts(slices: list[slice], blind: bool) -> list[tuple[Falls, Floats]]:
        return [
            (track.falls(terms, part, blind=blind), sign * track.scores[part])
            for track, part in zip(tracks, slices, strict=True)
            if part.start < part.stop
        ]

    for label, chosen_on, judged_on in [
        ("second half", first, second),
        ("hindsight", whole, whole),
    ]:
        rule = propose(sweep(parts(chosen_on, True), most_time_on), budget)
        if rule is not None and rule.verdict.warned:
            verdicts = [
                falls.judge(alert_days(scores, rule.fire, rule.clear))
                for falls, scores in parts(judged_on, False)
            ]
            levels = {"level": sign * rule.fire, "clear": sign * rule.clear, "judged on": label}
            yield levels | _figures(pooled(verdicts))


def _figures(verdict: Verdict) -> dict[str, Any]:
    return {
        "episodes": verdict.episodes,
        "warned": verdict.warned,
        "by chance": verdict.chance_warned,
        "early": verdict.warned_early,
        "early by chance": verdict.chance_warned_early,
        "median lead": verdict.median_lead_days,
        "false a year": verdict.false_alarms_a_year,
        "time on": verdict.time_on,
    }
