"""Reading files as users and publishers really save them."""

from foreshock.files.formats import Source
from foreshock.files.options import ReadOptions
from foreshock.files.tables import read_table
from foreshock.files.timeline import Timeline, read_events, read_series

__all__ = ["ReadOptions", "Source", "Timeline", "read_events", "read_series", "read_table"]
