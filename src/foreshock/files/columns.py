"""Which column of a sheet holds which field of an event."""

import re
import shlex
from collections.abc import Iterator, Sequence

import numpy as np

from foreshock.arrays import Ints
from foreshock.errors import InputError
from foreshock.feeds.events import MAX_KEY_LENGTH
from foreshock.files.headers import TIME_NAMES, TOTAL, plain
from foreshock.files.numbers import NumberReader, count_numbers, plain_numbers
from foreshock.files.omissions import listed_names
from foreshock.files.options import ReadOptions
from foreshock.files.sheet import Chunk, Sheet, as_text, is_blank, matches, one_ahead
from foreshock.files.timestamps import TimeReader, holds_times
from foreshock.times import DAY

_PUBLICATION_NAMES = ("published", "available", "releasedate", "realtimestart", "reportdate")
_CLOCK = re.compile(r"\d\d?:|\d{3,6}$")
_EPOCH = re.compile(r"\d{9}")
_FIGURES = ("amount", "quantity")
_REMARK = re.compile(r"(flag|status|note|comment|remark|revision|version)s?$|^(last)?updated")


class Columns:
    """Hands each column out once."""

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self.sheet = sheet
        self.numbers = NumberReader(sheet, options.decimal)
        self.options = options
        self._names = sheet.names
        self.taken: set[int] = set()
        """Those that are read, or are not worth a note."""
        self._filled: set[int] = set()
        self._times: TimeReader

    def chosen(self, field: str) -> list[int]:
        """The columns that the options give for the field, by name or else by number."""
        if not (name := self.options.columns.get(field)):
            return []
        numbered = [n for n in range(len(self._names)) if str(n + 1) == name]
        return self.sheet.named(plain(name)) or numbered

    def take(self, field: str, names: Sequence[str] = ()) -> int | None:
        """The column that the options give for the field, or the first with one of the names."""
        if field in _FIGURES:
            self.refuse_rivals(field, names)
        for alike in (self.chosen(field), *map(self.sheet.named, [plain(field), *names])):
            found = [column for column in alike if column not in self.taken]
            if len(found) > 1:
                title = self.sheet.header[found[0]]
                raise InputError(f"{self.sheet.name}: {len(found)} columns are named {title!r}")
            if found:
                self.taken.add(found[0])
                return found[0]
        return None

    def refuse_rivals(self, field: str, names: Sequence[str]) -> None:
        """Where nothing says which of several columns holds a figure, ask."""
        if self.chosen(field) or field in self._names:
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
            # As a number, a time of day is short just after midnight.
            cells = as_text(first[column][:1000]).to_pylist()
            sample = max(cells, key=lambda cell: (cell[:1].isdigit(), len(cell)))
            date = None if _EPOCH.match(sample) else self.take("date", TIME_NAMES)
            if date is not None and _CLOCK.match(sample):
                column, clock = date, column
            elif dated and not _EPOCH.match(sample) and not re.search("[-/:]", sample):
                self.taken.remove(column)
                column = date
        if column is None:
            if len(dated) != 1:
                raise self.lacking("time")
            self.taken.add(column := dated[0])
        self._times = TimeReader(self.sheet, column, self.options, clock)
        return self._times

    def refuse_day(self, day: int, cause: str) -> None:
        """Stop at the first row of a day."""
        for chunk in self.chunks():
            self.sheet.refuse(
                chunk, self._times.read(chunk)[0] // DAY == day, self._times.column, cause
            )

    def holding_words(self, names: Sequence[str]) -> list[str]:
        """Those of the names whose columns hold something other than numbers."""
        first = self.sheet.first.columns
        found = {self._names[n] for n in self.sheet.named(*names) if count_numbers(first[n])[1]}
        return [name for name in names if name in found]

    def rest(self) -> list[int]:
        """The columns not yet taken, less the row numbers that pandas and R write first."""
        counter = re.compile(r"|unnamed\d+|index")
        return [
            n
            for n, name in enumerate(self._names)
            if n not in self.taken and not (counter.fullmatch(name) and self._counts_rows(n))
        ]

    def _counts_rows(self, column: int) -> bool:
        cells = self.sheet.first.columns[column]
        if column == 0 and not self.sheet.header[0] and not holds_times(cells):
            return bool(matches(as_text(cells), r"^\d+$").all())
        start = as_text(cells[:3]).to_pylist()
        return start in (["0", "1", "2"], ["1", "2", "3"])

    def series(self, candidates: Sequence[int]) -> list[int]:
        """The candidates that hold numbers, or nothing so far, and can be named by their header."""
        return list(filter(self._is_series, candidates))

    def _is_series(self, column: int) -> bool:
        cells = self.sheet.first.columns[column]
        if not self.sheet.header[column] and is_blank(cells).all():
            return False
        if plain_numbers(cells[:20]) is not None:
            return True
        numbers, words = count_numbers(cells)
        return numbers > 0 or not words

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
        self.taken.update(columns)
        return keys

    def keys(self, chunk: Chunk, column: int) -> tuple[list[str], Ints]:
        """The distinct keys in a column, and each row's index among them."""
        encoded = chunk.columns[column].dictionary_encode(null_encoding="encode")
        keys, codes = as_text(encoded.dictionary).to_pylist(), encoded.indices.to_numpy()
        for code, key in enumerate(keys):
            if not 0 < len(key) <= MAX_KEY_LENGTH:
                cause = f"longer than {MAX_KEY_LENGTH} characters" if key else "it is empty"
                self.sheet.refuse(chunk, codes == code, column, cause)
        return keys, codes.astype(np.int64)

    def is_aside(self, column: int) -> bool:
        """Whether a column dates or annotates a row, and so says nothing of what it is about."""
        name = self._names[column]
        return bool(name in (*TIME_NAMES, *_PUBLICATION_NAMES) or _REMARK.search(name))

    def unread(self) -> list[int]:
        filters = set(map(plain, self.options.where))
        rest = [n for n in self.rest() if self._names[n] not in filters]
        return [column for column in rest if not self.is_aside(column)]

    def left_out(self) -> list[int]:
        """The unread columns that hold something. Known once every row has been read."""
        return [column for column in self.unread() if column in self._filled]

    def report_unread(self) -> None:
        titles = list(map(self.title, self.left_out()))
        fix = "If one holds a field, name it with --column FIELD=COLUMN; otherwise delete it"
        self.sheet.omissions.named("column", titles, "with no known use", fix)

    def chunks(self) -> Iterator[Chunk]:
        """The sheet's rows, less a spreadsheet's closing row of totals."""
        unread = set(self.unread())
        for chunk in one_ahead(self.sheet.chunks()):
            time = as_text(chunk.columns[self._times.column][-1:])[0].as_py()
            if not re.search(r"\d", time) and (TOTAL.fullmatch(time) or chunk.ends_in_total()):
                chunk = self.sheet.without_total(chunk, "If it is data, date it")
            self._filled |= {
                n for n in unread - self._filled if not is_blank(chunk.columns[n]).all()
            }
            if len(chunk):
                yield chunk
