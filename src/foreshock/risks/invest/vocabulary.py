"""The vocabulary file: which node each ratio feeds, where its states begin, and what they mean."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from foreshock.arrays import Floats
from foreshock.errors import InputError
from foreshock.kernels import kernel
from foreshock.models.fuzzy import FuzzyVariable, Shape
from foreshock.risks.invest.ratios import RATIOS

_EMPTY_MIDDLE = np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]])


class Ratio(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    factor: str
    node: str
    """Written ``diagram.node``."""
    figure: str
    yardstick: str
    states: Annotated[dict[str, str], msgspec.Meta(min_length=2, max_length=3)]
    margin: Annotated[float, msgspec.Meta(ge=0, le=10)] | None = None
    blur: Annotated[float, msgspec.Meta(gt=0, le=10)] = 0.05


class Override(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    diagram: Literal["value", "quality", "recommendation"]
    replace: str
    by: str
    when: list[dict[str, str]]
    """The override applies if any one of these is observed in full."""


class Vocabulary(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1]
    ratios: dict[str, Ratio]
    overrides: list[Override] = []

    def __post_init__(self) -> None:
        if strange := sorted(self.ratios.keys() - RATIOS):
            raise ValueError(f"{strange[0]!r} is not a ratio; choose from: {', '.join(RATIOS)}")


def load_vocabulary(path: Path) -> Vocabulary:
    try:
        return msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), Vocabulary)
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {error}") from None


class Thresholds:
    """Turns a ratio's gap into its share of each state, lowest first. Unknown gives a NaN row.

    >>> states = dict.fromkeys(["cheap", "fair", "expensive"], "")
    >>> ratio = Ratio("Value", "value.forward_pe", "P/E", "its past", states)
    >>> Thresholds(ratio, 0.1, fuzzy=False).shares(np.array([-0.1, 0.09]))
    array([[1., 0., 0.],
           [0., 1., 0.]])
    >>> Thresholds(ratio, 0.1, fuzzy=True).shares(np.array([-0.1, 0.09])).round(2)
    array([[0.5, 0.5, 0. ],
           [0. , 0.6, 0.4]])
    """

    def __init__(self, ratio: Ratio, margin_of_safety: float, *, fuzzy: bool) -> None:
        self._margin = margin_of_safety if ratio.margin is None else ratio.margin
        self._count = len(ratio.states)
        self._sets = self._overlapping(ratio.blur) if fuzzy else None

    def shares(self, gaps: Floats) -> Floats:
        if self._sets is not None:
            shares = self._sets.shares(gaps)
            return shares if shares.shape[1] == self._count else shares @ _EMPTY_MIDDLE
        return _crisp_shares(gaps, self._margin, self._count)

    def _overlapping(self, blur: float) -> FuzzyVariable:
        """Sets that cross where the crisp thresholds are."""
        upper = self._margin
        has_middle = self._count == 3 and upper > 0
        lower, blur = (-upper, min(blur, upper)) if has_middle else (upper, blur)
        sets = {"low": Shape(triangle=(lower - blur, lower - blur, lower + blur))}
        if has_middle:
            corners = (lower - blur, lower + blur, upper - blur, upper + blur)
            sets["middle"] = Shape(trapezoid=corners)
        sets["high"] = Shape(triangle=(upper - blur, upper + blur, upper + blur))
        return FuzzyVariable(sets)


@kernel
def _crisp_shares(gaps: Floats, margin: float, states: int) -> Floats:
    shares = np.zeros((len(gaps), states))
    for row, gap in enumerate(gaps):
        if np.isnan(gap):
            shares[row] = np.nan
        else:
            # With no margin, a gap of zero passes just one test, and so stays in the middle.
            shares[row, int(gap >= margin) + int(states == 3 and gap > -margin)] = 1.0
    return shares
