"""Find a patient from anywhere."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QListWidget, QStackedWidget, QWidget

from fundusdesk.clinic.patients import MAX_NAME, Patient
from fundusdesk.storage.patients import MOST_FOUND, count_registered, search_patients
from fundusdesk.ui.background.refreshing import Refresher
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.patients.filing import details_of
from fundusdesk.ui.register.card import PatientCard
from fundusdesk.ui.register.entry import EntryDialog
from fundusdesk.ui.widgets.asking import Dialog
from fundusdesk.ui.widgets.basics import Button, Label, column, row, shortcut


class FindDialog(Dialog):
    list_wanted = Signal()

    def __init__(self, parent: QWidget, desk: Desk) -> None:
        super().__init__(parent, "Find a patient", 940)
        self.setMinimumHeight(520)
        self._desk = desk
        self._found: list[Patient] = []
        self.search = QLineEdit(maxLength=MAX_NAME, clearButtonEnabled=True)
        self.search.setPlaceholderText("Id, name or birth date")
        self.search.setAccessibleName(self.search.placeholderText())
        self.matches = QListWidget()
        self.matches.setAccessibleName("Patients found")
        self.matches.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.matches.setFixedWidth(320)
        self._more = Label(role="small")
        self.card, self.hint = PatientCard(desk), Label(role="muted", wrap=True)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._faces = QStackedWidget()
        for face in (self.hint, self.card):
            self._faces.addWidget(face)
        self.new = Button("New patient…", self._enter, icon="account-plus-outline")
        importing = Button("Import a list…", self.list_wanted.emit, icon="table-arrow-down")
        body = row(column(self.matches, self._more, gap=4), self._faces, gap=14)
        body.setStretch(1, 1)
        self.lay_out(self.search, body, beside=row(self.new, importing))

        self.refresher = Refresher(
            desk.jobs, lambda: (desk.store, self.search.text()), search_patients, self._offer
        )
        self.finished.connect(self._stop)
        self.search.textChanged.connect(self.refresher.now)
        self.search.returnPressed.connect(self._take)
        self.matches.currentRowChanged.connect(self._show_current)
        self.matches.itemActivated.connect(self._take)
        desk.records_changed.connect(self.refresher.soon)
        for chosen in (self.card.exam_wanted, self.card.seat_wanted, self.list_wanted):
            chosen.connect(self.accept)
        shortcut(self, "Down", partial(self._step, 1), repeat=True)
        shortcut(self, "Up", partial(self._step, -1), repeat=True)
        self._offer([])

    def _stop(self) -> None:
        self._desk.records_changed.disconnect(self.refresher.soon)
        self.refresher.stop()

    def _offer(self, found: list[Patient]) -> bool:
        if found and found == self._found:
            self._show_current()
            return False
        self._found = found
        self.matches.clear()
        self.matches.addItems([f"{p.person}\n{details_of(p.person)}".strip() for p in found])
        self.matches.setCurrentRow(0)
        self._more.say(
            f"The first {MOST_FOUND}. Type more to narrow them." * (len(found) == MOST_FOUND)
        )
        if self.search.text().strip():
            self.hint.setText("Nobody on record matches.")
        elif registered := count_registered(self._desk.store):
            self.hint.setText(f"Type to search. Patients in the register: {registered:,}")
        else:
            self.hint.setText("The register is empty. Import your clinic's list from Excel or CSV.")
        self._show_current()
        return False

    def _show_current(self) -> None:
        number = self.matches.currentRow()
        chosen = 0 <= number < len(self._found)
        if chosen:
            self.card.show_patient(self._found[number])
        self._faces.setCurrentWidget(self.card if chosen else self.hint)

    def _step(self, rows: int) -> None:
        self.matches.setCurrentRow(
            max(0, min(self.matches.currentRow() + rows, len(self._found) - 1))
        )

    def _take(self) -> None:
        """Not while the list is still that of an earlier letter."""
        if self._found and self.refresher.settled:
            self.card.open_exam()

    def _enter(self) -> None:
        EntryDialog(self, self._desk, None, lambda new: self.search.setText(new.person.id)).open()
