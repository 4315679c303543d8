"""Which column of a sheet holds which field of an event."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow.compute as pc

from foreshock.arrays import Ints
from foreshock.errors import InputError
from foreshock.feeds.events import MAX_KEY_LENGTH
from foreshock.files.headers import TIME_NAMES, TOTAL, plain
from foreshock.files.numbers import NumberReader, count_numbers, plain_numbers
from foreshock.files.omissions import listed_names
from foreshock.files.options import ReadOptions
from foreshock.files.sheet import Chunk, Sheet, as_text, is_blank, one_ahead
from foreshock.files.timestamps import TimeReader, holds_times
from foreshock.times import DAY

_PUBLICATION_NAMES = ("published", "available", "releasedate", "realtimestart", "reportdate")
_CLOCK = re.compile(r"\d\d?:|\d{4,6}$")
_EPOCH = re.compile(r"\d{9}")
_FIGURES = ("amount", "quantity")
_REMARK = re.compile(r"(flag|status|note|comment|remark|revision|version)s?$|^(last)?updated")


class Columns:
    """Hands each column out once."""

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self.sheet = sheet
        self.numbers = NumberReader(sheet, options.decimal)
        self.options = options
        self._names = [plain(name) for name in sheet.header]
        self._taken: set[int] = set()
        self._read: set[int] = set()
        """Besides those taken: the columns of a wide file, and whatever is not worth a note."""
        self._filled: set[int] = set()
        self._column_of: dict[str, int] = {}
        self._times: TimeReader

    def take(self, field: str, names: Sequence[str] = ()) -> int | None:
        """The column that the options give for the field, or the first with one of the names."""
        chosen = self.options.columns.get(field)
        number = int(chosen) if chosen and chosen.isdecimal() and chosen not in self._names else 0
        if 0 < number <= len(self._names):
            self._taken.add(number - 1)
            self._column_of[field] = number - 1
            return number - 1
        if field in _FIGURES:
            self.refuse_rivals(field, names)
        for name in ([plain(chosen)] if chosen else []) + [plain(field), *names]:
            found = [n for n, own in enumerate(self._names) if own == name and n not in self._taken]
            if len(found) > 1:
                title = self.sheet.header[found[0]]
                raise InputError(f"{self.sheet.name}: {len(found)} columns are named {title!r}")
            if found:
                self._taken.add(found[0])
                self._column_of[field] = found[0]
                return found[0]
        return None

    def refuse_rivals(self, field: str, names: Sequence[str]) -> None:
        """Where nothing says which of several columns holds a figure, ask."""
        chosen = self.options.columns.get(field, "")
        if chosen.isdecimal() or {plain(field), plain(chosen or field)} & set(self._names):
            return
        rivals = [title for title in self.sheet.header if plain(title) in names]
        if len(set(map(plain, rivals))) > 1:
            raise InputError(
                f"{self.sheet.name}: the {field} could be any of the columns "
                f"{listed_names(rivals)}; choose one, as in "
                f"--column {shlex.quote(f'{field}={rivals[0]}')}, or rename it {field!r}"
            )

    def title(self, column: int) -> str:
        """A column's name or else its number, either of which ``--column`` takes."""
        return self.sheet.header[column] or str(column + 1)

    def lacking(self, field: str) -> InputError:
        names = ", ".join(
            repr(name[:40]) if name else f"{number} (unnamed)"
            for number, name in enumerate(self.sheet.header[:12], 1)
        )
        names += ", ..." if len(self.sheet.header) > 12 else ""
        return InputError(
            f"{self.sheet.name}: no column for {field!r} among {names}; "
            f"add one, or give its name or number with --column {field}=COLUMN"
        )

    def take_time(self, other_names: Sequence[str] = ()) -> TimeReader:
        """When a row became known, if the sheet says so; otherwise its date or time.

        Cells count as well as names, since TIME and DAY are also tickers.
        """
        first = self.sheet.first.columns
        dated = [column for column in self.rest() if holds_times(first[column])]
        dated_names = {self._names[column] for column in dated}
        names = [name for name in (*_PUBLICATION_NAMES, *TIME_NAMES) if name in dated_names]
        column = self.take("time", [*names, *TIME_NAMES, *(() if dated else other_names)])
        clock = None
        if column is not None and column not in dated and "time" not in self.options.columns:
            sample = as_text(first[column][:1])[0].as_py()
            date = None if _EPOCH.match(sample) else self.take("date", TIME_NAMES)
            if date is not None and _CLOCK.match(sample):
                column, clock = date, column
            elif dated and not _EPOCH.match(sample) and not re.search("[-/:]", sample):
                self._taken.remove(column)
                column = date
        if column is None:
            if len(dated) != 1:
                raise self.lacking("time")
            self._taken.add(column := dated[0])
        self._times = TimeReader(self.sheet, column, self.options, clock)
        return self._times

    def error_on_day(self, day: int, cause: str) -> InputError:
        """About the first row of a day that is known to have one."""
        for chunk in self.chunks():
            if (rows := self._times.read(chunk)[0] // DAY == day).any():
                return self.sheet.error(chunk, int(rows.argmax()), self._times.column, cause)
        return InputError(f"{self.sheet.name}: {cause}")

    def holding_words(self, names: Sequence[str]) -> list[str]:
        """Those of the names whose columns hold something other than numbers."""
        columns = zip(self._names, self.sheet.first.columns, strict=True)
        found = {name for name, cells in columns if name in names and count_numbers(cells)[1]}
        return [name for name in names if name in found]

    def rest(self) -> list[int]:
        """The columns not yet taken, less the row numbers that pandas and R write first."""
        counter = re.compile(r"|unnamed\d+|index")
        return [
            n
            for n, name in enumerate(self._names)
            if n not in self._taken and not (counter.fullmatch(name) and self._counts_rows(n))
        ]

    def _counts_rows(self, column: int) -> bool:
        cells = self.sheet.first.columns[column]
        if column == 0 and not self.sheet.header[0] and not holds_times(cells):
            return bool(pc.all(pc.utf8_is_digit(as_text(cells))).as_py())
        start = as_text(cells[:3]).to_pylist()
        return start in (["0", "1", "2"], ["1", "2", "3"])

    def series(self, candidates: Sequence[int]) -> list[int]:
        """The candidates that hold numbers, or nothing so far, and can be named by their header."""
        sheet = self.sheet
        found = []
        for column in candidates:
            cells = sheet.first.columns[column]
            if not sheet.header[column] and is_blank(cells).all():
                continue
            if plain_numbers(cells[:20]) is None:
                numbers, words = count_numbers(cells)
                if words and not numbers:
                    continue
            found.append(column)
        return found

    def header_keys(self, columns: Sequence[int], names: Sequence[str]) -> list[str]:
        keys = [names[column] for column in columns]
        seen: set[str] = set()
        for column, key in zip(columns, keys, strict=True):
            if key in seen or not 0 < len(key) <= MAX_KEY_LENGTH:
                raise InputError(
                    f"{self.sheet.name}: column {column + 1} needs a name of its own, "
                    f"of at most {MAX_KEY_LENGTH} characters, not {key[:40]!r}"
                )
            seen.add(key)
        self.excuse(columns)
        return keys

    def keys(self, chunk: Chunk, column: int) -> tuple[list[str], Ints]:
        """The distinct keys in a column, and each row's index among them."""
        encoded = chunk.columns[column].dictionary_encode(null_encoding="encode")
        keys, codes = as_text(encoded.dictionary).to_pylist(), encoded.indices.to_numpy()
        for code, key in enumerate(keys):
            if not 0 < len(key) <= MAX_KEY_LENGTH:
                cause = f"longer than {MAX_KEY_LENGTH} characters" if key else "it is empty"
                raise self.sheet.error(chunk, int((codes == code).argmax()), column, cause)
        return keys, codes.astype(np.int64)

    def excuse(self, columns: Iterable[int]) -> None:
        """These are read by other means, or are no loss."""
        self._read.update(columns)

    def is_aside(self, column: int) -> bool:
        """Whether a column dates or annotates a row, and so says nothing of what it is about."""
        name = self._names[column]
        return bool(name in (*TIME_NAMES, *_PUBLICATION_NAMES) or _REMARK.search(name))

    def unread(self) -> list[int]:
        filters = set(map(plain, self.options.where))
        rest = [n for n in self.rest() if n not in self._read and self._names[n] not in filters]
        return [column for column in rest if not self.is_aside(column)]

    def left_out(self) -> list[int]:
        """The unread columns that hold something. Known once every row has been read."""
        return [column for column in self.unread() if column in self._filled]

    def report_missing(self, field: str) -> None:
        """The rows that give no event for want of this number, in a file that is not wide."""
        for part, chunk in enumerate(self.chunks() if field in self._column_of else ()):
            rows = np.isnan(self.numbers.read(chunk, [self._column_of[field]])[0])
            first = partial(chunk.place, int(rows.argmax()))
            why, fix = f"with no {field}", "Fill it in, or delete the row"
            self.sheet.omissions.rows(part, int(rows.sum()), first, why, fix)

    def report_unread(self) -> None:
        titles = list(map(self.title, self.left_out()))
        fix = "If one holds a field, name it with --column FIELD=COLUMN; otherwise delete it"
        self.sheet.omissions.named("column", titles, "with no known use", fix)

    def chunks(self) -> Iterator[Chunk]:
        """The sheet's rows, less a spreadsheet's closing row of totals."""
        unread = set(self.unread())
        for part, chunk in enumerate(one_ahead(self.sheet.chunks())):
            last = [as_text(cells[-1:])[0].as_py() for cells in chunk.columns[:3]]
            time = as_text(chunk.columns[self._times.column][-1:])[0].as_py()
            if not re.search(r"\d", time) and any(map(TOTAL.fullmatch, [time, *last])):
                place = partial(chunk.place, len(chunk) - 1)
                self.sheet.omissions.rows(part, 1, place, "of totals", "If it is data, date it")
                chunk = chunk.take(np.arange(len(chunk) - 1))
            self._filled |= {
                n for n in unread - self._filled if not is_blank(chunk.columns[n]).all()
            }
            if len(chunk):
                yield chunk
