"""Replaying history through the engine, and recording what it would have said."""

from foreshock.replays.recorder import Recorder
from foreshock.replays.run import Replay, replay, replay_to_folder

__all__ = ["Recorder", "Replay", "replay", "replay_to_folder"]
