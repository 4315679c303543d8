"""The series that models ask for by name, under the names that their publishers give them."""

import re
from functools import lru_cache
from typing import NamedTuple

_SPELLINGS = {
    "SP500": r"SP500|S&P ?500|US500|\^?(?:GSPC|SPX)",
    "VIX": r"\^?VIX(?:CLS)?",
    "BAA10Y": r"BAA10YM?",
    "AAA10Y": r"AAA10YM?",
    "WTI": r"WTI|DCOILWTICO|CL=F",
}
SAME_BY_ANY_NAME = frozenset(_SPELLINGS) - {"WTI"}
"""Oil's spot price and its future stand in for each other, but are two series."""
_PATTERNS = {name: re.compile(pattern, re.IGNORECASE) for name, pattern in _SPELLINGS.items()}
_FILE_SUFFIX = re.compile(r"_(?:daily|weekly|monthly|\d+(?:s|m|min|h|d))(?:_.*)?$", re.IGNORECASE)
_CREDIT_SPREAD = re.compile(r"(?:BAA|AAA)(?:10YM?|FFM?)|TEDRATE|BAML[CH]0A\d(?:CM|HYM2)?", re.I)

_LENGTH = r"(?P<count>\d{1,2}(?:\.5)?)"
_TENORS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"D?GS{_LENGTH}(?P<unit>MO?)?",  # FRED
        rf"(?:Y|UST)?{_LENGTH} ?(?P<unit>MO?|MONTHS?|YR?|YEARS?)",  # The US Treasury's columns
        rf"(?P<curve>US|DE|GB|UK|JP|FR|IT|ES|CA|AU|CH|EU)[-_]?{_LENGTH}(?P<unit>[MY])(?:T=RR)?",
    )
]
_MAY_BE_A_SHARE = re.compile(r"(?:GS\d+|\d+[MY])", re.IGNORECASE)  # Such as 3M
_YAHOO_TENORS = {"^IRX": 0.25, "^FVX": 5.0, "^TNX": 10.0, "^TYX": 30.0}


class Tenor(NamedTuple):
    curve: str
    years: float


def bare_name(key: str) -> str:
    """A key that comes from a file's name may end in its bar length and years."""
    return _FILE_SUFFIX.sub("", key)


def usual_name(key: str) -> str:
    """One name for all of a well-known series' spellings. Any other key is its own.

    >>> [usual_name(key) for key in ("^GSPC", "sp500_daily", "VIXCLS", "baa10y", "AAPL")]
    ['SP500', 'SP500', 'VIX', 'BAA10Y', 'AAPL']
    """
    bare = bare_name(key)
    return next((name for name, pattern in _PATTERNS.items() if pattern.fullmatch(bare)), key)


def is_credit_spread(key: str) -> bool:
    return bool(_CREDIT_SPREAD.fullmatch(bare_name(key)))


def tenor_of(key: str, *, is_price: bool = False) -> Tenor | None:
    """The place of a government yield on its curve. One that names no country is American.

    >>> [tuple(tenor_of(key)) for key in ("DGS3MO", "10 Yr", "y6m", "DE2Y", "^TNX")]
    [('US', 0.25), ('US', 10.0), ('US', 0.5), ('DE', 2.0), ('US', 10.0)]
    """
    if is_price and _MAY_BE_A_SHARE.fullmatch(key):
        return None
    if years := _YAHOO_TENORS.get(key.upper()):
        return Tenor("US", years)
    for pattern in _TENORS:
        if found := pattern.fullmatch(bare_name(key)):
            in_a_year = 12 if (found["unit"] or "Y")[0] in "Mm" else 1
            curve = found.groupdict().get("curve", "US").upper()
            return Tenor(curve, float(found["count"]) / in_a_year)
    return None


@lru_cache(maxsize=2**17)
def identity_of(key: str) -> str | Tenor:
    """What all the spellings of one series have in common.

    >>> identity_of("DGS10") == identity_of("US10Y"), identity_of("^VIX") == identity_of("VIXCLS")
    (True, True)
    """
    return tenor_of(key) or usual_name(key)
