"""What a nurse sees before any photograph is open."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QWidget

from fundusdesk.folders import ICON, SAMPLE
from fundusdesk.storage.listing import has_photographs
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets.basics import Button, Label, clear, column, frame, row

_RECENT_SHOWN = 4


class EmptyState(QWidget):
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
        title = Label("Drop a folder of fundus photographs here", "title")
        detail = Label("Each gets a result and a heat map. Nothing leaves this computer.", "muted")
        formats = Label("JPEG, PNG, TIFF, BMP, WebP and DICOM", "small")
        for label in (icon, title, detail, formats):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.sample = Button("Try the sample", lambda: open_paths([SAMPLE]), icon="eye-outline")
        self._earlier = Button("Earlier results", show_earlier, icon="history")
        buttons = row(
            None,
            Button("Open folder…", choose_folder, "primary", "folder-open-outline"),
            self.sample,
            self._earlier,
            None,
        )
        self._recent = column(gap=0)
        card = frame(
            column(icon, 6, title, detail, 14, buttons, 4, formats, 6, self._recent, margin=44),
            "drop",
        )
        card.setMinimumWidth(640)
        self.setLayout(column(None, row(None, card, None), None))
        desk.settings_changed.connect(self.refresh)

    def refresh(self) -> None:
        self._earlier.setVisible(has_photographs(self._desk.store))
        clear(self._recent)
        for folder in self._desk.settings.recent[:_RECENT_SHOWN]:
            name = self.fontMetrics().elidedText(str(folder), Qt.TextElideMode.ElideMiddle, 480)
            self._recent.addWidget(
                Button(name, partial(self._open, [folder]), "quiet", "folder-outline")
            )
