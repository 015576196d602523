"""The watched folder: who is seated, each eye's checklist, and the notice to retake a shot."""

from datetime import date
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QMenu, QWidget

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.clinic.eye_notes import EyeNote
from fundusdesk.clinic.patients import Patient, contradict
from fundusdesk.intake.seating import Chair
from fundusdesk.intake.watching import Arrival
from fundusdesk.reports.record_wording import EYE_NAMES
from fundusdesk.services import screening
from fundusdesk.services.screening import Started
from fundusdesk.storage.eye_notes import note_on
from fundusdesk.storage.patients import exams_named, patient_on_record
from fundusdesk.ui.background.engine import Kept
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.patients.filing import details_of
from fundusdesk.ui.patients.visit_wording import last_visit
from fundusdesk.ui.register.eye_notes import EyeNotesDialog
from fundusdesk.ui.register.seating import SeatDialog
from fundusdesk.ui.screening.checklist import EyeChecklist
from fundusdesk.ui.screening.retake import RetakeNotice
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Button, Label, column, frame, row, shortcut, tip_text

GIVE_REASON, FINISH = "Could not be photographed…", "Finish anyway"

_SEATED_MINUTES = 10  # after the last shot; a forgotten name must not take the next patient's


class WatchBar(QWidget):
    started = Signal(tuple)
    folder_changed = Signal(object)
    """The watched folder, or None."""
    photograph_wanted = Signal(int)
    latest_changed = Signal(object)
    """The id of a new shot, or None once its patient has left."""
    patient_left = Signal()

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._job: Job | None = None
        self.folder: Path | None = None
        self.seated: Patient | None = None
        self._state = ""
        self._latest = 0
        """The latest shot since this patient sat down."""
        self._leaving = QTimer(self, singleShot=True, interval=_SEATED_MINUTES * 60_000)
        self._leaving.timeout.connect(lambda: self.seat(None))
        self.who, self.about = Label(role="heading", wrap=True), Label(role="muted", wrap=True)
        self.last_visit = Label(role="visit", wrap=True)
        self.eyes = {eye: EyeChecklist(eye, self.note_eyes) for eye in EYES}
        self.retake = RetakeNotice(self.note_eyes)
        self.done = Button("Patient done", self._finish)
        self.next = Button("Next patient…", self._ask_who, icon="account-outline", tip="Ctrl+N")
        more = Button("", role="quiet", icon="dots-vertical", tip="More")
        menu = QMenu(more)
        self.show_latest = menu.addAction(
            "Show the latest shot", lambda: self.photograph_wanted.emit(self._latest)
        )
        menu.addAction("Stop watching", self.stop)
        more.setMenu(menu)
        whose = column(self.who, self.about, self.last_visit, gap=0)
        bar = row(8, whose, *self.eyes.values(), 8, self.done, self.next, more, margin=5)
        bar.setStretchFactor(whose, 1)
        self.setLayout(column(frame(bar, "bar"), self.retake, gap=0))
        shortcut(self, "Ctrl+N", self._ask_who)
        for changed in (desk.records_changed, desk.settings_changed):
            changed.connect(self._refresh)
        self.hide()

    def watch(self, folder: Path) -> None:
        self.stop()
        self.folder, self._state = folder, f"Getting ready to watch {folder}"
        self.seat(None)
        self._job = self._desk.with_models(screening.watch, folder, Kept(Chair))
        self._job.on(event=self._hear, ended=lambda _: self.stop())
        self.folder_changed.emit(folder)
        self.show()

    def stop(self) -> None:
        if self._job:
            self._job.abandon()
        self.folder = None
        self.folder_changed.emit(None)
        self.retake.clear()
        self.hide()

    def seat(self, patient: Patient | None) -> None:
        """New files go to this one from now on. Nothing of the last patient stays on screen."""
        if self.seated and not self.seated.is_same(patient):
            self.patient_left.emit()
        self._tell_chair(patient)
        self.retake.clear()
        if self._latest:
            self._latest = 0
            self.latest_changed.emit(None)
        self._leaving.start()
        self._refresh()

    def seat_next(self, patient: Patient) -> None:
        if patient.is_same(self.seated) or self._finish():
            self.seat(patient)

    def note_eyes(self) -> None:
        patient, day, _ = self._visit()
        if patient:
            self._leaving.start()
            failed = next(filter(None, self.retake.eyes), "")
            dialog = EyeNotesDialog(self, self._desk, patient, day, failed)
            dialog.accepted.connect(self._give_up_retakes)
            dialog.open()

    def _tell_chair(self, patient: Patient | None) -> None:
        self.seated = patient
        self._desk.jobs.in_engine(Chair.seat, Kept(Chair), patient)

    def _visit(self) -> tuple[Patient | None, str, Exam | None]:
        """The seated patient's or, if the camera names its patients itself, the latest shot's."""
        store, today = self._desk.store, date.today().isoformat()
        shot = store.photograph(self._latest)
        if shot and shot.patient and (not self.seated or self.seated.is_same(shot.patient)):
            return shot.patient, shot.day, store.exam(shot.exam_id or 0)
        exams = exams_named(store, self.seated.person.id, today) if self.seated else []
        return self.seated, today, next((e for e in exams if e.patient.is_same(self.seated)), None)

    def _notes(self) -> dict[str, EyeNote]:
        patient, day, _ = self._visit()
        return {eye: note_on(self._desk.store, patient, day, eye) for eye in EYES if patient}

    def _give_up_retakes(self) -> None:
        self.retake.give_up([eye for eye, note in self._notes().items() if note.obstacle])
        self._refresh()

    def _refresh(self) -> None:
        if not self.folder:
            return
        if self.seated:  # their record may have been corrected, joined to another, or erased
            current = patient_on_record(self._desk.store, self.seated.record)
            if current is None or current.person.id != self.seated.person.id:
                self.seat(None)
            elif contradict(current.person, self.seated.person):
                self._tell_chair(current)
            else:
                self.seated = current
        (patient, day, exam), notes = self._visit(), self._notes()
        lines = [self._state]
        if patient:
            lines = [details_of(patient.person)]
            lines += ["A shot is of an unknown eye"] * bool(
                exam and any(s.judged for s in exam.of_eye(""))
            )
        named = f"{'Seated' if self.seated else 'Latest shot'}: {patient.person}" if patient else ""
        self.who.setText(named or "Nobody is seated")
        self.who.setToolTip(tip_text(self._state))
        self.about.say(" · ".join(filter(None, lines)))
        self.last_visit.say(*(last_visit(self._desk, patient, day) if patient else ("", "")))
        self.done.setVisible(self.seated is not None)
        self.show_latest.setEnabled(bool(self._latest))
        for eye, checklist in self.eyes.items():
            checklist.setVisible(patient is not None)
            checklist.show_eye(exam, notes.get(eye, EyeNote()), retake=eye in self.retake.eyes)

    def _finish(self) -> bool:
        """False if the nurse would rather photograph an eye that is missing, or say why not."""
        exam = self._visit()[2] if self.seated else None
        missing = [
            f"{EYE_NAMES[eye]}: no photograph that can be judged."
            for eye in EYES
            if exam and exam.eye_result(eye) is Result.UNGRADABLE and not exam.note(eye).obstacle
        ]
        if missing:
            question = ("The exam is not complete.", "\n".join(missing), GIVE_REASON, FINISH)
            if (answer := asking.ask(self, *question)) == GIVE_REASON:
                self.note_eyes()
            if answer != FINISH:
                return False
        self.seat(None)
        return True

    def _ask_who(self) -> None:
        if self._finish():  # whoever was here has gone, even if the next name is never typed
            SeatDialog(self, self._desk, self.seat).open()

    def _hear(self, event: Started | Arrival | None) -> None:
        if isinstance(event, Started):
            self._state = f"Watching {self.folder}"
            self.started.emit((event.import_id,))
            self._refresh()
        elif event:
            if event.live:
                self._announce(event)
            self._desk.records_changed.emit()

    def _announce(self, arrival: Arrival) -> None:
        self._leaving.start()
        self._latest = arrival.photograph.id
        self.latest_changed.emit(self._latest)
        self.retake.hear(arrival)
