"""A worklist of photographs or exams: its filters, its order and its selection."""

from collections import Counter
from dataclasses import replace
from datetime import date
from functools import partial

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QLineEdit, QWidget

from fundusdesk.analysis.verdict import Result
from fundusdesk.storage.listing import Kind, Query, count_results, list_ids
from fundusdesk.storage.store import Store
from fundusdesk.ui.background.refreshing import Refresher
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.lists.model import ListModel
from fundusdesk.ui.lists.view import ListView
from fundusdesk.ui.widgets.basics import Button, Choice, Label, column, frame, row, shortcut

_FILTERS = {
    "All": (),
    "Refer": (Result.REFER,),
    "Ungradable": (Result.UNGRADABLE,),
    "Check": (Result.CHECK,),
    "Routine": (Result.ROUTINE,),
    "Other": (Result.NOT_FUNDUS, Result.ERROR),
}


class Worklist(QFrame):
    chosen = Signal(object)
    """An id, or None."""
    refreshed = Signal()
    touched = Signal()
    """Someone chose a row."""

    def __init__(self, desk: Desk, kind: Kind, *above: QWidget) -> None:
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
        self._followed: int | None = None
        self._held: set[int] = set()
        """Rows that keep their place, or stay open, whatever their results now are."""
        self._refresher = Refresher(
            desk.jobs, lambda: (desk.store, self.query, self.scope_query), _answer, self._show
        )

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
        self.view = ListView(self.model, "Worklist")
        self.view.selectionModel().currentRowChanged.connect(self._row_changed)
        controls = column(
            *above,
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
        return self._refresher.settled

    @property
    def current_is_held(self) -> bool:
        return self.current in self._held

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

    def hold_current(self) -> None:
        """If a graded row moved, the next key would pass over those that had been below it."""
        if self.current is not None:
            self._held.add(self.current)

    def follow(self, wanted: int | None) -> None:
        """Open a row that may not be listed yet, or none, and leave the filters alone."""
        self._anchored = True
        self._choose(wanted)
        self._followed = wanted
        self.view.setCurrentIndex(QModelIndex())
        self._refresher.now()

    def show_selection(self, shown: bool) -> None:
        self.model.selection_shown = shown
        self.view.viewport().update()

    def refresh(self) -> None:
        if self._in_use:
            self._refresher.soon()

    def showEvent(self, event: QShowEvent) -> None:
        if self._kind == "exams":
            self._refresher.now()

    def widen(self, scope: str) -> None:
        self.scope.choose(scope)
        self._filter = "All"
        self.unreviewed.setChecked(False)
        self.search.clear()
        self._ask_anew()

    @property
    def _in_use(self) -> bool:
        return self.isVisible() or self._kind == "photographs"

    def _ask_anew(self) -> None:
        self._held.clear()
        if self._in_use:
            self._refresher.now()

    def _show(self, answer: tuple[list[int], Counter[Result], int]) -> bool:
        ids, counts, total = answer
        self.total = total
        for name, results in _FILTERS.items():
            count = sum(counts[result] for result in results or Result)
            self.chips[name].setText(
                f"{name} {count:,}" if count < 10_000 else f"{name} {count // 1000}k"
            )
            self.chips[name].setChecked(name == self._filter)
        self._chip_box.setVisible(not self._desk.settings.blind)
        self._nothing.setVisible(not ids)
        if self._held:
            held = self._held.intersection(ids, self.model.ids)
            places = [(place, one) for place, one in enumerate(self.model.ids) if one in held]
            ids = [one for one in ids if one not in held]
            for place, one in places:
                ids.insert(place, one)
        self.view.show_ids(ids)
        # A photograph that was just graded stays open, though the filters no longer list it.
        lingering = self._anchored and self.current in {*self._held, self._followed}
        if self._anchored and self.current in ids:
            self._select_row(ids.index(self.current), scroll=False)
        elif not lingering:
            self._choose(ids[0] if ids else None)
            self._anchored = bool(ids)
            if ids:
                self._select_row(0, scroll=True)
        self.refreshed.emit()
        return bool(ids)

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


def _answer(store: Store, query: Query, scope: Query) -> tuple[list[int], Counter[Result], int]:
    counts = count_results(store, query)
    narrowed = query.search or query.unreviewed
    return (
        list_ids(store, query),
        counts,
        (count_results(store, scope) if narrowed else counts).total(),
    )
