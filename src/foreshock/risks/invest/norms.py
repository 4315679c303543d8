"""Each share's last three years of month-end figures, from which its usual P/E comes."""

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.kernels import kernel
from foreshock.table import Column

MONTHS = 36
FEWEST_MONTHS = 12
SAMPLED = 4
"""Price, earnings, the market's P/E and the sector's."""

COLUMNS = {
    "month": Column(-(10**6)),  # Before any month: they are counted from 1970.
    "samples": Column(np.nan, (MONTHS, SAMPLED)),
    "closed_sums": Column(0.0, (2, SAMPLED)),
}


@kernel
def sample(
    rows: Ints, month: int, latest: Floats, months: Ints, samples: Floats, closed_sums: Floats
) -> None:
    """Make these the month's figures. A share and its peers are sampled in the same months."""
    for index, row in enumerate(rows):
        if month > months[row]:
            for passed in range(max(months[row], month - MONTHS) + 1, month + 1):
                samples[row, passed % MONTHS] = np.nan
            months[row], closed_sums[row] = month, 0.0
            for slot in range(MONTHS):
                for series in range(SAMPLED):
                    if not np.isnan(samples[row, slot, series]):
                        closed_sums[row, 0, series] += samples[row, slot, series]
                        closed_sums[row, 1, series] += 1
        if not np.isnan(latest[index, 0] + latest[index, 1]):
            for series in range(SAMPLED):
                samples[row, month % MONTHS, series] = latest[index, series]


def means(rows: Ints, months: Ints, samples: Floats, closed_sums: Floats) -> Floats:
    """Over the closed months and the open one; NaN with too few of them."""
    open_month = samples[rows, months[rows] % MONTHS]
    is_known = ~np.isnan(open_month)
    counts = closed_sums[rows, 1] + is_known
    totals = closed_sums[rows, 0] + np.where(is_known, open_month, 0)
    return totals / np.where(counts >= FEWEST_MONTHS, counts, np.nan)
