"""`fundusdesk [PATH...]`."""

from pathlib import Path
from typing import Annotated

import typer

from fundusdesk.commands.console import require_existing


def open_window(
    paths: Annotated[list[Path] | None, typer.Argument(help="Photographs or folders.")] = None,
) -> int:
    """Open the window. This is what happens without a command."""
    require_existing(paths or [])
    from fundusdesk.ui.background.engine_process import start_ahead

    start_ahead()
    from fundusdesk.ui.application import run_window

    return run_window(paths or [])
