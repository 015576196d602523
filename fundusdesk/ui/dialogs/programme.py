"""The part of Settings that holds the clinic's intervals and its rule for second opinions."""

from PySide6.QtWidgets import QCheckBox, QFormLayout, QGridLayout, QLineEdit, QSpinBox, QWidget

from fundusdesk.clinic.follow_up import DEFAULT_DAYS, MAX_DAYS, Outcome
from fundusdesk.clinic.programme import Programme
from fundusdesk.errors import UserError
from fundusdesk.reports.follow_up_wording import OUTCOME_NAMES, time_frame_text
from fundusdesk.services.grading import save_programme
from fundusdesk.storage.programme import read_programme
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets.basics import Label, column, row


class ProgrammeForm(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._shown = programme = read_programme(desk.store.database)
        self.intervals: dict[Outcome, QSpinBox] = {}
        grid = QGridLayout()
        for number, outcome in enumerate(sorted(Outcome, key=lambda one: not one.is_referral)):
            side, line = divmod(number, 4)
            name = OUTCOME_NAMES[outcome]
            box = self.intervals[outcome] = _number(name, MAX_DAYS, " days")
            box.valueChanged.connect(lambda n, box=box: box.setSuffix(" day" + "s" * (n != 1)))
            box.setValue(programme.days(outcome))
            box.setToolTip(f"By default {time_frame_text(outcome, DEFAULT_DAYS[outcome])}")
            grid.addWidget(Label(name), line, 2 * side)
            grid.addLayout(row(box, None), line, 2 * side + 1)
        self.second = QCheckBox("Send every referral to a second grader")
        self.second.setChecked(programme.second_opinions)
        self.share = _number("Share of the other exams", 100, "%")
        self.share.setValue(programme.second_share)
        self.graders = QLineEdit("; ".join(programme.second_graders))
        self.graders.setPlaceholderText("The names that they sign with, parted by semicolons")
        for part in (self.share, self.graders):
            part.setEnabled(programme.second_opinions)
            self.second.toggled.connect(part.setEnabled)
        form = QFormLayout()
        form.addRow("And of the rest", row(self.share, None))
        form.addRow("Second graders", self.graders)
        self.setLayout(
            column(
                *(Label("FROM THE EXAM TO WHAT FOLLOWS", "section"), grid),
                Label("A change moves the dates of all that is still open.", "small"),
                *(8, Label("SECOND OPINIONS", "section"), self.second, form),
                Label(
                    "Until they have given theirs, these people see neither the first grade nor "
                    "the model's result anywhere. Everyone else does.",
                    "small",
                    wrap=True,
                ),
                None,
            )
        )

    def save(self) -> None:
        """Raises UserError."""
        names = tuple(filter(None, map(str.strip, self.graders.text().split(";"))))
        if self.second.isChecked() and not names:
            raise UserError("Name at least one second grader.")
        days = {outcome: box.value() for outcome, box in self.intervals.items()}
        own = {outcome: count for outcome, count in days.items() if count != DEFAULT_DAYS[outcome]}
        programme = Programme(own, self.second.isChecked(), self.share.value(), names)
        if programme != self._shown:
            desk, before = self._desk, self._shown
            save_programme(desk.store, programme, desk.settings.who)
            self._shown = programme
            desk.acted(
                "your change to the intervals or to second opinions",
                lambda: save_programme(desk.store, before, desk.settings.who),
            )


def _number(name: str, most: int, unit: str) -> QSpinBox:
    box = QSpinBox(maximum=most, suffix=unit)
    box.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
    box.setAccessibleName(name)
    box.setFixedWidth(96)
    return box
