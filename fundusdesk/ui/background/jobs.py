"""Turn background work into signals. What a cancelled job still sends is dropped."""

import itertools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from fundusdesk.progress import Notice
from fundusdesk.ui.background.engine import Kind, Work, drive
from fundusdesk.ui.background.engine_process import engine_process

Listener = Callable[[Any], object]


class Job:
    def __init__(self, stop: Callable[[], None]) -> None:
        self.running = True
        self.cancelled = threading.Event()
        self.listeners: dict[str, Listener] = {}
        self._stop = stop

    def on(self, **listeners: Listener) -> "Job":
        """`event`, `done` and `refused` get the value; `ended` comes last, whatever happened."""
        self.listeners |= listeners
        return self

    def cancel(self) -> None:
        if self.running:
            self.cancelled.set()
            self._stop()

    def abandon(self) -> None:
        """Cancel, without even an `ended`."""
        self.listeners.clear()
        self.cancel()


class Jobs(QObject):
    refused = Signal(str)
    """A job without a listener of its own failed for a reason that the user can mend."""
    crashed = Signal(str)
    noticed = Signal(str)
    """Any job has something to tell, such as that a graphics card was dropped."""
    closing = Signal()
    _received = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._numbers = itertools.count()
        self._jobs: dict[int, Job] = {}
        self._in_engine: set[int] = set()
        self._threads = ThreadPoolExecutor(4, thread_name_prefix="window")
        self._engine: tuple[BaseProcess, Connection, threading.Thread] | None = None
        self._received.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def idle(self) -> bool:
        return not self._jobs

    def in_thread(self, work: Work, *arguments: Any) -> Job:
        number = next(self._numbers)
        job = self._jobs[number] = Job(lambda: None)
        self._threads.submit(drive, work, arguments, partial(self._send, number), job.cancelled)
        return job

    def in_engine(self, work: Work, *arguments: Any) -> Job:
        """`work` must be a module's function, and its arguments and events plain data."""
        number = next(self._numbers)
        connection = self._connection()

        def post(message: object) -> None:
            with suppress(OSError):  # the listener notices that the engine has gone
                connection.send(message)

        self._jobs[number] = Job(lambda: post((number, None, ())))
        self._in_engine.add(number)
        post((number, work, arguments))
        return self._jobs[number]

    def close(self) -> None:
        self.closing.emit()
        for job in self._jobs.values():
            job.cancel()
        self._jobs.clear()
        self._in_engine.clear()
        self._threads.shutdown(cancel_futures=True)
        self._stop_engine()

    def _stop_engine(self) -> None:
        if self._engine:
            process, connection, listener = self._engine
            self._engine = None
            process.kill()
            process.join()
            listener.join()
            connection.close()

    def _connection(self) -> Connection:
        if self._engine is None:
            process, ours = engine_process()
            listener = threading.Thread(target=self._listen, args=[ours], daemon=True)
            listener.start()
            self._engine = (process, ours, listener)
        return self._engine[1]

    def _listen(self, connection: Connection) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._received.emit(connection.recv())
        self._received.emit(None)

    def _send(self, number: int, kind: Kind, value: Any) -> None:
        self._received.emit((number, kind, value))

    def _deliver(self, message: tuple[int, Kind, Any] | None) -> None:
        if message is None:
            self._stop_engine()
            for number in list(self._in_engine):
                self._deliver(
                    (
                        number,
                        "refused",
                        "The screening engine stopped. Results so far are saved. Please try again.",
                    )
                )
            return
        number, kind, value = message
        if isinstance(value, Notice):  # even from a cancelled job: some are given only once
            self.noticed.emit(value.text)
            return
        job = self._jobs.get(number)
        if job is None:
            return
        if kind != "event":
            job.running = False
            del self._jobs[number]
            self._in_engine.discard(number)
        try:
            if job.cancelled.is_set():
                return
            if kind in job.listeners:
                job.listeners[kind](value)
            elif kind in ("refused", "crashed"):
                getattr(self, kind).emit(value)
        finally:
            if kind != "event" and "ended" in job.listeners:
                job.listeners["ended"](None)
