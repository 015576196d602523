"""A canvas that loads a photograph on record and draws its layers. It has no controls."""

from dataclasses import dataclass, replace
from typing import Any

from PySide6.QtGui import QImage

from fundusdesk.analysis.outlines import Outlines
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.imaging.overlay import DEFAULT_STRENGTH, HeatMap
from fundusdesk.imaging.reading import decode
from fundusdesk.imaging.views import VIEWS, in_view
from fundusdesk.reports.layers import layers_of
from fundusdesk.storage.store import Store
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.masking import is_hidden
from fundusdesk.ui.screening.canvas import Canvas
from fundusdesk.ui.screening.outlining import Outlining
from fundusdesk.ui.widgets.pictures import to_image

_FIRST_LOOK = 700  # the short side that is decoded before anyone zooms


@dataclass(frozen=True)
class Switches:
    outlines: bool = True
    anatomy: bool = True
    dust: bool = False
    heat: HeatMap | None = None
    strength: float = DEFAULT_STRENGTH


class PhotographView(Canvas):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.photograph: Photograph | None = None
        self.outlines: Outlines | None = None
        """None while the model's work is hidden from the grader."""
        self.view = VIEWS[0]
        self.switches = Switches()
        self._full_size = False
        self._loading: Job | None = None
        self._following: int | None = None
        self.outlining = Outlining(desk, self)
        self.outlining.finished.connect(self._outlined)
        self.destroyed.connect(lambda: self._loading and self._loading.cancel())
        self.outgrown.connect(self._load_full_size)

    def is_showing(self, photograph: Photograph | None) -> bool:
        shown = self.photograph
        return bool(shown and photograph and shown.content_id == photograph.content_id)

    def show_photograph(self, photograph: Photograph | None, following: int | None = None) -> None:
        """A new one clears the canvas at once: no picture may stand beside another's result.

        `following` is the id of the one to have outlined next.
        """
        same, before = self.is_showing(photograph), self.outlines
        self.photograph, self.outlines, self._following = photograph, None, following
        if photograph and not is_hidden(self._desk, photograph):
            self.outlines = photograph.outlines
        if not same:
            self.clear("" if photograph else "No photograph is open.")
            self.switches, self._full_size = replace(self.switches, heat=None), False
            self._load()
        if not same or self.outlines != before:
            self._draw_layers()
        self.outlining.want(photograph, following)

    def set_view(self, view: str) -> None:
        self.view = view
        self._load()

    def switch(self, **switches: Any) -> None:
        """Such as `outlines=False`. All but the heat map hold for the next photograph."""
        self.switches = replace(self.switches, **switches)
        self._draw_layers()

    def _draw_layers(self) -> None:
        on = self.switches
        outlines = self.outlines if on.outlines else None
        heat = on.heat if self.outlines else None
        dust = self.photograph.analysis.dust if self.photograph and on.dust else None
        self.show_layers(layers_of(outlines, heat, on.strength, dust=dust, anatomy=on.anatomy))

    def _outlined(self, photograph_id: int) -> None:
        if self.photograph and self.photograph.id == photograph_id:
            self.show_photograph(self._desk.store.photograph(photograph_id), self._following)
            self._desk.records_changed.emit()

    def _load_full_size(self) -> None:
        if not self._full_size:
            self._full_size = True
            self._load()

    def _load(self) -> None:
        if self._loading:
            self._loading.cancel()
        if self.photograph:
            arguments = (self._desk.store, self.photograph, self.view, self._full_size)
            self._loading = self._desk.jobs.in_thread(_picture, *arguments)
            self._loading.on(done=self.show_image, refused=self.clear)


def _picture(store: Store, photograph: Photograph, view: str, full_size: bool) -> QImage:
    content = store.copies.read(photograph, original_first=full_size)
    return to_image(in_view(decode(content, None if full_size else _FIRST_LOOK).pixels, view))
