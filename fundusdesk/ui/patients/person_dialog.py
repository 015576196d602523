"""A form for a patient, which offers those on record as their id or name is typed."""

from dataclasses import replace
from datetime import date

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QFormLayout, QLineEdit, QListWidget, QWidget

from fundusdesk.clinic.dates import possible_dates, spelled, typed_birth_date
from fundusdesk.clinic.patients import MAX_NAME, Patient, Person, check_person, contradict
from fundusdesk.errors import UserError
from fundusdesk.services import register
from fundusdesk.storage.patients import patients_with_id, search_patients
from fundusdesk.ui.background.refreshing import Refresher
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.patients.filing import details_of, save_entry
from fundusdesk.ui.patients.visit_wording import last_visit
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Choice, Label, column, row

SAME, ANOTHER = "Same patient", "Another person"

_SEXES = [("Sex not known", ""), ("Female", "F"), ("Male", "M"), ("Other", "O")]
_MOST_ASKED = 3  # namesakes; any other can be picked from the list


class PersonDialog(asking.Dialog):
    def __init__(
        self, parent: QWidget, desk: Desk, title: str, patient: Patient | None, day: str | None
    ) -> None:
        """Without `day` the form does not ask for one."""
        super().__init__(parent, title, 600)
        self._desk, self._picked = desk, patient
        self._found: list[Patient] = []
        self._sought = ""
        self.patient, self.name, self.birth_date = (QLineEdit(maxLength=MAX_NAME) for _ in range(3))
        self.birth_date.setPlaceholderText("Such as 27 Apr 1961")
        self.sex = Choice(_SEXES, "Sex")
        self.sex.setMinimumContentsLength(11)
        self.day = QLineEdit(day or date.today().isoformat())
        self.matches = QListWidget()
        self.matches.setAccessibleName("Patients on record")
        self.matches.setFixedHeight(104)
        self.matches.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.last_visit = Label(role="visit", wrap=True)
        self.form = QFormLayout()
        self.form.addRow("Patient id", self.patient)
        self.form.addRow("Name", self.name)
        self.form.addRow("Birth date", row(self.birth_date, self.sex))
        if day:
            self.form.addRow("Day of exam", self.day)
        self._fill(patient.person if patient else Person(""))
        self._searching = Refresher(
            desk.jobs, lambda: (desk.store, self._sought), search_patients, self._offer
        )
        self.finished.connect(self._searching.stop)
        self.matches.itemClicked.connect(self._pick)
        self.matches.itemActivated.connect(self._pick)
        self.patient.textEdited.connect(self._another_id)
        self.patient.textEdited.connect(self._seek)
        self.name.textEdited.connect(self._seek)

    def accept(self) -> None:
        patient_id, name, born = (
            b.text().strip() for b in (self.patient, self.name, self.birth_date)
        )
        try:
            born = typed_birth_date(born, date.today())
            person = Person(patient_id, name, born, self.sex.currentData())
            if self._picked and self._picked.person.id == person.id:
                person = replace(person, issuer=self._picked.person.issuer)
            if self._save(person, self.day.text().strip()):
                super().accept()
        except UserError as error:
            self.error.say(str(error))

    def _save(self, person: Person, day: str) -> bool:
        raise NotImplementedError

    def _offer_records(self) -> None:
        self.last_visit.setFixedHeight(36)  # so that picking someone moves nothing
        self.form.addRow("On record", column(self.matches, self.last_visit, gap=2))
        self.birth_date.textEdited.connect(self._seek_born)
        for box in (self.patient, self.name, self.birth_date):
            down = QShortcut(QKeySequence("Down"), box, self._enter_list)
            down.setContext(Qt.ShortcutContext.WidgetShortcut)

    def _identify(
        self, person: Person, day: str, besides: Patient | None = None
    ) -> Patient | Person | None:
        """A record, or the person if they are new. None is Cancel. Equal ids are never merged
        unasked."""
        check_person(person, day)
        if self._picked not in (None, besides) and self._picked.person == person:
            return self._picked
        store = self._desk.store
        namesakes = [other for other in patients_with_id(store, person.id) if other != besides]
        question = "A patient already has this id."
        # What was typed as the id may be a name or a birth date, to find them by.
        dated = not person.id.isdigit() and possible_dates(person.id, date.today())
        if not namesakes and (dated or not any(map(str.isdigit, person.id))):
            namesakes, question = search_patients(store, person.id), "Is this the patient?"
        namesakes.sort(key=lambda other: contradict(person, other.person))
        for other in namesakes[:_MOST_ASKED]:
            known = f"{_line(other)}\n{last_visit(self._desk, other)[0]}"
            answer = asking.ask(self, question, known, SAME, ANOTHER)
            if answer != ANOTHER:
                return self._completed(other, person) if answer else None
        return person

    def _completed(self, patient: Patient, typed: Person) -> Patient:
        """What was typed fills the record's blanks."""
        desk, person = self._desk, patient.person.completed_by(typed)
        if person == patient.person or contradict(patient.person, typed):
            return patient
        entry = replace(register.entry_of(desk.store, patient), person=person)
        return save_entry(desk, patient, entry)

    def _fill(self, person: Person) -> None:
        self.patient.setText(person.id)
        self.name.setText(person.name)
        self.birth_date.setText(spelled(person.birth_date))
        self.sex.choose(person.sex)

    def _another_id(self, text: str) -> None:
        """Someone else must not get this patient's name."""
        if self._picked:
            same = text.strip() == self._picked.person.id
            person = self._picked.person if same else Person("")
            born = spelled(person.birth_date)
            for box, theirs in ((self.name, person.name), (self.birth_date, born)):
                if not box.isModified():
                    box.setText(theirs)
            self.sex.choose(person.sex)
            self.last_visit.clear()

    def _seek(self, text: str) -> None:
        self._sought = text.strip()
        self._searching.now()

    def _seek_born(self, text: str) -> None:
        if not self._picked and possible_dates(text, date.today()):
            self._seek(f"{self.name.text()} {text}")

    def _offer(self, found: list[Patient]) -> bool:
        self._found = found if self._sought else []
        self.matches.clear()
        self.matches.addItems([_line(patient) for patient in self._found])
        return False

    def _enter_list(self) -> None:
        self.matches.setFocus()
        self.matches.setCurrentRow(0)

    def _pick(self) -> None:
        self._picked = self._found[self.matches.currentRow()]
        self._fill(self._picked.person)
        self.last_visit.say(*last_visit(self._desk, self._picked))


def _line(patient: Patient) -> str:
    return " · ".join(filter(None, [str(patient.person), details_of(patient.person)]))
