"""A small slider for a toolbar."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSlider


class Slider(QSlider):
    def __init__(self, name: str, least: int, most: int, value: int) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setRange(least, most)
        self.setValue(value)
        self.setFixedWidth(64)
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keys with the worklist
