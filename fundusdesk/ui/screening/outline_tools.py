"""Step through the lesions, measure, dismiss a false outline and correct the cup."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QPointF

from fundusdesk.analysis.outlines import (
    UNCORRECTED,
    Corrections,
    centre_of,
    vertical_ratio,
)
from fundusdesk.analysis.reshaping import to_correct
from fundusdesk.analysis.results import Outline
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.reports.outline_wording import LESION_NAMES, lesion_text
from fundusdesk.services.outlines import correct_outlines
from fundusdesk.ui.acting import has_name
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.screening.canvas import Tool
from fundusdesk.ui.screening.legend import Legend
from fundusdesk.ui.screening.photograph_view import PhotographView
from fundusdesk.ui.screening.tools import Brackets, CupEditor, Ruler
from fundusdesk.ui.widgets.basics import Button, Label, frame, row

_CLOSEST = 0.14  # of the frame's width: about a disc and a half
_MARGIN = 2.2


class OutlineTools(QObject):
    """One tool is in use at a time. The strip under the picture says which, or is the legend."""

    def __init__(self, desk: Desk, view: PhotographView) -> None:
        super().__init__(view)
        self._desk, self._view = desk, view
        self.chosen: int | None = None
        """A place in `Lesions.found`."""
        self.on = Button("Outlines", self._toggle, "quiet", "vector-polygon", "Show or hide (O)")
        self.next = Button(
            "Next lesion", partial(self.step, 1), "quiet", tip="Magnified (L; Shift+L goes back)"
        )
        self.cup = Button("", self._edit_cup, "quiet", "circle-double", "Correct the cup (P)")
        self.ruler = Button("", self._measure, "quiet", "ruler", "Measure in disc widths (R)")
        for button in (self.on, self.cup, self.ruler):
            button.setCheckable(True)
        self.on.setChecked(True)
        self.dismiss = Button("Dismiss", self._dismiss, "quiet", tip="It is no lesion (Delete)")
        self.restore = Button(
            "", self._restore, "quiet", "backup-restore", "Back to the model's own outlines"
        )
        self._done = Button("Done", self.put_away, "quiet", tip="Back to the whole picture (Esc)")
        self.says = Label(role="small")
        self.says.setMinimumWidth(1)
        self._legend = Legend(view)
        strip = row(self._legend, self.says, self.dismiss, self.restore, self._done, gap=2)
        strip.setStretch(1, 1)
        strip.setContentsMargins(10, 0, 7, 0)
        self.strip = frame(strip, "foot")
        self.strip.setFixedHeight(34)
        view.clicked.connect(self._choose_at)

    def refresh(self, new: bool) -> None:
        """After the view has been given a photograph."""
        outlines, tool = self._view.outlines, self._view.tool
        if new:
            self._use(Tool())
        elif outlines is None and isinstance(tool, Brackets | CupEditor):
            self.put_away()
        elif outlines and isinstance(tool, CupEditor):
            tool.follow(*to_correct(outlines.disc, outlines.cup))
            self._view.update()
        elif outlines and self.chosen is not None and self.chosen not in outlines.lesions:
            self._use(Tool())
        self._show_state()

    def step(self, by: int) -> None:
        outlines = self._view.outlines
        if outlines and (order := outlines.reading_order) and not self._view.image.isNull():
            at = order.index(self.chosen) + by if self.chosen in order else min(0, by)
            self._choose(order[at % len(order)])
            self._magnify(outlines.lesions[order[at % len(order)]].outline)

    def put_away(self) -> None:
        self._use(Tool())
        self._view.fit()

    def _toggle(self) -> None:
        self._view.switch(outlines=self.on.isChecked())
        self._show_state()

    def _use(self, tool: Tool, chosen: int | None = None) -> None:
        self.chosen = chosen
        self._view.use(tool)
        if (anatomy := not isinstance(tool, CupEditor)) != self._view.switches.anatomy:
            self._view.switch(anatomy=anatomy)
        self._show_state()

    def _choose(self, place: int | None) -> None:
        outlines = self._view.outlines
        chosen = outlines and place is not None and outlines.lesions[place].outline
        self._use(Brackets(chosen) if chosen else Tool(), place)

    def _choose_at(self, point: QPointF, reach: float) -> None:
        outlines = self._view.outlines
        if outlines and self.on.isChecked() and not isinstance(self._view.tool, CupEditor | Ruler):
            self._choose(outlines.lesion_at((point.x(), point.y()), reach))

    def _magnify(self, outline: Outline) -> None:
        side = _MARGIN * float(np.ptp(outline, axis=0).max())
        self._view.magnify(*centre_of(outline), max(_CLOSEST, side))

    def _measure(self) -> None:
        self._use(Ruler(self._disc_width) if self.ruler.isChecked() else Tool())

    def _disc_width(self) -> float | None:
        """It gives no finding away, so a blind grader may measure too."""
        return self._view.photograph.outlines.disc_width if self._view.photograph else None

    def _edit_cup(self) -> None:
        outlines = self._view.outlines
        if outlines and self.cup.isChecked():
            disc, cup = to_correct(outlines.disc, outlines.cup)
            self._use(CupEditor(disc, cup, self._show_state, self._save_cup))
            self._magnify(disc)
        else:
            self.put_away()

    def _save_cup(self) -> None:
        tool, outlines = self._view.tool, self._view.outlines
        if outlines and isinstance(tool, CupEditor):
            corrected = replace(outlines.corrections, disc=tool.disc, cup=tool.cup)
            self._save(corrected, "correction of the cup")

    def _dismiss(self) -> None:
        """While magnified, it goes on to the next."""
        outlines, place = self._view.outlines, self.chosen
        if outlines is None or place is None:
            return
        following = outlines.reading_order[outlines.reading_order.index(place) + 1 :]
        before, name = outlines.corrections, LESION_NAMES[outlines.lesions[place].kind]
        dismissed = replace(before, dismissed=(*before.dismissed, place))
        if self._save(dismissed, f"dismissal of a {name}") and following and self._view.zoom > 1:
            self._choose(following[0])
            self._magnify(outlines.lesions[following[0]].outline)

    def _restore(self) -> None:
        self._save(UNCORRECTED, "return to the model's outlines")

    def _save(self, corrections: Corrections, act: str) -> bool:
        desk, photograph = self._desk, self._view.photograph
        assert photograph is not None
        with desk.reporting():
            if has_name(self._view, desk):
                correct_outlines(desk.store, photograph, corrections, desk.settings.who)
                take_back = partial(self._put_back, photograph, corrections)
                desk.acted(f"your {act} on {photograph.path.name}", take_back)
                return True
        desk.records_changed.emit()  # so that the picture shows what is on record
        return False

    def _put_back(self, before: Photograph, corrections: Corrections) -> None:
        after, desk = replace(before, corrections=corrections), self._desk
        correct_outlines(desk.store, after, before.corrections, desk.settings.who)

    def _show_state(self) -> None:
        outlines, tool = self._view.outlines, self._view.tool
        self.on.setEnabled(outlines is not None)
        self.next.setEnabled(bool(outlines and outlines.lesions))
        self.cup.setEnabled(bool(outlines and outlines.disc))
        self.cup.setChecked(isinstance(tool, CupEditor))
        self.ruler.setEnabled(bool(self._disc_width()))
        self.ruler.setChecked(isinstance(tool, Ruler))
        self.dismiss.setVisible(self.chosen is not None)
        self.restore.setVisible(bool(outlines and outlines.corrections != UNCORRECTED))
        self._done.setVisible(type(tool) is not Tool)
        self.says.say(text := self._state_text())
        self._legend.setVisible(not text)

    def _state_text(self) -> str:
        outlines, tool = self._view.outlines, self._view.tool
        if isinstance(tool, Ruler):
            return "Drag to measure. The right button pans."
        if isinstance(tool, CupEditor):
            ratio = vertical_ratio(tool.cup, tool.disc) or 0
            return f"Vertical cup-to-disc ratio {ratio:.2f}. Drag a handle to correct it."
        if outlines and self.chosen is not None:
            order, lesion = outlines.reading_order, outlines.lesions[self.chosen]
            return (
                f"{order.index(self.chosen) + 1} of {len(order)}: {lesion_text(outlines, lesion)}"
            )
        return self._view.outlining.state if outlines and self.on.isChecked() else ""
