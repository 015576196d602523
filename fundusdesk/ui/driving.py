"""Drive the real window from a script, for `doctor` and `speed`."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QEventLoop, Qt, QTimer, SignalInstance

from fundusdesk.ui.application import open_window, start_application
from fundusdesk.ui.window import MainWindow

_TICK_MS = 4


@contextmanager
def driven_window(paths: list[Path]) -> Iterator[MainWindow]:
    start_application()
    window = open_window(paths)
    assert window is not None
    try:
        yield window
    finally:
        window.close()
        window.desk.close()


def run_until(signal: SignalInstance) -> None:
    """Without polling, which would take time from what is being timed."""
    loop = QEventLoop()
    signal.connect(loop.quit)
    loop.exec()


def wait_until(condition: Callable[[], object], seconds: float = 300) -> float:
    """Run the event loop until then. Returns the longest that it stalled, in seconds."""
    loop, timer = QEventLoop(), QTimer()
    started = last = time.perf_counter()
    longest, met = 0.0, False
    errors: list[Exception] = []

    def tick() -> None:
        nonlocal last, longest, met
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
        try:
            met = met or bool(condition())
        except Exception as error:  # Qt would only print it, and tick on for ever
            errors.append(error)
        if met or errors or now - started > seconds:
            loop.quit()

    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start(_TICK_MS)
    loop.exec()
    timer.stop()
    if errors:
        raise errors[0]
    if not met:
        raise TimeoutError("the window did not get there in time")
    return longest
