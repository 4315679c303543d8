"""What a desk's prices or rates have left out or assumed, in a few lines however many keys."""

import difflib
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

import numpy as np

from foreshock.arrays import Flags, Ints
from foreshock.diagnostics import Diagnostic, Kind
from foreshock.feeds.series import NAMED, Series
from foreshock.text import listed
from foreshock.times import MINUTE, format_day, format_duration, format_time

_NOTABLE_DELAY = 5 * MINUTE
_NEAR_SPELLING = 0.75


def diagnose_series(series: Series) -> Iterator[Diagnostic]:
    doubts, off_session, old = series.doubts, series.off_session, series.old_closes
    yield from _of_keys(
        series,
        "unjudged",
        doubts["held_ticks"],
        "a jump is held, and scores rest on the value before it",
        lambda row: _tick(doubts["held_value"][row], doubts["held_time"][row]),
        "If it is wrong, send the right value with the same time. If it is a split, declare it "
        "under `splits`",
    )
    yield from _of_keys(
        series,
        "ignored",
        doubts["rejections"],
        "bad ticks were left out",
        lambda row: "last " + _tick(doubts["rejected_value"][row], doubts["rejected_time"][row]),
        "Report them to the feed's owner. If they are real, raise the series' `max_jump`; inf "
        "lets in every value, zeros too",
    )
    yield from _of_keys(
        series,
        "ignored",
        off_session["ticks"],
        "ticks on days without a session were left out",
        lambda row: f"last on {format_day(off_session['day'][row])}",
        "If the series trades on such days, change or remove its `calendar`",
    )
    yield from _of_keys(
        series,
        "ignored",
        old["ticks"],
        f"ticks came when their day had left the window of {series.depth} bars, and count only "
        "towards the peak",
        lambda row: f"last for {format_day(old['day'][row])}",
        "To have them scored, send a key's history before its later ticks",
    )
    delays = series.pulses["delay"]
    yield from _of_keys(
        series,
        "assumed",
        (delays > _NOTABLE_DELAY) & series.ticks_through_the_day,
        "ticks come late, and count as fresh from their arrival",
        lambda row: f"by {format_duration(delays[row])}",
        "If the feed should be in real time, check its producer's clock and time zone",
    )
    if series.refused:
        named = f", such as {', '.join(series.refused_keys)}" if series.refused_keys else ""
        yield Diagnostic(
            "ignored",
            series.kind,
            f"{series.refused:,} ticks of keys past the first {len(series):,} were left out{named}",
            "Raise `max_keys`, or fix a producer that puts an id or a time in its keys",
        )
    yield from _unused_tables(series)


def _tick(value: float, time: int) -> str:
    return f"{value:.6g} at {format_time(time)}"


def _of_keys(
    series: Series,
    kind: Kind,
    counts: Ints | Flags,
    cause: str,
    detail: Callable[[int], str],
    fix: str,
) -> Iterator[Diagnostic]:
    """One line for all the keys with a count, which names those with the most."""
    rows = np.flatnonzero(counts)
    if not len(rows):
        return
    named = [
        f"{series.keys[row]} ({f'{counts[row]:,}, ' if counts[row] > 1 else ''}{detail(row)})"
        for row in rows[np.argsort(-counts[rows].astype(np.int64), kind="stable")[:NAMED]].tolist()
    ]
    more = f" and {len(rows) - NAMED:,} more series" if len(rows) > NAMED else ""
    subject = f"{series.kind}/{series.keys[rows[0]]}" if len(rows) == 1 else series.kind
    yield Diagnostic(kind, subject, f"{cause}: {', '.join(named)}{more}", fix)


def _unused_tables(series: Series) -> Iterator[Diagnostic]:
    unused = [
        name
        for name in series.tables
        if name not in series.row_of
        and not ("*" in name and any(fnmatchcase(key, name) for key in series.keys))
    ]
    # A key with a table of its own is not what another table meant.
    free = {key.casefold(): key for key in series.keys if unused and key not in series.tables}
    absent = []
    for name in unused:
        folded = name.casefold()
        if "*" in name:
            near = [key for key in free if fnmatchcase(key, folded)]
        else:
            near = difflib.get_close_matches(folded, free, 1, _NEAR_SPELLING)
        if near:
            meant = free[near[0]]
            cause = f"it matches no series, though there is one called {meant!r}"
            fix = f"If it is meant for {meant!r}, correct its name in the desk file"
            yield Diagnostic("unmatched", f"[{series.kind}.{name}]", cause, fix)
        else:
            absent.append(f"[{series.kind}.{name}]")
    if absent:
        yield Diagnostic(
            "missing_input",
            listed(absent),
            "no series of that name has come",
            "Send its ticks, or remove the table from the desk file",
        )
