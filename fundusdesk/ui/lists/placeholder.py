"""What a page shows while its list is empty."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from fundusdesk.ui.widgets.basics import Label, column, frame


def placeholder(title: str, hint: str) -> QWidget:
    labels = (Label(title, "title"), Label(hint, "muted"))
    for label in labels:
        label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return frame(column(None, *labels, None))
