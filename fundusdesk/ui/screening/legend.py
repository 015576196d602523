"""Which line is which."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QImage, QPainter, QPainterPath, QPaintEvent, QTransform
from PySide6.QtWidgets import QSizePolicy, QWidget

from fundusdesk.reports.layers import legend_of
from fundusdesk.ui.screening.canvas import Canvas
from fundusdesk.ui.theme import theme
from fundusdesk.ui.widgets.pictures import to_image

_SAMPLE, _GAP, _SPACE = 22, 4, 10


class Legend(QWidget):
    """One row, for what its canvases draw. It asks for no width: the last entries give way."""

    def __init__(self, *canvases: Canvas) -> None:
        super().__init__()
        self._canvases = canvases
        self.setFixedHeight(_SAMPLE)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setAccessibleName("Legend")
        for canvas in canvases:
            canvas.layers_changed.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        layers = [layer for canvas in self._canvases for layer in canvas.layers]
        with QPainter(self) as painter:
            font = self.font()
            font.setPixelSize(11)
            painter.setFont(font)
            painter.setPen(theme.colours.of("muted"))
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            left = 0
            for name, sample in legend_of(layers, round(self.devicePixelRatioF())):
                width = painter.fontMetrics().horizontalAdvance(name)
                text = QRectF(left + _SAMPLE + _GAP, 0, width + 1, _SAMPLE)
                if text.right() > self.width():
                    break
                _draw_rounded(painter, QRectF(left, 0, _SAMPLE, _SAMPLE), to_image(sample))
                painter.drawText(text, Qt.AlignmentFlag.AlignVCenter, name)
                left += _SAMPLE + _GAP + width + _SPACE


def _draw_rounded(painter: QPainter, box: QRectF, image: QImage) -> None:
    brush, shape, scale = QBrush(image), QPainterPath(), box.width() / image.width()
    brush.setTransform(QTransform(scale, 0, 0, scale, box.left(), box.top()))
    shape.addRoundedRect(box, 6, 6)
    painter.fillPath(shape, brush)
