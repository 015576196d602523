"""Keep an answer from the records up to date, without crowding out the work that changes them."""

import time
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, QTimer

from fundusdesk.ui.background.jobs import Job, Jobs

_CALM_SECONDS = 0.4  # between refreshes while results pour in
_REST = 10  # times as long as the last answer took


class Refresher(QObject):
    """Runs `answer(*question())` in a thread, and shows it unless the question has changed."""

    def __init__(
        self,
        jobs: Jobs,
        question: Callable[[], tuple[Any, ...]],
        answer: Callable[..., Any],
        show: Callable[[Any], bool],
    ) -> None:
        """`show` says whether there was anything to see. The first results must not wait."""
        super().__init__()
        self._jobs, self._question, self._answer, self._show = jobs, question, answer, show
        self._job: Job | None = None
        self._stale, self._rested_at = False, 0.0
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._ask)
        jobs.closing.connect(self.stop)

    @property
    def settled(self) -> bool:
        """No refresh is due or under way."""
        return not self._timer.isActive() and not (self._job and self._job.running)

    def soon(self) -> None:
        self._stale = True
        self._schedule()

    def now(self) -> None:
        self._rested_at = 0
        self._timer.stop()
        self.soon()

    def stop(self) -> None:
        self._stale = False
        self._timer.stop()
        if self._job:
            self._job.abandon()

    def _schedule(self, _: object = None) -> None:
        if self._stale and self.settled:
            self._timer.start(int(1000 * max(0, self._rested_at - time.monotonic())))

    def _ask(self) -> None:
        self._stale = False
        question, started = self._question(), time.monotonic()

        def work() -> tuple[object, float]:
            before = time.thread_time()
            return self._answer(*question), time.thread_time() - before

        def done(outcome: tuple[object, float]) -> None:
            if question == self._question():
                answer, busy = outcome
                # Most of the wait can be the window's own painting, which must not put off
                # the first result.
                full_rest = max(_CALM_SECONDS, _REST * (time.monotonic() - started))
                rest = full_rest if self._show(answer) else _REST * busy
                self._rested_at = time.monotonic() + rest

        self._job = self._jobs.in_thread(work)
        self._job.on(done=done, ended=self._schedule)
