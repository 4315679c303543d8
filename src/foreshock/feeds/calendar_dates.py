"""One written date at a time. Files repeat few dates, so each is read once."""

import calendar
import re
from datetime import date

from foreshock.times import day_of

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_SHAPE = re.compile(r"[0-9a-z]{1,9}(?:[-/., ]{1,2}[0-9a-z]{1,9}){0,2}\.?")
_FIRST_SHORT_YEAR = 1950


def day_number(text: str, order: str) -> int | None:
    """Days since 1970, or None if the text is no date. A month or a year means its last day.

    ``order`` (``dmy`` or ``mdy``) matters only to dates in digits with the year last.

    >>> [day_number(text, "dmy") for text in ("2/1/1970", "Jan 2, 1970", "19700102", "1970-01")]
    [1, 1, 1, 30]
    """
    text = _WEEKDAY.sub("", text.lower())
    if not _SHAPE.fullmatch(text):
        return None
    parts = re.findall(r"[0-9]+|[a-z]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
    match parts:
        case [digits] if len(digits) in (6, 8):
            year, month, day = digits[:4], digits[4:6], digits[6:]
        case [year] if len(year) == 4:
            month, day = "12", ""
        case ["q", quarter, year] | [year, "q", quarter] if quarter.isdigit():
            month, day = str(3 * int(quarter)), ""
        case [year, month] | [year, "m", month] if len(year) == 4 and year.isdigit():
            day = ""
        case [month, year] if len(year) == 4:
            day = ""
        case [year, month, day] if len(year) == 4 and year.isdigit():
            pass
        case [month, day, year] if month.isalpha() or (order == "mdy" and day.isdigit()):
            pass
        case [day, month, year]:
            pass
        case _:
            return None
    try:
        full_year, month_number = int(year), _MONTHS.get(month) or int(month)
        if len(year) == 2:
            full_year = _FIRST_SHORT_YEAR + (full_year - _FIRST_SHORT_YEAR) % 100
        elif len(year) != 4:
            return None
        last = calendar.monthrange(full_year, month_number)[1]
        return day_of(date(full_year, month_number, int(day or last)))
    except ValueError:
        return None
