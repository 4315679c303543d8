"""Event files read whole, for callers that have the memory."""

import numpy as np
import pandas as pd

from foreshock.feeds.events import Events
from foreshock.files.formats import Source
from foreshock.files.omissions import log
from foreshock.files.options import ReadOptions
from foreshock.files.timeline import Timeline
from foreshock.times import DAY


def read_events(kind: str, source: Source, options: ReadOptions | None = None) -> Events:
    """All the events of a file or DataFrame, in time order. Diagnostics are logged as warnings."""
    with Timeline([(kind, source)], options) as timeline:
        log(timeline.diagnostics)
        return Events.join(timeline)


def read_series(
    source: Source, options: ReadOptions | None = None, kind: str = "prices"
) -> pd.DataFrame:
    """Prices or rates in any layout, as a column to a key and a row to a UTC day, oldest first.

    A cell is the key's last value of that day, or NaN. Days with no value at all are left out.

    >>> read_series(pd.DataFrame({"Date": ["3 May 2024", "2 May 2024"], "DGS10": ["4.50", "."]}))
    ... # doctest: +NORMALIZE_WHITESPACE
                DGS10
    date
    2024-05-03    4.5
    """
    ticks = read_events(kind, source, options).ticks[kind]
    days, rows = np.unique(ticks.times // DAY, return_inverse=True)
    last = np.full((len(days), len(ticks.keys)), -1)
    np.maximum.at(last, (rows, ticks.codes), np.arange(len(ticks)))
    index = pd.DatetimeIndex(days.astype("datetime64[D]"), name="date").as_unit("ms")
    table = pd.DataFrame(np.where(last < 0, np.nan, ticks.values[last]), index, list(ticks.keys))
    return table.dropna(axis="columns", how="all")
