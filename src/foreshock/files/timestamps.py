"""A column of times. The column as a whole settles its date order and whether it is dates."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foreshock import times
from foreshock.arrays import Flags, Floats, Ints
from foreshock.feeds.calendar_dates import day_number
from foreshock.files.numbers import plain_numbers
from foreshock.files.options import ReadOptions
from foreshock.files.sheet import Cells, Chunk, Sheet, as_text, flags, is_numeric, matches
from foreshock.times import DAY, EARLIEST, HOUR, LATEST, MINUTE, NEVER, SECOND

_PARTS = (
    r"(?is)^(?P<date>.*?)(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::?(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,3})\d*)?)?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|[+-][01]\d(?::?[0-5]\d)?)?)?$"
)
_ISO_BASIC = r"(\dT\d\d|^\d{8} \d\d)(\d\d)"
_ISO_HOUR = r"(\dT\d\d)($|[Z+-])"
_COMPACT_HOUR = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d"
"""Such as 2024030114, which as epoch seconds would be in the 2030s."""
_DATE_NAME = re.compile("date$|day|week|month|year|period")
_ISO_ZONE = re.compile(r"(Z|[+-]\d\d:\d\d)$")
_EXCEL_DAYS_TO_1970 = 25_569


@dataclass(frozen=True)
class _Timestamps:
    clock: Ints
    """Milliseconds as on the writer's wall clock; NEVER where the cell is no time."""
    offset: Ints | int
    """How far that clock is ahead of UTC; NEVER where the cell does not say."""
    dated: Flags


class TimeReader:
    """Reads ``column``, joined to ``clock_column`` where the time of day stands apart."""

    def __init__(
        self, sheet: Sheet, column: int, options: ReadOptions, clock_column: int | None = None
    ) -> None:
        self._sheet = sheet
        self.column = column
        self._clock_column = clock_column
        self._options = options
        self._is_named_date = bool(
            _DATE_NAME.search(sheet.names[column]) or not sheet.names[column]
        )

    def read(self, chunk: Chunk) -> tuple[Ints, Flags]:
        """Each row's time, and whether it is a date, which stands for the day's last moment."""
        stamps = self._parse(chunk)
        wrong = (stamps.clock < EARLIEST) | (stamps.clock >= LATEST)
        if wrong.any():
            row = int(wrong.argmax())
            text = as_text(self._cells(chunk))[row].as_py()[:40]
            cause = f"{text!r} is not a date or time between 1800 and 2199"
            raise self._sheet.error(
                chunk, row, self.column, cause if text else "the time is missing"
            )
        dated = stamps.dated
        if not dated.all() and not (stamps.clock % DAY).any() and self._all_midnight:
            dated = np.ones_like(dated)
        offset = np.where(dated, 1 - DAY, stamps.offset)
        if (local := offset == NEVER).any():
            offset[local] = self._zone_offsets(chunk, stamps.clock, local)
        return stamps.clock - offset, dated

    def _cells(self, chunk: Chunk) -> Cells:
        cells = chunk.columns[self.column]
        if self._clock_column is not None:
            days = pc.replace_substring_regex(as_text(cells), r"[T ]00:00:00[.0]*$", "")
            clock = chunk.text(self._clock_column)
            if (bare := flags(pc.utf8_is_digit(clock))).any():
                # Beside 235900, a time of 1000 is ten minutes past midnight.
                has_seconds = matches(self._sheet.first.text(self._clock_column), r"^\d{5}").any()
                padded = pc.utf8_lpad(clock, 6 if has_seconds else 4, "0")
                clock = pc.if_else(bare, pc.utf8_replace_slice(padded, 2, 2, ":"), clock)
            return as_text(pc.binary_join_element_wise(days, clock, " "))
        if self._is_compact:
            text = pc.replace_substring_regex(as_text(cells), r"^(\d{10})$", r"\100")
            return pc.replace_substring_regex(text, r"^(\d{8})(\d\d)", r"\1 \2:")
        return cells

    def _parse(self, chunk: Chunk) -> _Timestamps:
        cells = self._cells(chunk)
        if _is_timestamp(cells):
            return _from_arrow(cells)
        if self._number_size is not None:
            return self._from_numbers(_numbers(cells), self._number_size)
        text = as_text(cells)
        return _from_iso(text) or self._from_text(text)

    def _from_text(self, text: Cells) -> _Timestamps:
        # Ticks share their times, so each distinct one is taken apart once.
        distinct = text.dictionary_encode()
        parts = _parts(distinct.dictionary)
        dates = parts.field("date").dictionary_encode()
        written = dates.dictionary.to_pylist()
        order = self._date_order if any(map(_order_matters, written)) else "dmy"
        days = [day_number(one, order) for one in written]
        midnight = np.array([NEVER if day is None else day * DAY for day in days], np.int64)

        def number(name: str, digits: int = 1) -> Ints:
            return pc.utf8_rpad(parts.field(name), digits, "0").cast(pa.int64()).to_numpy()

        half, hour = pc.utf8_lower(parts.field("half")), number("hour")
        twelve = flags(pc.not_equal(half, ""))
        valid = hour <= np.where(twelve, 12, 23)
        hour = np.where(twelve, hour % 12 + 12 * flags(pc.equal(half, "pm")), hour)
        clock = midnight[dates.indices.to_numpy()] + hour * HOUR + number("minute") * MINUTE
        clock += number("second") * SECOND + number("fraction", 3)
        dated = flags(pc.equal(parts.field("hour"), ""))
        # JSON events may give an epoch count on one line and ISO 8601 on the next.
        epoch = matches(distinct.dictionary, f"^{times.EPOCH_TEXT}$")
        offset = np.where(epoch, 0, _offsets(parts.field("zone").dictionary_encode()))
        if epoch.any():
            clock[epoch] = _whole(self._from_epochs(_numbers(distinct.dictionary.filter(epoch))))
        rows = distinct.indices.to_numpy()
        return _Timestamps(
            np.where(valid, clock, NEVER)[rows], offset[rows], (dated & ~epoch)[rows]
        )

    def _from_numbers(self, numbers: Floats, size: float) -> _Timestamps:
        """Years, spreadsheet serials, YYYYMM(DD) or epoch counts: their sizes do not overlap."""
        is_month = self._is_named_date and 18e4 <= size < 22e4
        written_dates = 1800 <= size < 2200 or is_month or 18e6 <= size < 22e6
        offset = NEVER
        if written_dates:
            distinct, rows = np.unique(numbers, return_inverse=True)
            # 1871.1 is October, since 1871.01 is January.
            days = [day_number(f"{number:.2f}".removesuffix(".00"), "dmy") for number in distinct]
            clock = np.array(days, np.float64)[rows] * DAY
        elif 10_000 <= size < 110_000:
            clock = np.round((numbers - _EXCEL_DAYS_TO_1970) * DAY / SECOND) * SECOND
        else:
            clock, offset = self._from_epochs(numbers), 0
        return _Timestamps(_whole(clock), offset, np.full(len(clock), written_dates))

    def _from_epochs(self, counts: Floats) -> Floats:
        sizes = _sizes(counts)
        # Rows like all of the first need no pass over the whole file, unless they have no unit.
        if self._number_size and self._first_size and (sizes == self._first_size).all():
            units = times.Epochs().per_second(self._number_size)
            return np.floor(np.round(counts * (SECOND / units), 3))
        return np.floor(np.round(counts * (SECOND / self._epoch_units)[sizes], 3))

    @cached_property
    def _first_size(self) -> int:
        """That of the first rows' counts, or 0 if they differ."""
        sizes = _sizes(_numbers(self._cells(self._sheet.first)))
        return 0 if np.ptp(sizes) else int(sizes[0])

    @cached_property
    def _epoch_units(self) -> Floats:
        """Counts to a second for each of the sizes. Rows come in any order, so all have a say."""
        least = np.full(len(times.EPOCH_SIZES) + 1, np.inf)
        for chunk in self._sheet.chunks():
            counts = np.abs(_numbers(self._cells(chunk)))
            counts = counts[np.isfinite(counts)]
            np.minimum.at(least, _sizes(counts), counts)
        epochs, units = times.Epochs(), np.ones(len(least))
        found = np.flatnonzero(np.isfinite(least))
        for size in found[::-1]:
            units[size] = epochs.per_second(least[size])
        if len(found) > 1 and found[0] == 0:
            # The smallest counts have no unit of their own. Far from all others, they are no times.
            unit = units[found[1]]
            units[0] = unit if least[found[1]] * SECOND / unit <= times.NEAR_1970 else np.nan
        elif self._is_named_date:
            units[0] = np.nan  # Such as 240301, or a day of the month.
        return units

    @cached_property
    def _is_compact(self) -> bool:
        """Whether times are written like 202403011430, or 2024030114."""
        cells = self._sheet.first.columns[self.column][:1000]
        if _is_timestamp(cells):
            return False
        return bool(matches(as_text(cells), f"^({times.COMPACT_TIME}|{_COMPACT_HOUR})$").all())

    @cached_property
    def _number_size(self) -> float | None:
        """The size of the column's first numbers, if it is written in numbers."""
        cells = self._cells(self._sheet.first)
        if holds_times(cells[:1]) or holds_times(cells[-1:]):
            return None
        numbers = np.abs(_numbers(cells))
        known = numbers[np.isfinite(numbers)]
        # A percentile, so that one slip of the hand is reported and does not change the unit.
        return float(np.percentile(known, 90, method="lower")) if len(known) else None

    @cached_property
    def _all_midnight(self) -> bool:
        clocks = (self._parse(chunk).clock for chunk in self._sheet.chunks())
        return not any((clock[clock >= EARLIEST] % DAY).any() for clock in clocks)

    @cached_property
    def _date_order(self) -> str:
        if self._options.date_order:
            return self._options.date_order
        doubt = None
        for chunk in chain([self._sheet.first], self._sheet.chunks()):
            dates = _parts(as_text(self._cells(chunk))).field("date")
            for text in filter(_order_matters, dates.unique().to_pylist()):
                if len(possible := _orders(text)) == 1:
                    return possible[0]
                doubt = doubt or (chunk, dates.index(text).as_py(), text)
        assert doubt is not None
        cause = (
            f"{doubt[2]!r} could be day first or month first, and no date in the file settles "
            "it; pass --date-order dmy or --date-order mdy"
        )
        raise self._sheet.error(doubt[0], doubt[1], self.column, cause)

    def _zone_offsets(self, chunk: Chunk, clock: Ints, local: Flags) -> Ints | int:
        zone = self._options.timezone
        if zone == "UTC":
            return 0
        naive = pd.DatetimeIndex(clock[local].astype("datetime64[ms]"))
        zoned = naive.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
        if zoned.hasnans:
            row = int(np.flatnonzero(local)[zoned.isna().argmax()])
            cause = f"clocks in {zone} skipped or repeated this time; write its UTC offset"
            raise self._sheet.error(chunk, row, self.column, cause)
        return clock[local] - zoned.tz_convert(None).to_numpy("datetime64[ms]").astype(np.int64)


def holds_times(cells: Cells, every: bool = False) -> bool:
    """Whether the first filled cell, or every one, is a date or time other than a bare number."""
    if _is_timestamp(cells) or is_numeric(cells):
        return _is_timestamp(cells)
    if cells[0].is_valid and plain_numbers(cells[:1]) is not None:
        return False
    text = as_text(cells if every else cells[:100])
    text = text.filter(pc.not_equal(text, ""))[: None if every else 1]
    if not len(text) or matches(text, r"^\d*[.,]?\d*$").any():
        return False
    dates = _parts(text.unique()).field("date").unique()
    return all(_orders(date.as_py()) for date in dates)


def _parts(text: Cells) -> pa.StructArray:
    if matches(text[:100], f"{_ISO_BASIC}|{_ISO_HOUR}").any():
        text = pc.replace_substring_regex(text, _ISO_BASIC, r"\1:\2")
        text = pc.replace_substring_regex(text, _ISO_HOUR, r"\1:00\2")
    return pc.extract_regex(text, _PARTS)


def _is_timestamp(cells: Cells) -> bool:
    return pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type)


def _orders(text: str) -> list[str]:
    """Those in which the text is a date."""
    return [order for order in ("dmy", "mdy") if day_number(text, order) is not None]


def _order_matters(text: str) -> bool:
    return not text[:4].isdigit() and day_number(text, "dmy") != day_number(text, "mdy")


def _offsets(zones: pa.DictionaryArray) -> Ints:
    return np.array(list(map(_offset, zones.dictionary.to_pylist())))[zones.indices.to_numpy()]


def _offset(zone: str) -> int:
    if not zone or zone.isalpha():
        return 0 if zone else NEVER
    hours, minutes = int(zone[1:3]), int(zone[3:].lstrip(":") or 0)
    return (hours * HOUR + minutes * MINUTE) * (-1 if zone[0] == "-" else 1)


def _from_iso(text: Cells) -> _Timestamps | None:
    """Arrow's own parser, which takes a chunk of ISO 8601 whose zones are all written alike."""
    zone = _ISO_ZONE.search(text[0].as_py())
    try:
        if zone is None:
            dated = pc.binary_length(text).to_numpy() == len("2024-03-01")
            return _Timestamps(_milliseconds(text.cast(pa.timestamp("ns"))), NEVER, dated)
        utc = clock = _milliseconds(text.cast(pa.timestamp("ns", "UTC")))
        if not pc.all(pc.ends_with(text, "Z")).as_py():
            if not pc.all(pc.equal(pc.utf8_slice_codeunits(text, -3, -2), ":")).as_py():
                return None
            zones = pc.utf8_slice_codeunits(text, -len("+01:00")).dictionary_encode()
            clock = utc + _offsets(zones)
    except pa.ArrowInvalid:
        return None
    return _Timestamps(clock, clock - utc, np.zeros(len(text), np.bool_))


def _from_arrow(cells: Cells) -> _Timestamps:
    dated = np.full(len(cells), pa.types.is_date(cells.type))
    if getattr(cells.type, "tz", None) is None:
        return _Timestamps(_milliseconds(cells), NEVER, dated)
    clock = _milliseconds(pc.local_timestamp(cells))
    return _Timestamps(clock, clock - _milliseconds(cells), dated)


def _milliseconds(stamps: Cells) -> Ints:
    times = stamps.to_numpy(zero_copy_only=False).astype("datetime64[ms]")
    return np.maximum(times.view(np.int64), NEVER)


def _numbers(cells: Cells) -> Floats:
    if (plain := plain_numbers(cells)) is None:
        text = as_text(cells)
        valid = pc.match_substring_regex(text, r"^-?\d+([.,]\d+)?([eE]\+?\d+)?$")
        plain = pc.if_else(valid, pc.replace_substring(text, ",", "."), None).cast(pa.float64())
    return plain.to_numpy(zero_copy_only=False)


def _sizes(counts: Floats | float) -> Ints:
    return np.asarray(np.searchsorted(times.EPOCH_SIZES, np.abs(counts), "right"))


def _whole(clock: Floats) -> Ints:
    return np.where(np.abs(clock) < LATEST, clock, NEVER).astype(np.int64)
