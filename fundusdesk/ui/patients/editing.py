"""Enter or correct whose a photograph or an exam is."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QWidget

from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.patients import Patient, Person, check_person
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.errors import UserError
from fundusdesk.reports.record_wording import EYE_NAMES
from fundusdesk.services import edits
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.patients import filing
from fundusdesk.ui.patients.person_dialog import PersonDialog
from fundusdesk.ui.widgets.basics import Button, Choice, Label


class PhotographDialog(PersonDialog):
    def __init__(self, parent: QWidget, desk: Desk, photograph: Photograph) -> None:
        title = "Whose photograph is this?"
        super().__init__(parent, desk, title, photograph.patient, photograph.day)
        self._photograph = photograph
        self.eye = Choice([(name, eye) for eye, name in EYE_NAMES.items()], "Eye")
        self.eye.choose(photograph.labelled_eye)
        self.form.addRow("Eye", self.eye)
        self._offer_records()
        hint = Label(
            f"{photograph.path.name}. Leave the id blank to give it to nobody.", "muted", wrap=True
        )
        delete = Button("Delete…", self._delete, "quiet", "trash-can-outline")
        self.lay_out(hint, self.form, confirm="Save", beside=delete)

    def _save(self, person: Person, day: str) -> bool:
        desk, photograph, present = self._desk, self._photograph, self._photograph.patient
        if not person.id and (person.name or person.birth_date):
            raise UserError("A patient needs an id.")
        if not person.id:
            if present:
                filing.give(desk, [photograph], None)
        elif present and self._picked == present and person.id == present.person.id:
            self._stay_with(present, person, day)
        elif owner := self._identify(person, day):
            filing.give(desk, [photograph], owner, day)
        else:
            return False
        eye, moved = self.eye.currentData(), desk.store.photograph(photograph.id)
        if moved and eye != photograph.labelled_eye:
            before = edits.set_eye(desk.store, moved, eye, desk.settings.who)
            filing.announce(desk, f"set {moved.path.name} to “{EYE_NAMES[eye]}”", before)
        return True

    def _stay_with(self, patient: Patient, person: Person, day: str) -> None:
        desk, photograph = self._desk, self._photograph
        check_person(person, day)
        if person != patient.person and (exam := desk.store.exam(photograph.exam_id or 0)):
            _correct(desk, exam, person, exam.day)
        if day != photograph.day and (now := desk.store.photograph(photograph.id)):
            filing.give(desk, [now], now.patient, day)

    def _delete(self) -> None:
        photograph = self._photograph
        if filing.erase_after_asking(self, self._desk, [photograph], photograph.path.name):
            self.reject()


class OwnerDialog(PersonDialog):
    """For photographs in the tray."""

    def __init__(self, parent: QWidget, desk: Desk, photographs: Sequence[Photograph]) -> None:
        days = {photograph.day for photograph in photographs}
        self._one_day = len(days) == 1
        title = "Whose photograph is this?" if len(photographs) == 1 else "Whose are these?"
        super().__init__(parent, desk, title, None, days.pop() if self._one_day else None)
        self._photographs = photographs
        self._offer_records()
        hint = f"{filing.files_text(photographs)}. Type an id, or part of a name to find it."
        self.lay_out(Label(hint, "muted", wrap=True), self.form, confirm="Save")

    def _save(self, person: Person, day: str) -> bool:
        if owner := self._identify(person, day):
            filing.give(self._desk, self._photographs, owner, day if self._one_day else None)
        return owner is not None


class ExamDialog(PersonDialog):
    def __init__(self, parent: QWidget, desk: Desk, exam: Exam) -> None:
        super().__init__(parent, desk, "Patient", exam.patient, exam.day)
        self._exam = exam
        hint = "The details are the patient's. A new id or day is for this exam's photographs."
        self.lay_out(Label(hint, "muted", wrap=True), self.form, confirm="Save")

    def _another_id(self, text: str) -> None:
        """The name and birth date stay: the id was only mistyped."""

    def _save(self, person: Person, day: str) -> bool:
        desk, exam = self._desk, self._exam
        asked = person.id != exam.person.id or exam.has_namesake
        owner = self._identify(person, day, exam.patient) if asked else person
        if isinstance(owner, Patient):
            filing.give(desk, exam.photographs, owner, day)
        elif owner and (person, day) != (exam.person, exam.day):
            _correct(desk, exam, person, day)
        return owner is not None


class SeatedDialog(PersonDialog):
    def __init__(
        self, parent: QWidget, desk: Desk, seat: Callable[[Patient | Person], None]
    ) -> None:
        super().__init__(parent, desk, "Who is at the camera?", None, None)
        self._seat = seat
        self._offer_records()
        hint = Label("New photographs go to this patient, unless their DICOM tags say otherwise.")
        hint.setProperty("role", "muted")
        self.lay_out(hint, self.form, confirm="Start")

    def _save(self, person: Person, day: str) -> bool:
        if owner := self._identify(person, day):
            self._seat(owner)
        return owner is not None


def _correct(desk: Desk, exam: Exam, person: Person, day: str) -> None:
    before = edits.correct_exam(desk.store, exam, person, day, desk.settings.who)
    filing.announce(desk, f"corrected the details of {person}", before)
