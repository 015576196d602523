"""A list with one open row, which stays open and in its place while the records change."""

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QFrame, QLayout

from fundusdesk.storage.listing import Kind
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.lists.model import ListModel
from fundusdesk.ui.lists.view import ListView
from fundusdesk.ui.widgets.basics import Label, column


class Listed(QFrame):
    chosen = Signal(object)
    """An id, or None."""
    refreshed = Signal()
    touched = Signal()
    """Someone chose a row."""

    def __init__(self, desk: Desk, kind: Kind, name: str) -> None:
        super().__init__()
        self.setProperty("role", "left")
        self._desk = desk
        self.current: int | None = None
        self._anchored = False
        """Once a row is open it stays open: a key must not grade a photograph that just slid in."""
        self._last_row = 0
        self._nothing = Label("Nothing matches.", "muted")
        self._nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._nothing.hide()
        self.model = ListModel(desk, kind)
        self.view = ListView(self.model, name)
        self.view.selectionModel().currentRowChanged.connect(self._row_changed)

    def lay_out(self, controls: QLayout, width: int) -> None:
        self.setFixedWidth(width)
        self.setLayout(column(controls, self._nothing, self.view, gap=0, margin=1))

    def reveal(self, wanted: int) -> None:
        self._anchored = True
        self.touched.emit()
        self._choose(wanted)
        if wanted in self.model.ids:
            self._select_row(self.model.ids.index(wanted), scroll=True)
        else:
            self._make_room_for(wanted)

    def after_current(self) -> list[int]:
        """The rest of the list, and then its start."""
        ids = self.model.ids
        split = ids.index(self.current) + 1 if self.current in ids else self._last_row
        return ids[split:] + ids[:split]

    @property
    def following(self) -> int | None:
        """The row below the open one."""
        return next(iter(self.model.ids[self._last_row + 1 : self._last_row + 2]), None)

    def step(self, rows: int) -> None:
        if self.model.ids:
            target = self._last_row + rows - (rows > 0 and not self.view.currentIndex().isValid())
            self.reveal(self.model.ids[max(0, min(target, len(self.model.ids) - 1))])

    def _make_room_for(self, wanted: int) -> None:
        """It is open, but not listed."""
        raise NotImplementedError

    def _show_ids(self, ids: list[int], *, lingering: bool = False) -> None:
        """With `lingering`, the open row stays open even if it is not among them."""
        self._nothing.setVisible(not ids)
        self.view.show_ids(ids)
        if self._anchored and self.current in ids:
            self._select_row(ids.index(self.current), scroll=False)
        elif not (self._anchored and lingering):
            self._choose(ids[0] if ids else None)
            self._anchored = bool(ids)
            if ids:
                self._select_row(0, scroll=True)
        self.refreshed.emit()

    def _select_row(self, number: int, *, scroll: bool) -> None:
        self._last_row = number
        self.view.setAutoScroll(scroll)
        self.view.setCurrentIndex(self.model.index(number))
        self.view.setAutoScroll(True)

    def _row_changed(self, index: QModelIndex) -> None:
        if index.isValid() and self.model.ids[index.row()] != self.current:
            self._anchored = True
            self.touched.emit()
            self._last_row = index.row()
            self._choose(self.model.ids[index.row()])

    def _choose(self, wanted: int | None) -> None:
        if wanted != self.current:
            self.current = wanted
            self.chosen.emit(wanted)
