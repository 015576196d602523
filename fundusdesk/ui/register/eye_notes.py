"""Note each eye's acuity at a visit, and why it could not be photographed."""

from functools import partial

from PySide6.QtWidgets import QGridLayout, QLineEdit, QWidget

from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import EYES
from fundusdesk.clinic.eye_notes import MAX_ACUITY, EyeNote, Obstacle
from fundusdesk.clinic.follow_up import days_after
from fundusdesk.clinic.patients import Patient
from fundusdesk.errors import UserError
from fundusdesk.reports.record_wording import EYE_NAMES
from fundusdesk.services.register import note_eyes
from fundusdesk.storage.eye_notes import note_on
from fundusdesk.ui import acting
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.patients.visit_wording import acuity_text
from fundusdesk.ui.widgets.asking import Dialog
from fundusdesk.ui.widgets.basics import Choice, Label


class EyeNotesDialog(Dialog):
    def __init__(
        self, parent: QWidget, desk: Desk, patient: Patient, day: str, failed: str = ""
    ) -> None:
        """`failed` is an eye whose reason is wanted first, or blank."""
        super().__init__(parent, "Acuity, and eyes not photographed", 600)
        self._desk, self._patient, self._day = desk, patient, day
        self.acuities: dict[str, QLineEdit] = {}
        self.obstacles: dict[str, Choice] = {}
        reasons = [("–", ""), *((obstacle.label, obstacle.value) for obstacle in Obstacle)]
        grid = QGridLayout()
        grid.setColumnStretch(2, 1)
        grid.addWidget(Label("Acuity", "muted"), 0, 1)
        grid.addWidget(Label("If it could not be photographed, why?", "muted"), 0, 2)
        for line, eye in enumerate(EYES, 1):
            note, name = note_on(desk.store, patient, day, eye), EYE_NAMES[eye]
            acuity = self.acuities[eye] = QLineEdit(note.acuity, maxLength=MAX_ACUITY)
            acuity.setAccessibleName(f"{name}: acuity")
            acuity.setFixedWidth(110)
            self.obstacles[eye] = Choice(reasons, f"{name}: why it could not be photographed")
            self.obstacles[eye].choose(str(note.obstacle or ""))
            for place, part in enumerate((Label(name), acuity, self.obstacles[eye])):
                grid.addWidget(part, line, place)
        earlier = acuity_text(desk, patient, days_after(day, -1))
        hint = f"Last acuity: {earlier}." if earlier else "Such as 6/9, 20/40, 0.3 or CF."
        whose = Label(f"{patient.person}, {spelled(day)}", "muted", wrap=True)
        self.lay_out(whose, grid, Label(hint, "small"), confirm="Save")
        self.setTabOrder(*self.acuities.values())
        if failed:
            self.obstacles[failed].setFocus()

    def accept(self) -> None:
        desk, patient, notes = self._desk, self._patient, {}
        for eye in EYES:
            reason = self.obstacles[eye].currentData()
            notes[eye] = EyeNote(
                self.acuities[eye].text().strip(), Obstacle(reason) if reason else None
            )
        save = partial(note_eyes, desk.store, patient, self._day, who=desk.settings.who)
        try:
            before = save(notes)
        except UserError as error:
            self.error.say(str(error))
            return
        if before != notes:
            acting.announce(desk, f"noted the eyes of {patient.person}", partial(save, before))
        super().accept()
