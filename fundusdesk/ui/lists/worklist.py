"""A worklist of photographs or exams: its filters, its order and its selection."""

from dataclasses import replace
from datetime import date

from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QGridLayout, QLineEdit, QWidget

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.masking import Mask
from fundusdesk.storage.listing import Kind, Query, count_results, list_ids, masked_ids
from fundusdesk.storage.store import Store
from fundusdesk.ui.background.refreshing import Refresher
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.lists.chips import Chips
from fundusdesk.ui.lists.listed import Listed
from fundusdesk.ui.masking import mask_of
from fundusdesk.ui.widgets.basics import Button, Choice, column, frame, row, shortcut

_FILTERS = {
    "All": (),
    "Refer": (Result.REFER,),
    "Ungradable": (Result.UNGRADABLE,),
    "Check": (Result.CHECK,),
    "Routine": (Result.ROUTINE,),
    "Other": (Result.NOT_FUNDUS, Result.ERROR),
}

type _Answer = tuple[list[int], dict[str, int], int]
"""The rows, the count for each filter, and how many are in scope."""


class Worklist(Listed):
    def __init__(self, desk: Desk, kind: Kind, *above: QWidget) -> None:
        super().__init__(desk, kind, "Worklist")
        self._kind = kind
        self.total = 0
        """Rows in scope, whatever the filters hide."""
        self._imports: tuple[int, ...] = ()
        self._filter = "All"
        self._followed: int | None = None
        self._held: set[int] = set()
        """Rows that keep their place, or stay open, whatever their results now are."""
        self._refresher = Refresher(desk.jobs, self._question, _answer, self._show)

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
        self.chips = Chips(_FILTERS, self.set_filter)
        grid = QGridLayout()
        grid.setSpacing(5)
        grid.setContentsMargins(0, 0, 0, 0)
        for number, chip in enumerate(self.chips.values()):
            grid.addWidget(chip, *divmod(number, 3))
        self._chip_box = frame(grid)
        controls = column(
            *above,
            row(self.scope, self.order),
            row(self.search, self.unreviewed),
            self._chip_box,
            margin=12,
        )
        self.lay_out(controls, 318)
        if kind == "exams":
            self._nothing.setText("No exam matches.\nFind patient also searches the register.")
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

    def _make_room_for(self, wanted: int) -> None:
        """Drop the filters that hide it."""
        self.widen("all")

    def _question(self) -> tuple[Store, Query, Query, Mask]:
        return self._desk.store, self.query, self.scope_query, mask_of(self._desk)

    def _show(self, answer: _Answer) -> bool:
        ids, counts, self.total = answer
        self.chips.show_counts(counts, self._filter)
        self._chip_box.setVisible(not self._desk.settings.blind)
        if self._held:
            held = self._held.intersection(ids, self.model.ids)
            places = [(place, one) for place, one in enumerate(self.model.ids) if one in held]
            ids = [one for one in ids if one not in held]
            for place, one in places:
                ids.insert(place, one)
        # A photograph that was just graded stays open, though the filters no longer list it.
        self._show_ids(ids, lingering=self.current in {*self._held, self._followed})
        return bool(ids)


def _answer(store: Store, query: Query, scope: Query, mask: Mask) -> _Answer:
    masked = replace(query, masked=masked_ids(store, query.kind, mask))
    results = count_results(store, masked)
    counts = {name: sum(results[result] for result in own) for name, own in _FILTERS.items()}
    counts["All"] = (count_results(store, query) if masked.masked else results).total()
    narrowed = query.search or query.unreviewed
    total = count_results(store, scope).total() if narrowed else counts["All"]
    return list_ids(store, masked), counts, total
