"""Rows that give one key two values at one time: corrections, or two things under one name."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreshock.arrays import Ints
from foreshock.diagnostics import Diagnostic
from foreshock.errors import InputError
from foreshock.feeds.events import Indicator, Record, Ticks
from foreshock.files.columns import Columns
from foreshock.files.numbers import MISSING
from foreshock.files.omissions import listed_names
from foreshock.files.sheet import as_text
from foreshock.files.ticks import TRADE_NAMES, TickReader
from foreshock.files.timestamps import holds_times
from foreshock.text import counted, listed
from foreshock.times import DAY, format_day, format_time

_MOST_STUDIED = 100_000
_WIDEST_SPREAD = 0.02
"""Between two trades of one security at one moment."""
_IDENTITY = ["codes", "times"]
_TERM = re.compile(
    r"strike|tenor|maturity|expir|coupon|code$"
    r"|series|isin|cusip|sedol|permno|(security|instrument|con|contract)id"
)
_MEASURE = re.compile(r"open|high|low|close|last|vol|wolumen|^change|turnover|bid|ask|size|qty")


@dataclass(frozen=True)
class Conflicts:
    count: int
    """Rows whose value differs from that of the row before, of the same key and time."""
    earliest: Ticks


def find_conflicts(chunks: Iterable[Ticks]) -> Conflicts:
    """In chunks sorted by time, none of which shares a time with another."""
    count, earliest = 0, []
    for ticks in chunks:
        rows = _conflicting(ticks)
        earliest.append(ticks[rows[: max(_MOST_STUDIED - count, 0)]])
        count += len(rows)
    return Conflicts(count, Ticks.join(earliest))


def _conflicting(ticks: Ticks) -> Ints:
    identities = np.cumsum(np.diff(ticks.times, prepend=0) != 0) * len(ticks.keys) + ticks.codes
    if (np.diff(identities) > 0).all():
        return identities[:0]
    order = np.argsort(identities, kind="stable")
    return order[1:][(np.diff(identities[order]) == 0) & (np.diff(ticks.values[order]) != 0)]


def judge_conflicts(reader: TickReader, conflicts: Conflicts, events: int) -> list[Diagnostic]:
    """Ask if another column tells the rows apart. Otherwise they are corrections."""
    if not conflicts.count:
        return []
    sheet = reader.columns.sheet
    rows = _rows_of(reader, conflicts.earliest)
    if TRADE_NAMES & {sheet.names[column] for column in reader.other_columns}:
        values = rows.groupby(_IDENTITY)["values"]
        spread = values.transform("max") - values.transform("min")
        rows = rows[rows["dated"] | (spread > _WIDEST_SPREAD * rows["values"].abs())]
        if rows.empty:
            return []
    # Corrections are rare, so a file full of them holds more than one series.
    is_rife = bool(rows["dated"].all()) and conflicts.count > events / 3
    numeric = set(reader.columns.series(reader.other_columns))
    for column in sorted(reader.other_columns, key=numeric.__contains__):
        apart = rows[rows.groupby(_IDENTITY)[column].transform("nunique") > 1]
        if len(apart) and _is_label(reader, column, apart, is_rife):
            raise _question(reader, column, apart)
    place, subject = _first(reader, rows)
    cause = (
        f"took {counted(conflicts.count, 'row')} for a correction of another with the same key and "
        f"time, such as {subject} ({place})"
    )
    fix = "If they are different series, give each a key of its own; otherwise delete the wrong row"
    return [Diagnostic("assumed", sheet.name, cause, fix)]


def judge_files(kind: str, chunks: Iterable[Ticks], within: int) -> list[Diagnostic]:
    """``chunks`` merges several files, and ``within`` counts the conflicts inside each of them."""
    conflicts = find_conflicts(chunks)
    if not (count := conflicts.count - within):
        return []
    first = conflicts.earliest
    cause = (
        f"took {counted(count, 'row')} for a correction of one in an earlier file. The first key "
        f"with two values is {first.keys[first.codes[0]]!r} at {_format_when(first.times[0])}"
    )
    fix = "Give the file to be believed last, or give each series a key of its own"
    return [Diagnostic("assumed", kind, cause, fix)]


def judge_indicators(columns: Columns, chunks: Iterable[Sequence[Record]]) -> list[Diagnostic]:
    """The same for two figures of one period that were published at one time."""
    count, example = 0, ""
    for chunk in chunks:
        stated: dict[tuple[str, str, str, int], float] = {}
        for one in chunk:
            assert isinstance(one, Indicator)
            identity = one.entity, one.series, one.period, one.time
            if (other := stated.get(identity, one.value)) != one.value:
                count += 1
                example = example or (
                    f"{one.series!r} of {one.entity!r} for {one.period!r} is both {other:.10g} "
                    f"and {one.value:.10g} at {_format_when(one.time)}"
                )
            stated[identity] = one.value
    if not count:
        return []
    name, first = columns.sheet.name, columns.sheet.first
    if labels := [n for n in columns.left_out() if len(first.text(n).unique()) > 1]:
        raise InputError(
            f"{name}: {example}; choose rows with --where COLUMN=VALUE on "
            f"{listed_names(map(columns.title, labels))}, or delete the others"
        )
    cause = f"took {counted(count, 'row')} for a correction of another: {example}"
    return [Diagnostic("assumed", name, cause, "Delete the wrong row, or give each its own time")]


def _rows_of(reader: TickReader, conflicts: Ticks) -> pd.DataFrame:
    """The rows at odds, in the file's order, with the text of their other columns."""
    wanted = pd.DataFrame({"codes": conflicts.codes, "times": conflicts.times}).drop_duplicates()
    frames, size = [], 0
    for part in reader:
        at = np.isin(part.ticks["times"], conflicts.times)
        frame = pd.DataFrame(part.ticks[at]).assign(chunk=part.chunk.number, row=part.rows[at])
        frames.append(frame := frame.merge(wanted))
        for column in reader.other_columns:
            cells = part.chunk.columns[column].take(frame["row"].to_numpy())
            frame[column] = pd.Series(as_text(cells), dtype="str")
        if (size := size + len(frame)) > 10 * _MOST_STUDIED:
            break
    return pd.concat(frames, ignore_index=True)


def _is_label(reader: TickReader, column: int, apart: pd.DataFrame, is_rife: bool) -> bool:
    """Whether a column says what a row is about. A correction may change a volume, say."""
    columns = reader.columns
    name, cells = columns.sheet.names[column], columns.sheet.first.columns[column]
    if columns.is_aside(column):
        return False
    labels = apart[column][~apart[column].str.lower().isin(MISSING)]
    if labels.str.match(r"[^\W\d]").any():
        return True
    if _MEASURE.search(name):
        return False
    is_figure = holds_times(cells) or columns.series([column])
    recurs = len(apart.drop_duplicates(["codes", column])) <= len(apart) / 2
    return bool(_TERM.search(name) or not is_figure or recurs or is_rife)


def _question(reader: TickReader, column: int, apart: pd.DataFrame) -> InputError:
    title, (place, subject) = reader.columns.title(column), _first(reader, apart)
    rivals = apart.merge(apart[_IDENTITY][:1]).drop_duplicates(column)
    pairs = zip(rivals["values"], rivals[column], strict=True)
    values = listed([f"{value:.10g} where {title!r} is {label[:80]!r}" for value, label in pairs])
    where = shlex.quote(f"{title}={apart[column].value_counts(sort=False).idxmax()}")
    fix = f"choose rows, as in --where {where} (repeat it for more values), or delete the others"
    if reader.key_column is None:
        keys = shlex.quote(f"{reader.key_field}={title}")
        fix = f"if {title!r} holds the keys, pass --column {keys}; otherwise {fix}"
    return InputError(f"{reader.columns.sheet.name}, {place}: {subject} is {values}; {fix}")


def _first(reader: TickReader, rows: pd.DataFrame) -> tuple[str, str]:
    """The first row's place, and its key and time."""
    code, time, number, row = rows[[*_IDENTITY, "chunk", "row"]].iloc[0]
    chunk = next(chunk for chunk in reader.columns.chunks() if chunk.number == number)
    return chunk.place(row), f"{reader.known.keys[code]!r} at {_format_when(time)}"


def _format_when(time: int) -> str:
    return format_day(time // DAY) if time % DAY == DAY - 1 else format_time(time)
