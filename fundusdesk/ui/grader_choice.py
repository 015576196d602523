"""Who is at the window. Graders often share one PC, and each signs their own work."""

from functools import partial

from PySide6.QtWidgets import QInputDialog, QMenu

from fundusdesk.clinic.patients import MAX_NAME
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets.basics import Button

_LONGEST_SHOWN = 28


class GraderChoice(Button):
    def __init__(self, desk: Desk) -> None:
        super().__init__("", role="quiet", icon="account-edit-outline", tip="Who is grading")
        self._desk = desk
        self.names = QMenu(self)
        self.setMenu(self.names)
        self.names.aboutToShow.connect(self._list)
        desk.settings_changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        self.setText(f"Signed in as {_menu_text(self._desk.settings.who)}")

    def _list(self) -> None:
        settings = self._desk.settings
        self.names.clear()
        for name in settings.graders:
            if name != settings.who:
                self.names.addAction(_menu_text(name), partial(self._desk.sign_in, name))
        self.names.addAction("Someone else…", self._ask)

    def _ask(self) -> None:
        name, given = QInputDialog.getText(self, "FundusDesk", "Your name, to sign your grades:")
        if given and name.strip():
            self._desk.sign_in(name.strip()[:MAX_NAME])


def _menu_text(name: str) -> str:
    return name[:_LONGEST_SHOWN].replace("&", "&&")
