"""The selector for the model that screens new photographs."""

from PySide6.QtCore import QTimer

from fundusdesk.models.catalogue import DEFAULT_MODEL, list_models
from fundusdesk.reports.model_names import model_title
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Choice


class ModelChoice(Choice):
    def __init__(self, desk: Desk) -> None:
        super().__init__(name="The model for new photographs. Past results never change.")
        self.setMinimumContentsLength(14)
        self._desk = desk
        self.activated.connect(self._chosen)
        desk.models_changed.connect(self._list)
        desk.screener_changed.connect(self._list)
        self._list()

    def _list(self) -> None:
        self._models = list_models()
        if (wanted := self._desk.settings.model) not in self._models:
            self._desk.change_settings(model=DEFAULT_MODEL)
            QTimer.singleShot(
                0,
                self,
                lambda: self._desk.complain(
                    f"The model {wanted} is gone. {model_title(DEFAULT_MODEL)} is in use."
                ),
            )
        self.offer([(model_title(name), name) for name in self._models], self._desk.settings.model)

    def _chosen(self) -> None:
        name = self.currentData()
        failures = self._models[name].card.audit_failures
        if failures and not asking.ask(
            self, f"The data of {name} failed its audit.", "\n".join(failures), "Use it anyway"
        ):
            self.choose(self._desk.settings.model)
        elif name != self._desk.settings.model:
            self._desk.use_model(name)
