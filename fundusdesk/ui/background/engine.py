"""The engine process. Importing torch and running it there keeps the window from ever stalling,
and a crash in a decoder or a GPU driver cannot take unsaved work with it."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import cache
from multiprocessing.connection import Connection
from typing import Any, Literal

from fundusdesk.errors import UserError, explain
from fundusdesk.logs import start_logging

Kind = Literal["event", "done", "refused", "crashed", "cancelled"]
Work = Callable[..., Any]
"""Returns its result, or is a generator of events that does."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Kept:
    """An argument that stands for the engine's one instance of a class, such as loaded models."""

    kind: Callable[[], object]


@dataclass(frozen=True)
class Opened:
    """An argument that stands for something opened for as long as the job runs."""

    opener: Callable[[Any], Any]
    place: object


def drive(
    work: Work,
    arguments: tuple[Any, ...],
    send: Callable[[Kind, Any], None],
    cancelled: threading.Event,
) -> None:
    """Run one job to its end. Exactly one message that is no event is sent, last."""
    try:
        with ExitStack() as stack:
            given = [
                stack.enter_context(a.opener(a.place)) if isinstance(a, Opened) else a
                for a in arguments
            ]
            result = None if cancelled.is_set() else work(*given)
            if isinstance(result, Generator):
                events = stack.enter_context(closing(result))
                try:
                    while not cancelled.is_set():
                        send("event", next(events))
                except StopIteration as stop:
                    result = stop.value
        if cancelled.is_set():
            send("cancelled", None)
        else:
            send("done", result)
    except (UserError, OSError) as error:
        send("refused", explain(error))
    except Exception as error:
        _log.exception("A background job failed")
        send("crashed", explain(error))


def serve(connection: Connection) -> None:
    """Run each job that the window sends in a thread, until the window goes."""
    start_logging()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sending = threading.Lock()
    running: dict[int, threading.Event] = {}
    instance_of = cache(lambda kind: kind())

    def run(number: int, work: Work, arguments: tuple[Any, ...]) -> None:
        def send(kind: Kind, value: Any) -> None:
            with sending, suppress(OSError):
                connection.send((number, kind, value))

        drive(work, arguments, send, running[number])
        del running[number]

    with suppress(EOFError, OSError):
        while True:
            number, work, arguments = connection.recv()
            if work is not None:
                running[number] = threading.Event()
                arguments = [instance_of(a.kind) if isinstance(a, Kept) else a for a in arguments]
                threading.Thread(target=run, args=(number, work, arguments), daemon=True).start()
            elif cancelled := running.get(number):
                cancelled.set()
    os._exit(0)  # every save is atomic, so nothing needs to be wound down
