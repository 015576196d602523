"""The photograph itself, with zoom, pan, brightness and layers over it."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QSizePolicy, QWidget

from fundusdesk.imaging.field import Square
from fundusdesk.imaging.overlay import Layer
from fundusdesk.ui.theme import DARK
from fundusdesk.ui.widgets.pictures import to_image, to_pixels

_MAX_ZOOM = 24
_BRIGHTEST_GAMMA = 2.4


class Tool:
    """Takes the mouse from panning. Its points are in frame widths."""

    def grab(self, point: QPointF, reach: float) -> bool:
        """Whether it wants the drag that starts here. `reach` is how near counts as a hit."""
        return False

    def drag(self, point: QPointF) -> None: ...

    def drop(self) -> None: ...

    def paint(self, painter: QPainter, to_canvas: QTransform) -> None: ...


class Canvas(QWidget):
    outgrown = Signal()
    """The picture is drawn larger than it was decoded."""
    moved = Signal()
    layers_changed = Signal()
    clicked = Signal(QPointF, float)
    """Where, and how near counts as a hit, both in frame widths."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAccessibleName("Photograph")
        self.image = QImage()
        self.layers: Sequence[Layer] = []
        self.tool = Tool()
        self.zoom = 1.0
        self.centre = QPointF(0.5, 0.5)
        """The point of the frame that is in the middle, in shares of its width and height."""
        self._brightness = 0.0
        self._text = ""
        self._drawn: tuple[QPointF, QImage] | None = None
        self._pressed = self._grabbed = QPointF()
        self._tool_drags = False

    def clear(self, text: str = "") -> None:
        self.image, self._text, self._tool_drags = QImage(), text, False
        self.show_layers([])
        self.fit()

    def show_image(self, image: QImage) -> None:
        self.image = image
        self._redraw()

    def show_layers(self, layers: Sequence[Layer]) -> None:
        self.layers = layers
        self._redraw()
        self.layers_changed.emit()

    def set_brightness(self, brightness: float) -> None:
        """From -1 to 1. Black and white stay as they are, so that nothing is clipped."""
        self._brightness = brightness
        self._redraw()

    def use(self, tool: Tool) -> None:
        self.tool, self._tool_drags = tool, False
        self.update()

    def fit(self) -> None:
        self.look_at(QPointF(0.5, 0.5), 1)

    def look_at(self, centre: QPointF, zoom: float) -> None:
        """`moved` is sent only for a change, so that canvases can follow one another."""
        before = (self.centre, self.zoom)
        self.centre, self.zoom = centre, min(_MAX_ZOOM, max(1, zoom))
        self._redraw()
        if (self.centre, self.zoom) != before:
            self.moved.emit()

    def magnify(self, x: float, y: float, side: float) -> None:
        """Fill the canvas with a square about that point. In frame widths."""
        if not self.image.isNull():
            zoom = self.zoom * min(self.width(), self.height()) / (side * self._frame().width())
            self.look_at(QPointF(x, y * self.image.width() / self.image.height()), zoom)

    def zoom_by(self, factor: float, about: QPointF | None = None) -> None:
        if not self.image.isNull():
            zoom = min(_MAX_ZOOM, max(1, self.zoom * factor))
            from_middle = about - QRectF(self.rect()).center() if about else QPointF()
            self._pan(-from_middle * (1 - self.zoom / zoom), zoom)

    def to_canvas(self) -> QTransform:
        """From frame widths."""
        frame = self._frame()
        return QTransform(frame.width(), 0, 0, frame.width(), frame.left(), frame.top())

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(1.25 ** (event.angleDelta().y() / 120), event.position())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoom_by(3 if self.zoom == 1 else 0, event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._grabbed = event.position()
        if event.button() == Qt.MouseButton.LeftButton and not self.image.isNull():
            self._tool_drags = self.tool.grab(self._in_frame(event), self._reach())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._tool_drags:
            self.tool.drag(self._in_frame(event))
            self.update()
        elif not self.image.isNull():
            self._pan(event.position() - self._grabbed, self.zoom)
        self._grabbed = event.position()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        travel = (event.position() - self._pressed).manhattanLength()
        if self._tool_drags:
            self._tool_drags = False
            self.tool.drop()
            self.update()
        elif travel < QApplication.startDragDistance() and not self.image.isNull():
            self.clicked.emit(self._in_frame(event), self._reach())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._redraw()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            if self.image.isNull():
                painter.setPen(DARK.of("muted"))
                painter.drawText(
                    self.rect(), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self._text
                )
                return
            if not self._drawn or self._drawn[1].devicePixelRatio() != self.devicePixelRatioF():
                self._drawn = self._draw()
            painter.drawImage(*self._drawn)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.tool.paint(painter, self.to_canvas())

    def _draw(self) -> tuple[QPointF, QImage]:
        """What is in view, at the screen's own pixels, and where it goes."""
        ratio, frame = self.devicePixelRatioF(), self._frame()
        seen = frame.intersected(QRectF(self.rect()))
        corner = QPointF((seen.topLeft() * ratio).toPoint()) / ratio
        width, height = (max(1, math.floor(side * ratio)) for side in (seen.width(), seen.height()))
        image = QImage(width, height, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(ratio)
        image.fill(Qt.GlobalColor.black)
        with QPainter(image) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(frame.translated(-corner), self.image)
        if self.layers or self._brightness:
            levels = 255 * np.linspace(0, 1, 256) ** _BRIGHTEST_GAMMA**-self._brightness
            pixels = to_pixels(image)
            cv2.LUT(pixels, levels.round().astype(np.uint8), pixels)
            place = (corner.x() - frame.left(), corner.y() - frame.top())
            shows = Square(*(n / frame.width() for n in (*place, width / ratio, height / ratio)))
            for layer in self.layers:
                layer.draw(pixels, shows, ratio)
            image = to_image(pixels)
            image.setDevicePixelRatio(ratio)
        return corner, image

    def _frame(self) -> QRectF:
        fitted = (
            self.image.size()
            .toSizeF()
            .scaled(self.size().toSizeF(), Qt.AspectRatioMode.KeepAspectRatio)
        )
        size = fitted * self.zoom

        def start(centre: float, drawn: float, room: int) -> float:
            spare = room - drawn
            return spare / 2 if spare > 0 else min(0, max(spare, room / 2 - centre * drawn))

        left = start(self.centre.x(), size.width(), self.width())
        return QRectF(QPointF(left, start(self.centre.y(), size.height(), self.height())), size)

    def _in_frame(self, event: QMouseEvent) -> QPointF:
        frame = self._frame()
        return (event.position() - frame.topLeft()) / frame.width()

    def _reach(self) -> float:
        return QApplication.startDragDistance() / self._frame().width()

    def _pan(self, by: QPointF, zoom: float) -> None:
        frame = self._frame()
        middle = QRectF(self.rect()).center() - by - frame.topLeft()
        self.look_at(QPointF(middle.x() / frame.width(), middle.y() / frame.height()), zoom)

    def _redraw(self) -> None:
        self._drawn = None
        self.setCursor(
            Qt.CursorShape.OpenHandCursor if self.zoom > 1 else Qt.CursorShape.ArrowCursor
        )
        self.update()
        if (
            not self.image.isNull()
            and self._frame().width() * self.devicePixelRatioF() > self.image.width()
        ):
            self.outgrown.emit()


def link_zoom(canvases: Sequence[Canvas]) -> None:
    """Each follows the others' zoom and pan."""
    for leader in canvases:
        for other in canvases:
            if other is not leader:
                leader.moved.connect(lambda a=leader, b=other: b.look_at(a.centre, a.zoom))
