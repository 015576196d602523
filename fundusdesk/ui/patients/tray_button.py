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
        worst = None if blind else tray.worst
        result = worst and ("urgent" if tray.urgent else worst.label.lower())
        if self.property("role") == "pill":
            text = " · ".join(filter(None, [f"Tray {tray.total:,}", result]))
        else:
            counts = ((tray.unfiled, "without a patient"), (tray.in_doubt, "in doubt"))
            waiting = ", ".join(f"{count:,} {which}" for count, which in counts if count)
            text = f"Tray · worst result: {result}\n{waiting}" if result else f"Tray\n{waiting}"
        self.setText(text)
        self.setAccessibleName(text)
        self.setToolTip(tip_text(f"{'' if blind else tray_text(tray)} Open the tray (Ctrl+T)"))
        set_tone(self, "urgent" if worst and tray.urgent else worst or "")
        self.setVisible(tray.total > 0)
