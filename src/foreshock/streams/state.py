"""All that a live desk remembers, and its stored form."""

from collections import deque
from typing import Self

import msgspec

from foreshock import archive
from foreshock.archive import Tree
from foreshock.desk import Desk
from foreshock.diagnostics import Diagnostic
from foreshock.engine import Engine
from foreshock.engine.framing import split, stream_frames
from foreshock.errors import StoredDataError
from foreshock.streams.sequencer import Sequencer
from foreshock.times import DAY, NEVER

_KIND, _VERSION = "checkpoint", 1


class DeskState:
    """The engine, the events that wait for it, and the place in the log: saved only together."""

    def __init__(self, desk: Desk) -> None:
        self.engine = Engine(desk)
        self.sequencer = Sequencer(desk)
        self.log_offset = 0
        """The next entry to read."""
        self.log_identity = ""
        """Which topic that offset is in. A topic that is made again has another."""

    @classmethod
    def from_history(cls, desk: Desk, now: int) -> Self:
        """A new desk, warmed on its history files. What those hold of the future is left out."""
        state = cls(desk)
        sources = [(kind, path) for kind, paths in desk.history.items() for path in paths]
        if not sources:
            return state
        # Reading files needs pandas, which a worker can otherwise do without.
        from foreshock.files import Timeline

        with Timeline(sources) as timeline:
            timeline.reconcile(desk)
            state.engine.history_notes = list(timeline.diagnostics)
            past = (split(chunk, now)[0] for chunk in timeline)
            for frame in stream_frames(past, desk, DAY, timeline.dated_days):
                deque(state.engine.run(frame), maxlen=0)
        if state.engine.time != NEVER:
            state.sequencer.resume_after(state.engine.time)
        return state

    @classmethod
    def from_checkpoint(cls, desk: Desk, checkpoint: bytes, place: str) -> Self:
        tree = archive.unpack(checkpoint, kind=_KIND, version=_VERSION, source=place)
        state = cls(desk)
        state.engine.restore(tree["engine"])
        notes = tree.get("history_notes", [])
        state.engine.history_notes = msgspec.convert(notes, list[Diagnostic])
        state.sequencer.restore(tree["sequencer"])
        state.log_offset, state.log_identity = tree["log_offset"], tree["log_identity"]
        return state

    def check_log(self, topic: str, identity: str, held: range) -> None:
        """Refuse a log, which holds these offsets, unless it goes on from this state."""
        needs = f"desk {self.engine.desk.name} needs topic {topic} from offset {self.log_offset}"
        if self.log_identity not in ("", identity):
            raise StoredDataError(f"{needs}, but the topic has since been deleted and made again")
        if self.log_offset < held.start:
            raise StoredDataError(f"{needs}, but retention has cut it at offset {held.start}")
        if self.log_offset > held.stop:
            raise StoredDataError(f"{needs}, but the cluster has lost all from offset {held.stop}")

    def snapshot(self) -> Tree:
        """A copy that later steps leave untouched, so another thread can ``pack`` it."""
        return {
            "engine": self.engine.snapshot(),
            "sequencer": self.sequencer.snapshot(),
            "history_notes": msgspec.to_builtins(self.engine.history_notes),
            "log_offset": self.log_offset,
            "log_identity": self.log_identity,
        }


def pack(snapshot: Tree) -> bytes:
    return archive.pack(snapshot, kind=_KIND, version=_VERSION)
