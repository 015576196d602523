"""The Screening page: ties the worklist, the viewer and the review to one photograph."""

from collections.abc import Callable

from PySide6.QtWidgets import QStackedWidget

from fundusdesk.records.listing import first_unreviewed
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.screening.batches import Batches
from fundusdesk.ui.screening.empty import EmptyState
from fundusdesk.ui.screening.result_panel import ResultPanel
from fundusdesk.ui.screening.review import ReviewPanel
from fundusdesk.ui.screening.viewer import Viewer
from fundusdesk.ui.widgets.basics import frame, row, shortcut
from fundusdesk.ui.widgets.status import ProgressStrip
from fundusdesk.ui.widgets.worklist import Worklist


class ScreeningPage(QStackedWidget):
    def __init__(self, desk: Desk, batches: Batches, choose_folder: Callable[[], None]) -> None:
        super().__init__()
        self._desk, self._batches = desk, batches
        self.worklist = Worklist(desk, "photographs")
        self.viewer = Viewer(desk)
        self.review = ReviewPanel(
            desk, lambda: not self.viewer.canvas.image.isNull(), self.next_unreviewed
        )
        self.result = ResultPanel(desk, self.review)
        self.empty = EmptyState(
            desk, batches.open, choose_folder, lambda: self.worklist.widen("all")
        )
        self.progress = ProgressStrip(batches.cancel)
        self.progress.setContentsMargins(12, 8, 12, 8)
        self.worklist.layout().addWidget(self.progress)  # type: ignore[union-attr]
        self._work = frame(row(self.worklist, self.viewer, self.result, gap=0))
        self.addWidget(self.empty)
        self.addWidget(self._work)

        self.worklist.chosen.connect(self._show_current)
        self.worklist.refreshed.connect(self._choose_face)
        self.result.bars.picked.connect(self.viewer.show_finding)
        self.review.taken_back.connect(self.worklist.reveal)
        batches.progressed.connect(self._report)
        batches.ended.connect(self.progress.finish)
        desk.records_changed.connect(self._show_current)
        desk.settings_changed.connect(self._show_current)
        shortcut(self._work, "Down J", lambda: self.worklist.step(1), repeat=True)
        shortcut(self._work, "Up K", lambda: self.worklist.step(-1), repeat=True)
        self.empty.refresh()
        self.worklist.refresh()
        self._show_current()

    def next_unreviewed(self) -> None:
        others = [
            other for other in self.worklist.after_current() if other != self.worklist.current
        ]
        if (found := first_unreviewed(self._desk.store, others)) is not None:
            self.worklist.reveal(found)
        else:
            self._desk.say("No other photograph in this list needs a grade.")

    def _show_current(self) -> None:
        current = self.worklist.current
        photograph = self._desk.store.photograph(current) if current else None
        self.viewer.show_photograph(photograph)
        self.result.show_photograph(photograph)

    def _report(self, event: object) -> None:
        self.progress.report(event)
        self._choose_face()

    def _choose_face(self) -> None:
        working = self.worklist.total or self._batches.busy
        face = self._work if working else self.empty
        if face is not self.currentWidget():
            self.empty.refresh()
            self.setCurrentWidget(face)
            self.worklist.view.setFocus()
