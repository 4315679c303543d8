"""The ``[curves.NAME]`` tables: which series gives the par yield at each tenor."""

import re

_TENOR = re.compile(r"([0-9]{1,3}(?:\.[0-9]{1,2})?)([wmy])", re.IGNORECASE)
_IN_A_YEAR = {"w": 52, "m": 12, "y": 1}


def parse_tenor(text: str) -> float:
    """In years.

    >>> parse_tenor("3m"), parse_tenor("10Y")
    (0.25, 10.0)
    """
    found = _TENOR.fullmatch(text)
    if found is None or not float(found[1]):
        raise ValueError(f"{text!r} is no tenor; write weeks, months or years, like 4w, 3m or 10y")
    return float(found[1]) / _IN_A_YEAR[found[2].lower()]


def format_tenor(years: float) -> str:
    """
    >>> format_tenor(0.25), format_tenor(10)
    ('3m', '10y')
    """
    return f"{years:.3g}y" if years >= 1 else f"{years * 12:.3g}m"


def parse_curve(table: object) -> dict[float, str]:
    """The key at each tenor in years, shortest first.

    >>> parse_curve({"10y": "US10Y", "6m": "US6M"})
    {0.5: 'US6M', 10.0: 'US10Y'}
    """
    if not isinstance(table, dict) or not table:
        raise ValueError('a curve is a table such as [curves.US], with lines like 10y = "US10Y"')
    keys: dict[float, str] = {}
    spellings: dict[float, str] = {}
    for tenor, key in table.items():
        if isinstance(key, dict):
            raise ValueError(f'a tenor with a point in it needs quotes, like "{tenor}.5m"')
        years = parse_tenor(tenor)
        if not isinstance(key, str) or not key:
            raise ValueError(f'{tenor} takes the name of a series, in quotes, like "US10Y"')
        if years in keys:
            raise ValueError(f"{spellings[years]} and {tenor} are the same tenor; keep one")
        keys[years], spellings[years] = key, tenor
    return dict(sorted(keys.items()))
