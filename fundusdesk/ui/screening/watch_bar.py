"""The watched folder: who is seated, and the notice to retake a shot."""

from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QApplication, QWidget

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.exams import EYES
from fundusdesk.clinic.patients import Patient, Person
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.intake.seating import Chair
from fundusdesk.intake.watching import Arrival
from fundusdesk.reports.record_wording import EYE_NAMES, eye_text, photograph_reason
from fundusdesk.services import screening
from fundusdesk.services.screening import Started
from fundusdesk.ui.background.engine import Kept
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.patients.editing import SeatedDialog
from fundusdesk.ui.patients.filing import person_of
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Button, Label, column, frame, row
from fundusdesk.ui.widgets.status import Banner

_SEATED_MINUTES = 10  # after the last shot; a forgotten name must not take the next patient's


class WatchBar(QWidget):
    started = Signal(tuple)
    photograph_wanted = Signal(int)
    latest_changed = Signal(object)
    """The id of a new shot, or None once its patient has left."""

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._job: Job | None = None
        self.folder: Path | None = None
        self.seated: Patient | Person | None = None
        self._to_retake: list[Photograph] = []
        self._exam_id: int | None = None
        """Of the latest shot since this patient sat down."""
        self._leaving = QTimer(self, singleShot=True, interval=_SEATED_MINUTES * 60_000)
        self._leaving.timeout.connect(lambda: self.seat(None))
        self._where = Label(role="muted", wrap=True)
        self._who = Label(role="heading")
        self.done = Button("Patient done", self._finish)
        self._latest = 0
        self._show_latest = Button(
            "Show latest shot", lambda: self.photograph_wanted.emit(self._latest), "quiet"
        )
        self.retake = Banner("heading")
        self.retake.dismissed.connect(lambda: self._to_retake.clear())
        next_patient = Button("Next patient…", self._ask_who, icon="account-outline")
        bar = row(
            8,
            self._where,
            self._show_latest,
            self._who,
            self.done,
            next_patient,
            Button("Stop watching", self.stop, "quiet"),
            margin=5,
        )
        bar.setStretchFactor(self._where, 1)
        self.setLayout(column(frame(bar, "bar"), self.retake, gap=0))
        self.hide()

    def watch(self, folder: Path) -> None:
        self.stop()
        self.folder = folder
        self._show_latest.setEnabled(False)
        self._where.setText(f"Getting ready to watch {folder}")
        self.seat(None)
        self._job = self._desk.with_models(screening.watch, folder, Kept(Chair))
        self._job.on(event=self._hear, ended=lambda _: self.stop())
        self.show()

    def stop(self) -> None:
        if self._job:
            self._job.abandon()
        self.folder = None
        self.retake.hide()
        self.hide()

    def seat(self, patient: Patient | Person | None) -> None:
        """New files go to this one from now on. Nothing of the last patient stays on screen."""
        self.seated, self._exam_id, self._to_retake = patient, None, []
        self._desk.jobs.in_engine(Chair.seat, Kept(Chair), patient)
        self._who.setText(f"Seated: {person_of(patient)}" if patient else "Nobody is seated")
        self.done.setVisible(patient is not None)
        self.retake.hide()
        if self._latest:
            self._latest = 0
            self._show_latest.setEnabled(False)
            self.latest_changed.emit(None)
        self._leaving.start()

    def _finish(self) -> bool:
        """False if the nurse would rather photograph an eye that is still missing."""
        exam = self._desk.store.exam(self._exam_id) if self.seated and self._exam_id else None
        missing = [EYE_NAMES[e] for e in EYES if exam and exam.eye_result(e) is Result.UNGRADABLE]
        detail = "\n".join(f"{eye}: no photograph that can be judged." for eye in missing)
        if missing and not asking.ask(self, "The exam is not complete.", detail, "Finish anyway"):
            return False
        self.seat(None)
        return True

    def _ask_who(self) -> None:
        if self._finish():  # whoever was here has gone, even if the next name is never typed
            SeatedDialog(self, self._desk, self.seat).open()

    def _hear(self, event: Started | Arrival | None) -> None:
        if isinstance(event, Started):
            self._where.setText(f"Watching {self.folder}")
            self.started.emit((event.import_id,))
        elif event:
            self._desk.records_changed.emit()
            if event.live:
                self._announce(event)

    def _announce(self, arrival: Arrival) -> None:
        photograph = arrival.photograph
        self._leaving.start()
        self._latest, self._exam_id = photograph.id, photograph.exam_id or self._exam_id
        self._show_latest.setEnabled(True)
        self.latest_changed.emit(photograph.id)
        if arrival.needs_retake:
            self._to_retake.append(photograph)
            QApplication.beep()
            QApplication.alert(self.window())
        else:
            self._to_retake = [p for p in self._to_retake if not _replaces(photograph, p)]
        if self._to_retake:
            poor = self._to_retake[-1]
            whose = [str(poor.person or ""), poor.eye and eye_text(poor).lower(), poor.path.name]
            text = f"Retake ({', '.join(filter(None, whose))}). {photograph_reason(poor)}"
            self.retake.say(text, "ungradable")
        else:
            self.retake.hide()


def _replaces(shot: Photograph, poor: Photograph) -> bool:
    """Once another patient is being photographed, it is too late for a retake."""
    if shot.patient and poor.patient and shot.patient != poor.patient:
        return True
    return shot.verdict.gradable and poor.eye in ("", shot.eye)
