"""What is put on paper: text, fills and pictures, in strips that a page never splits."""

import re
from dataclasses import dataclass, field

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter, QTextOption

from fundusdesk.tables import printable
from fundusdesk.ui.theme import LIGHT
from fundusdesk.ui.widgets.pictures import draw_fitted

_ALIGN = Qt.AlignmentFlag
_UNBOUNDED = 1e6
_DATE = re.compile(r"\b(\d\d?) ([A-Z][a-z]{2}) (\d{4})\b")


@dataclass(frozen=True)
class _Text:
    text: str
    font: QFont
    colour: QColor
    option: QTextOption


@dataclass
class Strip:
    """As wide as the page. Places are measured from its own top."""

    painter: QPainter
    scale: float = 1
    """Of its text."""
    height: float = 0
    marks: list[tuple[QRectF, _Text | QColor | QImage]] = field(default_factory=list)

    def write(
        self,
        text: str,
        place: tuple[float, float, float],
        size: int,
        tone: str = "text",
        *,
        bold: bool = False,
        align: Qt.AlignmentFlag = _ALIGN.AlignLeft,
    ) -> QRectF:
        """`place` is left, top and width. Nothing is cut off: returns the room that it took."""
        font, option = QFont(), QTextOption(align | _ALIGN.AlignAbsolute)
        font.setPixelSize(round(size * self.scale))
        font.setBold(bold)
        font.setFeature(QFont.Tag("liga"), 0)  # or a search of the PDF would not find "confirmed"
        font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        option.setTextDirection(Qt.LayoutDirection.LeftToRight)  # even if a name runs the other way
        self.painter.setFont(font)
        text = _DATE.sub("\\1\xa0\\2\xa0\\3", printable(text))  # a deadline stays on one line
        taken = self.painter.boundingRect(QRectF(*place, _UNBOUNDED), text, option)
        self.put(QRectF(*place, taken.height()), _Text(text, font, LIGHT.of(tone), option))
        return taken

    def put(self, box: QRectF, what: _Text | QColor | QImage) -> None:
        self.marks.append((box, what))
        self.height = max(self.height, box.bottom())

    def paint(self, top: float) -> None:
        """Fills lie under the rest, so that they can be sized after it."""
        for box, what in sorted(self.marks, key=lambda mark: not isinstance(mark[1], QColor)):
            box = box.translated(0, top)
            if isinstance(what, QColor):
                self.painter.fillRect(box, what)
            elif isinstance(what, QImage):
                draw_fitted(self.painter, box, what)
            else:
                self.painter.setFont(what.font)
                self.painter.setPen(what.colour)
                self.painter.drawText(box.adjusted(0, 0, 0, 8), what.text, what.option)


def pale(tone: str) -> QColor:
    """Opaque: printers flatten a page that has any transparency."""
    colour = LIGHT.of(tone)
    parts = (colour.red(), colour.green(), colour.blue())
    return QColor(*(255 - (255 - part) // 11 for part in parts))
