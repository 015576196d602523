"""What the window does unasked: back up, tidy the viewing copies, and tell of a lapse."""

from functools import partial

from PySide6.QtCore import QObject, QTimer

from fundusdesk.services import thresholds, upkeep
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.screening.batches import Batches
from fundusdesk.ui.widgets.status import Notices

_BACKUP_MS = 3_600_000


class Housekeeping(QObject):
    def __init__(self, desk: Desk, batches: Batches, notices: Notices) -> None:
        super().__init__()
        self._desk, self._batches, self._notices = desk, batches, notices
        self._tidying: Job | None = None
        self._backups = QTimer(self, interval=_BACKUP_MS)
        self._backups.timeout.connect(partial(self._keep_up, True))
        batches.ended.connect(partial(self._keep_up, False))

    def start(self) -> None:
        self._keep_up(False)
        self._backups.start()
        self._desk.on_records(thresholds.lapsed_notice).on(done=self._tell_of_lapse)

    def give_way(self) -> None:
        """Tidying goes on afterwards; screening needs the cores now."""
        if self._tidying:
            self._tidying.cancel()

    def _keep_up(self, refresh: bool) -> None:
        self._desk.on_records(upkeep.back_up, refresh)
        if not (self._batches.busy or (self._tidying and self._tidying.running)):
            self._tidying = self._desk.on_records(upkeep.tidy_copies)

    def _tell_of_lapse(self, text: str) -> None:
        """At every start, until someone has read it."""
        if text:
            desk = self._desk
            forget = partial(desk.on_records, thresholds.forget_lapsed, desk.settings.who)
            self._notices.add(text).dismissed.connect(forget)
