"""One patient: who they are, their GP, and their visits."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QMenu

from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.clinic.patients import Patient
from fundusdesk.reports.record_wording import change_texts
from fundusdesk.storage.history import history_of_patient
from fundusdesk.storage.patients import contacts_of, exams_of
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.patients.filing import details_of, erase_after_asking
from fundusdesk.ui.patients.visit_wording import acuity_text, outcome_text, sides_text
from fundusdesk.ui.register.entry import EntryDialog
from fundusdesk.ui.register.eye_notes import EyeNotesDialog
from fundusdesk.ui.widgets.asking import Dialog
from fundusdesk.ui.widgets.basics import Button, Label, Table, column, row


class PatientCard(QFrame):
    exam_wanted = Signal(int)
    seat_wanted = Signal(object)

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._desk = desk
        self.patient: Patient | None = None
        self._exams: list[Exam] = []
        self.title, self.details = Label(role="title", wrap=True), Label(role="muted", wrap=True)
        self.contacts = Label(wrap=True)
        self.visits = Table(["Exam", "Outcome", "Acuity"])
        self.visits.activated.connect(self.open_exam)
        self._none = Label("No exam yet. Photographs with this id will be filed here.", "muted")
        self.open = Button("Open exam", self.open_exam, "primary")
        self.seat = Button(
            "Seat at the camera", lambda: self.seat_wanted.emit(self.patient), icon="camera-outline"
        )
        self.edit = Button("Edit…", self._edit, icon="pencil-outline")
        more = Button("", role="quiet", icon="dots-vertical", tip="More")
        menu = QMenu(more)
        self._notes = menu.addAction("Acuity at this exam…", self._note_eyes)
        menu.addAction("History…", self.show_history)
        menu.addSeparator()
        menu.addAction("Delete this patient…", self.delete)
        more.setMenu(menu)
        heading = row(column(self.title, self.details, gap=0), self.edit, more)
        heading.setStretch(0, 1)
        buttons = row(None, self.seat, self.open)
        layout = column(heading, self.contacts, self.visits, self._none, buttons, gap=12, margin=16)
        for filler in (self.visits, self._none):
            layout.setStretchFactor(filler, 1)
        self.setLayout(layout)

    def show_patient(self, patient: Patient) -> None:
        desk, self.patient = self._desk, patient
        self._exams, contacts = exams_of(desk.store, patient), contacts_of(desk.store, patient)
        self.title.setText(str(patient.person))
        self.details.setText(details_of(patient.person))
        known = {
            "GP": contacts.gp,
            "Phone": contacts.phone,
            "Acuity": acuity_text(desk, patient),
        }
        self.contacts.say("\n".join(f"{name}: {text}" for name, text in known.items() if text))
        self.visits.fill(
            [
                (
                    spelled(e.day),
                    outcome_text(desk, e),
                    sides_text([e.note(eye).acuity for eye in EYES]),
                )
                for e in self._exams
            ]
        )
        self.visits.selectRow(0)
        for part in (self.visits, self.open):
            part.setVisible(bool(self._exams))
        self._notes.setVisible(bool(self._exams))
        self._none.setVisible(not self._exams)

    def open_exam(self) -> None:
        if self._exams:
            self.exam_wanted.emit(self._exam.id)

    def show_history(self) -> None:
        assert self.patient is not None
        rows = []
        for change in history_of_patient(self._desk.store, self.patient):
            what, before, after = change_texts(change, None)
            rows.append((change.at[:16].replace("T", " "), change.who, what, after, before))
        table = Table(["When", "Who", "What", "It became", "It was"])
        table.fill(rows)
        dialog = Dialog(self, "History", 1100)
        dialog.lay_out(Label(str(self.patient.person), "muted", wrap=True), table)
        dialog.open()

    def delete(self) -> None:
        assert self.patient is not None
        exams = ", ".join(exam.day for exam in self._exams) or "no exam"
        what = f"{self.patient.person}: {exams}"
        erase_after_asking(self, self._desk, [], what, patients=[self.patient])

    @property
    def _exam(self) -> Exam:
        return self._exams[max(0, self.visits.currentRow())]

    def _edit(self) -> None:
        EntryDialog(self, self._desk, self.patient, self.show_patient).open()

    def _note_eyes(self) -> None:
        EyeNotesDialog(self, self._desk, self._exam.patient, self._exam.day).open()
