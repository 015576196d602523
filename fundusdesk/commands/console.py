"""Printing. Users' text is never read as markup, nor as a terminal's control codes."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table

from fundusdesk.errors import UserError
from fundusdesk.progress import Progress
from fundusdesk.workers import Device

DeviceOption = Annotated[Device, typer.Option(help="Where the networks run.")]

_QUIET_SECONDS = 10  # between progress lines where there is no terminal to redraw


def _console(*, errors: bool = False) -> Console:
    return Console(stderr=errors, markup=False, highlight=False, emoji=False, soft_wrap=True)


def _plain(text: object, console: Console) -> str:
    shown = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", str(text))
    return shown.encode(console.encoding, "backslashreplace").decode(console.encoding)


def say(text: object) -> None:
    console = _console()
    console.print(_plain(text, console))


def complain(text: str) -> None:
    console = _console(errors=True)
    console.print(f"fundusdesk: {_plain(' '.join(text.splitlines()), console)}")


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    console = _console()
    if not console.is_terminal:
        console.width = 240
    table = Table(*header, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in rows:
        table.add_row(*(_plain(cell, console) for cell in row))
    console.print(table, soft_wrap=False)


@contextmanager
def showing_progress() -> Iterator[Callable[[object], None]]:
    """Yields a listener: progress moves a bar, and any other event is printed."""
    console = _console(errors=True)
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    last_step, last_time = "", 0.0
    with bars.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def listen(event: object) -> None:
            nonlocal last_step, last_time
            if not isinstance(event, Progress):
                console.print(_plain(event, console))
                return
            if event.step != last_step:
                bar.reset(task)
            bar.update(
                task, description=event.step, completed=event.done, total=event.total or None
            )
            due = event.step != last_step or time.monotonic() - last_time > _QUIET_SECONDS
            if due and not console.is_terminal:
                console.print(_plain(event, console))
                last_time = time.monotonic()
            last_step = event.step

        yield listen


def require_existing(paths: Iterable[Path]) -> None:
    for path in paths:
        if not path.exists():
            raise UserError(f"There is no file or folder {path}.")
