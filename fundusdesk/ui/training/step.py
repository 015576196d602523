"""What the wizard's steps have in common."""

from dataclasses import dataclass, field

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from fundusdesk.progress import Progress
from fundusdesk.ui.background.engine import Work
from fundusdesk.ui.background.jobs import Job, Listener
from fundusdesk.ui.background.trainer_work import SourceView
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets.basics import Label, Part, column
from fundusdesk.ui.widgets.status import ProgressStrip
from fundusdesk_trainer.data.sources import SourceSpec
from fundusdesk_trainer.data.tasks import Task


@dataclass
class Plan:
    """What the steps so far have settled."""

    sources: list[SourceView] = field(default_factory=list)
    task: Task = field(default_factory=Task)
    photographs: int = 0

    @property
    def specs(self) -> list[SourceSpec]:
        return [source.spec for source in self.sources]


class Step(QWidget):
    changed = Signal()

    def __init__(self, desk: Desk, plan: Plan) -> None:
        super().__init__()
        self.desk, self.plan = desk, plan
        self.error = Label(role="error", wrap=True)
        self.error.hide()
        self._progress = ProgressStrip()
        self._job: Job | None = None

    @property
    def busy(self) -> bool:
        return bool(self._job and self._job.running)

    @property
    def complete(self) -> bool:
        return not self.busy and self.error.isHidden()

    def enter(self) -> None:
        """The user has come here from the step before."""

    def may_leave(self) -> bool:
        """The user has pressed Next."""
        return True

    def lay_out(self, title: str, hint: str, *parts: Part) -> None:
        heading = (Label(title, "title"), Label(hint, "muted", wrap=True), 4)
        self.setLayout(column(*heading, *parts, self._progress, self.error))

    def ask_engine(self, doing: str, done: Listener, work: Work, *arguments: object) -> None:
        """An earlier question's answer is no longer wanted."""
        if self._job:
            self._job.abandon()
        self.error.say("")
        self._progress.report(Progress(doing))
        self._job = self.desk.jobs.in_engine(work, *arguments)
        self._job.on(
            event=self._progress.report, done=done, refused=self.error.say, ended=self._ended
        )
        self.changed.emit()

    def _ended(self, _: object) -> None:
        if not self.busy:
            self._progress.finish()
        self.changed.emit()
