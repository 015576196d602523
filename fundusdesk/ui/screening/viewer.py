"""The viewer: the canvas, and the choice of view and layers."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QSlider, QWidget

from fundusdesk.clinic.photographs import Photograph
from fundusdesk.imaging.overlay import DEFAULT_OPACITY, HeatMap
from fundusdesk.imaging.reading import decode
from fundusdesk.imaging.views import VIEWS, in_view
from fundusdesk.models.card import title_of
from fundusdesk.reports.layers import layers_of
from fundusdesk.services import opinions
from fundusdesk.storage.store import Store
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.lists.model import is_hidden
from fundusdesk.ui.screening.canvas import Canvas
from fundusdesk.ui.screening.compare import CompareDialog
from fundusdesk.ui.widgets.bars import shown_outputs
from fundusdesk.ui.widgets.basics import Button, Choice, Label, column, frame, row, shortcut
from fundusdesk.ui.widgets.pictures import to_image

_METHODS = ("Grad-CAM", "Grad-CAM++", "HiResCAM", "LayerCAM")
_FIRST_LOOK = 700  # the short side that is decoded before anyone zooms


class Viewer(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._photograph: Photograph | None = None
        self._heat: Mapping[str, HeatMap] = {}
        self.heat: HeatMap | None = None
        """The map that is drawn."""
        self._view = VIEWS[0]
        self._full_size = False
        self._loading: Job | None = None
        self._explaining: Job | None = None

        self.canvas = Canvas()
        self.canvas.outgrown.connect(self._load_full_size)
        self.views = {view: Button(view, partial(self.set_view, view), "quiet") for view in VIEWS}
        for view, button in self.views.items():
            button.setCheckable(True)
            button.setChecked(view == self._view)
        self.heat_on = Button("Heat map", self._draw_heat, icon="blur", tip="Show or hide it (H)")
        self.heat_on.setCheckable(True)
        self.heat_on.setChecked(True)
        self.finding = Choice(name="The finding that the heat map shows")
        self.finding.setMinimumContentsLength(15)
        self.method = Choice([(method, method) for method in _METHODS], "How the heat map is made")
        self.finding.activated.connect(self._draw_heat)
        self.method.activated.connect(self._draw_heat)
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(10, 100)
        self.opacity.setValue(int(DEFAULT_OPACITY * 100))
        self.opacity.setFixedWidth(90)
        self.opacity.setAccessibleName("Opacity")
        self.opacity.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.opacity.valueChanged.connect(self._draw_layers)
        self.dust_on = Button(
            "Dust",
            self._draw_layers,
            "quiet",
            "scatter-plot-outline",
            "Ring the camera's dust, which the model did not see (D)",
        )
        self.dust_on.setCheckable(True)
        self.dust_on.hide()
        self._status = Label(role="small")
        self.compare = Button(
            "Compare models",
            self._compare,
            "quiet",
            "compare-horizontal",
            "All models on this photograph (C)",
        )

        zoom_in, zoom_out = partial(self.canvas.zoom_by, 1.5), partial(self.canvas.zoom_by, 1 / 1.5)
        above = row(
            *self.views.values(),
            self.dust_on,
            None,
            Button("", zoom_out, "quiet", "magnify-minus-outline", "Zoom out (-)"),
            Button("", zoom_in, "quiet", "magnify-plus-outline", "Zoom in (+)"),
            Button("", self.canvas.fit, "quiet", "fit-to-screen-outline", "Fit (F)"),
            self.compare,
            gap=2,
            margin=6,
        )
        below = row(
            self.heat_on,
            self.finding,
            self.method,
            self._status,
            None,
            Label("Opacity", "small"),
            self.opacity,
            margin=7,
        )
        self.setLayout(column(frame(above, "bar"), self.canvas, frame(below, "foot"), gap=0))
        actions: dict[str, Callable[[], object]] = {
            "H": self.heat_on.click,
            "D": self.dust_on.click,
            "V": lambda: self.set_view(VIEWS[(VIEWS.index(self._view) + 1) % len(VIEWS)]),
            "C": self.compare.click,
            "F": self.canvas.fit,
            "+ =": zoom_in,
            "-": zoom_out,
        }
        for keys, action in actions.items():
            shortcut(self, keys, action)

    def show_photograph(self, photograph: Photograph | None) -> None:
        """A new one clears the canvas at once: no picture may stand beside another's result."""
        before, self._photograph = self._photograph, photograph
        if not (before and photograph and before.content_id == photograph.content_id):
            self.canvas.clear()
            self._full_size = False
            self._load()
            self._heat = self._desk.store.heat(photograph) if photograph else {}
            outputs = shown_outputs(photograph.analysis) if photograph else []
            focus = photograph and photograph.analysis.verdict.focus
            self.finding.offer([(title_of(name), name) for name in outputs], focus)
            self.method.setCurrentIndex(0)
            dust = photograph and photograph.analysis.dust
            self.dust_on.setText(f"Dust ({len(dust.spots)})" if dust else "")
            self.dust_on.setVisible(bool(dust))
        elif self.heat_on.isEnabled() == self._may_show_heat():
            return
        for control in (self.heat_on, self.finding, self.method, self.opacity, self.compare):
            control.setEnabled(self._may_show_heat())
        self.finding.setVisible(self._may_show_heat())  # its choice would name the model's finding
        self._draw_heat()

    def show_finding(self, output: str) -> None:
        self.finding.choose(output)
        self.heat_on.setChecked(True)
        self._draw_heat()

    def set_view(self, view: str) -> None:
        self._view = view
        for name, button in self.views.items():
            button.setChecked(name == view)
        self._load()

    def _may_show_heat(self) -> bool:
        photograph = self._photograph
        return bool(
            photograph and self._heat and not is_hidden(photograph, self._desk.settings.blind)
        )

    def _load_full_size(self) -> None:
        if not self._full_size:
            self._full_size = True
            self._load()

    def _load(self) -> None:
        if self._loading:
            self._loading.cancel()
        if self._photograph:
            arguments = (self._desk.store, self._photograph, self._view, self._full_size)
            self._loading = self._desk.jobs.in_thread(_picture, *arguments)
            self._loading.on(done=self.canvas.show_image, refused=self.canvas.clear)

    def _draw_heat(self) -> None:
        if self._explaining:
            self._explaining.abandon()
        self._status.clear()
        output, method = self.finding.currentData(), self.method.currentData()
        wanted = self.heat_on.isChecked() and self._may_show_heat()
        self._show_heat(self._heat.get(output) if wanted and method == _METHODS[0] else None)
        if wanted and method != _METHODS[0]:
            self._status.setText("Working…")
            self._explaining = self._desk.on_records(
                opinions.explain, self._photograph, method, output
            )
            self._explaining.on(done=self._show_heat, ended=lambda _: self._status.clear())

    def _show_heat(self, heat: HeatMap | None) -> None:
        self.heat = heat
        self._draw_layers()

    def _draw_layers(self) -> None:
        opacity, dust = self.opacity.value() / 100, self.dust_on.isChecked()
        self.canvas.show_layers(
            layers_of(self._photograph.analysis, self.heat or False, opacity, dust=dust)
            if self._photograph
            else []
        )

    def _compare(self) -> None:
        if self._photograph:
            CompareDialog(self, self._desk, self._photograph).open()


def _picture(store: Store, photograph: Photograph, view: str, full_size: bool) -> QImage:
    content = store.copies.read(photograph, original_first=full_size)
    return to_image(in_view(decode(content, None if full_size else _FIRST_LOOK).pixels, view))
