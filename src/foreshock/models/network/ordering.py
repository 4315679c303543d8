"""The order in which to multiply tables, which decides what a question costs.

A scope is a set of variables, held as the bits of an integer. The search is seeded and counts
its effort in moves, never in seconds, so a question has the same order, and the same last digits
in its answer, on every machine.
"""

import functools
import heapq
import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

MAX_CELLS = 2**27
"""The largest table, of 8 bytes a cell, that exact inference may build on its way."""

# A product of two fixed tables is paid for once, not for each row.
_FIXED_PRODUCT_WEIGHT = 1 / 256
_MOST_MOVES = 300_000
_MOST_SWEEPS = 400
_OPERATIONS_WORTH_A_MOVE = 0.5


def members(scope: int) -> Iterator[int]:
    """
    >>> list(members(0b1010))
    [1, 3]
    """
    while scope:
        lowest = scope & -scope
        yield lowest.bit_length() - 1
        scope ^= lowest


class Cells(dict[int, int]):
    """The number of cells in a table, by its scope."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self._of_size: dict[int, int] = {}
        for variable, size in enumerate(sizes):
            self._of_size[size] = self._of_size.get(size, 0) | 1 << variable

    def __missing__(self, scope: int) -> int:
        cells = 1
        for size, variables in self._of_size.items():
            cells *= size ** (scope & variables).bit_count()
        self[scope] = cells
        return cells


@dataclass(eq=False, slots=True)
class Product:
    """A given table (``leaf`` is its position), or the product of two, summed down to a scope."""

    scope: int
    varies: bool
    parts: tuple[Product, ...] = ()
    leaf: int = -1

    def bottom_up(self) -> list[Product]:
        order, waiting = [], [self]
        while waiting:
            order.append(waiting.pop())
            waiting.extend(order[-1].parts)
        return order[::-1]


def eliminate(
    cells: Cells, scopes: Sequence[int], keep: int, by_fill: bool
) -> Iterator[tuple[int, int]]:
    """Each variable to sum out, greedily chosen, and the cells of the table that it leaves.

    The choice is the variable that links the fewest pairs of others, or leaves the smallest table.
    """
    linked: dict[int, int] = {}
    for scope in scopes:
        for variable in members(scope):
            linked[variable] = linked.get(variable, 0) | scope & ~(1 << variable)

    def rank(variable: int) -> tuple[bool, int, int, int]:
        others = linked[variable]
        if (size := cells[others]) > MAX_CELLS:
            return True, 0, size, variable
        fill = sum((others & ~linked[other]).bit_count() - 1 for other in members(others))
        return False, fill * by_fill, size, variable

    ranks = {variable: rank(variable) for variable in linked if not keep >> variable & 1}
    queue = sorted(ranks.values())
    while queue:
        *_, size, variable = best = heapq.heappop(queue)
        if ranks.get(variable) != best:
            continue
        del ranks[variable]
        yield variable, size
        others = touched = linked.pop(variable)
        for other in members(others):
            before = linked[other]
            linked[other] = (before | others) & ~(1 << other | 1 << variable)
            if linked[other] & ~before:
                touched |= linked[other]
        for other in members(touched):
            if other in ranks and (changed := rank(other)) != ranks[other]:
                ranks[other] = changed
                heapq.heappush(queue, changed)


@functools.lru_cache(maxsize=64)
def largest_table(sizes: tuple[int, ...], scopes: tuple[int, ...]) -> int:
    """Cells in the largest table on the way to summing out everything.

    The search ends at the first order that fits, and leaves an order at its first table that does
    not, so a hopeless network is refused quickly and the figure is then a lower bound.
    """
    cells, peaks = Cells(sizes), []
    for by_fill in (True, False):
        peak = 1
        for _, size in eliminate(cells, scopes, 0, by_fill):
            if (peak := max(peak, size)) > MAX_CELLS:
                break
        else:
            return peak
        peaks.append(peak)
    return min(peaks)


@functools.lru_cache(maxsize=256)
def order_products(
    sizes: tuple[int, ...], scopes: tuple[int, ...], varying: int, keep: int
) -> Product:
    """A cheap tree of products that leaves ``keep``. The first ``varying`` tables vary by row."""
    cells = Cells(sizes)
    trees = [_by_elimination(cells, scopes, varying, keep, by_fill) for by_fill in (True, False)]
    tree = min(trees, key=lambda tree: _total_cost(cells, tree))
    _anneal(cells, tree)
    return tree


def _by_elimination(
    cells: Cells, scopes: Sequence[int], varying: int, keep: int, by_fill: bool
) -> Product:
    turn = {v: turn for turn, (v, _) in enumerate(eliminate(cells, scopes, keep, by_fill))}
    uses = Counter(variable for scope in (*scopes, keep) for variable in members(scope))
    buckets: list[list[Product]] = [[] for _ in range(len(turn) + 1)]

    def file(table: Product, after: int = -1) -> None:
        """Under its next variable to be summed out, or else in the last bucket."""
        turns = (turn.get(variable, len(turn)) for variable in members(table.scope))
        buckets[min((later for later in turns if later > after), default=len(turn))].append(table)

    def multiply(tables: list[Product]) -> Product:
        product, *rest = sorted(tables, key=lambda table: (cells[table.scope], table.varies))
        for table in rest:
            uses.subtract(members(product.scope & table.scope))
            scope = sum(1 << v for v in members(product.scope | table.scope) if uses[v] > 1)
            product = Product(scope, product.varies or table.varies, (product, table))
        return product

    for leaf, scope in enumerate(scopes):
        file(Product(scope, leaf < varying, leaf=leaf))
    for now, bucket in enumerate(buckets[:-1]):
        if bucket:
            file(multiply(bucket), after=now)
    return multiply(buckets[-1])


def _cost(cells: Cells, first: Product, second: Product, scope: int) -> float:
    """Multiplications, plus the cells to store."""
    operations = cells[first.scope | second.scope] + 2 * cells[scope]
    return operations if first.varies or second.varies else operations * _FIXED_PRODUCT_WEIGHT


def _total_cost(cells: Cells, tree: Product) -> float:
    products = (product for product in tree.bottom_up() if product.parts)
    return sum(
        _cost(cells, product.parts[0], product.parts[1], product.scope) for product in products
    )


def _anneal(cells: Cells, tree: Product) -> None:
    """Turn (a b) c into (a c) b where that is cheaper or, at first, only a little dearer."""
    products = [product for product in tree.bottom_up() if product.parts]
    if len(products) < 2:
        return
    cost = least = _total_cost(cells, tree)
    best = [(product.scope, product.varies, product.parts) for product in products]
    moves = min(cost / _OPERATIONS_WORTH_A_MOVE, _MOST_MOVES)
    sweeps = min(math.ceil(moves / len(products)), _MOST_SWEEPS)
    chance = random.Random(0).random
    for sweep in range(sweeps):
        tolerance = 0.6 * max(0.0, 0.9 - sweep / sweeps)
        for outer in products:
            inner, c = outer.parts if chance() < 0.5 else outer.parts[::-1]
            if not inner.parts:
                inner, c = c, inner
            if not inner.parts:
                continue
            a, b = inner.parts if chance() < 0.5 else inner.parts[::-1]
            turned = Product((a.scope | c.scope) & (b.scope | outer.scope), a.varies or c.varies)
            before = _cost(cells, a, b, inner.scope) + _cost(cells, inner, c, outer.scope)
            after = _cost(cells, a, c, turned.scope) + _cost(cells, turned, b, outer.scope)
            if after <= before * (1 + tolerance * chance()) and cells[turned.scope] <= MAX_CELLS:
                inner.scope, inner.varies, inner.parts = turned.scope, turned.varies, (a, c)
                outer.parts = (inner, b)
                cost += after - before
        if cost < least:
            least, best = cost, [(p.scope, p.varies, p.parts) for p in products]
    for product, kept in zip(products, best, strict=True):
        product.scope, product.varies, product.parts = kept
