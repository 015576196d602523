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

        def done(answer: object) -> None:
            if question == self._question():
                rest = _REST * (time.monotonic() - started)
                self._rested_at = time.monotonic() + max(_CALM_SECONDS * self._show(answer), rest)

        self._job = self._jobs.in_thread(self._answer, *question)
        self._job.on(done=done, ended=self._schedule)
