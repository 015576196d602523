"""The tray: photographs without a patient, and those whose patient is in doubt."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from fundusdesk.clinic.photographs import Photograph
from fundusdesk.imaging.parts import list_photographs
from fundusdesk.intake.names import rule_of
from fundusdesk.intake.naming import NamingRule
from fundusdesk.intake.naming_proposal import propose_rule
from fundusdesk.storage.listing import Order, Query, list_ids
from fundusdesk.storage.store import Store
from fundusdesk.ui.background.refreshing import Refresher
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.lists.model import ListModel
from fundusdesk.ui.lists.view import ListView
from fundusdesk.ui.masking import hides_any
from fundusdesk.ui.patients.tray_card import Proposal, TrayCard
from fundusdesk.ui.widgets.basics import Choice, Label, column, frame, row, shortcut


class TrayView(QWidget):
    def __init__(self, desk: Desk, choose_grouping: Callable[[list[Path]], None]) -> None:
        super().__init__()
        self._desk = desk
        self.wanted = 0
        """The id of a photograph to choose at the next refresh."""
        self._proposals: dict[Path, NamingRule | None] = {}
        self.model = ListModel(desk, "photographs")
        self.view = ListView(self.model, "Tray")
        self.view.setSelectionMode(ListView.SelectionMode.ExtendedSelection)
        self.view.setDragEnabled(True)
        self.card = TrayCard(desk)
        self.order = Choice([("Highest risk", "risk"), ("As opened", "opened")], "Order")
        self.order.setMinimumContentsLength(10)
        hint = "Drag a photograph onto its exam, or press a key. Shift and Ctrl choose several."
        heading = column(
            row(Label("Tray", "title"), None, self.order),
            Label(hint, "small", wrap=True),
            gap=6,
            margin=12,
        )
        waiting = frame(column(heading, self.view, gap=0, margin=1), "left")
        waiting.setFixedWidth(300)
        self.setLayout(row(waiting, self.card, gap=0))

        self.refresher = Refresher(desk.jobs, self._question, list_ids, self._show)
        self.order.activated.connect(self.refresher.now)
        self.card.grouping_wanted.connect(lambda folder: choose_grouping([folder]))
        self.view.selectionModel().selectionChanged.connect(self._show_selected)
        self.card.settled.connect(self.refresher.now)
        desk.records_changed.connect(self._refresh)
        desk.settings_changed.connect(self._refresh)
        shortcut(self, "J", lambda: self._step(1), repeat=True)
        shortcut(self, "K", lambda: self._step(-1), repeat=True)

    def showEvent(self, event: QShowEvent) -> None:
        self._proposals.clear()  # the folders may have grown
        self.refresher.now()
        self.view.setFocus()

    def _question(self) -> tuple[Store, Query]:
        order: Order = "opened" if hides_any(self._desk) else self.order.currentData()
        return self._desk.store, Query(tray=True, order=order)

    def _refresh(self) -> None:
        if self.isVisible():
            self.refresher.soon()

    def _step(self, rows: int) -> None:
        self.view.selectRow(max(0, self.view.currentIndex().row() + rows))

    def _show(self, ids: list[int]) -> bool:
        """What was chosen stays chosen. Once it is settled, the next takes its place."""
        chosen, place = set(self.view.selected_ids), max(0, self.view.currentIndex().row())
        chosen, self.wanted = {self.wanted} if self.wanted else chosen, 0
        numbers = [number for number, one in enumerate(ids) if one in chosen]
        with QSignalBlocker(self.view.selectionModel()):
            self.view.show_ids(ids)
            self.view.select_rows(numbers or [min(place, len(ids) - 1)] * bool(ids))
        self._show_selected()
        return bool(ids)

    def _show_selected(self) -> None:
        photographs = [p for p in self._desk.store.photographs(self.view.selected_ids) if p.in_tray]
        self.card.show_photographs(
            photographs, self._rule_for(photographs[0] if photographs else None)
        )

    def _rule_for(self, photograph: Photograph | None) -> Proposal | None:
        """None until it has been worked out."""
        folder = None
        if photograph and not photograph.patient:
            opened = (f for f in self._desk.settings.recent if f in photograph.path.parents)
            folder = next(opened, photograph.path.parent)
        if folder and folder not in self._proposals:
            self._proposals[folder] = None

            def done(rule: NamingRule | None) -> None:
                self._proposals[folder] = rule
                self._show_selected()

            self._desk.jobs.in_thread(_proposal, folder).on(done=done, refused=lambda _: None)
        rule = folder and self._proposals[folder]
        new = folder and rule != rule_of(self._desk.settings.naming, folder)
        return Proposal(folder, rule) if folder and rule and new else None


def _proposal(folder: Path) -> NamingRule | None:
    return propose_rule(list_photographs([folder]).images)
