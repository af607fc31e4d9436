"""Progress on the terminal's error stream; nothing when that is not a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from shapematch.arguments import Progress


@contextmanager
def progress_display() -> Iterator[Progress]:
    """Yield `report(stage, fraction done)`."""
    if not sys.stderr.isatty():  # importing rich would cost a third of a match
        yield lambda stage, done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, SpinnerColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Display

    columns = SpinnerColumn(), BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Display(*columns, console=Console(stderr=True), transient=True) as display:
        task = display.add_task("starting", total=1.0)
        yield lambda stage, done: display.update(task, description=stage, completed=done)
