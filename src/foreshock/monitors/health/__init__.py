"""The monitors that watch the desk itself: its feeds, its models and its desk file."""

from foreshock.monitors.health.desk import DeskHealth
from foreshock.monitors.health.feeds import Feeds
from foreshock.monitors.health.models import ModelHealth

__all__ = ["DeskHealth", "Feeds", "ModelHealth"]
