"""A picture of a network: causes above effects, and a bar for each state.

The layout is Sugiyama's. Of the libraries for it, fast-sugiyama draws wider pictures, and igraph
and grandalf are under the GPL.
"""

from collections.abc import Callable, Collection
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from foreshock.arrays import Floats
from foreshock.errors import InputError
from foreshock.models.network import Network
from foreshock.models.network.nodes import Node, parents_first
from foreshock.reports.plots import COLOURS, house_style

MAX_NODES_DRAWN = 250
_SUFFIXES = (".svg", ".png", ".pdf")
_WIDTH, _LINE, _ACROSS, _DOWN, _LANE = 1.9, 0.19, 0.25, 0.6, 0.1  # Inches.
_STATES_SHOWN = 12
_SWEEPS = 8

Slot = tuple[str, str]
"""A node (its name twice), or the place where an arc from one node to another crosses a layer."""


def draw(
    network: Network,
    beliefs: Callable[[str], Floats],
    observed: Collection[str],
    target: str | None,
    path: Path,
) -> None:
    from matplotlib.figure import Figure

    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: a picture's name ends in {', '.join(_SUFFIXES)}")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}; make it, or choose another")
    if len(network.nodes) > MAX_NODES_DRAWN:
        raise InputError(
            f"a picture has room for {MAX_NODES_DRAWN} nodes, not {len(network.nodes)}"
        )
    layers, routes = _layers(network)
    across = _barycentres(layers, routes)
    tops, bottoms, depth = {}, {}, 0.0
    for layer in layers:
        heights = {s: _height(network.nodes[s[0]]) for s in layer if s[0] == s[1]}
        for slot in layer:
            tops[slot], bottoms[slot] = depth, depth + heights.get(slot, max(heights.values()))
        depth += max(heights.values()) + _DOWN
    left, right = min(across.values()) - _WIDTH / 2 - 0.1, max(across.values()) + _WIDTH / 2 + 0.1

    with house_style():
        figure = Figure(figsize=(right - left, depth - _DOWN + 0.2))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(depth - _DOWN + 0.1, -0.1))
        axes.set_axis_off()
        for route in routes:
            points = [(across[slot], edge[slot]) for slot in route for edge in (tops, bottoms)]
            _draw_arc(axes, points[1:-1])
        for name, node in network.nodes.items():
            colour = "orange" if name in observed else "red" if name == target else "blue"
            corner = across[name, name] - _WIDTH / 2, tops[name, name]
            _draw_node(axes, node, beliefs(name), corner, COLOURS[colour])
        figure.savefig(path, dpi=min(130, 8000 / max(right - left, depth)))


def _layers(network: Network) -> tuple[list[list[Slot]], list[list[Slot]]]:
    """The slots of each layer, and those that each arc passes through."""
    order = parents_first(network.nodes)
    level: dict[str, int] = {}
    for name in order:
        level[name] = 1 + max((level[parent] for parent in network.nodes[name].parents), default=-1)
    for name in reversed(order):
        children = [child for child, node in network.nodes.items() if name in node.parents]
        level[name] = min((level[child] - 1 for child in children), default=level[name])
    layers: list[list[Slot]] = [[] for _ in range(max(level.values()) + 1)]
    routes = []
    for name, node in network.nodes.items():
        layers[level[name]].append((name, name))
        for parent in node.parents:
            crossed = range(level[parent] + 1, level[name])
            passes = [(f"{parent}\0{at}", name) for at in crossed]
            for at, slot in zip(crossed, passes, strict=True):
                layers[at].append(slot)
            routes.append([(parent, parent), *passes, (name, name)])
    return layers, routes


def _barycentres(layers: list[list[Slot]], routes: list[list[Slot]]) -> dict[Slot, float]:
    """Move each slot towards the mean of its neighbours, sweeping down and up in turn."""
    neighbours: dict[Slot, list[Slot]] = {slot: [] for layer in layers for slot in layer}
    for route in routes:
        for upper, lower in pairwise(route):
            neighbours[upper].append(lower)
            neighbours[lower].append(upper)
    across: dict[Slot, float] = {}
    for sweep in range(_SWEEPS):
        for layer in layers[:: -1 if sweep % 2 else 1]:
            wanted = {
                slot: fmean([across[n] for n in neighbours[slot] if n in across] or [0.0])
                for slot in layer
            }
            layer.sort(key=wanted.__getitem__)
            edge, centres = 0.0, []
            for slot in layer:
                width = _WIDTH + _ACROSS if slot[0] == slot[1] else _LANE
                centres.append(edge + width / 2)
                edge += width
            shift = fmean(wanted.values()) - fmean(centres)
            across |= {slot: at + shift for slot, at in zip(layer, centres, strict=True)}
    return across


def _height(node: Node) -> float:
    return _LINE * (min(len(node.states), _STATES_SHOWN) + 1.6)


def _draw_arc(axes: Any, points: list[tuple[float, float]]) -> None:
    (from_x, from_y), (to_x, to_y) = points[-2:]
    # Arrows land apart, each on the side that it comes from.
    tip = to_x + max(min((from_x - to_x) / 5, _WIDTH / 2.5), -_WIDTH / 2.5), to_y
    axes.plot(*zip(*points[:-1], strict=True), color=COLOURS["grey"], linewidth=1, zorder=1)
    arrow = {"arrowstyle": "-|>", "color": COLOURS["grey"], "shrinkA": 0, "shrinkB": 1}
    axes.annotate("", tip, (from_x, from_y), arrowprops=arrow, zorder=1)


def _draw_node(
    axes: Any, node: Node, beliefs: Floats, corner: tuple[float, float], colour: str
) -> None:
    from matplotlib.patches import Rectangle

    left, top = corner
    axes.add_patch(Rectangle(corner, _WIDTH, _height(node), fc="white", ec=colour, zorder=2))
    axes.add_patch(Rectangle(corner, _WIDTH, 1.3 * _LINE, color=colour, zorder=2))
    title = {"color": "white", "weight": "bold", "size": 8, "ha": "center", "va": "center"}
    axes.text(left + _WIDTH / 2, top + 0.68 * _LINE, _shortened(node.name, 25), **title)
    bars = list(zip(node.states, beliefs, strict=True))
    if len(bars) > _STATES_SHOWN:
        likeliest, rest = np.split((-beliefs).argsort(kind="stable"), [_STATES_SHOWN - 1])
        bars = [
            *(bars[at] for at in sorted(likeliest)),
            (f"{len(rest)} others", sum(beliefs[rest])),
        ]
    for line, (state, chance) in enumerate(bars):
        middle, start = top + (line + 2) * _LINE, left + 0.95
        axes.text(left + 0.06, middle, _shortened(state, 15), size=7.5, va="center")
        bar = Rectangle((start, middle - 0.06), 0.48 * chance, 0.12, fc=colour, zorder=2)
        axes.add_patch(bar)
        share = f"{chance:.1%}"
        axes.text(left + _WIDTH - 0.05, middle, share, size=7.5, ha="right", va="center")


def _shortened(text: str, most: int) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return printable if len(text) <= most else printable[: most - 1] + "…"
