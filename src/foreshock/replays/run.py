"""History through the live engine, with no broker and no clock."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from foreshock.desk import Desk, load_desk
from foreshock.diagnostics import Diagnostic, by_seriousness
from foreshock.engine import Alert, Engine, Outcome
from foreshock.engine.framing import stream_frames
from foreshock.errors import InputError
from foreshock.files import ReadOptions, Source, Timeline
from foreshock.files.omissions import log
from foreshock.monitors import Notice
from foreshock.progress import progress
from foreshock.replays.inputs import inputs_of
from foreshock.replays.long_form import LongForm
from foreshock.replays.recorder import CLOSE_UP_GRAIN, CLOSE_UP_SPAN, Recorder
from foreshock.replays.score_store import ScoreStore
from foreshock.text import listed
from foreshock.times import DAY

type Sources = Source | Sequence[Source] | None

_FRAME_SPAN = 30 * DAY


@dataclass(frozen=True)
class Replay:
    scores: pd.DataFrame
    """The columns of ``scores.csv``. An unknown value is NaN."""
    alerts: pd.DataFrame
    """A row for each firing and each resolution, with the fields of an alert."""
    notices: pd.DataFrame
    diagnostics: pd.DataFrame
    """What was left out, assumed or not judged: ``kind``, ``subject``, ``cause`` and ``fix``."""


def replay(
    prices: Sources = None,
    rates: Sources = None,
    claims: Sources = None,
    indicators: Sources = None,
    positions: Sources = None,
    commands: Sources = None,
    *,
    config: Desk | str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    every_step: bool = False,
    **reading: Any,
) -> Replay:
    """The scores and alerts that a desk would have given. Each input is a DataFrame, a path or
    a list of them, laid out like any file that ``foreshock replay`` reads.

    With ``out``, the command's files are written there too. ``reading`` takes the fields of
    ``ReadOptions``, such as ``date_order="dmy"``.

    >>> prices = pd.DataFrame({"ACME": [100, 98, 84]}, pd.date_range("2024-03-04", periods=3))
    >>> replay(prices).alerts.summary[0]
    'Sharp fall: ACME return is -14.3%, below -10.0%'
    """
    desk = config if isinstance(config, Desk) else load_desk(Path(config) if config else None)
    given = {"prices": prices, "rates": rates, "claims": claims, "indicators": indicators}
    sources = _listed(given | {"positions": positions, "commands": commands})
    alerts: list[Alert] = []
    notices: list[Notice] = []
    options = ReadOptions(**reading)
    with Timeline(sources, options) as timeline, ExitStack() as held:
        engine = engine_for(desk, timeline, every_step)
        grain = int(desk.step) if every_step else None
        store = held.enter_context(closing(ScoreStore(engine.desk, grain)))
        if out is not None:
            recorder = held.enter_context(Recorder(engine, Path(out), every_step=every_step))
        for outcome in outcomes(engine, timeline):
            alerts += outcome.alerts
            notices += outcome.notices
            for scores in outcome.scores:
                store.add(scores)
            if out is not None:
                recorder.record(outcome)
        if out is not None:
            recorder.finish(timeline, inputs_of(Path(out), config, sources, options))
        found = by_seriousness([*timeline.diagnostics, *engine.diagnostics()])
        table = LongForm(store).frame()
    log(one for one in found if one.kind in ("failed", "unmatched", "ignored"))
    return Replay(table, _frame(alerts, Alert), _frame(notices, Notice), _frame(found, Diagnostic))


def outcomes(engine: Engine, timeline: Timeline) -> Iterator[Outcome]:
    for kind, keys in timeline.keys.items():
        if len(keys) > engine.desk.max_keys:
            limit = f"{engine.desk.max_keys:,}, and the {kind} have {len(keys):,} keys; raise it"
            raise engine.desk.mistake("max_keys", f"it is {limit}")
    time, last = _extent(timeline)
    with progress("Replaying", last - time or None) as advance:
        for frame in stream_frames(timeline, engine.desk, _FRAME_SPAN, timeline.dated_days):
            yield from engine.run(frame)
            advance(frame.time - time)
            time = frame.time
        yield from engine.finish()


def engine_for(desk: Desk, timeline: Timeline, every_step: bool) -> Engine:
    """Quiet steps are scored only as often as the output shows them."""
    first, last = _extent(timeline)
    timeline.diagnostics += _unread_history(desk, timeline)
    grain = CLOSE_UP_GRAIN if last - first <= CLOSE_UP_SPAN else DAY
    return Engine(timeline.reconcile(desk, declare=True), shown_every=0 if every_step else grain)


def _unread_history(desk: Desk, timeline: Timeline) -> Iterator[Diagnostic]:
    """Without it a replay starts colder than the live desk, and may take a crisis for usual."""
    replayed = {Path(one.name).name for one in timeline.inputs}
    for kind, paths in desk.history.items():
        if unread := [path.name for path in map(Path, paths) if path.name not in replayed]:
            cause = f"a replay has no warm start, so it did not read {listed(unread)}"
            yield Diagnostic("ignored", f"history.{kind}", cause, f"Add it with --{kind}")


def _extent(timeline: Timeline) -> tuple[int, int]:
    if not timeline.inputs:
        raise InputError("nothing to replay: give prices, rates, claims or other events")
    inputs = timeline.inputs
    return min(one.first_time for one in inputs), max(one.last_time for one in inputs)


def _listed(given: Mapping[str, Any]) -> list[tuple[str, Source]]:
    return [
        (kind, source)
        for kind, some in given.items()
        for source in (some if isinstance(some, list | tuple) else [some])
        if source is not None
    ]


def _frame(records: Sequence[msgspec.Struct], record_type: type[msgspec.Struct]) -> pd.DataFrame:
    frame = pd.DataFrame(msgspec.to_builtins(records), columns=list(record_type.__struct_fields__))
    for column in {"time", "since"} & set(frame):
        frame[column] = pd.to_datetime(frame[column].astype("int64"), unit="ms", utc=True)
    return frame
