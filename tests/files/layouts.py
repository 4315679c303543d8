"""Small files for the reader tests, and plain views of what was read."""

from foreshock.files import ReadOptions, Timeline, read_events
from foreshock.times import format_day, format_time


def write(folder, text, name="prices.csv"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def rows_of(events, kind="prices"):
    """``(key, time, value)`` in the order read, with a date alone written as one."""
    ticks = events.ticks[kind]
    columns = (ticks.codes, ticks.times, ticks.values, ticks.dated)
    return [
        (ticks.keys[code], format_day(time // 86_400_000) if dated else format_time(time), value)
        for code, time, value, dated in zip(*(column.tolist() for column in columns), strict=True)
    ]


def read(source, kind="prices", **options):
    return rows_of(read_events(kind, source, ReadOptions(**options)), kind)


def notes(*sources, kind="prices", **options):
    with Timeline([(kind, source) for source in sources], ReadOptions(**options)) as timeline:
        return "\n".join(map(str, timeline.diagnostics))
