"""The Grading page: the queues, and the open exam."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from fundusdesk.clinic.exams import Exam
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.grading.exam_panel import ExamPanel
from fundusdesk.ui.grading.queue import Queue
from fundusdesk.ui.lists.placeholder import placeholder
from fundusdesk.ui.widgets.basics import row, shortcut


class GradingPage(QWidget):
    photograph_wanted = Signal(int)

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.queue, self.panel = Queue(desk), ExamPanel(desk)
        self._nothing = placeholder(
            "Nothing is waiting here",
            "Exams come here once their photographs are screened and have a patient.\n"
            "Second opinions are switched on under Settings.",
        )
        self._faces = QStackedWidget()
        self._faces.addWidget(self._nothing)
        self._faces.addWidget(self.panel)
        self.setLayout(row(self.queue, self._faces, gap=0))

        self.panel.touched.connect(self.queue.hold_current)
        self.panel.next_wanted.connect(self.open_next)
        self.panel.photograph_wanted.connect(self.photograph_wanted)
        self.panel.acts.taken_back.connect(self._reveal)
        for changed in (self.queue.chosen, desk.records_changed, desk.settings_changed):
            changed.connect(self._show_current)
        shortcut(self, "Down J", lambda: self.queue.step(1), repeat=True)
        shortcut(self, "Up K", lambda: self.queue.step(-1), repeat=True)
        shortcut(self, "N", self.open_next)

    def open_exam(self, exam_id: int) -> None:
        self.queue.reveal(exam_id)
        self.queue.hold_current()

    def open_next(self) -> None:
        if (found := self.queue.next_waiting()) is not None:
            self.queue.reveal(found)
        elif not self._desk.last_act.startswith("finishing"):  # that has just said how it went
            self._desk.say("No other exam in this list is waiting.")

    def showEvent(self, event: QShowEvent) -> None:
        self.queue.view.setFocus()
        self._show_current()

    def _reveal(self, exam: Exam) -> None:
        self.open_exam(exam.id)

    def _show_current(self) -> None:
        if self.isVisible():
            exam = self._desk.store.exam(self.queue.current) if self.queue.current else None
            self.panel.show_exam(exam)
            self._faces.setCurrentWidget(self.panel if exam else self._nothing)
