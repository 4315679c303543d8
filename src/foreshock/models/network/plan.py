"""A sum of products of tables, compiled once and then run over any number of rows."""

import bisect
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.errors import InputError
from foreshock.models.network import sums
from foreshock.models.network.ordering import MAX_CELLS, Product, members, order_products

type Axes = Sequence[str] | Sequence[int]

_FLOAT = np.dtype(np.float64)
_LANES = (64, 32, 16, 8, 4)
"""Rows worked on side by side: as many as fit in the workspace."""

_WORKSPACE_CELLS = 2**23


class Plan:
    """Multiplies fixed tables by inputs that vary by row, and sums out all but ``output``.

    With ``unknown_state``, an input's axis has one more state than the input has columns: the
    state that a missing row takes. Without it, a missing row is a row of ones.
    """

    def __init__(
        self,
        sizes: Mapping[Any, int],
        tables: Iterable[tuple[Axes, Floats]],
        inputs: Sequence[Axes],
        output: Axes,
        *,
        unknown_state: bool = False,
    ) -> None:
        number = {axis: index for index, axis in enumerate(sizes)}
        layout = _Layout(tuple(sizes.values()))
        leaves = [layout.reserve([number[axis] for axis in axes]) for axes in inputs]
        self._widths = [layout.cells(leaf.axes) - unknown_state for leaf in leaves]
        placed = [(leaf.start, width) for leaf, width in zip(leaves, self._widths, strict=True)]
        leaves += [_Operand([number[axis] for axis in axes], fixed=table) for axes, table in tables]
        kept = [number[axis] for axis in output]
        scopes = tuple(scope_of(leaf.axes) for leaf in leaves)
        tree = order_products(layout.sizes, scopes, len(inputs), scope_of(kept))
        refuse_if_large(
            "this question", max(layout.cells(members(p.scope)) for p in tree.bottom_up())
        )
        result = layout.lay_out(tree, leaves, kept)

        self._columns = layout.cells(kept)
        self._lanes = next((n for n in _LANES if n * layout.extent <= _WORKSPACE_CELLS), 1)
        self._program = (
            np.array(placed, np.uint64),
            unknown_state,
            np.array(layout.steps, np.uint64),
            np.concatenate(layout.offsets).astype(np.uint64),
            np.concatenate([np.empty(0), *layout.weights]),
            layout.extent,
            result.start,
        )

    def accepts(self, inputs: Sequence[Any]) -> bool:
        """Whether these are arrays of floats with the same rows and the right widths."""
        try:
            rows = len(inputs[0])
            for array, width in zip(inputs, self._widths, strict=True):
                plain = type(array) is np.ndarray and array.dtype is _FLOAT
                if not plain or array.shape != (rows, width):
                    return False
        except TypeError:
            return False
        return True

    def run(self, inputs: Sequence[Floats]) -> tuple[Floats, Floats, bool]:
        """Each row's result scaled to sum to 1, the logarithm of its sum, and whether any is tiny.

        Each input counts as scaled to a largest value of 1. A row that sums to zero gives NaN and
        minus infinity; a row with a negative, infinite or partly missing input gives NaN twice.
        """
        rows = len(inputs[0])
        values = np.concatenate(inputs, axis=None)
        shares, log_totals = np.empty((rows, self._columns)), np.empty(rows)
        if tiny := sums.sum_products(*self._program, self._lanes, values, shares, log_totals):
            left = np.flatnonzero(np.isnan(log_totals))
            for some in np.split(left, range(self._lanes, len(left), self._lanes)):
                given = np.concatenate([array[some].T for array in inputs])
                shares[some], log_totals[some] = self._in_logarithms(given)
        return shares, log_totals, tiny

    @np.errstate(divide="ignore", invalid="ignore")
    def _in_logarithms(self, given: Floats) -> tuple[Floats, Floats]:
        """As `run`, from every input's states one under another, with a column for each row."""
        _, unknown_state, steps, offsets, weights, extent, result = self._program
        ends = np.cumsum(self._widths)
        firsts, owners = ends - self._widths, np.arange(len(ends)).repeat(self._widths)
        missing = np.logical_and.reduceat(np.isnan(given), firsts)
        sound = (missing[owners] | ((given >= 0) & (given < np.inf))).all(axis=0)
        tops = np.maximum.reduceat(given, firsts)[owners]
        logs = np.where(given > 0, np.log(given) - np.log(tops), -np.inf)
        if unknown_state:
            logs = np.insert(logs, ends, np.log(missing, dtype=np.float64), axis=0)
        else:
            logs[missing[owners]] = 0.0
        # The inputs were the first to be given places.
        work = np.empty((extent, given.shape[1]))
        work[: len(logs)] = logs
        sums.run_steps(steps, offsets, np.log(weights), work, True)
        logs = work[result : result + self._columns]
        totals = np.where(sound, np.logaddexp.reduce(logs), np.nan)
        return np.exp(logs - totals).T, totals


def scope_of(variables: Iterable[int]) -> int:
    return sum(1 << variable for variable in variables)


def refuse_if_large(subject: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(
            f"{subject} is too large for exact inference: it needs a table of at least {cells:,} "
            f"cells ({cells * 8 / 2**30:,.1f} GiB) and the limit is {MAX_CELLS:,}. "
            "Remove arcs or merge states"
        )


@dataclass(frozen=True)
class _Operand:
    """A table whose cells are ``fixed``, or lie in the workspace from ``start``."""

    axes: list[int]
    start: int = 0
    fixed: Floats | None = None


class _Layout:
    """Turns a tree of products into steps over one workspace, whose cells are reused."""

    def __init__(self, sizes: tuple[int, ...]) -> None:
        self.sizes = sizes
        self.extent = 0
        self.steps: list[tuple[int, ...]] = []
        self.offsets: list[Ints] = []
        self.weights: list[Floats] = []
        self._gaps: list[tuple[int, int]] = []
        self._offset_count = self._weight_count = 0

    def cells(self, axes: Iterable[int]) -> int:
        return math.prod(self.sizes[axis] for axis in axes)

    def reserve(self, axes: list[int]) -> _Operand:
        cells = self.cells(axes)
        for index, (start, end) in enumerate(self._gaps):
            if end - start >= cells or end == self.extent:
                self._gaps[index : index + 1] = [(start + cells, end)] * (start + cells < end)
                break
        else:
            start = self.extent
        self.extent = max(self.extent, start + cells)
        return _Operand(axes, start)

    def _release(self, operand: _Operand) -> None:
        start, end = operand.start, operand.start + self.cells(operand.axes)
        first = last = bisect.bisect(self._gaps, (start, end))
        if first and self._gaps[first - 1][1] == start:
            first, start = first - 1, self._gaps[first - 1][0]
        if last < len(self._gaps) and self._gaps[last][0] == end:
            last, end = last + 1, self._gaps[last][1]
        self._gaps[first:last] = [(start, end)]

    def lay_out(self, tree: Product, leaves: Sequence[_Operand], kept: list[int]) -> _Operand:
        ready: dict[Product, _Operand] = {}
        for product in tree.bottom_up():
            if not product.parts:
                ready[product] = leaves[product.leaf]
                continue
            first, second = (ready.pop(p) for p in sorted(product.parts, key=lambda p: p.varies))
            axes = kept if product is tree else list(members(product.scope))
            multiply = self._add_step if product.varies else _multiply_now
            ready[product] = multiply(first, second, axes)
        return ready[tree]

    def _add_step(self, first: _Operand, second: _Operand, axes: list[int]) -> _Operand:
        result, first_start = self.reserve(axes), first.start
        self._release(second)
        if first.fixed is None:
            self._release(first)
        else:
            first_start = self._weight_count
            self.weights.append(first.fixed.ravel())
            self._weight_count += first.fixed.size
        # Offsets for each half of the result's axes take far less memory than one for each cell.
        half = len(axes) // 2
        summed = sorted({*first.axes, *second.axes} - {*axes})
        bounds = [self._offset_count]
        for loop in (axes[:half], axes[half:], summed):
            self.offsets.append(self._offsets(loop, first, second))
            bounds.append(bounds[-1] + len(self.offsets[-1]))
        self._offset_count = bounds[-1]
        self.steps.append(
            (first.fixed is not None, first_start, second.start, result.start, *bounds)
        )
        return result

    def _offsets(self, loop: list[int], *operands: _Operand) -> Ints:
        """Where each combination of the loop's states lies in each operand."""
        offsets = np.zeros((1, len(operands)), np.int64)
        for axis in loop:
            strides = [
                self.cells(each.axes[each.axes.index(axis) + 1 :]) if axis in each.axes else 0
                for each in operands
            ]
            moves = np.outer(np.arange(self.sizes[axis]), strides)
            offsets = (offsets[:, None] + moves).reshape(-1, len(operands))
        return offsets


def _multiply_now(first: _Operand, second: _Operand, axes: list[int]) -> _Operand:
    assert first.fixed is not None
    assert second.fixed is not None
    # einsum has only 52 labels, so number the axes afresh.
    label = sorted({*first.axes, *second.axes}).index
    operands: list[Any] = [first.fixed, [*map(label, first.axes)]]
    operands += [second.fixed, [*map(label, second.axes)]]
    return _Operand(axes, fixed=np.einsum(*operands, [*map(label, axes)]))
