"""Showing how far a long command has come, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LINE_EVERY_S = 10

Progress = Callable[[str, int, int], None]
"""Takes the name of a stage, how much of it is done, and how much there is."""


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A bar on a terminal, and elsewhere a line now and then. Other lines may be printed meanwhile."""
    if sys.stderr.isatty():
        from rich import console, progress

        columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
        terminal = console.Console(stderr=True, soft_wrap=True)
        with progress.Progress(*columns, console=terminal, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("", total=None)
            yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)
        return
    last_line = time.monotonic()

    def line(stage: str, done: int, total: int) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= _LINE_EVERY_S:
            last_line = time.monotonic()
            print(f"{stage}: {done:,} of {total:,}", file=sys.stderr)

    yield line
