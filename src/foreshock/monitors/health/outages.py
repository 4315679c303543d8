"""Why a series has fallen silent: alone, with many others, or because it has ended."""

import numpy as np

from foreshock.arrays import Ints
from foreshock.feeds.endings import CROWD, are_expected_to_end
from foreshock.feeds.events import TICK_FIELDS
from foreshock.feeds.series import Series
from foreshock.monitors import Column, Explanation, Table, View
from foreshock.text import listed
from foreshock.times import MINUTE, NEVER, format_time

ALONE, ENDED = 0, 1
CAUSES = {kind: code for code, kind in enumerate(TICK_FIELDS, start=2)}
"""For a series that is part of an outage of its stream."""
COLUMNS = {
    "stopped_with": Column(0),
    "cause": Column(ALONE),
    "stopped": Column(NEVER),
    "has_worsened": Column(False),  # for a stream: whether an outage was noticed in this step
}
_SAME_TIME = MINUTE
_SAME_OUTAGE = 15 * MINUTE
_IN_A_HEADLINE, _IN_A_NOTE = 3, 50


def members(reported: Table, kind: str) -> Ints:
    """The rows of the series that are still silent after an outage of this stream."""
    return (reported["cause"] == CAUSES[kind]).nonzero()[0]


def find_causes(view: View, series: Series, rows: Ints, reported: Table, own: Ints) -> None:
    """For these rows of a series, which have just turned stale. ``own`` are those in the table."""
    stopped = (series.pulses["heard"] + series.pulses["delay"])[rows]
    others = _stopped_with(series, rows, view.time)
    if (has_ended := are_expected_to_end(series, rows)).any():
        kept = view.kept()
        has_ended &= [key not in kept for key in series.keys[rows]]
    is_crowded = (others + 1 >= CROWD) & ~has_ended
    known = reported["stopped"][members(reported, series.kind)].max(initial=NEVER) + _SAME_OUTAGE
    if (is_crowded & (stopped > known)).any():
        known = stopped[is_crowded].max()
        stream = reported.add([series.kind])
        reported["has_worsened"][stream] = True
    # A thin series turns stale long after the busy ones, and its last tick was earlier than theirs.
    causes = np.where(stopped <= known, CAUSES[series.kind], ALONE)
    reported["cause"][own] = np.where(has_ended, ENDED, causes)
    reported["stopped"][own], reported["stopped_with"][own] = stopped, others


def explain(view: View, kind: str, reported: Table) -> Explanation:
    """The latest outage's series, and first those that the desk depends on."""
    if not len(rows := members(reported, kind)):
        return Explanation(headline=f"the {kind} that stopped together are back, or were retired")
    series, latest, kept = view.series(kind), reported["stopped"][rows].max(), view.kept()
    names = [key.partition("/")[2] for key in reported.keys[rows]]
    is_earlier = reported["stopped"][rows] < latest - _SAME_OUTAGE
    order = sorted(zip(is_earlier.tolist(), [key not in kept for key in names], names, strict=True))
    names = [name for *_, name in order]
    notes = [f"Silent so far: {listed(names, _IN_A_NOTE)}."]
    if needed := [name for name in names if name in kept]:
        notes.append(f"The desk depends on {listed(needed, _IN_A_NOTE)}.")
    together = reported["stopped_with"][rows[~is_earlier]].max() + 1
    notes.append(
        f"{together:,} stopped within a minute of each other, by {format_time(latest)}. "
        "Look for one cause, such as their producer or their topic."
    )
    share = f"{len(names):,} of the {len(series):,} {kind}"
    return Explanation(notes=notes, headline=f"{share}: {listed(names, _IN_A_HEADLINE)}")


def _stopped_with(series: Series, rows: Ints, now: int) -> Ints:
    """How many other keys were last heard at about the same time as each of these."""
    arrivals = series.pulses["heard"] + series.pulses["delay"]
    ordered, own = np.sort(arrivals), arrivals[rows]
    # Under a short `max_age`, a key that ticked half a minute later may be alive.
    reach = np.clip((now - own) // 2, 0, _SAME_TIME)
    return ordered.searchsorted(own + reach, "right") - ordered.searchsorted(own - reach) - 1
