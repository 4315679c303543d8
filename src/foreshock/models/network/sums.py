"""The kernels that run a plan.

A step multiplies two tables and sums out some axes. Its row in ``steps`` says whether the first
table is fixed, where the two tables and the result start, and the bounds of three runs of
``offsets``: two that together walk the result's cells, and one that walks the terms of each sum.

Inputs are scaled to at most 1, and so are tables, so a term lost to underflow is below 1e-308 and
cannot matter to a total above ``SAFE_TOTAL``. The rare row with a smaller total is redone in
logarithms, which also tell the impossible from the merely improbable. Rescaling along the way
would not do: a state driven to zero by half of the evidence could not be revived by the rest.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Floats
from foreshock.kernels import kernel

SAFE_TOTAL = 1e-250
_LANES_WORTH_VECTORS = 4
Places = NDArray[np.uint64]


@kernel
def sum_products(
    inputs: Places,
    unknown_state: bool,
    steps: Places,
    offsets: Places,
    weights: Floats,
    extent: int,
    result: int,
    most_lanes: int,
    values: Floats,
    shares: Floats,
    log_totals: Floats,
) -> bool:
    """Fill ``shares`` and ``log_totals``, and say whether a row is left, marked NaN, to redo."""
    rows, columns = shares.shape
    lanes = np.uint64(min(most_lanes, max(rows, 1)))
    work = np.zeros((extent, np.int64(lanes)))
    doubtful = False
    log_totals[:] = 0.0
    for block in range(0, rows, np.int64(lanes)):
        count = min(np.int64(lanes), rows - block)
        source = 0
        for index in range(len(inputs)):
            start, width = np.int64(inputs[index, 0]), np.int64(inputs[index, 1])
            for lane in range(count):
                at = source + (block + lane) * width
                top, sound, missing = 0.0, True, True
                for state in range(width):
                    value = values[np.uint64(at + state)]
                    top = max(top, value)
                    sound &= value >= 0
                    missing &= value != value
                scale = 1 / top if sound else np.nan
                for state in range(width):
                    value = values[np.uint64(at + state)] * scale
                    work[np.uint64(start + state), lane] = (
                        (1.0 - unknown_state) if missing else value
                    )
                if unknown_state:
                    work[start + width, lane] = missing
            source += rows * width
        run_steps(steps, offsets, weights, work, None)
        for lane in range(count):
            total = 0.0
            for column in range(columns):
                total += work[result + column, lane]
            for column in range(columns):
                shares[block + lane, column] = work[result + column, lane] / total
            safe = SAFE_TOTAL < total < np.inf
            log_totals[block + lane] = np.log(total) if safe else np.nan
            doubtful |= not safe
    return doubtful


@kernel
def run_steps(
    steps: Places, offsets: Places, weights: Floats, work: Floats, logarithms: Literal[True] | None
) -> None:
    """Each cell of ``work`` has a lane for each row. Unsigned places spare numba's wrap-around.

    numba leaves out the branches for ``logarithms`` where that is None.
    """
    lanes = np.uint64(work.shape[1])
    for step in range(len(steps)):
        fixed, cell, terms, end = steps[step, 0], steps[step, 3], steps[step, 6], steps[step, 7]
        for outer in range(steps[step, 4], steps[step, 5]):
            for inner in range(steps[step, 5], terms):
                a = steps[step, 1] + offsets[outer, 0] + offsets[inner, 0]
                b = steps[step, 2] + offsets[outer, 1] + offsets[inner, 1]
                # Both loop orders add the same terms in the same order, so they agree to the bit.
                if logarithms is not None or lanes < _LANES_WORTH_VECTORS:
                    for lane in range(lanes):
                        total = 0.0 if logarithms is None else -np.inf
                        for term in range(terms, end):
                            i, j = a + offsets[term, 0], b + offsets[term, 1]
                            first = weights[i] if fixed else work[i, lane]
                            if logarithms is None:
                                total += first * work[j, lane]
                            else:
                                total = np.logaddexp(total, first + work[j, lane])
                        work[cell, lane] = total
                else:
                    for lane in range(lanes):
                        work[cell, lane] = 0.0
                    for term in range(terms, end):
                        i, j = a + offsets[term, 0], b + offsets[term, 1]
                        if not fixed:
                            for lane in range(lanes):
                                work[cell, lane] += work[i, lane] * work[j, lane]
                        elif weights[i] != 0:
                            weight = weights[i]
                            for lane in range(lanes):
                                work[cell, lane] += weight * work[j, lane]
                cell += np.uint64(1)
