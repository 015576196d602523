"""The bar above every page: the tabs, the tray's count, and what can be done from anywhere."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFrame, QMenu

from fundusdesk.folders import ICON
from fundusdesk.ui.patients.tray_button import TrayButton
from fundusdesk.ui.widgets.basics import Button, Label, row, shortcut


class TopBar(QFrame):
    page_wanted = Signal(int)
    tray_wanted = Signal()
    find_wanted = Signal()
    export_wanted = Signal()

    def __init__(self, pages: Sequence[str], open_menu: QMenu, main_menu: QMenu) -> None:
        super().__init__()
        self.setProperty("role", "bar")
        icon = Label()
        icon.setPixmap(QIcon(str(ICON)).pixmap(26))
        self.tabs = [
            Button(name, partial(self.page_wanted.emit, n), "tab", tip=f"Ctrl+{n + 1}")
            for n, name in enumerate(pages)
        ]
        for number, tab in enumerate(self.tabs, 1):
            tab.setCheckable(True)
            shortcut(self, f"Ctrl+{number}", tab.click)
        self.tray = TrayButton(self.tray_wanted.emit, "pill")
        find = Button("Find patient", self.find_wanted.emit, icon="magnify", tip="Ctrl+K")
        hides = "Hide the model's result until you have graded (Ctrl+B)"
        self.blind = Button("Blind", icon="eye-off-outline", tip=hides)
        self.blind.setCheckable(True)
        opening = Button("Open", icon="folder-open-outline")
        opening.setMenu(open_menu)
        export = Button("Export…", self.export_wanted.emit, "primary", "tray-arrow-up", "Ctrl+E")
        more = Button("", role="quiet", icon="menu", tip="Menu")
        more.setMenu(main_menu)
        for key, button in {"T": self.tray, "K": find, "B": self.blind, "E": export}.items():
            shortcut(self, f"Ctrl+{key}", button.click)
        left = (12, icon, Label("FundusDesk", "brand"), 18, row(*self.tabs, gap=0), self.tray)
        self.setLayout(row(*left, None, find, self.blind, opening, export, more, 8))

    def show_page(self, number: int) -> None:
        for index, tab in enumerate(self.tabs):
            tab.setChecked(index == number)
