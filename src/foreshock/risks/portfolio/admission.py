"""The limits on portfolios and positions, and the count of what they have kept out."""

from collections import Counter
from collections.abc import Sequence

from foreshock.arrays import Ints
from foreshock.feeds.events import Position
from foreshock.risks.portfolio.holdings import Holdings, key_of

OTHERS = "(other portfolios)"
"""The key that answers for the portfolios that were left out whole."""


def admit(positions: Sequence[Position], holdings: Holdings) -> tuple[list[Position], Ints]:
    """The positions that fit, and the rows of the portfolios that there is news of.

    The rest are counted in the record's ``refused``. A portfolio's count is cleared when it next
    gains a position, which takes a higher limit and the missing positions sent again.
    """
    known, record, settings = holdings.table.row_of, holdings.portfolios, holdings.quotes.settings
    room = settings.max_positions - len(known)
    places = settings.max_portfolios - len(record) + (OTHERS in record.row_of)
    admitted: list[Position] = []
    gained: dict[str, str] = {}
    founded: set[str] = set()
    refused: Counter[str] = Counter()
    for position in positions:
        owner, key = position.portfolio, key_of(position)
        if key not in known and key not in gained:
            is_followed = owner in record.row_of or owner in founded
            if len(gained) >= room or not (is_followed or len(founded) < places):
                if position.quantity:
                    refused[owner if is_followed else OTHERS] += 1
                continue
            gained[key] = owner
            if not is_followed:
                founded.add(owner)
        admitted.append(position)

    cleared = [*gained.values(), *([OTHERS] if founded and OTHERS in record.row_of else [])]
    rows = record.add([*(position.portfolio for position in admitted), *cleared, *refused])
    record["refused"][record.add(cleared)] = 0
    for owner, count in refused.items():
        record["refused"][record.row_of[owner]] += count
    return admitted, rows
