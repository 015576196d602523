"""A bar for each probability that matters, with a tick at its threshold. The rest fold away."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fundusdesk.analysis.results import Analysis, Scores
from fundusdesk.analysis.verdict import REFERABLE_GRADE, Result
from fundusdesk.models.card import DR_LEVELS, GRADABLE, REFERRED_FINDINGS, RIGHT_EYE, title_of
from fundusdesk.models.catalogue import DEFAULT_MODEL
from fundusdesk.reports.model_names import model_title
from fundusdesk.ui.theme import theme
from fundusdesk.ui.widgets.basics import Button, Label, column, row

_ROW = 29
_NEAR = 0.6  # of its threshold, from which a finding is worth a look
_FEW = 3  # outputs of a clinic's model that always show


def shown_outputs(analysis: Analysis) -> list[str]:
    """What explains the result comes first. A model's `normal` class is left out: it knows only
    that model's diseases, and would read as an all-clear."""
    verdict, outputs = analysis.verdict, analysis.model.rules.outputs
    names = [
        name
        for name in analysis.probabilities
        if name not in (*DR_LEVELS[2:], GRADABLE, RIGHT_EYE) and not outputs[name].healthy
    ]
    leading = [verdict.focus] * (verdict.result is Result.REFER) + ["referable", *verdict.findings]
    return list(dict.fromkeys([*(name for name in leading if name in names), *names]))


def _matters(analysis: Analysis, name: str) -> bool:
    rules, verdict = analysis.model.rules, analysis.verdict
    if name in DR_LEVELS and name not in verdict.findings:
        return name == "referable" or verdict.grade == 1
    near = analysis.probabilities[name] >= _NEAR * rules.threshold(name)
    return name in verdict.findings or (near and not rules.outputs[name].experimental)


class Probabilities(QWidget):
    """The default model's outputs, and beside them those of a clinic's own model."""

    picked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._analysis: Analysis | None = None
        self._unfolded = False
        self.titles = [Label(role="section", wrap=True) for _ in range(2)]
        self.groups = [Bars(), Bars()]
        self.more = Button("", self._fold, "link")
        parts = [part for pair in zip(self.titles, self.groups, strict=True) for part in pair]
        self.setLayout(column(*parts, row(self.more, None), gap=6))
        for group in self.groups:
            group.picked.connect(self.picked)

    def show_analysis(self, analysis: Analysis | None) -> None:
        self._analysis = analysis
        self.setVisible(bool(analysis and analysis.probabilities))
        if analysis is None:
            return
        names, chosen = shown_outputs(analysis), analysis.stage("scores", Scores)
        own = [name for name in names if not chosen or name in chosen.probabilities]
        lent = [name for name in names if name not in own]
        always = own if lent and len(own) <= _FEW else []
        folded = [name for name in names if name not in always and not _matters(analysis, name)]
        groups = [(analysis.model.name, own), (DEFAULT_MODEL, lent)]
        groups.sort(key=lambda group: not set(names[:1]) & set(group[1]))
        for (model, its), title, bars in zip(groups, self.titles, self.groups, strict=True):
            shown = [name for name in its if self._unfolded or name not in folded]
            title.say(f"PROBABILITIES · {model_title(model)}" if shown else "")
            bars.show_outputs(analysis, shown)
        self.more.setVisible(bool(folded))
        self.more.setText("Show fewer" if self._unfolded else f"Show {len(folded)} more")

    def _fold(self) -> None:
        self._unfolded = not self._unfolded
        self.show_analysis(self._analysis)


class Bars(QWidget):
    picked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._analysis: Analysis | None = None
        self.names: list[str] = []
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip(
            "The tick marks the threshold. Experimental findings never change the result."
        )

    def show_outputs(self, analysis: Analysis, names: list[str]) -> None:
        self._analysis, self.names = analysis, names
        self.setFixedHeight(_ROW * len(names))
        self.setVisible(bool(names))
        said = (f"{title_of(name)} {analysis.probabilities[name]:.0%}" for name in names)
        self.setAccessibleDescription(", ".join(said))
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.picked.emit(self.names[min(int(event.position().y()) // _ROW, len(self.names) - 1)])

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._analysis:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                for number, name in enumerate(self.names):
                    self._paint_bar(painter, self._analysis, name, number * _ROW)

    def _paint_bar(self, painter: QPainter, analysis: Analysis, name: str, top: int) -> None:
        colours, rules = theme.colours, analysis.model.rules
        probability, width = analysis.probabilities[name], self.width()
        experimental, tone = rules.outputs[name].experimental, _tone(analysis, name)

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
        if name not in rules.classes:
            painter.fillRect(
                QRectF((width - 2) * rules.threshold(name), top + 17, 2, 9), colours.of("text")
            )


def _tone(analysis: Analysis, name: str) -> str:
    """The colour of the result that this output gives by itself."""
    rules, verdict = analysis.model.rules, analysis.verdict
    if name in verdict.findings:
        sure = analysis.probabilities[name] >= rules.confident(name)
        return "refer" if name in REFERRED_FINDINGS and sure else "check"
    return "refer" if name in DR_LEVELS and (verdict.grade or 0) >= REFERABLE_GRADE else "muted"
