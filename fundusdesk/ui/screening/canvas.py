"""The photograph itself, with zoom, pan and layers over it."""

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from fundusdesk.imaging.overlay import Layer
from fundusdesk.ui.theme import DARK
from fundusdesk.ui.widgets.pictures import to_image

_MAX_ZOOM = 24


class Canvas(QWidget):
    outgrown = Signal()
    """The picture is drawn larger than it was decoded."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAccessibleName("Photograph")
        self.image = QImage()
        self.layers: list[tuple[Layer, QImage]] = []
        self.zoom = 1.0
        self._text = ""
        self._centre = QPointF(0.5, 0.5)
        """The point of the frame that is in the middle, in shares of its width and height."""
        self._grabbed = QPointF()

    def clear(self, text: str = "") -> None:
        self.image, self.layers, self._text = QImage(), [], text
        self.fit()

    def show_image(self, image: QImage) -> None:
        self.image = image
        self._moved()

    def show_layers(self, layers: list[Layer]) -> None:
        self.layers = [(layer, to_image(layer.pixels)) for layer in layers]
        self.update()

    def fit(self) -> None:
        self.zoom, self._centre = 1.0, QPointF(0.5, 0.5)
        self._moved()

    def zoom_by(self, factor: float, about: QPointF | None = None) -> None:
        if not self.image.isNull():
            about = about or QRectF(self.rect()).center()
            before = self._frame()
            self.zoom = min(_MAX_ZOOM, max(1, self.zoom * factor))
            after = self._frame()
            drift = (
                after.topLeft()
                + (about - before.topLeft()) * (after.width() / before.width())
                - about
            )
            self._pan(-drift)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(1.25 ** (event.angleDelta().y() / 120), event.position())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoom_by(3 if self.zoom == 1 else 0, event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grabbed = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self.image.isNull():
            self._pan(event.position() - self._grabbed)
        self._grabbed = event.position()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            if self.image.isNull():
                painter.setPen(DARK.of("muted"))
                painter.drawText(
                    self.rect(), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self._text
                )
                return
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            frame = self._frame()
            painter.drawImage(frame, self.image)
            painter.setClipRect(frame)
            for layer, image in self.layers:
                square, unit = layer.square, frame.width()
                place = QRectF(
                    square.left * unit, square.top * unit, square.width * unit, square.height * unit
                )
                painter.setOpacity(layer.opacity)
                painter.drawImage(place.translated(frame.topLeft()), image)

    def _frame(self) -> QRectF:
        fitted = (
            self.image.size()
            .toSizeF()
            .scaled(self.size().toSizeF(), Qt.AspectRatioMode.KeepAspectRatio)
        )
        size = fitted * self.zoom
        offset = QPointF(self._centre.x() * size.width(), self._centre.y() * size.height())
        return QRectF(QRectF(self.rect()).center() - offset, size)

    def _pan(self, by: QPointF) -> None:
        frame = self._frame()

        def within(centre: float, moved: float, drawn: float, room: int) -> float:
            edge = min(0.5, room / drawn / 2)
            return min(1 - edge, max(edge, centre - moved / drawn))

        self._centre = QPointF(
            within(self._centre.x(), by.x(), frame.width(), self.width()),
            within(self._centre.y(), by.y(), frame.height(), self.height()),
        )
        self._moved()

    def _moved(self) -> None:
        self.setCursor(
            Qt.CursorShape.OpenHandCursor if self.zoom > 1 else Qt.CursorShape.ArrowCursor
        )
        self.update()
        if (
            not self.image.isNull()
            and self._frame().width() * self.devicePixelRatioF() > self.image.width()
        ):
            self.outgrown.emit()
