"""The heat map's controls: whether it shows, of which finding, by which method and how strongly."""

from collections.abc import Mapping

from PySide6.QtWidgets import QWidget

from fundusdesk.imaging.overlay import DEFAULT_STRENGTH, HeatMap
from fundusdesk.models.card import title_of
from fundusdesk.reports.layers import needs_heat
from fundusdesk.services import opinions
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.screening.photograph_view import PhotographView
from fundusdesk.ui.screening.slider import Slider
from fundusdesk.ui.widgets.bars import shown_outputs
from fundusdesk.ui.widgets.basics import Button, Choice, frame, row

_METHODS = ("Grad-CAM", "Grad-CAM++", "HiResCAM", "LayerCAM")


class HeatBar(QWidget):
    def __init__(self, desk: Desk, view: PhotographView) -> None:
        super().__init__()
        self._desk, self._view = desk, view
        self._maps: Mapping[str, HeatMap] = {}
        self._always = self._needed = False
        self._explaining: Job | None = None
        self.on = Button("Heat map", self._toggled, "quiet", "blur", "Where the model looked (H)")
        self.on.setCheckable(True)
        self.finding = Choice(name="The finding that the heat map shows")
        self.finding.setMinimumContentsLength(11)
        self.method = Choice([(method, method) for method in _METHODS], "How the heat map is made")
        for choice in (self.finding, self.method):
            choice.activated.connect(self._draw)
            choice.setMinimumWidth(90)  # on a small screen they give way, not the window
        self.strength = Slider("The heat map's strength", 10, 100, int(DEFAULT_STRENGTH * 100))
        self.strength.valueChanged.connect(lambda value: view.switch(strength=value / 100))
        self._options = frame(row(self.finding, self.method, self.strength, gap=6))
        self._options.hide()
        self.setLayout(row(self._options, self.on, gap=6))

    def refresh(self, new: bool) -> None:
        """After the view has been given a photograph."""
        photograph = self._view.photograph
        if new:
            self._maps = self._desk.store.heat(photograph) if photograph else {}
            outputs = shown_outputs(photograph.analysis) if photograph else []
            verdict = photograph and photograph.analysis.verdict
            options = [(title_of(name), name) for name in outputs]
            self.finding.offer(options, verdict and verdict.focus)
            self.method.setCurrentIndex(0)
        allowed = bool(self._maps and self._view.outlines)
        needed = bool(photograph and needs_heat(photograph.analysis))
        if new or allowed != self.on.isEnabled() or needed != self._needed:
            self._needed = needed
            self.on.setEnabled(allowed)
            self.on.setChecked(allowed and (self._always or needed))
            self._draw()

    def show_finding(self, output: str) -> None:
        self.finding.choose(output)
        self.on.setChecked(self.on.isEnabled())
        self._draw()

    def _toggled(self) -> None:
        self._always = self.on.isChecked()
        self._draw()

    def _draw(self) -> None:
        if self._explaining:
            self._explaining.abandon()
        self.method.setEnabled(True)
        wanted = self.on.isChecked()
        output, method = self.finding.currentData(), self.method.currentData()
        self._options.setVisible(wanted)  # in blind grading, its choice would name the finding
        self._view.switch(heat=self._maps.get(output) if wanted and method == _METHODS[0] else None)
        if wanted and method != _METHODS[0]:
            self.method.setEnabled(False)
            photograph = self._view.photograph
            self._explaining = self._desk.on_records(opinions.explain, photograph, method, output)
            self._explaining.on(
                done=lambda heat: self._view.switch(heat=heat),
                ended=lambda _: self.method.setEnabled(True),
            )
