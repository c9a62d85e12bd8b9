"""Everything on stderr: notes, warnings and the progress bar."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from imgsom.records import Progress
from imgsom.text import printable


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def is_interactive() -> bool:
    """Whether there is a person to ask. Otherwise nothing prompts or reads stdin."""
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def show_library_notices() -> None:
    logger = logging.getLogger("imgsom")
    logger.handlers = [_Notes()]
    logger.setLevel(logging.INFO)
    logger.propagate = False


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """A bar with the rate and the time left, on a terminal only."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[rate]}"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=5,
    )

    def update(stage: str, done: int, total: int | None) -> None:
        if not bar.tasks or bar.tasks[0].description != stage:
            for finished in bar.task_ids:
                bar.remove_task(finished)
            bar.add_task(stage, total=total, rate="")
        task = bar.tasks[0]
        rate = f"{task.speed:,.0f}/s" if task.speed else ""
        bar.update(task.id, completed=done, total=total, rate=rate)

    with bar:
        yield update
