"""One eye at two of a patient's visits, with linked zoom, and what has changed."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.reports.changes import MEASURES, Measures, change_cells, measures_of
from fundusdesk.reports.record_wording import EYE_NAMES, eye_reason, flag_texts
from fundusdesk.storage.patients import other_visits
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.lists.chips import Chips
from fundusdesk.ui.masking import is_hidden
from fundusdesk.ui.screening.canvas import link_zoom
from fundusdesk.ui.screening.legend import Legend
from fundusdesk.ui.screening.photograph_view import PhotographView
from fundusdesk.ui.widgets.asking import Dialog
from fundusdesk.ui.widgets.basics import Choice, Label, Table, column, row, shortcut
from fundusdesk.ui.widgets.status import Badge

_EYES = {EYE_NAMES[eye]: eye for eye in EYES}
_CAUTION = "Lesions and cups are the model's outlines, with graders' corrections. They vary with "
_CAUTION += "focus and framing, so check a change against the pictures. Scroll to zoom both."


def open_side_by_side(parent: QWidget, desk: Desk, exam: Exam) -> None:
    """Never with a namesake's exam, which may be another person's."""
    if own := [one for one in other_visits(desk.store, exam) if one.patient.is_same(exam.patient)]:
        SideBySideDialog(parent, desk, exam, own).open()


class _Side(QWidget):
    chosen = Signal()

    def __init__(self, desk: Desk, visits: Sequence[Exam], visit: Exam) -> None:
        super().__init__()
        self._desk = desk
        self.exam: Exam | None = None
        self.measures = Measures()
        self.visit = Choice([(spelled(one.day), one.id) for one in visits], "Visit")
        self.visit.setMinimumContentsLength(11)
        self.visit.choose(visit.id)
        self.field = Choice(name="Photograph")
        self.field.setMinimumContentsLength(9)
        self.view, self.badge, self.reason = PhotographView(desk), Badge(), Label(wrap=True)
        self.reason.setMinimumHeight(36)
        self.badge.setFixedHeight(30)
        bar = row(self.visit, self.field, self.badge, self.reason)
        bar.setStretchFactor(self.reason, 1)
        layout = column(bar, self.view, gap=6)
        layout.setStretchFactor(self.view, 1)
        self.setLayout(layout)
        for choice in (self.visit, self.field):
            choice.activated.connect(self.chosen)

    def show_eye(self, eye: str) -> None:
        self.exam = exam = self._desk.store.exam(self.visit.currentData())
        fields = {one.id: one for one in exam.fields(eye)} if exam else {}
        names = (f"Shot {n} of {len(fields)}" for n in range(1, len(fields) + 1))
        self.field.offer(zip(names, fields, strict=True), self.field.currentData())
        self.field.setVisible(len(fields) > 1)
        self.view.show_photograph(shown := fields.get(self.field.currentData()))
        if shown is None:
            self.view.clear("No photograph")
        self.badge.setVisible(exam is not None and eye in exam.expected_eyes)
        if exam is None or is_hidden(self._desk, exam):
            self.measures = Measures()
            self.badge.show_result(None)
            self.reason.setText("" if exam else "This exam is no longer on record.")
            return
        self.measures = measures_of(exam, eye, shown)
        urgent = any(shot.verdict.urgent for shot in exam.of_eye(eye))
        self.badge.show_result(exam.eye_result(eye), urgent)
        doubts = flag_texts(shown.flags) if shown else []
        self.reason.setText(" ".join([eye_reason(exam, eye), *doubts]))


class SideBySideDialog(Dialog):
    def __init__(self, parent: QWidget, desk: Desk, exam: Exam, others: Sequence[Exam]) -> None:
        """It opens on the exam and the visit before it, or after it if it is the first."""
        super().__init__(parent, "Visits side by side", 1180)
        self.setMinimumHeight(690)
        visits = sorted([exam, *others], key=lambda visit: visit.day)
        later = max(1, visits.index(exam))
        self.sides = [_Side(desk, visits, visit) for visit in visits[later - 1 : later + 1]]
        self._eye = next((eye for eye in EYES if exam.fields(eye)), EYES[0])
        self.eyes = Chips(_EYES, lambda name: self._choose(_EYES[name]))
        self.outlines = QCheckBox("Outlines")
        self.outlines.setChecked(True)
        self.changes = Table(["", *MEASURES])
        self.changes.setFixedHeight(114)
        self.changes.horizontalHeader().setMinimumSectionSize(120)
        self.changes.setSelectionMode(Table.SelectionMode.NoSelection)
        views, pictures = [side.view for side in self.sides], row(gap=12)
        link_zoom(views)
        for side in self.sides:
            pictures.addWidget(side, 1)
            side.chosen.connect(self._show)
        patient = Label(str(exam.person), "heading", wrap=True)
        bar = row(*self.eyes.values(), 8, patient, self.outlines)
        bar.setStretchFactor(patient, 1)
        caution = Label(_CAUTION, "small")
        self.lay_out(bar, pictures, Legend(*views), self.changes, beside=caution)
        self.outlines.toggled.connect(self._switch_outlines)
        desk.records_changed.connect(self._show)  # such as outlines made for an old photograph
        for eye in EYES:
            shortcut(self, eye, self.eyes[EYE_NAMES[eye]].click)
        self._show()

    def _choose(self, eye: str) -> None:
        self._eye = eye
        self._show()

    def _switch_outlines(self, on: bool) -> None:
        for side in self.sides:
            side.view.switch(outlines=on)

    def _show(self) -> None:
        for name, chip in self.eyes.items():
            chip.setChecked(_EYES[name] == self._eye)
        for side in self.sides:
            side.show_eye(self._eye)
        # Whichever side each is on, a change runs forwards in time.
        earlier, later = sides = sorted(self.sides, key=lambda side: side.visit.currentIndex())
        rows = [[side.visit.currentText(), *side.measures.cells()] for side in sides]
        self.changes.fill([*rows, ["Change", *change_cells(earlier.measures, later.measures)]])
        for place in range(self.changes.columnCount()):
            font = self.changes.font()
            font.setBold(True)
            self.changes.cell(len(rows), place).setFont(font)
