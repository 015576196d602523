"""The Due page."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import chain

from PySide6.QtCore import QItemSelectionModel, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHeaderView, QStackedWidget, QTableView, QWidget

from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.clinic.masking import Mask
from fundusdesk.services.due import DUE_TABLE, save_due_list
from fundusdesk.storage.due import DueQuery, due_ids
from fundusdesk.storage.listing import masked_ids
from fundusdesk.storage.store import Store
from fundusdesk.ui.background.refreshing import Refresher
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.due.closing import DayBox, FollowUpButtons
from fundusdesk.ui.due.table import WIDTHS, DueModel, TonePainter
from fundusdesk.ui.lists.chips import Chips
from fundusdesk.ui.lists.placeholder import placeholder
from fundusdesk.ui.masking import mask_of
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Button, Label, column, row

_MOST_SELECTED = 500
_WHOLE_ROW = (
    QItemSelectionModel.SelectionFlag.ClearAndSelect | QItemSelectionModel.SelectionFlag.Rows
)
_KINDS = {"All": "", "Referrals": "referral", "Retakes": "retake", "Recalls": "recall"}

type _Answer = tuple[DueQuery, dict[Outcome, list[int]]]


class DuePage(QWidget):
    exam_wanted = Signal(int)

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._chosen = "All"
        self._query = DueQuery("")
        self.refresher = Refresher(
            desk.jobs, lambda: (desk.store, self.day.day, mask_of(desk)), _answer, self._show
        )
        self.chips = Chips(_KINDS, self.choose)
        self.day = DayBox("List what is due by this day")
        self.day.dateChanged.connect(self.refresher.now)
        self.save = Button("Save list…", self.save_list, icon="tray-arrow-down")
        self.hidden = Label(role="muted")
        self.buttons = FollowUpButtons(desk)
        self._open = Button("Open the exam", self._open_exam)
        self.model = DueModel(desk)
        self.table = _table(self.model)
        self.table.selectionModel().selectionChanged.connect(self._show_current)
        self.table.activated.connect(self._open_exam)
        self._nothing = placeholder(
            "Nothing is due",
            "Referrals are listed until they are seen or closed, retakes until they are taken,\n"
            "and recalls from their day on. Choose a later day to see who to invite.",
        )
        self._blind = placeholder("Blind is on", "This list would give the results away.")
        self._faces = QStackedWidget()
        for face in (self._nothing, self._blind, self.table):
            self._faces.addWidget(face)
        self.setLayout(
            column(
                row(*self.chips.values(), None, Label("Due by", "muted"), self.day, self.save),
                self._faces,
                row(self.hidden, None, self.buttons, self._open),
                gap=10,
                margin=16,
            )
        )
        desk.records_changed.connect(self._refresh)
        desk.settings_changed.connect(self._refresh)

    @property
    def current(self) -> int | None:
        index = self.table.currentIndex()
        return self.model.ids[index.row()] if index.isValid() else None

    def choose(self, name: str) -> None:
        self._chosen = name
        self.model.show_ids([], "")
        self.refresher.now()

    def save_list(self) -> None:
        query = self._query
        if self.save.isEnabled() and (
            target := asking.choose_target(self, "Save the list", f"due {query.on}.xlsx", DUE_TABLE)
        ):
            job = self._desk.on_records(save_due_list, query, target)
            offer = ("Open", partial(asking.open_outside, target))
            job.on(done=lambda _: self._desk.say(f"Saved {target}.", offer))

    def showEvent(self, event: QShowEvent) -> None:
        self.model.show_ids([], "")  # what it last held may be hidden from whoever is here now
        self.refresher.now()
        self.table.setFocus()

    def _refresh(self) -> None:
        if self.isVisible():
            self.refresher.soon()

    def _show(self, answer: _Answer) -> bool:
        (query, owing), kind = answer, _KINDS[self._chosen]
        counts: Counter[str] = Counter()
        for outcome, own in owing.items():
            counts.update({outcome.kind: len(own), "": len(own)})
        self.chips.show_counts({name: counts[k] for name, k in _KINDS.items()}, self._chosen)
        wanted = tuple(outcome for outcome in owing if kind in ("", outcome.kind))
        self._query = replace(query, outcomes=wanted)
        ids = [exam_id for outcome in wanted for exam_id in owing[outcome]]
        self._show_rows(ids, query.on)
        empty = self._blind if self._desk.settings.blind else self._nothing
        self._faces.setCurrentWidget(self.table if ids else empty)
        self.save.setEnabled(bool(ids))
        left_out = f"Left out until you give your second opinion: {len(query.without):,}."
        self.hidden.say(left_out * bool(query.without))
        self._show_current()
        return bool(ids)

    def _show_rows(self, ids: list[int], on: str) -> None:
        """The open row stays open, or else the one that has taken its place."""
        current, place = self.current, max(0, self.table.currentIndex().row())
        scrolled, same = self.table.verticalScrollBar().value(), ids == self.model.ids
        self.model.show_ids(ids, on)
        if ids and not same:
            place = ids.index(current) if current in ids else min(place, len(ids) - 1)
            self.table.selectionModel().setCurrentIndex(self.model.index(place, 0), _WHOLE_ROW)
            self.table.verticalScrollBar().setValue(scrolled)

    def _show_current(self) -> None:
        selected = self.table.selectionModel().selection()
        runs = [range(r.top(), r.bottom() + 1) for r in map(selected.at, range(selected.count()))]
        if (count := sum(map(len, runs))) > _MOST_SELECTED:
            self._desk.say(f"At most {_MOST_SELECTED} rows can be closed at a time.")
            runs = []
        ids = [self.model.ids[number] for number in sorted(chain.from_iterable(runs))]
        self.buttons.show_exams(list(self._desk.store.exams(ids)))
        self._open.setVisible(count == 1)

    def _open_exam(self) -> None:
        if self.current:
            self.exam_wanted.emit(self.current)


def _answer(store: Store, on: str, mask: Mask) -> _Answer:
    outcomes = () if mask.blind else tuple(Outcome)
    query = DueQuery(on, outcomes, masked_ids(store, "exams", mask))
    return query, due_ids(store, query)


def _table(model: DueModel) -> QTableView:
    table = QTableView()
    table.setAccessibleName("Due")
    table.setProperty("role", "due")
    table.setModel(model)
    table.setItemDelegate(TonePainter(table))
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setTabKeyNavigation(False)
    table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    table.setSelectionMode(QTableView.SelectionMode.ExtendedSelection)
    rows, columns = table.verticalHeader(), table.horizontalHeader()
    rows.hide()
    rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    rows.setDefaultSectionSize(32)
    columns.setStretchLastSection(True)
    columns.setHighlightSections(False)
    columns.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
    for place, width in enumerate(WIDTHS.values()):
        table.setColumnWidth(place, width or 200)
    return table
