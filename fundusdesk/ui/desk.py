"""What the pages share: the records, the settings, and a way to speak to the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QObject, Signal

from fundusdesk.errors import UserError
from fundusdesk.storage.settings import UserSettings
from fundusdesk.storage.store import Store
from fundusdesk.ui.background.jobs import Jobs
from fundusdesk.ui.background.screening_work import Context
from fundusdesk.ui.widgets.status import Offer


class Desk(QObject):
    records_changed = Signal()
    settings_changed = Signal()
    models_changed = Signal()
    screener_changed = Signal()
    """The model or the threshold that new photographs get."""
    restoring = Signal()
    message = Signal(str, str, object)
    """Its text, its tone, and an Offer or None."""

    def __init__(self, settings: UserSettings, store: Store) -> None:
        super().__init__()
        self.settings = settings
        self.store = store
        self.jobs = Jobs()
        self.jobs.refused.connect(self.complain)

    @property
    def context(self) -> Context:
        assert self.store.folder is not None
        return Context(self.store.folder, self.settings.model, self.settings.who)

    def change_settings(self, **changes: object) -> None:
        self.settings = self.settings.model_copy(update=changes)
        with self.reporting():
            self.settings.save()
        self.settings_changed.emit()

    def use_model(self, name: str) -> None:
        self.change_settings(model=name)
        self.screener_changed.emit()
        self.say(f"New photographs are now screened with {name}. Past results do not change.")

    def say(self, text: str, offer: Offer | None = None) -> None:
        self.message.emit(text, "", offer)

    def complain(self, text: str) -> None:
        self.message.emit(text, "refer", None)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show a failure that the user can mend, and go on."""
        try:
            yield
        except UserError as error:
            self.complain(str(error))

    def close(self) -> None:
        self.jobs.close()
        self.store.close()
