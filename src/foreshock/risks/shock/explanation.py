"""What the alert of one key's shock says."""

import math
from typing import NamedTuple

from foreshock.feeds.asset_classes import ASSET_CLASSES, SHARE
from foreshock.feeds.series import Series
from foreshock.monitors import Driver, Explanation, View
from foreshock.risks.shock.budget import USUAL_LEVEL
from foreshock.risks.shock.curves import other_tenors_in_words
from foreshock.risks.shock.moves import (
    UNCONFIRMED,
    ends_of,
    in_words,
    input_times,
    is_settled,
    sigma_in_words,
    spike_in_words,
    stakes_of,
)

_LEAST_SPLIT = 0.2
"""Just under five for four, as `change` has it."""


class Standing(NamedTuple):
    """What the monitor knows of a key, beyond its path."""

    level: float
    is_paging: bool
    is_belied: bool
    """Whether the last value that it was announced at, or stood at, was a bad tick."""


def explain_move(
    view: View, key: str, series: Series, row: int, metric: str, standing: Standing
) -> Explanation:
    """``strength`` is a ratio whose parts mean nothing to a reader, so it is explained in words."""
    path, announced = series.paths[row], min(standing.level, USUAL_LEVEL)
    if math.isnan(move := float(path["move"])):
        return Explanation()
    headline, caveat = in_words(key, path), UNCONFIRMED if path["unconfirmed"] else ""
    drivers = [Driver("sigmas so far", move if metric == "move" else abs(move))]
    stake = stakes_of(view).get(key)
    notes = [f"The desk has {stake:,.0f} at stake in it."] if stake else []
    notes.append(
        f"One sigma is {sigma_in_words(path)} a day, and it pages at {standing.level:.1f}."
    )
    is_over = path["size"] < announced and not standing.is_paging
    if metric != "move" and (ahead := float(path["projected"]) - abs(move)) > 0:
        usual = f"{path['volatility']:.1f} times its usual"
        drivers.append(Driver("volatility", ahead, usual))
        if not is_over:
            notes.append(f"Volatility is {usual}, which counts for {ahead:.1f} sigmas more.")
    if not is_settled(series, row):
        kind = ASSET_CLASSES[series.asset_classes[row]]
        notes.append(f"Its history is short, so sigma is partly assumed from its class, {kind}.")
    if not is_over:
        headline += other_tenors_in_words(view, key, int(path["time"]))
        if series.asset_classes[row] == SHARE and abs(move) * path["sigma"] >= _LEAST_SPLIT:
            notes.append("If it has split, declare the split in the desk file.")
    elif metric != "move" and path["lone_wick"] >= announced:
        drivers = [Driver("spike within a bar", float(path["lone_wick"]))]
        headline, caveat = spike_in_words(key, path), "unconfirmed: it may be a bad tick"
    elif standing.is_belied:
        bad = series.doubts["rejected_value"][row]
        headline = f"{key}'s {bad:.6g} was a bad tick, and it is at {ends_of(path)[1]:.6g}"
    else:
        headline = f"{key} is steady again, at {ends_of(path)[1]:.6g}"
    return Explanation(
        [] if metric == "strength" else drivers,
        input_times(series, row),
        notes=notes,
        caveat=caveat,
        headline=headline if metric == "strength" else "",
    )
