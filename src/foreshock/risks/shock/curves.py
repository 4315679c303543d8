"""A yield curve's tenors move together, so they share their pages."""

from foreshock.feeds.urgency import SHOCK_SIGMAS
from foreshock.monitors import LIVE, Column, Table, View
from foreshock.monitors.curves import Curve, best_source
from foreshock.risks.shock.moves import ends_of
from foreshock.risks.shock.stages import NEXT_DAY
from foreshock.text import counted
from foreshock.times import NEVER

_WORSE = 1.5
"""Under the two at which one tenor's shock reaches its next stage, so that it still can."""


def curve_of(view: View, key: str) -> Curve | None:
    for curve in view.curves.values():
        if any(point.key == key for some in curve.sources for point in some):
            return curve
    return None


class CurvePages:
    """Each curve's latest page, and the move in signed sigmas that it told of."""

    def __init__(self) -> None:
        self.table = Table(time=Column(NEVER), move=Column(0.0))

    def has_told(self, curve: Curve, move: float, time: int) -> bool:
        if (row := self.table.row_of.get(curve.name)) is None:
            return False
        age, told = time - int(self.table["time"][row]), float(self.table["move"][row])
        is_alike = move * told > 0 and abs(move) < _WORSE * abs(told)
        return age == 0 or (age < NEXT_DAY and is_alike)

    def tell(self, curve: Curve, move: float, time: int) -> None:
        [row] = self.table.add([curve.name])
        self.table["time"][row], self.table["move"][row] = time, move


def other_tenors_in_words(view: View, key: str, time: int) -> str:
    """How the rest of a key's curve has moved with it, if far."""
    if (curve := curve_of(view, key)) is None:
        return ""
    # Another publisher's series of a tenor is not one more tenor.
    others = [some for some in curve.sources if all(point.key != key for point in some)]
    points = filter(None, map(best_source, others))
    paths = [point.series.paths[point.row] for point in points if point.status == LIVE]
    moves = [
        (value - origin) * 100
        for path in paths
        if abs(path["move"]) >= SHOCK_SIGMAS and path["time"] > time - NEXT_DAY
        for origin, value in [ends_of(path)]
    ]
    if not moves:
        return ""
    span = " to ".join(dict.fromkeys(f"{end:+.0f}" for end in (min(moves), max(moves))))
    return f"; {counted(len(moves), 'more tenor')} of {curve.name} moved {span} bp"
