"""The viewer: a photograph between its toolbars, and their keys."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from fundusdesk.clinic.photographs import Photograph
from fundusdesk.imaging.views import VIEWS
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.screening.compare import CompareDialog
from fundusdesk.ui.screening.heat_bar import HeatBar
from fundusdesk.ui.screening.outline_tools import OutlineTools
from fundusdesk.ui.screening.photograph_view import PhotographView
from fundusdesk.ui.screening.slider import Slider
from fundusdesk.ui.widgets.basics import Button, column, frame, row, shortcut

_BRIGHTNESS_STEPS = 8


class Viewer(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.canvas = canvas = PhotographView(desk)
        self.heat = HeatBar(desk, canvas)
        self.tools = tools = OutlineTools(desk, canvas)
        self.views = {view: Button(view, partial(self.set_view, view), "quiet") for view in VIEWS}
        for view, button in self.views.items():
            button.setCheckable(True)
            button.setChecked(view == canvas.view)
        self.dust_on = Button(
            "Dust",
            lambda: canvas.switch(dust=self.dust_on.isChecked()),
            "quiet",
            "scatter-plot-outline",
            "Mark the camera's dust, which the model did not see (D)",
        )
        self.dust_on.setCheckable(True)
        self.dust_on.hide()
        self.brightness = Slider("Brightness ([ and ])", -_BRIGHTNESS_STEPS, _BRIGHTNESS_STEPS, 0)
        self.brightness.valueChanged.connect(
            lambda steps: canvas.set_brightness(steps / _BRIGHTNESS_STEPS)
        )
        as_taken = partial(self.brightness.setValue, 0)
        self.compare = Button(
            "Compare", self._compare, "quiet", tip="Compare all models on this photograph (C)"
        )

        zoom_in, zoom_out = partial(canvas.zoom_by, 1.5), partial(canvas.zoom_by, 1 / 1.5)
        above = row(
            *self.views.values(),
            Button("", as_taken, "quiet", "brightness-6", "Brightness as taken"),
            self.brightness,
            self.dust_on,
            None,
            Button("", zoom_out, "quiet", "magnify-minus-outline", "Zoom out (-)"),
            Button("", zoom_in, "quiet", "magnify-plus-outline", "Zoom in (+)"),
            Button("", canvas.fit, "quiet", "fit-to-screen-outline", "Fit (F)"),
            tools.ruler,
            self.compare,
            gap=2,
            margin=6,
        )
        below = row(tools.on, tools.next, tools.cup, None, self.heat, gap=2, margin=6)
        self.setLayout(
            column(frame(above, "bar"), canvas, tools.strip, frame(below, "foot"), gap=0)
        )
        actions: dict[str, Callable[[], object]] = {
            "O": tools.on.click,
            "L": partial(tools.step, 1),
            "Shift+L": partial(tools.step, -1),
            "Del Backspace": tools.dismiss.click,
            "P": tools.cup.click,
            "R": tools.ruler.click,
            "Esc": tools.put_away,
            "H": self.heat.on.click,
            "D": self.dust_on.click,
            "V": lambda: self.set_view(VIEWS[(VIEWS.index(canvas.view) + 1) % len(VIEWS)]),
            "C": self.compare.click,
            "F": canvas.fit,
            "+ =": zoom_in,
            "-": zoom_out,
            "[": lambda: self.brightness.setValue(self.brightness.value() - 1),
            "]": lambda: self.brightness.setValue(self.brightness.value() + 1),
        }
        for keys, action in actions.items():
            shortcut(self, keys, action)

    def show_photograph(self, photograph: Photograph | None, following: int | None = None) -> None:
        """`following` is the id of the one that is likely to be opened next."""
        new = not self.canvas.is_showing(photograph)
        self.canvas.show_photograph(photograph, following)
        self.heat.refresh(new)
        self.tools.refresh(new)
        dust = photograph and photograph.analysis.dust
        self.dust_on.setText(f"Dust ({len(dust.spots)})" if dust else "")
        self.dust_on.setVisible(bool(dust))
        self.compare.setEnabled(self.heat.on.isEnabled())

    def show_finding(self, output: str) -> None:
        self.heat.show_finding(output)

    def set_view(self, view: str) -> None:
        for name, button in self.views.items():
            button.setChecked(name == view)
        self.canvas.set_view(view)

    def _compare(self) -> None:
        if self.canvas.photograph:
            CompareDialog(self, self._desk, self.canvas.photograph).open()
