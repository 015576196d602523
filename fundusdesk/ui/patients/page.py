"""The Patients page: the worklist of exams, the open one, and the tray."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from fundusdesk.storage.listing import Tray, count_tray
from fundusdesk.ui.background.refreshing import Refresher
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.lists.placeholder import placeholder
from fundusdesk.ui.lists.worklist import Worklist
from fundusdesk.ui.masking import hides_any
from fundusdesk.ui.patients import filing
from fundusdesk.ui.patients.exam_view import ExamView
from fundusdesk.ui.patients.tray import TrayView
from fundusdesk.ui.patients.tray_button import TrayButton
from fundusdesk.ui.widgets.basics import row


class PatientsPage(QWidget):
    photograph_wanted = Signal(int)
    grading_wanted = Signal(int)
    tray_counted = Signal(object, bool)
    """The tray of all days, whatever any list shows, and whether its result is hidden."""

    def __init__(self, desk: Desk, choose_grouping: Callable[[list[Path]], None]) -> None:
        super().__init__()
        self._desk = desk
        self._waiting, self._tray_wanted = 0, False
        self.tray_button = TrayButton(self.open_tray, "tray")
        self.tray_button.setCheckable(True)
        self.worklist = Worklist(desk, "exams", self.tray_button)
        self.worklist.chips["Other"].hide()
        self.worklist.view.setAcceptDrops(True)
        self.view, self.tray = ExamView(desk), TrayView(desk, choose_grouping)
        self._nothing = placeholder(
            "No exams here",
            "Photographs go to their patients by their DICOM tags, or by names such as 123_left "
            "and P-007_OD.\nAny that name no patient wait in a tray on this page.",
        )
        self._faces = QStackedWidget()
        for face in (self._nothing, self.view, self.tray):
            self._faces.addWidget(face)
        self.setLayout(row(self.worklist, self._faces, gap=0))

        self.counter = Refresher(desk.jobs, lambda: (desk.store,), count_tray, self._show_count)
        self.worklist.chosen.connect(self._show_current)
        self.worklist.touched.connect(self._leave_tray)
        self.worklist.view.clicked.connect(self._leave_tray)
        self.worklist.view.dropped.connect(self._give_to_exam)
        self.view.exam_wanted.connect(self.worklist.reveal)
        self.view.grading_wanted.connect(self.grading_wanted)
        self.view.tray_wanted.connect(self.open_tray)
        self.view.photograph_wanted.connect(self.photograph_wanted)
        self.tray.card.photograph_wanted.connect(self.photograph_wanted)
        self.tray.card.settled.connect(self.open_tray)
        self.tray_counted.connect(self.tray_button.show_tray)
        for changed in (desk.records_changed, desk.settings_changed):
            changed.connect(self._show_current)
            changed.connect(self.counter.soon)
        self.counter.now()

    def open_tray(self, photograph_id: int = 0) -> None:
        self._tray_wanted = True
        self.tray.wanted = photograph_id
        self.counter.now()
        self._show_current()

    def showEvent(self, event: QShowEvent) -> None:
        self.worklist.view.setFocus()
        self._show_current()

    def _leave_tray(self) -> None:
        self._tray_wanted = False
        self._show_current()

    def _show_count(self, tray: Tray) -> bool:
        self._waiting = tray.total
        self._tray_wanted &= tray.total > 0
        self.tray_counted.emit(tray, hides_any(self._desk))
        self._show_current()
        return True

    def _show_current(self) -> None:
        if not self.isVisible():
            return
        exam = self._desk.store.exam(self.worklist.current) if self.worklist.current else None
        in_tray = self._waiting > 0 and (self._tray_wanted or not self.worklist.total)
        self._faces.setCurrentWidget(self.tray if in_tray else self.view if exam else self._nothing)
        self.tray_button.setChecked(in_tray)
        self.worklist.show_selection(not in_tray)
        if exam and not in_tray:
            self.view.show_exam(exam)

    def _give_to_exam(self, photograph_ids: list[int], exam_id: int) -> None:
        store = self._desk.store
        exam, photographs = store.exam(exam_id), list(store.photographs(photograph_ids))
        if exam and photographs:
            with self._desk.reporting():
                filing.give(self._desk, photographs, exam)
            self.tray.refresher.now()
