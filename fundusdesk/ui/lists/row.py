"""Paint one row of a worklist."""

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from fundusdesk.tables import printable
from fundusdesk.ui.lists.model import Index, Line, ListModel
from fundusdesk.ui.theme import theme
from fundusdesk.ui.widgets.icons import glyph_icon
from fundusdesk.ui.widgets.pictures import draw_fitted
from fundusdesk.ui.widgets.status import DISC_VIEW

ROW_HEIGHT = 58

_PICTURE = 46


class RowPainter(QStyledItemDelegate):
    def __init__(self, model: ListModel) -> None:
        super().__init__(model)
        self._model = model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        line = self._model.line(index.row())
        if line is None:
            return
        colours, box = theme.colours, option.rect
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & QStyle.StateFlag.State_Selected and self._model.selection_shown:
            painter.fillRect(box, colours.of("selected"))
            painter.fillRect(QRect(box.left(), box.top(), 3, box.height()), colours.of("accent"))

        picture = QRectF(box.left() + 12, box.top() + 6, _PICTURE, _PICTURE)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(Qt.GlobalColor.black)
        painter.drawRoundedRect(picture, 6, 6)
        image = self._model.thumbnail(line.photograph) if line.photograph else None
        if image is not None and not image.isNull():
            draw_fitted(painter, picture.adjusted(2, 2, -2, -2), image)

        left = int(picture.right()) + 10
        top = QRect(left, box.top() + 8, box.right() - left - 8, 20)
        bottom = top.translated(0, 22)
        top.setRight(self._paint_badge(painter, top, line, option.font) - 6)
        for shown, icon, tone in (
            (line.reviewed, "check-decagram", "accent"),
            (line.flags, "alert", "ungradable"),
        ):
            if shown:
                place = QRect(bottom.right() - 16, bottom.top() + 2, 16, 16)
                glyph_icon(icon, colours.of(tone).name()).paint(painter, place)
                bottom.setRight(place.left() - 4)
        # A file is told by the end of its name, and a patient by the id at the start.
        modes = Qt.TextElideMode
        elision = modes.ElideRight if self._model.kind == "exams" else modes.ElideMiddle
        for text, place, tone, size in (
            (line.title, top, "text", 13),
            (line.detail, bottom, "muted", 12),
        ):
            painter.setFont(_font(option.font, size, bold=tone == "text"))
            painter.setPen(colours.of(tone))
            fitted = painter.fontMetrics().elidedText(printable(text), elision, place.width())
            painter.drawText(
                place, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, fitted
            )
        painter.restore()

    def _paint_badge(self, painter: QPainter, line_box: QRect, line: Line, font: QFont) -> int:
        """Returns its left edge."""
        colours, tone = theme.colours, str(line.result or "muted")
        urgent = line.urgent and line.result is not None
        text = "Urgent" if urgent else line.result.label if line.result else "To grade"
        if line.result and line.disc_view:
            text, tone = DISC_VIEW, "muted"
        font = _font(font, 11, bold=True)
        width = QFontMetrics(font).horizontalAdvance(text) + 14
        badge = QRect(line_box.right() - width, line_box.top(), width, line_box.height())
        painter.setBrush(colours.of(tone) if urgent else colours.wash(tone))
        painter.drawRoundedRect(badge, 5, 5)
        painter.setFont(font)
        painter.setPen(colours.of("panel" if urgent else tone))
        painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, text)
        return badge.left()


def _font(base: QFont, size: int, *, bold: bool) -> QFont:
    font = QFont(base)
    font.setPixelSize(size)
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return font
