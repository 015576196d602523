"""The audit's plots. They are painted directly: matplotlib would take a second to load."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from fundusdesk.clinic.agreement import Agreement
from fundusdesk.clinic.levels import LEVELS
from fundusdesk.reports.audit_tables import as_share
from fundusdesk.reports.wording import LEVEL_NAMES
from fundusdesk.ui.theme import theme
from fundusdesk.ui.widgets.basics import tip_text

_ALIGN = Qt.AlignmentFlag
_CENTRE, _RIGHT = _ALIGN.AlignCenter, _ALIGN.AlignRight | _ALIGN.AlignVCenter
_LINE, _AXIS, _WIDEST_BAR = 22, 52, 64
_HEADS = (LEVEL_NAMES[0], *(name.removesuffix(" DR") for name in LEVEL_NAMES[1:]))


@dataclass(frozen=True)
class Series:
    name: str
    tone: str
    values: Sequence[float]


class _Plot(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setMinimumSize(300, 150)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            font = self.font()
            font.setPixelSize(12)
            painter.setFont(font)
            painter.setPen(theme.colours.of("muted"))
            self._paint(painter)

    def _paint(self, painter: QPainter) -> None:
        raise NotImplementedError


class BarPlot(_Plot):
    """Counts are stacked. Percentages stand side by side, since they do not add up."""

    def __init__(self, name: str, *, percent: bool = False) -> None:
        super().__init__(name)
        self._percent = percent
        self.labels: Sequence[str] = ()
        self.series: Sequence[Series] = ()
        self.setMouseTracking(True)

    def show_bars(self, labels: Sequence[str], series: Sequence[Series]) -> None:
        self.labels, self.series = labels, [one for one in series if any(one.values)]
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        area = self._area()
        if self.series and area.contains(event.position()):
            along = (event.position().x() - area.left()) / area.width()
            place = min(len(self.labels) - 1, int(along * len(self.labels)))
            said = (f"{one.name} {self._text(one.values[place], 1)}" for one in self.series)
            tip = tip_text(f"{self.labels[place]}: {', '.join(said)}")
            QToolTip.showText(event.globalPosition().toPoint(), tip, self)

    def _area(self) -> QRectF:
        return QRectF(self.rect()).adjusted(_AXIS, 1.6 * _LINE, -4, -_LINE)

    def _text(self, value: float, decimals: int = 0) -> str:
        return f"{value:.{decimals}f}%" if self._percent else f"{value:,.0f}"

    def _paint(self, painter: QPainter) -> None:
        if not self.series:
            painter.drawText(self.rect(), _CENTRE, "None in this period")
            return
        area, bars = self._area(), list(zip(*(one.values for one in self.series), strict=True))
        top = self._paint_scale(painter, max(max(b) if self._percent else sum(b) for b in bars))
        room = area.width() / len(bars)
        whole = min(_WIDEST_BAR, 0.76 * room)
        width = whole / len(self.series) if self._percent else whole
        for place, values in enumerate(bars):
            left, base = area.left() + room * (place + 0.5) - whole / 2, area.bottom()
            for one, value in zip(self.series, values, strict=True):
                height = area.height() * value / top
                painter.fillRect(
                    QRectF(left, base - height, width, height), theme.colours.of(one.tone)
                )
                left, base = (left + width, base) if self._percent else (left, base - height)
        self._paint_labels(painter, room)
        self._paint_legend(painter)

    def _paint_scale(self, painter: QPainter, highest: float) -> float:
        """Returns the value at its top."""
        area, power = self._area(), 10 ** max(0, math.floor(math.log10(highest / 5)))
        step = next(power * n for n in (1, 2, 5, 10) if 5 * power * n >= highest)
        steps = math.ceil(highest / step)
        for number in range(steps + 1):
            y = round(area.bottom() - area.height() * number / steps)
            painter.fillRect(QRectF(area.left(), y, area.width(), 1), theme.colours.of("line"))
            box = QRectF(0, y - _LINE / 2, _AXIS - 6, _LINE)
            painter.drawText(box, _RIGHT, self._text(number * step))
        return float(step * steps)

    def _paint_labels(self, painter: QPainter, room: float) -> None:
        area = self._area()
        widest = max(map(painter.fontMetrics().horizontalAdvance, self.labels))
        for place in range(0, len(self.labels), math.ceil((widest + 14) / room)):
            box = QRectF(0, 0, widest + 2, _LINE)
            box.moveCenter(QPointF(area.left() + room * (place + 0.5), area.bottom() + _LINE / 2))
            if box.right() <= self.width():
                painter.drawText(box, _CENTRE, self.labels[place])

    def _paint_legend(self, painter: QPainter) -> None:
        left = _AXIS
        for one in self.series:
            painter.fillRect(QRectF(left, 6, 10, 10), theme.colours.of(one.tone))
            width = painter.fontMetrics().horizontalAdvance(one.name)
            painter.drawText(QRectF(left + 14, 0, width + 2, _LINE), _CENTRE, one.name)
            left += width + 30


class AgreementPlot(_Plot):
    """A row for each of the grader's levels, and a column for each of the other reader's."""

    def __init__(self) -> None:
        super().__init__("Agreement by grade")
        self.agreement = Agreement()

    def show_agreement(self, agreement: Agreement) -> None:
        self.agreement = agreement
        self.update()

    def _paint(self, painter: QPainter) -> None:
        if not (agreement := self.agreement):
            painter.drawText(self.rect(), _CENTRE, "Nothing was graded in this period")
            return
        left = max(map(painter.fontMetrics().horizontalAdvance, _HEADS)) + 8
        width = (self.width() - left - _AXIS) / len(LEVELS)
        height = (self.height() - _LINE) / len(LEVELS)
        for place, head in enumerate(_HEADS):
            head = painter.fontMetrics().elidedText(head, Qt.TextElideMode.ElideRight, int(width))
            painter.drawText(QRectF(left + width * place, 0, width, _LINE), _CENTRE, head)
        painter.drawText(QRectF(self.width() - _AXIS, 0, _AXIS, _LINE), _RIGHT, "same")
        for own in LEVELS:
            top, given = _LINE + height * own, agreement.given(own)
            painter.setPen(theme.colours.of("muted"))
            painter.drawText(QRectF(0, top, left - 6, height), _RIGHT, _HEADS[own])
            painter.setPen(theme.colours.of("text"))
            for other in LEVELS:
                box = QRectF(left + width * other, top, width, height).adjusted(1, 1, -1, -1)
                painter.fillRect(box, theme.colours.of("window"))
                if eyes := agreement[own, other]:
                    colour = theme.colours.of("accent" if own == other else "ungradable")
                    colour.setAlphaF(0.1 + 0.4 * eyes / given)
                    painter.fillRect(box, colour)
                    painter.drawText(box, _CENTRE, f"{eyes:,}")
            same = str(as_share(agreement[own, own], given)) if given else "–"
            painter.drawText(QRectF(self.width() - _AXIS, top, _AXIS, height), _RIGHT, same)
