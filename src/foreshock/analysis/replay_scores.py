"""A replay's ``scores.csv``, read back as its rules saw it."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foreshock.arrays import Floats, Ints
from foreshock.engine.alarm import Judged
from foreshock.errors import InputError
from foreshock.files import Source, read_series
from foreshock.reports import csv_field

type Score = tuple[str, str]
"""A monitor and a metric."""

PRICE_SCORES = _RETURN, _DRAWDOWN = ("rolling", "return"), ("rolling", "drawdown")
_ROWS_AT_ONCE = 1_000_000


class Rows(NamedTuple):
    """One key's score in time order: a row a day, or a row a step. NaN unless it was live."""

    days: Ints
    values: Floats


def read_scores(path: Path, wanted: Collection[Score]) -> dict[Score, dict[str, Rows]]:
    """By score, then by key."""
    texts = ["time", "monitor", "key", "metric", "status"]
    types = dict.fromkeys(texts, "category") | {"value": "float64"}
    options: dict[str, Any] = {"keep_default_na": False, "na_values": {"value": [""]}}
    parts: dict[Score, dict[str, list[Rows]]] = {}
    try:
        for chunk in pd.read_csv(
            path, usecols=[*types], dtype=types, chunksize=_ROWS_AT_ONCE, **options
        ):
            times = chunk["time"].cat
            days = np.array([time[:10] for time in times.categories], "datetime64[D]")
            values = chunk["value"].where(chunk["status"] == "live").to_numpy()
            groups: Any = chunk.groupby(["monitor", "metric", "key"]).indices
            row_days = days.astype(np.int64)[times.codes]
            for (monitor, metric, key), at in groups.items():
                if (monitor, metric) in wanted:
                    # A key that a spreadsheet would run as a formula is behind an apostrophe.
                    plain = key[1:] if csv_field(key[1:]) == csv_field(key) else key
                    of_score = parts.setdefault((monitor, metric), {})
                    of_score.setdefault(plain, []).append(Rows(row_days[at], values[at]))
    except ValueError as error:
        raise InputError(f"{path} is not the scores file of a replay: {error}") from None
    return {
        score: {
            key: Rows(*map(np.concatenate, zip(*keys[key], strict=True))) for key in sorted(keys)
        }
        for score, keys in parts.items()
    }


def judged_in(keys: Iterable[Rows]) -> Judged:
    """What a rule would have counted, had it seen these rows and no others."""
    count = day_sum = 0
    for days, values in keys:
        known = ~np.isnan(values)
        new = days[known][values[known] != np.append(np.nan, values[known][:-1])]
        count, day_sum = count + len(new), day_sum + int(new.sum())
    return Judged(count, day_sum)


def closes_of(
    scores: Mapping[Score, Mapping[str, Rows]], prices: Source | None
) -> dict[str, pd.Series]:
    """Each price by day number, from a file or else from the replay's own scores."""
    if prices is None:
        returns, drawdowns = scores.get(_RETURN, {}), scores.get(_DRAWDOWN, {})
        closes = {key: _rebuilt(returns[key], drawdowns[key]) for key in returns.keys() & drawdowns}
    else:
        table = read_series(prices)
        table.index = pd.Index(table.index.to_numpy("datetime64[D]").astype(np.int64))
        closes = {
            str(key): column.dropna().groupby(level=0).last() for key, column in table.items()
        }
    return {key: values[np.isfinite(values) & (values > 0)] for key, values in closes.items()}


def _rebuilt(returns: Rows, drawdowns: Rows) -> pd.Series:
    """Closes up to a factor. Returns only raise the peak, so a missing one loses no fall."""
    table = pd.DataFrame({"return": returns.values, "share": 1 - drawdowns.values}, returns.days)
    table = table.dropna(subset="share").groupby(level=0).tail(1)
    rise = (table["share"].shift() * (1 + table["return"])).where(table["share"] >= 1)
    return rise.fillna(1).clip(lower=1).cumprod() * table["share"]
