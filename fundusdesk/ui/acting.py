"""What every act on the records needs: a name to sign it with, and a way back."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QInputDialog, QWidget

from fundusdesk.clinic.patients import MAX_NAME
from fundusdesk.ui.desk import Desk


def has_name(parent: QWidget, desk: Desk) -> bool:
    """Asks for one if need be. Shared records need each grader's own: a login may be a room's."""
    if desk.settings.shared_folder and not desk.settings.grader:
        name, _ = QInputDialog.getText(parent, "FundusDesk", "Your name, to sign your grades:")
        desk.change_settings(grader=name.strip()[:MAX_NAME])
        return bool(name.strip())
    return True


def announce(desk: Desk, act: str, take_back: Callable[[], object]) -> None:
    """Say what was done, with a button that undoes it."""
    desk.acted(act, take_back)
    desk.say(f"{act[0].upper()}{act[1:]}.", ("Undo", partial(_undo_if_last, desk, act)))


def _undo_if_last(desk: Desk, act: str) -> None:
    if desk.last_act == act:
        desk.undo()
    else:
        desk.say("Other changes have been made since. Ctrl+Z takes them back, the latest first.")
