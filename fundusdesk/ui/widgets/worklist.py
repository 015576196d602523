"""A worklist of photographs or exams: its filters, its order and its selection."""

import time
from collections import Counter
from dataclasses import replace
from datetime import date
from functools import partial

from PySide6.QtCore import QModelIndex, Qt, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QHeaderView, QLineEdit, QTableView

from fundusdesk.analysis.verdict import Result
from fundusdesk.storage.listing import Kind, Query, count_results, list_ids
from fundusdesk.storage.store import Store
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets.basics import Button, Choice, Label, column, frame, row, shortcut
from fundusdesk.ui.widgets.list_model import ListModel
from fundusdesk.ui.widgets.list_row import ROW_HEIGHT, RowPainter

_FILTERS = {
    "All": (),
    "Refer": (Result.REFER,),
    "Ungradable": (Result.UNGRADABLE,),
    "Check": (Result.CHECK,),
    "Routine": (Result.ROUTINE,),
    "Other": (Result.NOT_FUNDUS, Result.ERROR),
}
_CALM_SECONDS = 0.4  # between refreshes while results pour in


class Worklist(QFrame):
    chosen = Signal(object)
    """An id, or None."""
    refreshed = Signal()
    touched = Signal()
    """Someone chose a row."""

    def __init__(self, desk: Desk, kind: Kind) -> None:
        super().__init__()
        self.setProperty("role", "left")
        self.setFixedWidth(318)
        self._desk, self._kind = desk, kind
        self.current: int | None = None
        self.total = 0
        """Rows in scope, whatever the filters hide."""
        self._imports: tuple[int, ...] = ()
        self._filter = "All"
        self._anchored = False
        """Once a row is open it stays open: a key must not grade a photograph that just slid in."""
        self._last_row = 0
        self._job: Job | None = None
        self._stale, self._rested_at = True, 0.0
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._start_query)

        self.scope = Choice(
            [("Today", "today"), ("Last opened", "opened"), ("Everything", "all")], "What to list"
        )
        orders = [
            ("Highest risk", "risk"),
            ("By name", "name"),
            ("As opened", "opened"),
            ("Newest", "newest"),
        ]
        self.order = Choice(orders, "Order")
        self.search = QLineEdit(placeholderText="Patient or file", clearButtonEnabled=True)
        self.unreviewed = Button("To grade", self._ask_anew, tip="Only what no grader has decided")
        self.unreviewed.setCheckable(True)
        for changed in (self.scope.activated, self.order.activated, self.search.textChanged):
            changed.connect(self._ask_anew)
        self.chips = {
            name: Button(name, partial(self.set_filter, name), "chip") for name in _FILTERS
        }
        grid = QGridLayout()
        grid.setSpacing(5)
        grid.setContentsMargins(0, 0, 0, 0)
        for number, chip in enumerate(self.chips.values()):
            chip.setCheckable(True)
            grid.addWidget(chip, *divmod(number, 3))
        self._chip_box = frame(grid)
        self._nothing = Label("Nothing matches.", "muted")
        self._nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._nothing.hide()

        self.model = ListModel(desk, kind)
        self.view = _table_of(self.model)
        self.view.selectionModel().currentRowChanged.connect(self._row_changed)
        controls = column(
            row(self.scope, self.order),
            row(self.search, self.unreviewed),
            self._chip_box,
            margin=12,
        )
        self.setLayout(column(controls, self._nothing, self.view, gap=0, margin=1))
        shortcut(self, "Ctrl+F", self.search.setFocus)
        desk.records_changed.connect(self.refresh)
        desk.settings_changed.connect(self._ask_anew)

    @property
    def query(self) -> Query:
        blind, order = self._desk.settings.blind, self.order.currentData()
        return replace(
            self.scope_query,
            results=() if blind else _FILTERS[self._filter],
            unreviewed=self.unreviewed.isChecked(),
            search=self.search.text().strip(),
            order="opened" if blind and order == "risk" else order,  # risk would give it away
        )

    @property
    def scope_query(self) -> Query:
        """All that is in scope, in the order it was opened: what an export holds."""
        scope = self.scope.currentData()
        today = date.today().isoformat() if scope == "today" else ""
        return Query(self._kind, self._imports if scope == "opened" else None, today)

    @property
    def settled(self) -> bool:
        """No refresh is due or under way."""
        return not self._timer.isActive() and not (self._job and self._job.running)

    def show_imports(self, imports: tuple[int, ...]) -> None:
        self._imports = imports
        self._anchored = False
        self.widen("opened")

    def reveal(self, wanted: int) -> None:
        """Select a row, dropping the filters if they hide it."""
        self._anchored = True
        self.touched.emit()
        self._choose(wanted)
        if wanted in self.model.ids:
            self._select_row(self.model.ids.index(wanted), scroll=True)
        else:
            self.widen("all")

    def after_current(self) -> list[int]:
        """The rest of the list, and then its start."""
        ids = self.model.ids
        split = ids.index(self.current) + 1 if self.current in ids else self._last_row
        return ids[split:] + ids[:split]

    def step(self, rows: int) -> None:
        if self.model.ids:
            target = self._last_row + rows - (rows > 0 and not self.view.currentIndex().isValid())
            self.reveal(self.model.ids[max(0, min(target, len(self.model.ids) - 1))])

    def open_top(self) -> None:
        """At the next refresh, whatever is open now."""
        self._anchored = False
        self._ask_anew()

    def set_filter(self, name: str) -> None:
        self._filter = name
        self.open_top()

    def refresh(self) -> None:
        self._stale = True
        if self.isVisible() or self._kind == "photographs":
            self._schedule()

    def showEvent(self, event: QShowEvent) -> None:
        self._schedule()

    def widen(self, scope: str) -> None:
        self.scope.choose(scope)
        self._filter = "All"
        self.unreviewed.setChecked(False)
        self.search.clear()
        self._ask_anew()

    def _ask_anew(self) -> None:
        self._rested_at = 0
        self._timer.stop()
        self.refresh()

    def _schedule(self) -> None:
        if self._stale and self.settled:
            self._timer.start(int(1000 * max(0, self._rested_at - time.monotonic())))

    def _start_query(self) -> None:
        self._stale = False
        query, started = self.query, time.monotonic()

        def show(answer: tuple[list[int], Counter[Result], int]) -> None:
            if query == self.query:
                self._rested_at = time.monotonic() + max(
                    _CALM_SECONDS * bool(answer[0]), 10 * (time.monotonic() - started)
                )
                self._show(*answer)

        self._job = self._desk.jobs.in_thread(_answer, self._desk.store, query, self.scope_query)
        self._job.on(done=show, ended=lambda _: self._schedule())

    def _show(self, ids: list[int], counts: Counter[Result], total: int) -> None:
        self.total = total
        for name, results in _FILTERS.items():
            count = sum(counts[result] for result in results or Result)
            self.chips[name].setText(
                f"{name} {count:,}" if count < 10_000 else f"{name} {count // 1000}k"
            )
            self.chips[name].setChecked(name == self._filter)
        self._chip_box.setVisible(not self._desk.settings.blind)
        self._nothing.setVisible(not ids)
        scrolled = self.view.verticalScrollBar().value()
        self.model.set_ids(ids)
        self.view.verticalScrollBar().setValue(scrolled)
        # A photograph that was just graded stays open, though "To grade" no longer lists it.
        lingering = self._anchored and self.unreviewed.isChecked()
        if self._anchored and self.current in ids:
            self._select_row(ids.index(self.current), scroll=False)
        elif not lingering:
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


def _table_of(model: ListModel) -> QTableView:
    """A table, not a list view: with rows of one height it never visits those out of sight."""
    view = QTableView()
    view.setProperty("role", "plain")
    view.setAccessibleName("Worklist")
    view.setModel(model)
    view.setItemDelegate(RowPainter(model))
    view.setShowGrid(False)
    view.setTabKeyNavigation(False)
    view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
    view.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
    view.verticalScrollBar().setSingleStep(ROW_HEIGHT // 3)
    view.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
    view.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    view.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
    view.horizontalHeader().hide()
    view.verticalHeader().hide()
    return view


def _answer(store: Store, query: Query, scope: Query) -> tuple[list[int], Counter[Result], int]:
    counts = count_results(store, query)
    narrowed = query.search or query.unreviewed
    return (
        list_ids(store, query),
        counts,
        (count_results(store, scope) if narrowed else counts).total(),
    )
