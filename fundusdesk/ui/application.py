"""Start Qt, open the records, and show the window."""

import logging
import os
import signal
import sys
import threading
from functools import partial
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QCoreApplication
from PySide6.QtGui import QGuiApplication, QIcon
from PySide6.QtWidgets import QApplication, QWidget

from fundusdesk.errors import UserError, explain
from fundusdesk.folders import ICON
from fundusdesk.logs import log_file
from fundusdesk.storage.backups import set_aside
from fundusdesk.storage.database import DamagedStoreError
from fundusdesk.storage.settings import UserSettings
from fundusdesk.storage.store import Store
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.upgrading import upgrade_shown
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.window import MainWindow

_SIZE = (1366, 800)

_apologising = threading.Lock()


def start_without_window() -> None:
    """Enough of Qt to draw reports. Only on Linux do fonts work without a display."""
    if QCoreApplication.instance() is None:
        QGuiApplication(
            ["FundusDesk", *(["-platform", "offscreen"] if sys.platform == "linux" else [])]
        )


def start_application() -> QApplication:
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, displays)):
        raise UserError("There is no display for the window. `fundusdesk screen` needs none.")
    application = QApplication.instance() or QApplication(["FundusDesk"])
    assert isinstance(application, QApplication)
    application.setStyle("Fusion")
    application.setWindowIcon(QIcon(str(ICON)))
    application.setDesktopFileName("fundusdesk")
    return application


def open_window(paths: list[Path]) -> MainWindow | None:
    """None if the records cannot be opened. The user has been told why."""
    try:
        settings = UserSettings.load()
        store = _open_store(settings)
    except UserError as error:
        asking.tell(None, "FundusDesk cannot start.", str(error))
        return None
    if store is None:
        return None
    window = MainWindow(Desk(settings, store))
    window.desk.jobs.crashed.connect(partial(_apologise, window))
    room = window.screen().availableGeometry()
    window.resize(min(_SIZE[0], room.width()), min(_SIZE[1], room.height()))
    window.start(paths)
    if room.width() <= _SIZE[0]:
        window.showMaximized()
    else:
        window.show()
    return window


def run_window(paths: list[Path]) -> int:
    application = start_application()
    sys.excepthook = report_uncaught
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # everything is already saved
    window = open_window(paths)
    if window is None:
        return 1
    try:
        return application.exec()
    finally:
        window.desk.close()


def report_uncaught(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    logging.getLogger(__name__).error("Unexpected error", exc_info=(kind, error, trace))
    _apologise(QApplication.activeWindow(), explain(error))


def _apologise(parent: QWidget | None, cause: str) -> None:
    """Once at a time: an error in painting would otherwise bury the screen in dialogs."""
    if not _apologising.locked():
        with _apologising:
            detail = f"{cause}\n\nWhat was saved is safe. Details for support are in {log_file()}."
            asking.tell(parent, "Something went wrong.", detail)


def _open_store(settings: UserSettings) -> Store | None:
    try:
        with upgrade_shown() as report:
            return settings.open_store(report)
    except DamagedStoreError:
        detail = "They can be set aside, untouched, and the latest sound backup put in their place."
        if not asking.ask(None, "The records are damaged.", detail, "Set aside and restore"):
            return None
    aside, backup = set_aside(settings.store_path)
    restored = (
        f"The backup of {backup.stem} is in use."
        if backup
        else "There was no backup, so the records start empty."
    )
    asking.tell(None, restored, f"The damaged files are in {aside}.")
    return settings.open_store()
