"""Numbers as people write them. The file as a whole settles which mark is the decimal one."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreshock.arrays import Flags, Floats
from foreshock.feeds.events import MAX_MAGNITUDE
from foreshock.files.sheet import (
    Cells,
    Chunk,
    Sheet,
    as_text,
    is_among,
    is_numeric,
    is_text,
    matches,
)

MISSING = (
    *("", ".", "..", "-", "--", "\u2013", "\u2014", "?"),
    *("na", "n/a", "n.a.", "#n/a", "#n/a n/a", "nan", "nat", "nd", "null", "none"),
)

_EXPONENT = r"([eE][+-]?\d+)?"
_GROUPED = r"[1-9]\d{0,2}(GROUP\d{2,3})*GROUP\d{3}"
_FORM = rf"^[+-]?((\d+|{_GROUPED})(POINT\d*)?|POINT\d+){_EXPONENT}$"
_FORMS = {
    "point": _FORM.replace("GROUP", "[,' ]").replace("POINT", r"\."),
    "comma": _FORM.replace("GROUP", "[.' ]").replace("POINT", ","),
}
_RESPELLINGS = (
    ("[\u2212\u2013]", "-"),
    ("[\u00a0\u202f]", " "),
    ("\u2019", "'"),
    (" ?[$€£¥%] ?", ""),
    (r"^\((.+)\)$", r"-\1"),
    (r"^([\d.,' ]+)-$", r"-\1"),
)
_SAMPLE_CELLS = 2000
_UNSETTLED = (
    "{} could be a fraction or thousands, and no number in the file settles it; "
    "pass --decimal point or --decimal comma"
)


class NumberReader:
    def __init__(self, sheet: Sheet, decimal: str | None) -> None:
        self._sheet = sheet
        self._chosen = decimal
        # Formats that have numbers of their own write them with a point, whatever was chosen.
        self._decimal = decimal if sheet.delimiter else None

    def read(self, chunk: Chunk, columns: Sequence[int], *, strict: bool = True) -> Floats:
        """Shaped (columns, rows), with NaN where a value is missing.

        Anything else is an error, or NaN too if not ``strict``.
        """
        typed = np.array([is_numeric(chunk.columns[column]) for column in columns])
        if typed.any() and not typed.all():
            values = np.empty((len(columns), len(chunk)))
            for alike in (typed, ~typed):
                values[alike] = self.read(
                    chunk, np.compress(alike, columns).tolist(), strict=strict
                )
            return values
        convert = _as_floats if typed.all() else _as_strings
        cells = pa.concat_arrays([convert(chunk.columns[column]) for column in columns])
        values, wrong = self._parse(cells)
        values = values.reshape(len(columns), -1)
        if wrong.any():
            if not strict:
                return np.where(wrong.reshape(values.shape), np.nan, values)
            row, index = np.argwhere(wrong.reshape(values.shape).T)[0]
            cause = "{} is not a number"
            if abs(values[index, row]) > MAX_MAGNITUDE:
                cause = f"{{}} is beyond the limit of {MAX_MAGNITUDE:g}"
            elif count_numbers(chunk.columns[columns[index]][row : row + 1])[0]:
                cause += f" in a file with decimal {self._decimal}s"
            raise self._sheet.error(chunk, row, columns[index], cause)
        return values

    def _parse(self, cells: Cells) -> tuple[Floats, Flags]:
        if not is_text(cells):
            return _checked(cells)
        if self._decimal is None and matches(cells, r"\d[.,]|[.,]\d").any():
            self._decimal = self._settle()
        if self._decimal != "comma" and (plain := plain_numbers(cells)) is not None:
            return _checked(plain)
        encoded = as_text(cells).dictionary_encode()
        text, codes = _respell(encoded.dictionary), encoded.indices.to_numpy()
        valid = matches(text, _FORMS[self._decimal or "point"])
        group = "[.' ]" if self._decimal == "comma" else "[,' ]"
        digits = pc.replace_substring(pc.replace_substring_regex(text, group, ""), ",", ".")
        values, huge = _checked(pc.if_else(valid, digits, None).cast(pa.float64()))
        return values[codes], (huge | ~(valid | is_missing(encoded.dictionary)))[codes]

    def _settle(self) -> str:
        """The mark that more cells can be read with, in the first stretch where that differs."""
        sheet = self._sheet
        sample = sheet.first.without(
            np.arange(len(sheet.first)) > _SAMPLE_CELLS / len(sheet.header)
        )
        doubt = None
        for chunk in chain([sample], sheet.chunks()):
            columns = [index for index, cells in enumerate(chunk.columns) if not is_numeric(cells)]
            text = _respell(pa.concat_arrays([chunk.text(n) for n in columns]))
            point, comma = (matches(text, form) for form in _FORMS.values())
            if (point != comma).any():
                return "point" if point.sum() >= comma.sum() else "comma"
            # Where 1,234 could be either, 1.234 is a plain number unless semicolons say otherwise.
            marks = "[.,]" if sheet.delimiter == ";" else ","
            unclear = point & matches(text, marks)
            if doubt is None and unclear.any():
                column, row = divmod(int(unclear.argmax()), len(chunk))
                doubt = sheet.error(chunk, row, columns[column], _UNSETTLED)
        if doubt is None:
            return "point"
        if self._chosen is None:
            raise doubt
        return self._chosen


def plain_numbers(cells: Cells) -> Cells | None:
    """The cells as floats, if all are numbers as a program writes them."""
    if not (is_text(cells) or is_numeric(cells)):
        return None
    try:
        return cells.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        return None


def is_missing(text: Cells) -> Flags:
    return is_among(pc.utf8_lower(text), MISSING)


def count_numbers(cells: Cells) -> tuple[int, int]:
    """How many distinct values are numbers, and how many are other text. ``007`` is text."""
    if is_numeric(cells):
        return len(cells), 0
    text = as_text(cells).unique()
    numbers = matches(_respell(text), "|".join(_FORMS.values())) & ~matches(text, r"^0\d+$")
    return int(numbers.sum()), int((~numbers & ~is_missing(text)).sum())


def _respell(text: Cells) -> Cells:
    """Without currency signs, and with one way to write a minus and a space."""
    if matches(text, r"[^ -~]|[$%(]|\d-$").any():
        for pattern, replacement in _RESPELLINGS:
            text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _as_strings(cells: Cells) -> Cells:
    return cells if cells.type == pa.string() else as_text(cells)


def _as_floats(cells: Cells) -> Cells:
    # Through their shortest text, single-precision 4.1 is 4.1 and not 4.099999904632568.
    exact = pa.types.is_integer(cells.type) or cells.type == pa.float64()
    return (cells if exact else cells.cast(pa.string())).cast(pa.float64(), safe=False)


def _checked(cells: Cells) -> tuple[Floats, Flags]:
    values = cells.to_numpy(zero_copy_only=False)
    return values, np.abs(values) > MAX_MAGNITUDE
