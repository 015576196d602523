"""Take every way of stopping a command as Ctrl+C, so that it can save its last rows."""

import signal
import sys
import threading
from _thread import interrupt_main
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_CTRL_CLOSE_EVENT = 2
_GRACE_SECONDS = 5  # what Windows gives a closing console


@contextmanager
def stoppable() -> Iterator[None]:
    """Ends quietly when stopped. What must be saved is saved within the block."""
    saved = threading.Event()
    _interrupt_on_signals()
    with _handling_console(console_handler(saved)), suppress(KeyboardInterrupt):
        try:
            yield
        finally:
            saved.set()


def console_handler(saved: threading.Event) -> Callable[[int], bool]:
    """Windows calls it on a thread of its own, and ends the process as soon as it returns."""

    def handle(event: int) -> bool:
        if event != _CTRL_CLOSE_EVENT:
            return False
        interrupt_main()
        saved.wait(_GRACE_SECONDS)
        return True

    return handle


def _interrupt_on_signals() -> None:
    stops = [stop for stop in signal.Signals if stop.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]

    def interrupt_once(*_: object) -> None:
        for stop in stops:  # a closing terminal hangs up twice, which would cut the save short
            signal.signal(stop, signal.SIG_IGN)
        raise KeyboardInterrupt

    for stop in stops:
        if signal.getsignal(stop) is signal.SIG_DFL:  # not under `nohup`
            signal.signal(stop, interrupt_once)


@contextmanager
def _handling_console(handle: Callable[[int], bool]) -> Iterator[None]:
    if sys.platform == "win32":
        import ctypes
        from ctypes import wintypes

        routine = ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)(handle)
        ctypes.windll.kernel32.SetConsoleCtrlHandler(routine, True)
        try:
            yield
        finally:
            ctypes.windll.kernel32.SetConsoleCtrlHandler(routine, False)
    else:
        yield
