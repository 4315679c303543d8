"""Telling a table's ids and dates from its measurements.

Ids are the worst features: in a file that was ever sorted by its label, they predict it perfectly.
"""

import re

import numpy as np
import pandas as pd

from foreshock.files.headers import TIME_NAMES, plain

_ID_WORDS = re.compile(r"\b(id|uid|uuid|guid|unnamed|rowid)\b|^(index|idx|row)$")
_NUMBERING_WORDS = re.compile(r"(id|number|num|nbr|code|key|ref|reference|serial|\bno|\bnr|#)$")
_ORDINARY_WORDS = re.compile(r"(aid|acid|\bbid|fluid|\bgrid|lipid|liquid|valid)$")
_MEASUREMENT_WORDS = re.compile(
    r"\b(age|amount|amt|assets|balance|bid|cents|cost|count|days|debt|distance|duration|employees|"
    r"exposure|gdp|height|income|limit|loss|mileage|paid|payment|population|premium|price|"
    r"profit|quantity|revenue|salary|sales|score|seconds|size|total|turnover|value|volume|weight)s?\b"
)
_TIME_WORDS = re.compile(r"\b(date|datetime|time|timestamp|epoch|ts|at|created)\b")
_DATE = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ](?:\d\d){1,2}"
    r"|[A-Za-z]{3,9} \d\d?,? \d{4})(?!\d)"
)
_FEWEST_VALUES = 10
_MOST_CATEGORIES = 50
_NEARLY_ALL = 0.9


def identifier_reason(column: pd.Series, dated: bool = False) -> str | None:
    """Why this column, in the file's order, names its rows and measures nothing.

    >>> identifier_reason(pd.Series(range(100, 150), name="x"))
    'numbers the rows'
    >>> identifier_reason(pd.Series(np.arange(50) ** 2, name="PolicyNumber"))
    'is named as an id'
    >>> identifier_reason(pd.Series(np.arange(50) ** 2, name="income"))
    """
    cells, name = column.dropna(), _words(column)
    distinct, is_text = cells.nunique(), column.dtype.kind == "O"
    if distinct < _FEWEST_VALUES or not (is_text or _is_whole(cells)):
        return None
    unique = distinct >= _NEARLY_ALL * len(cells)
    # Codes that many rows share, such as a branch's, are categories.
    rarely_shared = unique or distinct >= max(2 * _FEWEST_VALUES, len(cells) / 5)
    if not is_text and distinct == len(cells) and np.ptp(cells) == distinct - 1:
        return "numbers the rows"
    if _ID_WORDS.search(name) and (rarely_shared or distinct > _MOST_CATEGORIES):
        return "is named as an id"
    if not rarely_shared:
        return None
    if _NUMBERING_WORDS.search(name) and not _ORDINARY_WORDS.search(name):
        return "is named as an id"
    if is_text:
        # Numbers with a slip among them are an error, which the caller reports.
        if pd.to_numeric(cells, errors="coerce").count() > len(cells) / 2 and not _is_digits(cells):
            return None
        coded = cells.str.contains(r"\d").all()
        return "has a different text in most rows" if unique or coded else None
    return None if _MEASUREMENT_WORDS.search(name) else _serial_reason(cells, dated)


def follows_the_rows(column: pd.Series) -> bool:
    """Whether its many values tell a row's place in the file, as a batch's number does."""
    cells = column.dropna()
    if cells.nunique() < _FEWEST_VALUES or _MEASUREMENT_WORDS.search(_words(column)):
        return False
    places = pd.Series(cells.factorize()[0]) if column.dtype.kind == "O" else cells
    steps = np.diff(np.unique(places))
    counts = _is_whole(places) or np.allclose(steps, steps[0], rtol=0.01, atol=0)
    return counts and (places.is_monotonic_increasing or places.is_monotonic_decreasing)


def as_dates(column: pd.Series, is_time: bool = False) -> pd.Series | None:
    """The column's dates, also if they are numbers such as 20240131 or seconds since 1970.

    ``is_time`` says that the user named it as the time, so that bare years are dates too.
    """
    if column.dtype.kind == "M":
        return column.dt.tz_localize(None)
    cells = column.dropna()
    if cells.empty or not _is_whole(cells):
        return None
    named = is_time or bool(_TIME_WORDS.search(_words(column)))
    for layout, scale in [("%Y%m%d", 10_000), ("%Y%m", 100), ("%Y", 1)][: 1 + named + is_time]:
        if cells.between(1800 * scale, 2200 * scale).all():
            dates = pd.to_datetime(cells.astype(np.int64).astype(str), "coerce", format=layout)
            if dates.notna().all() and (named or dates.nunique() >= _FEWEST_VALUES):
                return dates.reindex(column.index)
    for per_second in (1, 1e3, 1e6, 1e9) if named else ():
        if (cells / per_second).between(1e8, 7e9).all():
            return pd.to_datetime(column // per_second, unit="s")
    return None


def holds_unread_dates(column: pd.Series) -> bool:
    """Whether the column is meant as dates, though :func:`as_dates` cannot read it."""
    cells, name = column.dropna(), plain(str(column.name))
    if cells.empty:
        return False
    if column.dtype.kind == "O":
        return bool(cells.str.match(_DATE).mean() > 0.5) or name in {*TIME_NAMES} - {"time"}
    if name == "time":  # Unless it orders the rows, it is a duration.
        return cells.is_monotonic_increasing
    spreadsheet_days = cells.between(20_000, 80_000).all() and "date" in _words(column).split()
    return name in TIME_NAMES or bool(spreadsheet_days and _is_whole(cells))


def _serial_reason(cells: pd.Series, dated: bool) -> str | None:
    numbers = cells.to_numpy(np.int64)
    steps = np.sign(np.diff(numbers))
    one_way = max(np.mean(steps[steps != 0] == way) for way in (-1, 1))
    # Sorting by the label restarts the ids a few times. In dated rows a measurement can trend.
    if one_way >= (1 if dated else _NEARLY_ALL):
        return "runs through the file in order, as ids do"
    # The birthday problem: measurements packed this closely would often coincide.
    gaps = np.diff(np.unique(numbers))
    expected_repeats = len(gaps) * np.gcd.reduce(gaps) / (2 * np.median(gaps))
    repeats = len(numbers) - len(gaps) - 1
    return "avoids repeating a number, as ids do" if expected_repeats > 10 * (repeats + 1) else None


def _words(column: pd.Series) -> str:
    """
    >>> _words(pd.Series(name="PolicyNumber")), _words(pd.Series(name="IDpol_2"))
    ('policy number', 'id pol')
    """
    return " ".join(
        re.findall(r"ID(?![A-Z])|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|#", str(column.name))
    ).lower()


def _is_whole(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iuf" and bool(((cells % 1 == 0) & (cells.abs() < 2**62)).all())


def _is_digits(cells: pd.Series) -> bool:
    return bool(cells.str.fullmatch(r"\d+").all())
