"""Which columns hold the highs and lows of a file's bars.

They must be in the same terms as the closes: beside an adjusted close alone, a plain high would
look like a spike.
"""

from collections.abc import Sequence

from foreshock.feeds.events import RANGE_FIELDS
from foreshock.files.columns import Columns
from foreshock.files.headers import plain

_TRADED = (
    ("barhigh", "high", "highprice", "pxhigh", "najwyzszy"),
    ("barlow", "low", "lowprice", "pxlow", "najnizszy"),
)
_ADJUSTED = (("barhigh", "adjhigh", "adjustedhigh"), ("barlow", "adjlow", "adjustedlow"))


def find_ranges(columns: Columns, is_adjusted: bool) -> dict[str, list[int]]:
    """One column for each of the two fields, or none for either."""
    found = {
        field: next(filter(None, [columns.chosen(field), *map(columns.sheet.named, names)]), [])
        for field, names in zip(RANGE_FIELDS, _ADJUSTED if is_adjusted else _TRADED, strict=True)
    }
    return found if all(len(some) == 1 for some in found.values()) else {}


def find_grouped_ranges(
    fields: Sequence[str], keys: Sequence[str], wanted: Sequence[str], is_adjusted: bool
) -> dict[str, list[int]]:
    """Where each column has a field and a key: a column for each wanted key, or none for any."""
    found = {}
    for field, names in zip(RANGE_FIELDS, _ADJUSTED if is_adjusted else _TRADED, strict=True):
        column_of = {keys[n]: n for n, name in enumerate(fields) if plain(name) in names}
        if not column_of.keys() >= set(wanted):
            return {}
        found[field] = [column_of[key] for key in wanted]
    return found
