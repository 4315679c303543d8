"""Holdings whose latest price is a jump that no second tick has yet borne out.

They are valued at that price, so that a crash is booked on its own day.
"""

import math

import numpy as np

from foreshock.arrays import Flags, Floats
from foreshock.risks.portfolio.holdings import Holdings
from foreshock.risks.portfolio.quotes import Jump

_NEGLIGIBLE = 0.001
"""Of gross exposure."""


def review(holdings: Holdings, jumps: dict[int, Jump], gross: Floats) -> tuple[Floats, Flags]:
    """Each portfolio's count of such holdings, and whether they hide its figures.

    A loss is shown. A gain is not, since it could end an alert.
    """
    size = len(gross)
    if not jumps:
        return np.zeros(size), np.zeros(size, np.bool_)
    places = np.flatnonzero(np.isin(holdings.instruments, list(jumps)))
    found = [jumps[one] for one in holdings.instruments[places].tolist()]
    owners, values = holdings.owners[places], np.nan_to_num(holdings.values[places])
    gains = values * [1 - 1 / one.factor if one.is_plausible else 1.0 for one in found]
    is_shown = np.array([one.is_plausible and not one.is_awaited for one in found], np.bool_)
    gain = np.bincount(owners, np.where(is_shown, gains, 0), size)
    unseen = np.bincount(owners, np.where(is_shown, 0, np.abs(gains)), size)
    counts = np.bincount(owners, minlength=size).astype(np.float64)
    return counts, np.maximum(gain, unseen) > _NEGLIGIBLE * gross


def describe(jump: Jump) -> str:
    what = "price" if jump.kind == "prices" else "exchange rate"
    move = "" if math.isnan(jump.factor) else f" ({jump.factor - 1:+.0%})"
    return f"an unconfirmed {what} of {jump.value:g}{move}"
