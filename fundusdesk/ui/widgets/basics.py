"""Small makers of styled widgets. Qt reads text that looks like HTML as HTML; these never do."""

import html
from collections.abc import Callable, Iterable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from fundusdesk.tables import printable
from fundusdesk.ui.theme import theme
from fundusdesk.ui.widgets.icons import glyph_icon

Part = QWidget | QLayout | int | None
"""A number is a gap, and None is stretch."""


class Label(QLabel):
    def __init__(self, text: str = "", role: str = "", *, wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setWordWrap(wrap)
        if wrap:
            self.setMinimumWidth(1)  # one long word, such as a path, must not widen the window
        self.setText(text)

    def setText(self, text: str) -> None:
        super().setText(printable(text))

    def say(self, text: str, tone: str = "") -> None:
        """Show the text, or take no room if there is none."""
        if tone != (self.property("tone") or ""):
            set_tone(self, tone)
        self.setText(text)
        self.setVisible(bool(text))


class Button(QPushButton):
    def __init__(
        self,
        text: str,
        action: Callable[[], object] | None = None,
        role: str = "",
        icon: str = "",
        tip: str = "",
    ) -> None:
        super().__init__(text.replace("&", "&&"))
        self.setProperty("role", role)
        self.setToolTip(tip_text(tip))
        self.setAccessibleName(text or tip)
        self.setAutoDefault(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keys with the worklist
        self._icon, self._action = icon, action
        self.clicked.connect(self._act)
        if icon:
            self._paint_icon()
            theme.changed.connect(self._paint_icon)

    def _act(self) -> None:
        if self._action:
            self._action()

    def _paint_icon(self) -> None:
        colours = theme.colours
        colour = colours.on_accent if self.property("role") == "primary" else colours.muted
        self.setIcon(glyph_icon(self._icon, colour, colours.muted))


class Choice(QComboBox):
    """A drop-down list of (text, value)."""

    def __init__(self, options: Iterable[tuple[str, object]] = (), name: str = "") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)
        self.offer(options)

    def offer(self, options: Iterable[tuple[str, object]], chosen: object = None) -> None:
        self.clear()
        for text, value in options:
            self.addItem(text, value)
        self.choose(chosen)

    def choose(self, value: object) -> None:
        self.setCurrentIndex(max(0, self.findData(value)))


class Table(QTableWidget):
    def __init__(self, header: Sequence[str] = ()) -> None:
        super().__init__()
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(27)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.fill([], header)

    def fill(
        self, rows: Sequence[Sequence[object]], header: Sequence[str] = (), editable: int = -1
    ) -> None:
        if header:
            self.setColumnCount(len(header))
            self.setHorizontalHeaderLabels(list(header))
        self.setRowCount(len(rows))
        for number, cells in enumerate(rows):
            for place, cell in enumerate(cells):
                item = QTableWidgetItem(printable(str(cell)))
                if place != editable:
                    item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
                self.setItem(number, place, item)
        self.horizontalHeader().resizeSections(QHeaderView.ResizeMode.ResizeToContents)
        for place in range(self.columnCount() - 1):
            self.setColumnWidth(place, min(420, self.columnWidth(place) + 14))

    def cell(self, number: int, place: int) -> QTableWidgetItem:
        item = self.item(number, place)
        assert item is not None
        return item


def tip_text(text: str) -> str:
    return text and f"<qt>{html.escape(printable(text))}</qt>"


def set_tone(widget: QWidget, tone: str) -> None:
    widget.setProperty("tone", str(tone))
    widget.style().unpolish(widget)
    widget.style().polish(widget)


def row(*parts: Part, gap: int = 8, margin: int = 0) -> QHBoxLayout:
    return _filled(QHBoxLayout(), parts, gap, margin)


def column(*parts: Part, gap: int = 8, margin: int = 0) -> QVBoxLayout:
    return _filled(QVBoxLayout(), parts, gap, margin)


def frame(layout: QLayout, role: str = "") -> QFrame:
    made = QFrame()
    made.setProperty("role", role)
    made.setLayout(layout)
    return made


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(frame(layout))
    return area


def clear(layout: QLayout) -> None:
    """Of a layout that holds widgets alone."""
    while (item := layout.takeAt(0)) is not None:
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def shortcut(owner: QWidget, keys: str, action: Callable[[], object], repeat: bool = False) -> None:
    """`keys` may list several, split by spaces. They work while `owner` is on screen."""
    made = QShortcut(owner)
    made.setKeys([QKeySequence(key) for key in keys.split()])
    made.setAutoRepeat(repeat)
    made.activated.connect(action)


def _filled[Box: QBoxLayout](layout: Box, parts: Sequence[Part], gap: int, margin: int) -> Box:
    layout.setSpacing(gap)
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, int):
            layout.addSpacing(part)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout
