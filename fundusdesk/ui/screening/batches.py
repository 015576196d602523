"""Folders that were opened: screened one after another, in the engine process."""

from collections import deque
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from fundusdesk.intake.names import remember_rule
from fundusdesk.intake.naming import NamingRule
from fundusdesk.progress import Progress
from fundusdesk.reports.wording import tally_text
from fundusdesk.services import screening
from fundusdesk.services.screening import Finished, Started
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.masking import hides_any

_RECENT_KEPT = 8


class Batches(QObject):
    started = Signal(tuple)
    """The ids of the imports that make up what was last opened."""
    progressed = Signal(object)
    finished = Signal(object)
    ended = Signal()
    """Nothing is running or waiting."""
    tray_wanted = Signal()

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._waiting: deque[tuple[list[Path], NamingRule | None]] = deque()
        self._job: Job | None = None
        self._imports: tuple[int, ...] = ()
        self.last_paths: list[Path] = []

    @property
    def busy(self) -> bool:
        return bool(self._job and self._job.running)

    def open(self, paths: list[Path], new_rule: NamingRule | None = None) -> None:
        """`new_rule` groups these photographs afresh, and is remembered for their folders."""
        if not paths:
            return
        paths = self.last_paths = [path.absolute() for path in paths]
        settings, folders = (
            self._desk.settings,
            [path for path in (paths if new_rule else paths[:_RECENT_KEPT]) if path.is_dir()],
        )
        self._desk.change_settings(
            recent=list(dict.fromkeys([*folders, *settings.recent]))[:_RECENT_KEPT],
            naming=remember_rule(settings.naming, folders, new_rule)
            if new_rule
            else settings.naming,
        )
        self._waiting.append((paths, new_rule))
        if not self.busy:
            self._imports = ()
            self._next()

    def cancel(self) -> None:
        self._waiting.clear()
        if self._job and self.busy:
            self._job.cancel()
            self._desk.say(
                "Cancelled. Results so far are saved; open the folder again for the rest."
            )

    def _next(self, _: object = None) -> None:
        self._desk.records_changed.emit()
        if not self._waiting:
            self.ended.emit()
            return
        paths, new_rule = self._waiting.popleft()
        if new_rule:
            self._desk.acted_for_good()
        self._job = self._desk.with_models(screening.screen, paths, new_rule)
        self._job.on(event=self._hear, done=self._sum_up, ended=self._next)
        self.progressed.emit(Progress("Starting"))

    def _hear(self, event: Started | Progress) -> None:
        if isinstance(event, Started):
            self._imports += (event.import_id,)
            self.started.emit(self._imports)
        else:
            self.progressed.emit(event)
            self._desk.records_changed.emit()

    def _sum_up(self, finished: Finished) -> None:
        tally = "" if hides_any(self._desk) else f": {tally_text(finished.results)}"
        sentences = [f"Screened {finished.results.total():,}{tally}.", *finished.remarks]
        if finished.recalled:
            sentences.append(
                f"{finished.recalled:,} had been screened before, and keep their results."
            )
        offer = None
        if waiting := finished.tray.total:
            sentences.append(f"{waiting:,} {'waits' if waiting == 1 else 'wait'} for a patient.")
            offer = ("Open the tray", self.tray_wanted.emit)
        self._desk.say(" ".join(sentences), offer)
        self.finished.emit(finished)
