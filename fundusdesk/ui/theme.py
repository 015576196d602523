"""Colours and the style sheet, light and dark."""

from dataclasses import asdict, dataclass
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

from fundusdesk.folders import RESOURCES


@dataclass(frozen=True)
class Colours:
    window: str
    panel: str
    raised: str
    line: str
    text: str
    muted: str
    accent: str
    on_accent: str
    selected: str
    refer: str
    ungradable: str
    check: str
    routine: str

    def of(self, name: str) -> QColor:
        """By role or by result. Results without a colour of their own are muted."""
        return QColor(getattr(self, name, self.muted))

    def wash(self, name: str) -> QColor:
        """A tint to set that colour's text on."""
        colour = self.of(name)
        colour.setAlpha(34)
        return colour


LIGHT = Colours(
    window="#f2f4f7", panel="#ffffff", raised="#eaeef3", line="#d8dee6", text="#17222e",
    muted="#5c6b7b", accent="#0b6fa4", on_accent="#ffffff", selected="#e1eff8",
    refer="#c0262d", ungradable="#9a5b00", check="#6341c4", routine="#17753f",
)  # fmt: skip
DARK = Colours(
    window="#10161d", panel="#19212b", raised="#253040", line="#303d4d", text="#e6ecf3",
    muted="#97a6b7", accent="#55b3ea", on_accent="#08131c", selected="#1f3547",
    refer="#ff8585", ungradable="#f2b552", check="#b8a2ff", routine="#63d196",
)  # fmt: skip


class _Theme(QObject):
    changed = Signal()
    colours = LIGHT

    def apply(self, choice: str) -> None:
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        self.colours = (
            DARK if choice == "dark" or (choice == "system" and system_is_dark) else LIGHT
        )
        application.setPalette(_palette(self.colours))
        washes = {
            f"{name}_wash": self.colours.wash(name).name(QColor.NameFormat.HexArgb)
            for name in ("refer", "ungradable", "check", "routine", "muted", "accent")
        }
        sheet = Template((RESOURCES / "style.qss").read_text("utf-8"))
        application.setStyleSheet(
            sheet.substitute(asdict(self.colours), resources=RESOURCES.as_posix(), **washes)
        )
        self.changed.emit()


theme = _Theme()


def _palette(colours: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(colours.of("raised"), colours.of("window"))
    for name, roles in {
        "panel": (role.Base, role.ToolTipBase),
        "text": (role.Text, role.WindowText, role.ButtonText, role.ToolTipText),
        "muted": (role.PlaceholderText,),
        "accent": (role.Highlight, role.Link, role.Accent),
        "on_accent": (role.HighlightedText,),
    }.items():
        for one in roles:
            palette.setColor(one, colours.of(name))
    for one in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, one, colours.of("muted"))
    return palette
