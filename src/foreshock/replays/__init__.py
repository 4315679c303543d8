"""Replaying history through the engine, and recording what it would have said."""

from foreshock.replays.recorder import Recorder
from foreshock.replays.run import Replay, engine_for, outcomes, replay

__all__ = ["Recorder", "Replay", "engine_for", "outcomes", "replay"]
