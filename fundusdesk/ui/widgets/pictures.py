"""Show pixels."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from fundusdesk.imaging.picture import Pixels
from fundusdesk.ui.theme import DARK


def to_image(pixels: Pixels) -> QImage:
    """In the format that Qt draws fastest. Safe in any thread."""
    height, width, _ = pixels.shape
    content = pixels.tobytes()
    given = QImage(content, width, height, 3 * width, QImage.Format.Format_RGB888)
    return given.convertToFormat(QImage.Format.Format_RGB32)


def to_pixels(image: QImage) -> Pixels:
    rgb = image.convertToFormat(QImage.Format.Format_RGB888)
    rows = np.frombuffer(rgb.constBits(), np.uint8).reshape(rgb.height(), -1)
    return rows[:, : 3 * rgb.width()].reshape(rgb.height(), -1, 3).copy()


def draw_fitted(painter: QPainter, box: QRectF, image: QImage) -> None:
    size = image.size().toSizeF().scaled(box.size(), Qt.AspectRatioMode.KeepAspectRatio)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(QRectF(box.center() - QPointF(size.width(), size.height()) / 2, size), image)


class PictureBox(QWidget):
    """A picture fitted to whatever room it gets, or a line of text in its place."""

    def __init__(self, side: int, background: str = "black") -> None:
        super().__init__()
        self._side, self._background = side, background
        self._image, self._text = QImage(), ""
        self.setMinimumSize(side // 2, side // 2)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_image(self, image: QImage) -> None:
        self._image, self._text = image, ""
        self.update()

    def show_text(self, text: str) -> None:
        self._image, self._text = QImage(), text
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(self._side, self._side)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(self._background))
            painter.drawRoundedRect(self.rect(), 8, 8)
            if not self._image.isNull():
                draw_fitted(painter, QRectF(self.rect()).adjusted(4, 4, -4, -4), self._image)
            painter.setPen(DARK.of("muted"))
            painter.drawText(
                self.rect(), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self._text
            )
