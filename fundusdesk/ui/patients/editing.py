"""Enter or correct whose a photograph or an exam is."""

from collections.abc import Callable, Sequence
from dataclasses import astuple
from datetime import date

from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.photographs import EYE_NAMES, Person, Photograph
from fundusdesk.errors import UserError
from fundusdesk.storage import edits
from fundusdesk.storage.backups import erase
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Button, Choice, Label

_JOIN, _APART = "Same patient: join them", "Keep apart"


class _PersonDialog(asking.Dialog):
    def __init__(self, parent: QWidget, title: str, person: Person | None, day: str | None) -> None:
        super().__init__(parent, title)
        self.patient, self.name, self.birth_date = (
            QLineEdit(text, maxLength=edits.MAX_NAME) for text in astuple(person or Person(""))
        )
        self.birth_date.setPlaceholderText("year-month-day")
        self.day = QLineEdit(day or date.today().isoformat())
        self.form = QFormLayout()
        self.form.addRow("Patient id", self.patient)
        self.form.addRow("Name", self.name)
        self.form.addRow("Birth date", self.birth_date)
        if day:
            self.form.addRow("Day of exam", self.day)
        if person:
            self.patient.textEdited.connect(lambda text: self._another_id(text, person))

    def accept(self) -> None:
        person = Person(*(box.text().strip() for box in (self.patient, self.name, self.birth_date)))
        try:
            if self._save(person, self.day.text().strip()):
                super().accept()
        except UserError as error:
            self.error.say(str(error))

    def _save(self, person: Person, day: str) -> bool:
        raise NotImplementedError

    def _another_id(self, text: str, person: Person) -> None:
        """By default the name and birth date stay: the id was only mistyped."""

    def _exam_to_join(self, others: Sequence[Exam]) -> Exam | bool:
        """Equal ids are never merged unasked. True means keep apart, and False cancel."""
        for other in others:
            known = ", ".join(filter(None, [str(other.person), other.person.birth_date]))
            files = ", ".join(photograph.path.name for photograph in other.photographs[:4])
            answer = asking.ask(
                self, "An exam already has this id on this day.", f"{known}: {files}", _JOIN, _APART
            )
            if answer != _APART:
                return other if answer else False
        return True


class PhotographDialog(_PersonDialog):
    def __init__(self, parent: QWidget, desk: Desk, photograph: Photograph) -> None:
        self._exam = desk.store.exam(photograph.exam_id) if photograph.exam_id else None
        self._day = self._exam.day if self._exam else photograph.day
        super().__init__(parent, "Whose photograph is this?", photograph.person, self._day)
        self._desk, self._photograph = desk, photograph
        self.eye = Choice([(name, eye) for eye, name in EYE_NAMES.items()], "Eye")
        self.eye.choose(photograph.labelled_eye)
        self.form.addRow("Eye", self.eye)
        hint = Label(
            f"{photograph.path.name}. Leave the id blank to give it to nobody.", "muted", wrap=True
        )
        delete = Button("Delete…", self._delete, "quiet", "trash-can-outline")
        self.lay_out(hint, self.form, confirm="Save", beside=delete)

    def _another_id(self, text: str, person: Person) -> None:
        """The photograph is moving to someone else, who must not get this patient's name."""
        for box, theirs in ((self.name, person.name), (self.birth_date, person.birth_date)):
            if not box.isModified():
                box.setText(theirs if text.strip() == person.patient else "")

    def _save(self, person: Person, day: str) -> bool:
        store, who, photograph, exam = (
            self._desk.store,
            self._desk.settings.who,
            self._photograph,
            self._exam,
        )
        if not person.patient and (person.name or person.birth_date):
            raise UserError("A patient needs an id.")
        if not person.patient:
            if exam:
                edits.assign(store, [photograph], None, who)
        elif exam and (person.patient, day) == (exam.person.patient, exam.day):
            if person != exam.person:
                edits.correct_exam(store, exam, person, day, who)
        else:
            edits.check_person(person, day)
            target = self._exam_to_join(edits.exams_named(store, person.patient, day))
            if target is False:
                return False
            edits.assign(store, [photograph], (person, day) if target is True else target, who)
        if self.eye.currentData() != photograph.labelled_eye:
            edits.set_eye(store, photograph, self.eye.currentData(), who)
        self._desk.records_changed.emit()
        return True

    def _delete(self) -> None:
        if erase_after_asking(self, self._desk, [self._photograph], self._photograph.path.name):
            self.reject()


class ExamDialog(_PersonDialog):
    def __init__(self, parent: QWidget, desk: Desk, exam: Exam) -> None:
        super().__init__(parent, "Patient", exam.person, exam.day)
        self._desk, self._exam = desk, exam
        self.lay_out(Label("For all photographs of this exam.", "muted"), self.form, confirm="Save")

    def _save(self, person: Person, day: str) -> bool:
        store, who, exam = self._desk.store, self._desk.settings.who, self._exam
        edits.check_person(person, day)
        target = self._exam_to_join(
            [e for e in edits.exams_named(store, person.patient, day) if e.id != exam.id]
        )
        if target is True:
            edits.correct_exam(store, exam, person, day, who)
        elif target:
            edits.assign(store, exam.photographs, target, who)
        self._desk.records_changed.emit()
        return bool(target)


class SeatedDialog(_PersonDialog):
    def __init__(self, parent: QWidget, seat: Callable[[Person], None]) -> None:
        super().__init__(parent, "Who is at the camera?", None, None)
        self._seat = seat
        hint = Label("New files that name no patient go to this one.", "muted")
        self.lay_out(hint, self.form, confirm="Start")

    def _save(self, person: Person, day: str) -> bool:
        edits.check_person(person, day)
        self._seat(person)
        return True


def erase_after_asking(
    parent: QWidget, desk: Desk, photographs: Sequence[Photograph], what: str
) -> bool:
    detail = (
        f"{what}\n\nResults, grades, history and viewing copies are erased, from the backups too. "
        "The camera's own files and anything exported are not touched."
    )
    if not asking.ask(parent, "Delete for good?", detail, "Delete for good"):
        return False
    job = desk.jobs.in_thread(erase, desk.store, photographs, desk.settings.who)
    job.on(
        done=lambda _: desk.say("Deleted for good."), ended=lambda _: desk.records_changed.emit()
    )
    return True
