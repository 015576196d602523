"""Start the engine process. Nothing here imports Qt, so it can load the model on one core while
the window is still being put together on another."""

import multiprocessing
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING

from fundusdesk.ui.background.engine import Kept, serve

if TYPE_CHECKING:
    from fundusdesk.services.screeners import Screeners

_NO_JOB = -1  # the window passes over what is sent under this number

_started_ahead: list[tuple[BaseProcess, Connection]] = []


def start_ahead() -> None:
    """The next `engine_process` is then the one that is started here."""
    process, connection = engine_process()
    _started_ahead.append((process, connection))
    from fundusdesk.services.screeners import Screeners

    connection.send((_NO_JOB, _load_model, (Kept(Screeners),)))


def engine_process() -> tuple[BaseProcess, Connection]:
    if _started_ahead:
        return _started_ahead.pop()
    spawning = multiprocessing.get_context("spawn")
    ours, theirs = spawning.Pipe()
    process = spawning.Process(target=_run, args=[theirs], daemon=True)
    process.start()
    theirs.close()
    return process, ours


def _run(connection: Connection) -> None:
    import_module("fundusdesk.services.screening")  # while no job has come yet
    serve(connection)


def _load_model(screeners: "Screeners") -> None:
    """Without the records, which the window may be upgrading. If they hold a threshold of the
    clinic's, its screener shares these encoders."""
    from fundusdesk.storage.settings import UserSettings
    from fundusdesk.storage.store import Store

    settings = UserSettings.load()
    with Store(None) as no_records:
        screeners.get(no_records, settings.model, settings.device)
