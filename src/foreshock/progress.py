"""Progress bars for long work: on standard error, and only when that is a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show a bar while the block runs. Without a total the bar only pulses.

    >>> with progress("Training", total=2) as advance:
    ...     advance(2)
    """
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        # Lines printed meanwhile appear above the bar, unless they are bound for a file or a pipe.
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        yield partial(bar.advance, bar.add_task(description, total=total))


def track[Item](
    items: Iterable[Item], description: str, total: int | None = None
) -> Iterator[Item]:
    """The items, with a bar that moves as each is finished.

    >>> list(track(range(3), "Counting"))
    [0, 1, 2]
    """
    if total is None and isinstance(items, Sized):
        total = len(items)
    with progress(description, total) as advance:
        for item in items:
            yield item
            advance(1)
