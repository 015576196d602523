"""The Screening page: ties the worklist, the viewer and the review to one photograph."""

import time
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QStackedWidget

from fundusdesk.services.screening import Finished
from fundusdesk.storage.listing import first_unreviewed, masked_ids
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.lists.worklist import Worklist
from fundusdesk.ui.masking import mask_of
from fundusdesk.ui.screening.batches import Batches
from fundusdesk.ui.screening.empty import EmptyState
from fundusdesk.ui.screening.result_panel import ResultPanel
from fundusdesk.ui.screening.review import ReviewPanel
from fundusdesk.ui.screening.viewer import Viewer
from fundusdesk.ui.widgets.basics import frame, row, shortcut
from fundusdesk.ui.widgets.status import ProgressStrip

_GLANCE_SECONDS = 1.0


class ScreeningPage(QStackedWidget):
    def __init__(self, desk: Desk, batches: Batches, choose_folder: Callable[[], None]) -> None:
        super().__init__()
        self._desk, self._batches = desk, batches
        self._untouched = False
        self._latest: int | None = None
        self._keys_from = 0.0
        self.worklist = Worklist(desk, "photographs")
        self.viewer = Viewer(desk)
        self.review = ReviewPanel(desk, self._has_been_seen, self.next_unreviewed)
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
        self.worklist.touched.connect(partial(self._set_untouched, False))
        self.review.touched.connect(partial(self._set_untouched, False))
        self.review.touched.connect(self.worklist.hold_current)
        batches.finished.connect(self._open_most_pressing)
        batches.progressed.connect(self._report)
        batches.ended.connect(self.progress.finish)
        desk.records_changed.connect(self._show_current)
        desk.settings_changed.connect(self._show_current)
        shortcut(self._work, "Down J", lambda: self.worklist.step(1), repeat=True)
        shortcut(self._work, "Up K", lambda: self.worklist.step(-1), repeat=True)
        self.empty.refresh()
        self.worklist.refresh()
        self._show_current()

    def show_imports(self, imports: tuple[int, ...]) -> None:
        self._untouched = True
        self.worklist.show_imports(imports)

    def follow(self, photograph_id: int | None) -> None:
        """Show the camera's latest shot, or none, unless someone is at work on another."""
        at_the_camera = self._shows_latest_exam() and not self.worklist.current_is_held
        self._latest = photograph_id
        if self._untouched or at_the_camera:
            self.worklist.follow(photograph_id)
            self._keys_from = time.monotonic() + _GLANCE_SECONDS

    def next_unreviewed(self) -> None:
        others = [
            other for other in self.worklist.after_current() if other != self.worklist.current
        ]
        masked = masked_ids(self._desk.store, "photographs", mask_of(self._desk))
        if (found := first_unreviewed(self._desk.store, others, masked)) is not None:
            self.worklist.reveal(found)
        else:
            self._desk.say("No other photograph in this list needs a grade.")

    def _shows_latest_exam(self) -> bool:
        """A nurse may have gone back to look at the other eye."""
        shown, latest = self.result.photograph, self._desk.store.photograph(self._latest or 0)
        same_exam = shown and latest and shown.exam_id and shown.exam_id == latest.exam_id
        return bool(same_exam) or self.worklist.current in (self._latest, None)

    def _set_untouched(self, untouched: bool, *_: object) -> None:
        self._untouched = untouched

    def _open_most_pressing(self, finished: Finished) -> None:
        """Unless someone is already at work on the list."""
        if self._untouched:
            self.worklist.open_top()
            if finished.seconds > _GLANCE_SECONDS:  # a key may be on its way to the last picture
                self._keys_from = time.monotonic() + _GLANCE_SECONDS

    def _has_been_seen(self) -> bool:
        return not self.viewer.canvas.image.isNull() and time.monotonic() > self._keys_from

    def _show_current(self) -> None:
        current = self.worklist.current
        photograph = self._desk.store.photograph(current) if current else None
        self.viewer.show_photograph(photograph, self.worklist.following)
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
