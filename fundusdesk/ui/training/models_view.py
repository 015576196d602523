"""The models on this PC: their cards, and importing, exporting and removing them."""

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from fundusdesk.errors import UserError
from fundusdesk.models import catalogue
from fundusdesk.outputs import MODEL
from fundusdesk.reports.model_names import model_title
from fundusdesk.saving import save_bytes
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Button, Label, Table, column, row


class ModelsView(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.table = Table(["Model", "MB", "On its test data", "What it is"])
        self.table.setMaximumHeight(170)
        self._card = QPlainTextEdit(readOnly=True)
        self._figures = Table(["Figure", "Value (95% interval)", "Measured on"])
        self.remove = Button("Remove…", self._remove)
        buttons = row(
            Label("Models", "title"),
            None,
            Button("Import…", self.import_model),
            Button("Export…", self.export_model),
            self.remove,
        )
        card = row(self._card, self._figures, gap=10)
        card.setStretch(0, 2)
        card.setStretch(1, 3)
        self.setLayout(column(buttons, self.table, card, gap=10, margin=22))
        self.table.itemSelectionChanged.connect(self._show_card)
        desk.models_changed.connect(self._list)
        desk.screener_changed.connect(self._list)
        self._list()

    def import_model(self) -> None:
        if path := asking.choose_file(self, "Import a model", f"Models (*{catalogue.SUFFIX})"):
            self._desk.jobs.in_engine(catalogue.add_model, path).on(done=self._imported)

    def export_model(self) -> None:
        name = self._selected()
        if path := asking.choose_target(self, "Export the model", name + catalogue.SUFFIX, MODEL):
            with self._desk.reporting():
                save_bytes(path, self._models[name].standalone_bytes())
                self._desk.say(f"Saved {path}.")

    def _imported(self, name: str) -> None:
        self._desk.models_changed.emit()
        self._desk.say(f"Imported {name}. Choose it under Model to screen with it.")

    def _selected(self) -> str:
        return list(self._models)[max(0, min(self.table.currentRow(), len(self._models) - 1))]

    def _list(self) -> None:
        self._models, current = catalogue.list_models(), self._desk.settings.model
        self.table.fill(
            [
                (
                    model_title(name) + " · in use" * (name == current),
                    f"{m.path.stat().st_size / 1e6:.1f}",
                    m.card.headline,
                    m.card.description,
                )
                for name, m in self._models.items()
            ]
        )
        self.table.selectRow(list(self._models).index(current) if current in self._models else 0)
        self._show_card()

    def _show_card(self) -> None:
        card = self._models[self._selected()].card
        self._card.setPlainText("\n\n".join(card.about()))
        self._figures.fill([(figure.name, figure.text, figure.data) for figure in card.figures])
        self.remove.setEnabled(self._selected() not in catalogue.BUNDLED_MODELS)

    def _remove(self) -> None:
        name = self._selected()
        with self._desk.reporting():
            if name == self._desk.settings.model:
                raise UserError(f"{name} is in use. Choose another model first.")
            if asking.ask(self, f"Remove {name}?", "Its past results stay on record.", "Remove"):
                catalogue.remove_model(name)
                self._desk.models_changed.emit()
