"""Dialogs: a base for ours, questions, file choosers, and opening a file elsewhere."""

import os
import sys
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QWidget

from fundusdesk.errors import UserError
from fundusdesk.outputs import Kind, require_outputs
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.widgets.basics import Button, Label, Part, column, row


class Dialog(QDialog):
    """Shown with `open`, so that nothing waits on it, and deleted when it closes."""

    def __init__(self, parent: QWidget, title: str, width: int = 460) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(width)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.error = Label(role="error", wrap=True)
        self.error.hide()
        self.confirm = Button("", self.accept, "primary")

    def own(self, job: Job) -> None:
        """The job ends with the dialog, and is not heard from again."""
        self.finished.connect(lambda: job.abandon())

    def lay_out(self, *parts: Part, confirm: str = "", beside: Part = 0) -> None:
        """Without `confirm` there is nothing to decide, and only a Close button."""
        close = Button("Cancel" if confirm else "Close", self.reject)
        self.confirm.setText(confirm)
        self.confirm.setDefault(True)
        buttons = row(beside, None, close, *([self.confirm] if confirm else []))
        title = Label(self.windowTitle(), "title")
        self.setLayout(column(title, *parts, self.error, 4, buttons, gap=10, margin=20))


def ask(parent: QWidget | None, question: str, detail: str, *answers: str) -> str:
    """The answer that was clicked, or blank for Cancel, which is the default."""
    box = _box(parent, question, detail)
    buttons = {
        box.addButton(answer, QMessageBox.ButtonRole.AcceptRole): answer for answer in answers
    }
    box.setDefaultButton(box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole))
    box.exec()
    box.deleteLater()
    return next((answer for button, answer in buttons.items() if button is box.clickedButton()), "")


def tell(parent: QWidget | None, what: str, detail: str) -> None:
    box = _box(parent, what, detail)
    box.exec()
    box.deleteLater()


def _box(parent: QWidget | None, title: str, detail: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setWindowTitle("FundusDesk")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{title}\n\n{detail}")
    return box


def choose_folder(parent: QWidget, title: str, start: Path | None = None) -> Path | None:
    chosen = QFileDialog.getExistingDirectory(parent, title, str(start or ""))
    return Path(chosen) if chosen else None


def choose_files(parent: QWidget, title: str, kinds: str = "") -> list[Path]:
    return [Path(name) for name in QFileDialog.getOpenFileNames(parent, title, "", kinds)[0]]


def choose_file(parent: QWidget, title: str, kinds: str) -> Path | None:
    chosen = QFileDialog.getOpenFileName(parent, title, "", kinds)[0]
    return Path(chosen) if chosen else None


def choose_target(parent: QWidget, title: str, name: str, kind: Kind) -> Path | None:
    """Asks again until the file is new, or an earlier one of this kind. It keeps name's suffix."""
    start = Path.home() / name
    while target := _ask_for_target(parent, title, start):
        try:
            require_outputs((target, kind))
        except UserError as error:
            tell(parent, "It cannot be saved there.", str(error))
            start = target.with_name(name)
        else:
            return target
    return None


def _ask_for_target(parent: QWidget, title: str, start: Path) -> Path | None:
    chosen = QFileDialog.getSaveFileName(parent, title, str(start), f"*{start.suffix}")[0]
    if not chosen or chosen.lower().endswith(start.suffix):
        return Path(chosen) if chosen else None
    target = Path(chosen + start.suffix)  # the chooser has not asked about this name
    wanted = not target.exists() or ask(parent, "Replace it?", str(target), "Replace")
    return target if wanted else None


def open_outside(path: Path) -> None:
    """In the system's own program, which must not inherit a frozen app's libraries."""
    from unittest.mock import patch  # slow to import

    theirs = {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH_ORIG", "")}
    with patch.dict(os.environ, theirs if getattr(sys, "frozen", False) else {}):
        QDesktopServices.openUrl(QUrl.fromLocalFile(path))
