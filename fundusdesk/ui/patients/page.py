"""The Patients page: the worklist of exams, and the open one."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from fundusdesk.ui.desk import Desk
from fundusdesk.ui.patients.exam_view import ExamView
from fundusdesk.ui.widgets.basics import Button, Label, column, frame, row
from fundusdesk.ui.widgets.worklist import Worklist


class PatientsPage(QWidget):
    def __init__(self, desk: Desk, choose_grouping: Callable[[], None]) -> None:
        super().__init__()
        self._desk = desk
        self.worklist = Worklist(desk, "exams")
        self.worklist.chips["Other"].hide()
        self.view = ExamView(desk)
        title = Label("No exams here", "title")
        hint = Label(
            "Photographs are grouped by their DICOM tags, or by names such as 123_left and "
            "P-007_OD.\nFor other names, choose a rule, "
            "or set the patient by hand under Screening.",
            "muted",
        )
        for label in (title, hint):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._faces = QStackedWidget()
        self._faces.addWidget(
            frame(
                column(
                    None,
                    title,
                    hint,
                    8,
                    row(None, Button("Group by patient…", choose_grouping), None),
                    None,
                )
            )
        )
        self._faces.addWidget(self.view)
        self.setLayout(row(self.worklist, self._faces, gap=0))
        self.worklist.chosen.connect(self._show_current)
        self.view.exam_wanted.connect(self.worklist.reveal)
        desk.records_changed.connect(self._show_current)
        desk.settings_changed.connect(self._show_current)

    def showEvent(self, event: QShowEvent) -> None:
        self._show_current()
        self.worklist.view.setFocus()

    def _show_current(self) -> None:
        if self.isVisible():
            exam = self._desk.store.exam(self.worklist.current) if self.worklist.current else None
            self._faces.setCurrentIndex(exam is not None)
            if exam:
                self.view.show_exam(exam)
