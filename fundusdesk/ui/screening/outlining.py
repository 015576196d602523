"""Have the engine outline the open photograph, and then the one that follows it."""

from PySide6.QtCore import QObject, Signal

from fundusdesk.clinic.photographs import Photograph
from fundusdesk.services.outlines import add_outlines, lacks_outlines
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.desk import Desk

_MOST_TRIES = 3  # for one opening: while a batch fills the list, the next one keeps changing


class Outlining(QObject):
    """One at a time, so that paging through a list leaves no queue behind."""

    finished = Signal(int)
    """A photograph's id, whether or not it now has outlines."""

    def __init__(self, desk: Desk, parent: QObject) -> None:
        super().__init__(parent)
        self._desk = desk
        self._open: int | None = None
        self._waiting: list[int] = []
        self._job: Job | None = None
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
        wanted = next((one for one in self._waiting if one not in self._tried), None)
        allowed = wanted == self._open or len(self._tried) < _MOST_TRIES
        if wanted is not None and allowed and not self._job:
            self._job = self._desk.with_models(add_outlines, [wanted]).on(
                refused=lambda why: self._trouble.update({wanted: why}),
                ended=lambda _: self._ended(wanted),
            )

    def _stop(self) -> None:
        if self._job:
            self._job.abandon()

    def _ended(self, photograph_id: int) -> None:
        self._job = None
        self._tried.add(photograph_id)
        self._start()
        self.finished.emit(photograph_id)
