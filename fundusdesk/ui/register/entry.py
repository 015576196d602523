"""Enter a patient in the register, or correct what it holds of them."""

from collections.abc import Callable

from PySide6.QtWidgets import QLineEdit, QWidget

from fundusdesk.clinic.eye_notes import MAX_ACUITY
from fundusdesk.clinic.patients import Contacts, Patient, Person
from fundusdesk.clinic.register import MAX_CONTACT, Entry, described
from fundusdesk.errors import UserError
from fundusdesk.services import register
from fundusdesk.storage.patients import patients_with_id
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.patients.filing import save_entry
from fundusdesk.ui.patients.person_dialog import ANOTHER, PersonDialog
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Label, row


class EntryDialog(PersonDialog):
    def __init__(
        self,
        parent: QWidget,
        desk: Desk,
        patient: Patient | None,
        done: Callable[[Patient], object],
    ) -> None:
        super().__init__(parent, desk, "Patient" if patient else "New patient", patient, None)
        self._done = done
        entry = register.entry_of(desk.store, patient) if patient else Entry(Person(""))
        self.gp = QLineEdit(entry.contacts.gp, maxLength=MAX_CONTACT)
        self.gp.setPlaceholderText("Name, practice and address, as the GP's letter prints them")
        self.gp.setCursorPosition(0)
        self.phone = QLineEdit(entry.contacts.phone, maxLength=MAX_CONTACT)
        self.right, self.left = (QLineEdit(text, maxLength=MAX_ACUITY) for text in entry.acuities)
        self.form.addRow("Phone", self.phone)
        self.form.addRow("GP", self.gp)
        sides = (Label("Right", "muted"), self.right, Label("Left", "muted"), self.left)
        self.form.addRow("Earlier acuity", row(*sides))
        self.form.addRow("", Label("A visit's own acuity is noted with that visit.", "small"))
        if patient:
            self.patient.setEnabled(False)
            self.patient.setToolTip("To give an exam another id, open it and choose Edit.")
        self.lay_out(self.form, confirm="Save")

    def _save(self, person: Person, day: str) -> bool:
        if not self._picked:
            if not person.name:
                raise UserError("A new patient needs an id and a name.")
            for other in patients_with_id(self._desk.store, person.id)[:1]:
                known = f"{other.person.id}: {described(other.person)}"
                if not asking.ask(self, "A patient already has this id.", known, ANOTHER):
                    return False
        boxes = (self.gp, self.phone, self.right, self.left)
        gp, phone, right, left = (box.text().strip() for box in boxes)
        entry = Entry(person, Contacts(gp, phone), (right, left))
        self._done(save_entry(self._desk, self._picked, entry))
        return True
