"""A patient's exams, and those of other records that bear the same id."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.services import edits
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.masking import is_hidden
from fundusdesk.ui.patients import filing
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Button, Label, clear, column, frame, scrolling
from fundusdesk.ui.widgets.status import result_text

_SHOWN = 12


class Visits(QWidget):
    exam_wanted = Signal(int)

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.cards = column(gap=6)
        self.joins: list[Button] = []
        self._exam: Exam | None = None
        self.compare = Button("Side by side…", self._compare, icon="compare")
        self.setLayout(column(scrolling(column(self.cards, None)), self.compare))
        self.setFixedWidth(196)

    def show_visits(self, exam: Exam, others: list[Exam]) -> None:
        clear(self.cards)
        self.joins = []
        own = [exam, *(visit for visit in others if visit.patient == exam.patient)]
        self._exam = exam
        self.compare.setVisible(len(own) > 1)
        namesakes = [visit for visit in others if visit.patient != exam.patient]
        for title, visits in (("THIS PATIENT'S EXAMS", own), ("SAME ID, NOT JOINED", namesakes)):
            if visits:
                self.cards.addWidget(Label(title, "section"))
            for visit in sorted(visits, key=lambda visit: visit.day, reverse=True)[:_SHOWN]:
                self.cards.addWidget(self._card(exam, visit))

    def _compare(self) -> None:
        self._desk.visits_wanted.emit(self._exam)

    def _card(self, exam: Exam, visit: Exam) -> QWidget:
        eyes = [
            f"{side}: {visit.eye_result(eye).label.lower()}"
            for eye, side in zip(EYES, ("Right", "Left"), strict=True)
        ]
        hidden = is_hidden(self._desk, visit)
        opening = Button(
            spelled(visit.day), partial(self.exam_wanted.emit, visit.id), icon="calendar-outline"
        )
        opening.setCheckable(visit.id == exam.id)
        opening.setChecked(True)
        opening.toggled.connect(lambda: opening.setChecked(True))
        result = Label("To grade" if hidden else result_text(visit.result, visit.urgent), "heading")
        parts: list[QWidget] = [opening, result, *[Label("\n".join(eyes), "muted")] * (not hidden)]
        if visit.patient != exam.patient:
            known = ", ".join(filter(None, [visit.person.name, filing.details_of(visit.person)]))
            self.joins.append(Button("Same patient…", partial(self._join, exam, visit)))
            parts += [Label(known or "Only the id is known.", "small", wrap=True), self.joins[-1]]
        return frame(column(*parts, gap=4, margin=10), "card")

    def _join(self, exam: Exam, visit: Exam) -> None:
        desk = self._desk
        both = "\n".join(
            f"{one.person}  {filing.details_of(one.person)}  (exam of {spelled(one.day)})"
            for one in (exam, visit)
        )
        if asking.ask(self, "Are these one person?", both, "Join their records"):
            with desk.reporting():
                who = desk.settings.who
                before = edits.join_patients(desk.store, exam.patient, visit.patient, who)
                filing.announce(desk, f"joined two records of {exam.person}", before)
