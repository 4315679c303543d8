"""Training and judging the next hour's forecast, on bars that pass through a desk's own feeds."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from foreshock.arrays import Floats
from foreshock.desk import Desk
from foreshock.engine.framing import stream_frames
from foreshock.errors import InputError
from foreshock.evaluation.dataset import Dataset
from foreshock.feeds.bars import Feed, record, show_overdue
from foreshock.feeds.events import TICK_FIELDS
from foreshock.feeds.seasonality import INTERVAL
from foreshock.feeds.series import Series
from foreshock.feeds.sigma import change
from foreshock.files import Timeline
from foreshock.kernels import kernel
from foreshock.progress import track
from foreshock.risks.shock.forecast import EVIDENCE, LARGE_MOVE, evidence_of, quotes_in_an_hour
from foreshock.text import listed
from foreshock.times import DAY
from foreshock.training import fuzzy_network
from foreshock.training.recipes import Job

_TRACED = (*EVIDENCE, "sigma", "is_relative", "quotes")
_FOLDER = "intraday"
_LONGEST_BREAK_DAYS = 4
"""An hour of trading may end after a long weekend."""
_FRAME_SPAN = 30 * DAY


def train(job: Job) -> str:
    return fuzzy_network.train(*_with_rows(job))


def evaluate(job: Job) -> str:
    return fuzzy_network.evaluate(*_with_rows(job))


def _with_rows(job: Job) -> tuple[Job, Dataset]:
    """The job as a fuzzy network's, and a row for each five minutes that have a forecast."""
    settings = dict(job.settings)
    if (stream := settings.pop("stream", "prices")) not in [*TICK_FIELDS]:
        raise InputError(f'recipe {job.name}: stream is {stream!r}; choose "prices" or "rates"')
    parts, unused = [], []
    with Timeline([(stream, path) for path in _files(job)], job.reading) as timeline:
        job.notes.extend(map(str, timeline.diagnostics))
        for key, closes in _five_minute_closes(timeline, stream).groupby("key"):
            if len(rows := _labelled(closes)):
                parts.append(Dataset.of_outcomes(rows, _LONGEST_BREAK_DAYS, EVIDENCE))
            else:
                unused.append(str(key))
    cause = "too few values within the day; they must come about hourly or more often"
    if not parts:
        raise InputError(f"recipe {job.name} has no rows, since every series has {cause}")
    if unused:
        job.notes.append(f"Left out {listed(unused)}, with {cause}.")
    return replace(job, settings=settings), Dataset.join(parts)


def _files(job: Job) -> list[Path]:
    files = []
    for given in job.data:
        folder = given / _FOLDER if (given / _FOLDER).is_dir() else given
        inside = (one for one in sorted(folder.glob("[!.]*")) if one.suffix != ".md")
        files += [*filter(Path.is_file, inside)] if given.is_dir() else [given]
    if not files:
        raise InputError(f"recipe {job.name} needs bars: pass --data with files, or their folder")
    return files


def _five_minute_closes(timeline: Timeline, stream: str) -> pd.DataFrame:
    """Each key's last tick of each interval, with what a desk would then have known."""
    desk, parts = Desk(), []
    series = Series(stream, {})
    for frame in track(stream_frames(timeline, desk, _FRAME_SPAN), "Following the bars"):
        assert frame.known is not None
        ticks = frame.events.ticks[stream]
        series.offer(ticks, frame.known[stream])
        series.admit_upcoming(frame.time)
        if series.refused_keys:
            raise InputError(f"there are more than {desk.max_keys:,} series; train on fewer")
        table = pd.DataFrame(_trace(series.feed, int(desk.step)), columns=_TRACED)
        rows, intervals = series.feed.batch.rows[ticks.codes], (ticks.times - 1) // INTERVAL
        table = table.assign(row=rows, interval=intervals, time=ticks.times, value=ticks.values)
        parts.append(_last_of_each_interval(table))
    closes = _last_of_each_interval(pd.concat(parts, ignore_index=True))
    return closes.assign(key=series.keys[closes["row"].to_numpy()])


def _last_of_each_interval(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop_duplicates(["row", "interval"], keep="last")


def _labelled(closes: pd.DataFrame) -> pd.DataFrame:
    """One key's rows that have both evidence and an outcome."""
    columns = closes[["value", "sigma", "is_relative", "quotes"]].to_numpy().T.copy()
    times = pd.to_datetime(closes["time"], unit="ms")
    return closes.assign(time=times, outcome=_outcomes(*columns)).dropna()


@kernel
def _trace(feed: Feed, step: int) -> Floats:
    """Take in a frame as the engine does. For each tick, ``_TRACED`` at the end of its slot."""
    batch = feed.batch
    traced = np.empty((len(batch.known), len(_TRACED)))
    while batch.cursor[0] < len(batch.known):
        first = batch.cursor[0]
        moment = batch.known[first]
        show_overdue(feed, moment - 1)
        record(feed, moment, moment - moment % step, np.inf)
        show_overdue(feed, moment)
        feed.marks[:] = 0
        for tick in range(first, batch.cursor[0]):
            path, row = feed.paths[batch.rows[batch.codes[tick]]], traced[tick]
            row[0], row[1], row[2] = evidence_of(path)
            row[3], row[4], row[5] = path.sigma, path.is_relative, quotes_in_an_hour(path)
    return traced


@kernel
def _outcomes(closes: Floats, sigmas: Floats, is_relative: Floats, quotes: Floats) -> Floats:
    """Whether any of the next hour's closes is a large move away. NaN if that hour is cut off."""
    clean, outcomes = closes.copy(), np.full(len(closes), np.nan)
    for bar in range(1, len(closes) - 1):
        # A spike that is gone by the next bar is a bad tick.
        middle = np.median(closes[bar - 1 : bar + 2])
        if abs(change(middle, closes[bar], is_relative[bar] > 0)) > LARGE_MOVE * sigmas[bar]:
            clean[bar] = middle
    for bar in range(len(closes)):
        end = bar + 1 + max(round(quotes[bar]), 1)
        if end <= len(closes):
            furthest = 0.0
            for later in clean[bar + 1 : end]:
                furthest = max(furthest, abs(change(clean[bar], later, is_relative[bar] > 0)))
            outcomes[bar] = furthest >= LARGE_MOVE * sigmas[bar]
    return outcomes
