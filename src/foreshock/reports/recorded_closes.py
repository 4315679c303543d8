"""``closes.parquet``: the prices and rates that a replay was given, five minutes apart at most.

They are as they came, not as the desk believed them, so that a back-test also sees a crash that
the desk took for a bad tick.
"""

from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from foreshock.arrays import Flags, Floats, Ints
from foreshock.desk import Desk
from foreshock.errors import InputError
from foreshock.feeds.adjustments import actions_of, divisor
from foreshock.feeds.asset_classes import AssetClass
from foreshock.feeds.calendars import load_calendar
from foreshock.feeds.events import TICK_FIELDS, Events
from foreshock.feeds.settings import SeriesSettings, class_of, settings_for
from foreshock.times import DAY, MINUTE

CLOSES_FILE = "closes.parquet"
BAR = 5 * MINUTE

_TABLES = b"foreshock.series"
_NAME = pa.dictionary(pa.int32(), pa.string())
_COLUMNS = {"stream": _NAME, "key": _NAME, "time": pa.timestamp("ms", "UTC"), "close": pa.float64()}
_PARTS_AT_ONCE, _TICKS_AT_ONCE = 2**12, 2**17


class Closes(NamedTuple):
    """One series in time order, adjusted for its declared splits and dividends."""

    stream: str
    key: str
    """A rate that has the name of a price is ``rates/NAME``."""
    asset_class: AssetClass
    times: Ints
    values: Floats


class _Terms(msgspec.Struct, omit_defaults=True):
    """What of a series' settings bears on its closes."""

    asset_class: AssetClass | None = None
    calendar: str | None = None
    timezone: str | None = None
    splits: dict[date, float] | None = None
    dividends: dict[date, float] | None = None


class ClosesWriter:
    """Takes events in pieces of any size, and holds few of them in memory."""

    def __init__(self, desk: Desk, folder: Path) -> None:
        tables = {
            stream: msgspec.convert(getattr(desk, stream), dict[str, _Terms], from_attributes=True)
            for stream in TICK_FIELDS
        }
        self._schema = pa.schema(_COLUMNS, {_TABLES: msgspec.json.encode(tables)})
        self._file = pq.ParquetWriter(folder / CLOSES_FILE, self._schema, compression="zstd")
        self._waiting: list[Events] = []
        self._ticks = 0

    def add(self, events: Events) -> None:
        self._waiting.append(Events(events.ticks))
        self._ticks += len(self._waiting[-1])
        if self._ticks >= _TICKS_AT_ONCE or len(self._waiting) >= _PARTS_AT_ONCE:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._file.close()

    def _flush(self) -> None:
        events, self._waiting, self._ticks = Events.join(self._waiting), [], 0
        for stream, ticks in events.ticks.items():
            kept = ticks[_closing_rows(ticks.codes, ticks.times)]
            columns = [
                pa.DictionaryArray.from_arrays(np.zeros(len(kept), np.int32), [stream]),
                pa.DictionaryArray.from_arrays(kept.codes.astype(np.int32), list(kept.keys)),
                kept.times,
                kept.values,
            ]
            self._file.write_table(pa.table(columns, schema=self._schema))


def bar_ends(times: Ints) -> Ints:
    """
    >>> bar_ends(np.array([0, 1, BAR])) // MINUTE
    array([0, 5, 5])
    """
    return -(-times // BAR) * BAR


def ends_run(labels: Ints) -> Flags:
    """The last of each run of equal labels."""
    return np.diff(labels, append=labels[-1:] + 1) != 0


def read_closes(folder: Path) -> Iterator[Closes]:
    path = folder / CLOSES_FILE
    try:
        table = pq.read_table(path, columns=list(_COLUMNS))
        stored = (table.schema.metadata or {}).get(_TABLES, b"")
        terms = msgspec.json.decode(stored, type=dict[str, dict[str, _Terms]])
        tables = {
            stream: {key: SeriesSettings(**msgspec.structs.asdict(some[key])) for key in some}
            for stream, some in terms.items()
        }
        times, values = table["time"].cast(pa.int64()).to_numpy(), table["close"].to_numpy()
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path} is not the closes of a replay ({error}); replay again") from None
    places: Mapping[tuple[str, str], Ints] = (
        table.select(["stream", "key"]).to_pandas().groupby(["stream", "key"]).indices
    )
    for (stream, key), rows in sorted(places.items()):
        name = f"{stream}/{key}" if stream != "prices" and ("prices", key) in places else key
        own = rows[_closing_rows(np.zeros(len(rows), np.int64), times[rows])]
        settings = settings_for(key, tables.get(stream, {}))
        adjusted = _adjusted(times[own], values[own], settings)
        yield Closes(stream, name, class_of(stream, key, settings), times[own], adjusted)


def _closing_rows(codes: Ints, times: Ints) -> Ints:
    """Each key's last tick of each bar. Of two with one time, the later row is a correction."""
    order = np.lexsort((times, codes))
    return order[ends_run(codes[order]) | ends_run(bar_ends(times[order]))]


def _adjusted(times: Ints, values: Floats, settings: SeriesSettings) -> Floats:
    if not len(actions := actions_of(settings)):
        return values
    # A close that has only a date is timed by the end of that day in UTC, wherever it was struck.
    local = load_calendar(settings.calendar, settings.timezone).bar_days(times)
    days, divisors = np.where((times + 1) % DAY == 0, times // DAY, local), np.ones(len(times))
    for row in np.flatnonzero(np.diff(days)):
        divisors[row] = divisor(actions, values[row], days[row], days[row + 1])
    return values / divisors[::-1].cumprod()[::-1]
