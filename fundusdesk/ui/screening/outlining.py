"""Have the engine outline the open photograph, and the one that follows it."""

from PySide6.QtCore import QObject, Signal

from fundusdesk.clinic.photographs import Photograph
from fundusdesk.services.outlines import add_outlines, lacks_outlines
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.desk import Desk

_AT_ONCE = 2
_MOST_TRIES = 3  # for one opening: while a batch fills the list, the next one keeps changing


class Outlining(QObject):
    """Two at a time, so that paging through a list leaves no queue behind."""

    finished = Signal(int)
    """A photograph's id, whether or not it now has outlines."""

    def __init__(self, desk: Desk, parent: QObject) -> None:
        super().__init__(parent)
        self._desk = desk
        self._open: int | None = None
        self._waiting: list[int] = []
        self._jobs: dict[int, Job] = {}
        self._tried: set[int] = set()
        self._trouble: dict[int, str] = {}
        parent.destroyed.connect(self._stop)

    def want(self, photograph: Photograph | None, following: int | None = None) -> None:
        if (opened := photograph.id if photograph else None) != self._open:
            self._open, self._tried, self._trouble = opened, set(), {}
        both = (photograph, self._desk.store.photograph(following) if following else None)
        self._waiting = [one.id for one in both if one and lacks_outlines(one.analysis)]
        self._start()

    @property
    def state(self) -> str:
        """Of the open photograph. Blank if there is nothing to say."""
        if self._open is None or self._open not in self._waiting:
            return ""
        if self._open not in self._tried:
            return "Outlining…"
        return f"No outlines. {self._trouble.get(self._open, '')}".strip()

    def _start(self) -> None:
        for wanted in self._waiting:
            allowed = wanted == self._open or len(self._tried) < _MOST_TRIES
            fresh = wanted not in self._tried and wanted not in self._jobs
            if allowed and fresh and len(self._jobs) < _AT_ONCE:
                self._jobs[wanted] = self._job_for(wanted)

    def _job_for(self, photograph_id: int) -> Job:
        return self._desk.with_models(add_outlines, [photograph_id]).on(
            refused=lambda why: self._trouble.update({photograph_id: why}),
            ended=lambda _: self._ended(photograph_id),
        )

    def _stop(self) -> None:
        for job in self._jobs.values():
            job.abandon()

    def _ended(self, photograph_id: int) -> None:
        del self._jobs[photograph_id]
        self._tried.add(photograph_id)
        self._start()
        self.finished.emit(photograph_id)
