"""What the mouse can do on a photograph besides panning, and the marks that go with it."""

from collections.abc import Callable
from itertools import product

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF, QTransform

from fundusdesk.analysis.reshaping import Handle, handles_of, reshaped
from fundusdesk.analysis.results import Outline
from fundusdesk.reports.layers import CUP_PEN, DISC_PEN
from fundusdesk.ui.screening.canvas import Tool

_WHITE, _SHADE = QColor("white"), QColor(0, 0, 0, 170)
_BRACKET_GAP, _BRACKET_ARM, _TICK, _HANDLE = 26, 12, 6, 4  # in pixels


class Brackets(Tool):
    """Four corners about the lesion that is chosen."""

    def __init__(self, outline: Outline) -> None:
        self._box = _polygon(outline).boundingRect()

    def paint(self, painter: QPainter, to_canvas: QTransform) -> None:
        box = to_canvas.mapRect(self._box)
        painter.setPen(QPen(_WHITE, 2))
        for across, down in product((-1, 1), repeat=2):
            x = box.center().x() + across * (box.width() / 2 + _BRACKET_GAP)
            y = box.center().y() + down * (box.height() / 2 + _BRACKET_GAP)
            painter.drawLine(QLineF(x, y, x - across * _BRACKET_ARM, y))
            painter.drawLine(QLineF(x, y, x, y - down * _BRACKET_ARM))


class Ruler(Tool):
    def __init__(self, disc_width: Callable[[], float | None]) -> None:
        self._disc_width = disc_width
        self._line = QLineF()

    @property
    def reading(self) -> str:
        width = self._disc_width()
        length = self._line.length()
        return f"{length / width:.2f} disc widths" if width and length else ""

    def grab(self, point: QPointF, reach: float) -> bool:
        self._line = QLineF(point, point)
        return True

    def drag(self, point: QPointF) -> None:
        self._line.setP2(point)

    def paint(self, painter: QPainter, to_canvas: QTransform) -> None:
        if not self.reading:
            return
        line = to_canvas.map(self._line)
        along = (line.p2() - line.p1()) / line.length()
        tick = QPointF(along.y(), -along.x()) * _TICK
        painter.setPen(QPen(_WHITE, 1))
        painter.drawLines(
            [line, *(QLineF(end - tick, end + tick) for end in (line.p1(), line.p2()))]
        )
        label = QRectF(painter.fontMetrics().boundingRect(self.reading)).adjusted(-6, -3, 6, 3)
        up = 1 if tick.y() < 0 else -1  # the label stands beside the line, and above it
        label.moveCenter(
            line.center() + (tick * 3 + QPointF(label.width() / 2 * along.y(), 0)) * up
        )
        painter.fillRect(label, _SHADE)
        painter.drawText(label, Qt.AlignmentFlag.AlignCenter, self.reading)


class CupEditor(Tool):
    """The disc and the cup, each with a handle on every side."""

    def __init__(
        self, disc: Outline, cup: Outline, moved: Callable[[], None], dropped: Callable[[], None]
    ) -> None:
        self.disc, self.cup = disc, cup
        self._moved, self._dropped = moved, dropped
        self._held: tuple[Handle, Outline, Outline] | None = None

    def follow(self, disc: Outline, cup: Outline) -> None:
        """What is on record, as after an undo. A drag is not disturbed."""
        if not self._held:
            self.disc, self.cup = disc, cup

    def grab(self, point: QPointF, reach: float) -> bool:
        distances = {
            handle: QLineF(point, QPointF(*place)).length()
            for handle, place in handles_of(self.disc, self.cup).items()
        }
        nearest = min(distances, key=distances.__getitem__)
        self._held = (nearest, self.disc, self.cup) if distances[nearest] < 1.5 * reach else None
        return bool(self._held)

    def drag(self, point: QPointF) -> None:
        if self._held:
            handle, disc, cup = self._held
            self.disc, self.cup = reshaped(disc, cup, handle, (point.x(), point.y()))
            self._moved()

    def drop(self) -> None:
        held, self._held = self._held, None
        if held and held[1:] != (self.disc, self.cup):
            self._dropped()

    def paint(self, painter: QPainter, to_canvas: QTransform) -> None:
        for outline, pen in ((self.disc, DISC_PEN), (self.cup, CUP_PEN)):
            for colour, width in ((pen.on_dark or pen.colour, 2.5), (pen.colour, 1)):
                line = QPen(QColor(*colour), width)
                line.setDashPattern([length / width for length in pen.dashes or ()])
                line.setCapStyle(Qt.PenCapStyle.FlatCap)
                painter.setPen(line)
                painter.drawPolygon(to_canvas.map(_polygon(outline)))
        painter.setPen(QPen(QColor(*DISC_PEN.colour), 1.5))
        painter.setBrush(_WHITE)
        for place in handles_of(self.disc, self.cup).values():
            painter.drawEllipse(to_canvas.map(QPointF(*place)), _HANDLE, _HANDLE)


def _polygon(outline: Outline) -> QPolygonF:
    return QPolygonF([QPointF(*point) for point in outline])
