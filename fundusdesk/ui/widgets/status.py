"""Messages in place, progress with time left, and the result badge."""

import time
from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from fundusdesk.analysis.verdict import Result, Verdict
from fundusdesk.progress import Progress
from fundusdesk.ui.widgets.basics import Button, Label, column, row, set_tone

Offer = tuple[str, Callable[[], object]]
"""A button's text, and what it does."""

DISC_VIEW = "Disc view"


def is_disc_view(verdict: Verdict) -> bool:
    """It cannot clear an eye, but to call it ungradable would send the nurse for a retake."""
    return verdict.disc_only and verdict.result is Result.UNGRADABLE


def result_text(result: Result, urgent: bool) -> str:
    return "Refer urgently" if urgent else result.label


def duration_text(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Badge(Label):
    def __init__(self) -> None:
        super().__init__(role="badge")

    def show_result(self, result: Result | None, urgent: bool = False) -> None:
        """None is a result that blind grading hides."""
        self.setText(result_text(result, urgent) if result else "To grade")
        set_tone(self, result or "")

    def show_verdict(self, verdict: Verdict | None) -> None:
        if verdict and is_disc_view(verdict):
            self.setText(DISC_VIEW)
            set_tone(self, "")
        else:
            self.show_result(verdict.result if verdict else None, bool(verdict and verdict.urgent))


class Banner(QFrame):
    dismissed = Signal()

    def __init__(self, text_role: str = "") -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self.text = Label(role=text_role, wrap=True)
        self._offer: Offer | None = None
        self.button = Button("", self._take_offer)
        layout = row(
            8,
            self.text,
            self.button,
            Button("", self.dismiss, "quiet", "close", "Dismiss"),
            margin=5,
        )
        layout.setStretchFactor(self.text, 1)
        self.setLayout(layout)
        self.hide()

    def say(self, text: str, tone: str = "", offer: Offer | None = None) -> None:
        self.text.setText(text)
        self._offer = offer
        self.button.setText(offer[0] if offer else "")
        self.button.setVisible(offer is not None)
        set_tone(self, tone)
        self.show()

    def dismiss(self) -> None:
        self.hide()
        self.dismissed.emit()

    def drop_news(self) -> None:
        """Hide a plain message. A warning stays until it is dismissed."""
        if not self.property("tone"):
            self.hide()

    def _take_offer(self) -> None:
        self.hide()
        if self._offer:
            self._offer[1]()


class Notices(QWidget):
    """Warnings that no later message may take the place of."""

    def __init__(self) -> None:
        super().__init__()
        self.banners: dict[str, Banner] = {}
        self._column = column(gap=0)
        self.setLayout(self._column)

    def add(self, text: str) -> Banner:
        if text not in self.banners:
            self.banners[text] = Banner()
            self._column.addWidget(self.banners[text])
        self.banners[text].say(text, "ungradable")
        return self.banners[text]


class ProgressStrip(QFrame):
    def __init__(self, cancel: Callable[[], object] | None = None) -> None:
        super().__init__()
        self.text = Label(role="muted")
        self._bar = QProgressBar(textVisible=False)
        self._step, self._since = "", (0.0, 0)
        layout = row(column(self.text, self._bar, gap=4))
        layout.setStretch(0, 1)
        if cancel:
            layout.addWidget(Button("Cancel", cancel))
        self.setLayout(layout)
        self.hide()

    def report(self, event: object) -> None:
        """Takes any of a job's events, and shows those that are progress."""
        if not isinstance(event, Progress):
            return
        if event.step != self._step or event.done < self._since[1]:
            self._step, self._since = event.step, (time.monotonic(), event.done)
        seconds, done = time.monotonic() - self._since[0], event.done - self._since[1]
        left = ""
        if done and seconds > 1:
            left = f" · {duration_text(seconds / done * (event.total - event.done))} left"
        self.text.setText(f"{event}{left}")
        self._bar.setRange(0, event.total)
        self._bar.setValue(event.done)
        self.show()

    def finish(self, _: object = None) -> None:
        self._step = ""
        self.hide()
