"""Material Design icons, from QtAwesome's font.

QtAwesome itself is not imported: it loads all of Qt's classes and twelve fonts, which is a quarter
of the wait for the window.
"""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontDatabase, QIcon, QPainter, QPixmap

_SIDES = (16, 20, 24, 32, 48)  # 16 px, at the usual scales of a screen
_GLYPH_SHARE = 0.875  # of the icon's side


@cache
def glyph_icon(name: str, colour: str, disabled: str = "") -> QIcon:
    icon, (family, codes) = QIcon(), _font()
    font, character = QFont(family), chr(int(codes[name], 16))
    for side in _SIDES:
        font.setPixelSize(round(_GLYPH_SHARE * side))
        for mode, ink in ((QIcon.Mode.Normal, colour), (QIcon.Mode.Disabled, disabled or colour)):
            pixmap = QPixmap(side, side)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                painter.setFont(font)
                painter.setPen(ink)
                painter.drawText(pixmap.rect(), Qt.AlignmentFlag.AlignCenter, character)
            icon.addPixmap(pixmap, mode)
    return icon


@cache
def _font() -> tuple[str, dict[str, str]]:
    """Its family, and each icon's code."""
    package = find_spec("qtawesome")
    assert package and package.origin
    folder = Path(package.origin).with_name("fonts")
    font, codes = (next(folder.glob(f"materialdesignicons6-*.{kind}")) for kind in ("ttf", "json"))
    number = QFontDatabase.addApplicationFontFromData(font.read_bytes())
    return QFontDatabase.applicationFontFamilies(number)[0], json.loads(codes.read_bytes())
