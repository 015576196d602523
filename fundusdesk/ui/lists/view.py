"""The view of a list of photographs or exams, whose rows can be dragged or dropped on."""

import json
from itertools import groupby

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QMimeData, QRect, Qt, Signal
from PySide6.QtGui import (
    QDrag,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QFocusEvent,
    QPainter,
    QPaintEvent,
    QPen,
)
from PySide6.QtWidgets import QHeaderView, QTableView

from fundusdesk.ui.lists.model import ListModel
from fundusdesk.ui.lists.row import ROW_HEIGHT, RowPainter
from fundusdesk.ui.theme import theme

_PHOTOGRAPHS = "application/x-fundusdesk-photographs"


class ListView(QTableView):
    """A table, not a list view: with rows of one height it never visits those out of sight."""

    dropped = Signal(list, int)
    """The ids of the photographs, and that of the row."""

    def __init__(self, model: ListModel, name: str) -> None:
        super().__init__()
        self._model = model
        self._target = QRect()
        self.setProperty("role", "plain")
        self.setAccessibleName(name)
        self.setModel(model)
        self.setItemDelegate(RowPainter(model))
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalScrollBar().setSingleStep(ROW_HEIGHT // 3)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        self.horizontalHeader().hide()
        self.verticalHeader().hide()

    @property
    def selected_ids(self) -> list[int]:
        return [
            self._model.ids[number] for number in sorted(i.row() for i in self.selectedIndexes())
        ]

    def show_ids(self, ids: list[int]) -> None:
        scrolled = self.verticalScrollBar().value()
        self._model.set_ids(ids)
        self.verticalScrollBar().setValue(scrolled)

    def select_rows(self, numbers: list[int]) -> None:
        """In runs: row by row, thousands would take minutes."""
        rows, flags = QItemSelection(), QItemSelectionModel.SelectionFlag
        for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
            run = [self._model.index(number) for _, number in pairs]
            rows.select(run[0], run[-1])
        self.selectionModel().select(rows, flags.ClearAndSelect)
        if numbers:
            self.selectionModel().setCurrentIndex(self._model.index(numbers[0]), flags.NoUpdate)
        self.viewport().update()

    def dragged(self) -> QMimeData:
        content = QMimeData()
        content.setData(_PHOTOGRAPHS, json.dumps(self.selected_ids).encode())
        return content

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Qt would open the first row if none is open, as when the next patient has sat down."""
        self.viewport().update()

    def startDrag(self, actions: Qt.DropAction) -> None:
        drag = QDrag(self)
        drag.setMimeData(self.dragged())
        drag.setPixmap(self.viewport().grab(self.visualRect(self.currentIndex())))
        drag.exec(Qt.DropAction.MoveAction)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(_PHOTOGRAPHS))

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        event.setAccepted(index.isValid())
        self._mark(self.visualRect(index))

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._mark(QRect())

    def dropEvent(self, event: QDropEvent) -> None:
        self._mark(QRect())
        if (index := self.indexAt(event.position().toPoint())).isValid():
            event.accept()
            ids = json.loads(bytes(event.mimeData().data(_PHOTOGRAPHS).data()))
            self.dropped.emit(ids, self._model.ids[index.row()])

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._target.isValid():
            with QPainter(self.viewport()) as painter:
                painter.setPen(QPen(theme.colours.of("accent"), 2))
                painter.drawRect(self._target.adjusted(1, 1, -1, -1))

    def _mark(self, target: QRect) -> None:
        self._target = target
        self.viewport().update()
