"""The tray: photographs without a patient, and those whose patient is in doubt."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QItemSelectionModel, QSignalBlocker
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from fundusdesk.clinic.photographs import Photograph
from fundusdesk.imaging.files import list_images
from fundusdesk.intake.names import rule_of
from fundusdesk.intake.naming import NamingRule
from fundusdesk.intake.naming_proposal import propose_rule
from fundusdesk.storage.listing import Query, list_ids
from fundusdesk.storage.store import Store
from fundusdesk.ui.background.refreshing import Refresher
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.lists.model import ListModel
from fundusdesk.ui.lists.view import ListView
from fundusdesk.ui.patients.tray_card import TrayCard
from fundusdesk.ui.widgets.basics import Label, column, frame, row, shortcut
from fundusdesk.ui.widgets.status import Banner

_SELECTION = QItemSelectionModel.SelectionFlag


class TrayView(QWidget):
    def __init__(self, desk: Desk, choose_grouping: Callable[[list[Path]], None]) -> None:
        super().__init__()
        self._desk, self._choose_grouping = desk, choose_grouping
        self.wanted = 0
        """The id of a photograph to choose at the next refresh."""
        self._proposals: dict[Path, NamingRule | None] = {}
        self.model = ListModel(desk, "photographs")
        self.view = ListView(self.model, "Tray")
        self.view.setSelectionMode(ListView.SelectionMode.ExtendedSelection)
        self.view.setDragEnabled(True)
        self.card = TrayCard(desk)
        self.proposal = Banner()
        hint = "Drag a photograph onto its exam, or press a key. Shift and Ctrl choose several."
        heading = column(Label("Tray", "title"), Label(hint, "small", wrap=True), gap=2, margin=12)
        waiting = frame(column(heading, self.view, gap=0, margin=1), "left")
        waiting.setFixedWidth(300)
        right = column(self.proposal, self.card, gap=0)
        right.setStretchFactor(self.card, 1)
        self.setLayout(row(waiting, right, gap=0))

        self.refresher = Refresher(
            desk.jobs, lambda: (desk.store, desk.settings.blind), _waiting, self._show
        )
        self.view.selectionModel().selectionChanged.connect(self._show_selected)
        self.card.settled.connect(self.refresher.now)
        desk.records_changed.connect(self._refresh)
        desk.settings_changed.connect(self._refresh)
        for keys, rows in (("J", 1), ("K", -1)):
            shortcut(self, keys, lambda rows=rows: self._step(rows), repeat=True)  # type: ignore[misc]

    def showEvent(self, event: QShowEvent) -> None:
        self._proposals.clear()  # the folders may have grown
        self.refresher.now()
        self.view.setFocus()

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
        selection = self.view.selectionModel()
        with QSignalBlocker(selection):
            self.view.show_ids(ids)
            for number in numbers or [min(place, len(ids) - 1)] * bool(ids):
                selection.setCurrentIndex(self.model.index(number), _SELECTION.Select)
        self.view.viewport().update()
        self._show_selected()
        return bool(ids)

    def _show_selected(self) -> None:
        photographs = [p for p in self._desk.store.photographs(self.view.selected_ids) if p.in_tray]
        self.card.show_photographs(photographs)
        self._offer_rule(photographs[0] if photographs else None)

    def _offer_rule(self, photograph: Photograph | None) -> None:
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
        if folder and rule and rule != rule_of(self._desk.settings.naming, folder):
            layout = "a folder for each patient" if rule.kind == "folder" else f"names like {rule}"
            offer = ("Preview this rule…", lambda: self._choose_grouping([folder]))
            self.proposal.say(f"“{folder.name}” seems to have {layout}.", offer=offer)
        else:
            self.proposal.hide()


def _waiting(store: Store, blind: bool) -> list[int]:
    return list_ids(store, Query(tray=True, order="opened" if blind else "risk"))


def _proposal(folder: Path) -> NamingRule | None:
    return propose_rule(list_images([folder]).images)
