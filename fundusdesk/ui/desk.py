"""What the pages share: the records, the settings, undo, and a way to speak to the user."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from fundusdesk.errors import UserError
from fundusdesk.reports.model_names import model_title
from fundusdesk.services.screeners import Screeners
from fundusdesk.storage.programme import read_programme
from fundusdesk.storage.settings import UserSettings
from fundusdesk.storage.store import Store
from fundusdesk.ui.background.engine import Kept, Opened, Work
from fundusdesk.ui.background.jobs import Job, Jobs
from fundusdesk.ui.widgets.status import Offer

_GRADERS_KEPT = 12


class Desk(QObject):
    records_changed = Signal()
    settings_changed = Signal()
    models_changed = Signal()
    screener_changed = Signal()
    """The model, the device or the threshold that new photographs get."""
    restoring = Signal()
    visits_wanted = Signal(object)
    """An exam, to be shown beside its patient's others."""
    message = Signal(str, str, object)
    """Its text, its tone, and an Offer or None. The next one takes its place."""

    def __init__(self, settings: UserSettings, store: Store) -> None:
        super().__init__()
        self.settings = settings
        self.store = store
        self.jobs = Jobs()
        self.jobs.refused.connect(self.complain)
        self._acts: list[tuple[str, Callable[[], object]]] = []

    @property
    def records(self) -> Path:
        """The open store's folder. The settings may already name the next one."""
        assert self.store.folder is not None
        return self.store.folder

    @property
    def opened_store(self) -> Opened:
        """The store, as an argument of a job in the engine process."""
        return Opened(Store, self.records)

    def on_records(self, service: Work, *arguments: Any) -> Job:
        """Run `service(store, *arguments)` in the engine process."""
        return self.jobs.in_engine(service, self.opened_store, *arguments)

    def with_models(self, service: Work, *arguments: Any) -> Job:
        """Run `service(store, settings, screeners, *arguments)` in the engine process."""
        return self.on_records(service, self.settings, Kept(Screeners), *arguments)

    def change_settings(self, **changes: object) -> None:
        self.settings = self.settings.model_copy(update=changes)
        with self.reporting():
            self.settings.save()
        self.settings_changed.emit()

    def sign_in(self, grader: str) -> None:
        """Nobody can undo the work of whoever was here before. A known name keeps its spelling, or
        "al" could give the second opinion on Al's grades."""
        before = self.settings
        names = (
            before.grader,
            *before.graders,
            *read_programme(self.store.database).second_graders,
        )
        grader = next((name for name in names if name.casefold() == grader.casefold()), grader)
        if grader != before.grader:
            known = dict.fromkeys(filter(None, [grader, before.grader, *before.graders]))
            self.change_settings(grader=grader, graders=list(known)[:_GRADERS_KEPT])
            self.acted_for_good()

    def use_model(self, name: str) -> None:
        self.change_settings(model=name)
        self.screener_changed.emit()
        title = model_title(name)
        self.say(f"New photographs are now screened with {title}. Past results do not change.")

    @property
    def last_act(self) -> str:
        """What `undo` would take back. Blank if nothing."""
        return self._acts[-1][0] if self._acts else ""

    def acted(self, name: str, take_back: Callable[[], object]) -> None:
        """`name` follows "Undone:"."""
        self._acts.append((name, take_back))
        self.records_changed.emit()

    def acted_for_good(self) -> None:
        """Undo must not reach past this to something older."""
        self._acts.clear()
        self.records_changed.emit()

    def undo(self) -> None:
        if not self._acts:
            self.say("There is nothing to undo.")
            return
        name, take_back = self._acts.pop()
        with self.reporting():
            take_back()
            self.say(f"Undone: {name}.")
        self.records_changed.emit()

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
