"""The tray's count and worst result, in the window's bar and above the list of exams."""

from collections.abc import Callable

from fundusdesk.reports.record_wording import tray_text
from fundusdesk.storage.listing import Tray
from fundusdesk.ui.widgets.basics import Button, set_tone, tip_text


class TrayButton(Button):
    def __init__(self, open_tray: Callable[[], object], role: str) -> None:
        super().__init__("", open_tray, role)
        self.hide()

    def show_tray(self, tray: Tray, blind: bool) -> None:
        counts = ((tray.unfiled, "without a patient"), (tray.in_doubt, "in doubt"))
        text = ", ".join(f"{count:,} {which}" for count, which in counts if count)
        worst = None if blind else tray.worst
        if self.property("role") == "pill":
            text = f"Tray {tray.total:,}"
        if worst:
            label = "urgent" if tray.urgent else worst.label.lower()
            text += f" · {label}" if self.property("role") == "pill" else f"\nWorst: {label}"
        self.setText(text)
        self.setAccessibleName(text)
        self.setToolTip(tip_text(f"{'' if blind else tray_text(tray)} Open the tray (Ctrl+T)"))
        set_tone(self, "urgent" if worst and tray.urgent else worst or "")
        self.setVisible(tray.total > 0)
