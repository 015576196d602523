"""Spread work over threads, in order and with bounded memory."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import Literal

Device = Literal["auto", "cpu", "cuda", "mps"]


def own_command() -> list[str]:
    """What starts another FundusDesk process, frozen or not."""
    # -P: a folder named `fundusdesk` where the user happens to stand must not be imported.
    return [sys.executable, *([] if getattr(sys, "frozen", False) else ["-P", "-m", "fundusdesk"])]


def core_count() -> int:
    """The cores that this process may use."""
    allowed = getattr(os, "sched_getaffinity", None)
    return len(allowed(0)) if allowed else os.cpu_count() or 1


def worker_count(device: str) -> int:
    """Threads to read photographs with. Beside a GPU, half of them are waiting for it."""
    return min(core_count(), 16) * (1 if device == "cpu" else 2)


class Workers:
    """Threads that several steps of one job can share: more of them than cores would be slower."""

    def __init__(self, count: int) -> None:
        self._pool = ThreadPoolExecutor(count, thread_name_prefix="worker")
        self._ahead = 2 * count

    def map[Item, Result](
        self, work: Callable[[Item], Result], items: Iterable[Item]
    ) -> Generator[Result, None, None]:
        """Like `map`, a few items ahead of its reader."""
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(self._pool.submit(work, item))
            if len(running) > self._ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def close(self) -> None:
        """Drops the work that has not begun."""
        self._pool.shutdown(cancel_futures=True)


def map_ahead[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Generator[Result, None, None]:
    """For a job of one step. Closing the generator drops the rest."""
    with closing(Workers(workers)) as threads:
        yield from threads.map(work, items)
