"""What a nurse sees before any photograph is open."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QWidget

from fundusdesk.folders import ICON, SAMPLE
from fundusdesk.storage.listing import has_photographs
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets.basics import Button, Label, clear, column, frame, row

_RECENT_SHOWN = 4


class EmptyState(QWidget):
    camera_wanted = Signal()

    def __init__(
        self,
        desk: Desk,
        open_paths: Callable[[list[Path]], None],
        choose_folder: Callable[[], None],
        show_earlier: Callable[[], None],
    ) -> None:
        super().__init__()
        self._desk, self._open = desk, open_paths
        icon = Label()
        icon.setPixmap(QIcon(str(ICON)).pixmap(84))
        self.title, self._detail = Label(role="title"), Label(role="muted", wrap=True)
        hint = Label("New here? F1 opens the quick start.", "small")
        for label in (icon, self.title, self._detail, hint):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.sample = Button("Try the sample", lambda: open_paths([SAMPLE]), icon="eye-outline")
        self._earlier = Button("Earlier results", show_earlier, icon="history")
        self.camera = Button("Watch the camera", self.camera_wanted.emit, icon="camera-outline")
        buttons = row(
            None,
            Button("Open folder…", choose_folder, "primary", "folder-open-outline"),
            self.camera,
            self.sample,
            self._earlier,
            None,
        )
        self._recent = column(gap=0)
        self._offers = frame(column(14, buttons, 4, hint, 6, self._recent))
        card = frame(column(icon, 6, self.title, self._detail, self._offers, margin=44), "drop")
        card.setMinimumWidth(640)
        self.setLayout(column(None, row(None, card, None), None))
        desk.settings_changed.connect(self.refresh)
        self.show_watched(None)

    def show_watched(self, folder: Path | None) -> None:
        self._offers.setVisible(folder is None)
        if folder:
            self.title.setText("Ready for the first photograph")
            self._detail.setText(f"It appears here when the camera saves it to {folder}")
        else:
            self.title.setText("Drop a folder of fundus photographs here")
            self._detail.setText(
                "Each gets a result, and the reason for it. Nothing leaves this computer."
            )

    def refresh(self) -> None:
        self._earlier.setVisible(has_photographs(self._desk.store))
        clear(self._recent)
        for folder in self._desk.settings.recent[:_RECENT_SHOWN]:
            name = self.fontMetrics().elidedText(str(folder), Qt.TextElideMode.ElideMiddle, 480)
            self._recent.addWidget(
                Button(name, partial(self._open, [folder]), "quiet", "folder-outline")
            )
