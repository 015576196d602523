"""A bar for each probability, with a tick at its threshold."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fundusdesk.analysis.outcome import Outcome
from fundusdesk.analysis.verdict import Result
from fundusdesk.models.card import DR_LEVELS, GRADABLE, RIGHT_EYE, title_of
from fundusdesk.ui.theme import theme

_ROW = 29


def shown_outputs(outcome: Outcome) -> list[str]:
    """Referable DR first, since it decides the result."""
    names = [n for n in outcome.probabilities if n not in (*DR_LEVELS[2:], GRADABLE, RIGHT_EYE)]
    return sorted(names, key=lambda name: name != "referable")


class ProbabilityBars(QWidget):
    picked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._outcome: Outcome | None = None
        self._names: list[str] = []
        self.setToolTip(
            "The tick marks the threshold. Experimental findings never change the result."
        )

    def show_outcome(self, outcome: Outcome | None) -> None:
        self._outcome = outcome
        self._names = shown_outputs(outcome) if outcome else []
        self.setFixedHeight(_ROW * len(self._names))
        said = (f"{title_of(n)} {outcome.probabilities[n]:.0%}" for n in self._names if outcome)
        self.setAccessibleDescription(", ".join(said))
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._names:
            self.picked.emit(
                self._names[min(int(event.position().y()) // _ROW, len(self._names) - 1)]
            )

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._outcome:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                for number, name in enumerate(self._names):
                    self._paint_bar(painter, self._outcome, name, number * _ROW)

    def _paint_bar(self, painter: QPainter, outcome: Outcome, name: str, top: int) -> None:
        colours, rules, verdict = theme.colours, outcome.judge.rules, outcome.verdict
        probability, width = outcome.probabilities[name], self.width()
        is_finding = name in rules.findings
        experimental = is_finding and rules.outputs[name].experimental and not rules.exclusive
        tone = "check" if name in verdict.findings else "muted"
        if name in DR_LEVELS and not is_finding and verdict.result is Result.REFER:
            tone = "refer"

        mark = " (experimental)" if experimental else ""
        room = width - 36 - painter.fontMetrics().horizontalAdvance(mark)
        title = (
            painter.fontMetrics().elidedText(title_of(name), Qt.TextElideMode.ElideRight, room)
            + mark
        )
        # Rounding must not claim a certainty that no model has.
        percent = (
            "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"
        )
        line = QRectF(0, top, width, 18)
        painter.setPen(colours.of("muted" if experimental else "text" if tone == "muted" else tone))
        painter.drawText(line, Qt.AlignmentFlag.AlignLeft, title)
        painter.drawText(line, Qt.AlignmentFlag.AlignRight, percent)

        painter.setPen(Qt.PenStyle.NoPen)
        for colour, share in (("raised", 1), (tone, probability)):
            painter.setBrush(colours.of(colour))
            painter.drawRoundedRect(QRectF(0, top + 19, width * share, 5), 2.5, 2.5)
        if not (is_finding and rules.exclusive):
            painter.fillRect(
                QRectF((width - 2) * rules.threshold(name), top + 17, 2, 9), colours.of("text")
            )
