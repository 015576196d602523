"""Say who is at the camera."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from fundusdesk.clinic.patients import Patient, Person
from fundusdesk.clinic.register import Entry
from fundusdesk.services import register
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.patients.person_dialog import PersonDialog
from fundusdesk.ui.widgets.basics import Label


class SeatDialog(PersonDialog):
    def __init__(self, parent: QWidget, desk: Desk, seat: Callable[[Patient], None]) -> None:
        super().__init__(parent, desk, "Who is at the camera?", None, None)
        self._seat = seat
        self._offer_records()
        hint = "Type an id, a name or a birth date, and pick them. Or enter someone new."
        self.lay_out(Label(hint, "muted"), self.form, confirm="Start")

    def _save(self, person: Person, day: str) -> bool:
        desk, owner = self._desk, self._identify(person, day)
        if isinstance(owner, Person):  # they need a record now, for their acuity
            owner = register.save_entry(desk.store, None, Entry(owner), desk.settings.who).patient
        if owner:
            self._seat(owner)
        return owner is not None
