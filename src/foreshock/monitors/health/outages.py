"""Why a series has fallen silent: alone, with many others, or because it has ended."""

import numpy as np

from foreshock.arrays import Ints
from foreshock.feeds.endings import CROWD, are_expected_to_end
from foreshock.feeds.events import TICK_FIELDS
from foreshock.feeds.series import Series
from foreshock.monitors import LIVE, Column, Explanation, Table, View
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
    stopped, kept = _arrivals(series)[rows], view.kept()
    is_kept = np.array([key in kept for key in series.keys[rows]])
    others = _stopped_with(series, rows, view.time)
    has_ended = are_expected_to_end(series, rows) & ~is_kept
    is_crowded = (others + 1 >= CROWD) & ~has_ended
    known = reported["stopped"][members(reported, series.kind)].max(initial=NEVER) + _SAME_OUTAGE
    if (is_crowded & (stopped > known)).any():
        known = stopped[is_crowded].max()
        stream = reported.add([series.kind])
        reported["has_worsened"][stream] = True
    # A thin series turns stale long after the busy ones, and its last tick was earlier than theirs.
    # One that the desk needs has its own page, unless that of the outage names it.
    is_member = (stopped <= known) & (is_crowded | ~is_kept)
    causes = np.where(is_member, CAUSES[series.kind], ALONE)
    reported["cause"][own] = np.where(has_ended, ENDED, causes)
    reported["stopped"][own], reported["stopped_with"][own] = stopped, others


def explain(view: View, kind: str, reported: Table) -> Explanation:
    """The latest outage's series, and first those that the desk depends on."""
    if not len(rows := members(reported, kind)):
        return Explanation(headline=f"the {kind} that stopped together are back, or were retired")
    series, latest, kept = view.series(kind), reported["stopped"][rows].max(), view.kept()
    arrivals, reach = _arrivals(series), min((view.time - latest) // 2, _SAME_TIME)
    # Those that stopped with them may be allowed a longer silence, and will not page again.
    is_out = (series.status == LIVE) & (np.abs(arrivals - latest) <= reach)
    is_out[[series.row_of[key.partition("/")[2]] for key in reported.keys[rows]]] = True
    is_earlier = dict(
        zip(series.keys[is_out], arrivals[is_out] < latest - _SAME_OUTAGE, strict=True)
    )
    names = sorted(is_earlier, key=lambda name: (is_earlier[name], name not in kept, name))
    notes = [f"Silent: {listed(names, _IN_A_NOTE)}."]
    if needed := [name for name in names if name in kept]:
        notes.append(f"The desk depends on {listed(needed, _IN_A_NOTE)}.")
    notes.append(
        f"They stopped together, by {format_time(latest)}. "
        "Look for one cause, such as their producer or their topic."
    )
    share = f"{len(names):,} of the {len(series):,} {kind}"
    return Explanation(notes=notes, headline=f"{share}: {listed(names, _IN_A_HEADLINE)}")


def _arrivals(series: Series) -> Ints:
    return series.pulses["heard"] + series.pulses["delay"]


def _stopped_with(series: Series, rows: Ints, now: int) -> Ints:
    """How many other keys were last heard at about the same time as each of these."""
    arrivals = _arrivals(series)
    ordered, own = np.sort(arrivals), arrivals[rows]
    # Under a short `max_age`, a key that ticked half a minute later may be alive.
    reach = np.clip((now - own) // 2, 0, _SAME_TIME)
    return ordered.searchsorted(own + reach, "right") - ordered.searchsorted(own - reach) - 1
