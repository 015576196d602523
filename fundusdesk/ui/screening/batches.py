"""Folders that were opened: screened one after another, in the engine process."""

from collections import deque
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from fundusdesk.analysis.verdict import tally_text
from fundusdesk.intake.naming import NamingRule
from fundusdesk.progress import Notice, Progress
from fundusdesk.ui.background import screening_work
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.background.screening_work import Finished, Started
from fundusdesk.ui.desk import Desk

_RECENT_KEPT = 8


class Batches(QObject):
    started = Signal(tuple)
    """The ids of the imports that make up what was last opened."""
    progressed = Signal(object)
    finished = Signal(object)
    ended = Signal()
    """Nothing is running or waiting."""
    grouping_wanted = Signal()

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
            [path for path in paths[:_RECENT_KEPT] if path.is_dir()],
        )
        self._desk.change_settings(
            recent=list(dict.fromkeys([*folders, *settings.recent]))[:_RECENT_KEPT],
            naming=settings.naming | dict.fromkeys(folders if new_rule else [], str(new_rule)),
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
        rule = new_rule or self._desk.settings.rule_for(paths)
        self._job = self._desk.jobs.in_engine(
            screening_work.screen, self._desk.context, paths, rule, bool(new_rule)
        )
        self._job.on(event=self._hear, done=self._sum_up, ended=self._next)
        self.progressed.emit(Progress("Starting"))

    def _hear(self, event: Started | Progress | Notice) -> None:
        if isinstance(event, Started):
            self._imports += (event.import_id,)
            self.started.emit(self._imports)
        elif isinstance(event, Notice):
            self._desk.say(event.text)
        else:
            self.progressed.emit(event)
            self._desk.records_changed.emit()

    def _sum_up(self, finished: Finished) -> None:
        tally = "" if self._desk.settings.blind else f": {tally_text(finished.results)}"
        sentences = [f"Screened {finished.results.total():,}{tally}.", *finished.remarks]
        if finished.recalled:
            sentences.append(
                f"{finished.recalled:,} had been screened before, and keep their results."
            )
        offer = None
        if finished.unassigned > 1:
            sentences.append(f"{finished.unassigned:,} name no patient.")
            offer = ("Group by patient…", self.grouping_wanted.emit)
        self._desk.say(" ".join(sentences), offer)
        self.finished.emit(finished)
