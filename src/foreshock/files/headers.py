"""Finding the column names among the titles, export details and units at the top of a table."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile

from foreshock.errors import InputError
from foreshock.files.omissions import Omissions

type Row = Sequence[str]
type Numbered = tuple[int, Row]

HEAD_ROWS = 64
"""The header is looked for in this many rows."""

TIME_NAMES = ("time", "timestamp", "datetime", "date", "observationdate", "tradedate", "asofdate")

TOTAL = re.compile(r"((grand |sub)?totals?|sum):?", re.IGNORECASE)

_LEVELS = ("price", "ticker")
_NUMBER = re.compile(r"[-+(]?[0-9.,]*[0-9](e[-+]?[0-9]+)?", re.IGNORECASE)
_DATE = re.compile(r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}(?!\d)|[A-Za-z]{3,9} \d{1,2},? \d{4}")
_FIGURE = re.compile(r"\W{0,2}\d[\d.,' ]*\W{0,2}")
_REMARK = re.compile(r"(sources?|notes?):(\s|$)|©|\(c\) ", re.IGNORECASE)
_SUMMARY = re.compile(r"average|mean|median|min(imum)?|max(imum)?|count", re.IGNORECASE)
_PERIOD = re.compile(r"\d{4}(-\d\d|-?Q\d)")


@dataclass(frozen=True)
class Header:
    names: Sequence[str]
    groups: Sequence[str]
    data_row: int
    row: int
    """Where the names are. With two rows of them, the last that is not data."""

    def report(self, omissions: Omissions, rows: Sequence[Numbered]) -> None:
        """Tell of what was passed over at the top of the rows."""
        if not self.groups:
            data = rows[self.data_row][1]
            _report_notes(omissions, rows[: self.row], None)
            _report_notes(omissions, rows[self.row + 1 : self.data_row], data)


def plain(name: str) -> str:
    """A column name without its letter case, spacing and punctuation.

    >>> plain("Adj Close"), plain("<ADJ_CLOSE>")
    ('adjclose', 'adjclose')
    """
    return re.sub(r"[\W_]", "", name).casefold()


def holds_data(row: Row) -> bool:
    return any(_NUMBER.fullmatch(cell.strip()) for cell in row) or _holds_date(row)


def find_header(name: str, rows: Sequence[Row]) -> Header:
    """
    >>> find_header("f", [["Prices", ""], ["date", "A"], ["", "USD"], ["2024-03-01", "1.5"]])
    Header(names=['date', 'A'], groups=(), data_row=3, row=1)
    """
    widest = max(map(_filled, rows), default=0)
    if not widest:
        raise InputError(f"{name}: the file is empty")
    for index, row in enumerate(rows):
        # pandas writes the name of an index on a row of its own, below one or two rows of names.
        if _filled(row) == 1 < widest and plain(row[0]) in TIME_NAMES:
            above = [names for names in rows[:index] if _filled(names)]
            if len(above) > 1 and (_filled(above[-2]) == widest or plain(above[-2][0]) in _LEVELS):
                # In a workbook, a name that spans several columns stands in the first alone.
                top = [*above[-2], *[""] * (len(above[-1]) - len(above[-2]))]
                spans: Iterable[str] = accumulate(top[1:], lambda last, cell: cell or last)
                return Header([row[0], *spans], ["", *above[-1][1:]], index + 1, index)
            if above:
                return Header([row[0], *above[-1][1:]], (), index + 1, index)

    wide = [index for index, row in enumerate(rows) if _filled(row) > widest / 2]
    index = _header_row(rows, wide)
    numbers = [cell.strip() for cell in rows[index] if _NUMBER.fullmatch(cell.strip())]
    if _holds_date(rows[index]) or (len(numbers) == widest and not "".join(numbers).isdigit()):
        raise InputError(f"{name}: the table starts with data; add a first row of column names")
    return Header(rows[index], (), index + 1 + _count_notes(rows[index + 1 :]), index)


def pass_footnotes(omissions: Omissions, upwards: Iterable[Numbered], data: Row) -> list[int]:
    """The numbers of those rows, from a table's last upwards, that are blank or remarks."""
    notes = list(takewhile(lambda one: not _filled(one[1]) or _is_footnote(one[1], data), upwards))
    _report_notes(omissions, notes[::-1], data)
    return [number for number, _ in notes]


def _is_footnote(row: Row, data: Row) -> bool:
    """Whether a row at the end is a remark, in a table whose first row is ``data``.

    >>> _is_footnote(["Source: a bank", ""], ["2024-03-01", "1.5"])
    True
    """
    filled = [cell.strip() for cell in row if cell.strip()]
    is_dated = _starts_with_date(data)
    words = re.compile(r"[^\W\d]{3}" if is_dated else r"[^\W\d]{3}[ :]")
    if not holds_data(data) or _holds_date(row[:1]) or TOTAL.fullmatch(filled[0]):
        return False
    if _REMARK.match(filled[0]) or (is_dated and _SUMMARY.fullmatch(filled[0])):
        return True
    if any(_FIGURE.fullmatch(cell) and not _holds_date([cell]) for cell in filled):
        return False
    is_remark = len(filled) <= 2 and any(map(words.search, filled)) and not holds_data(row)
    return is_remark or bool(is_dated and words.search(row[0]))


def _report_notes(omissions: Omissions, notes: Sequence[Numbered], data: Row | None) -> None:
    """Rows round a table. Those that cannot have been data are not worth a word.

    ``data`` is the table's first row, or None for rows above its header.
    """
    like_data = data is not None and not _starts_with_date(data)
    lines = [
        line
        for line, row in notes
        # A single digit is a publisher's count of decimals, or its multiplier.
        if any(cell and (like_data or (cell[1:] and _NUMBER.fullmatch(cell))) for cell in row)
        or _SUMMARY.fullmatch("".join(row[:1]).strip())
    ]
    if lines:
        fix = "If that is data, move it under the header and fill in its cells; otherwise delete it"
        why = "of notes round the table"
        omissions.rows(lines[0], len(lines), lambda: f"{omissions.unit} {lines[0]}", why, fix)


def _starts_with_date(row: Row) -> bool:
    return _holds_date(row[:1]) or any(_PERIOD.fullmatch(cell.strip()) for cell in row[:1])


def _count_notes(rows: Sequence[Row]) -> int:
    """How many rows under the header give units, sources and the like, in place of a date."""
    notes = list(takewhile(lambda row: not re.search(r"\d", "".join(row[:1])), rows))
    filled = [row for row in notes if _filled(row)]
    dated = len(notes) < len(rows) and _starts_with_date(rows[len(notes)])
    if dated and not any(map(holds_data, filled[:1] + [row for row in filled if not row[0]])):
        return len(notes)
    return _starts_with_units(rows)


def _starts_with_units(rows: Sequence[Row]) -> bool:
    """Whether the first row has no digit above the second row's dates, and no number at all."""
    if len(rows) < 2 or not _holds_date(rows[1]) or holds_data(rows[0]):
        return False
    pairs = zip(rows[0], rows[1], strict=False)
    return not any(re.search(r"\d", unit) for unit, cell in pairs if _holds_date([cell]))


def _header_row(rows: Sequence[Row], wide: Sequence[int]) -> int:
    """The first row that names a time column, or else the leading row of words with most names."""
    timed = [
        index
        for index in wide
        if not _holds_date(rows[index]) and any(plain(cell) in TIME_NAMES for cell in rows[index])
    ]
    if timed and any(map(holds_data, rows[timed[0] + 1 : timed[0] + 4])):
        return timed[0]
    words = list(takewhile(lambda index: not holds_data(rows[index]), wide))
    if len(words) > 3:  # The data itself is words.
        return words[0]
    return max(words, key=lambda index: len(set(rows[index])), default=wide[0])


def _holds_date(row: Row) -> bool:
    return any(_DATE.match(cell.strip()) for cell in row)


def _filled(row: Row) -> int:
    """How many cells hold something. An index column has no name, so a blank first cell counts."""
    count = sum(map(bool, map(str.strip, row)))
    return count + (count > 0 and not row[0].strip())
