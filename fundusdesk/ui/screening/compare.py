"""Every model's opinion of one photograph, side by side."""

from PySide6.QtWidgets import QWidget

from fundusdesk.analysis.results import Analysis
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.imaging.overlay import draw_overlay
from fundusdesk.imaging.picture import Pixels
from fundusdesk.progress import Progress
from fundusdesk.reports.layers import layers_of
from fundusdesk.reports.model_names import model_title
from fundusdesk.reports.wording import reason_text
from fundusdesk.services import opinions
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets.asking import Dialog
from fundusdesk.ui.widgets.bars import Probabilities
from fundusdesk.ui.widgets.basics import Label, column, frame, row, scrolling
from fundusdesk.ui.widgets.pictures import PictureBox, to_image
from fundusdesk.ui.widgets.status import Badge, ProgressStrip


class CompareDialog(Dialog):
    def __init__(self, parent: QWidget, desk: Desk, photograph: Photograph) -> None:
        super().__init__(parent, "Compare models", 1060)
        self.setMinimumHeight(690)
        self.cards = row(gap=12)
        progress = ProgressStrip()
        used = model_title(photograph.analysis.model.name)
        on_record = f"{photograph.path.name}. The result on record, from {used}, does not change."
        self.lay_out(Label(on_record, "muted", wrap=True), scrolling(self.cards), progress)
        progress.report(Progress("Asking each model"))
        job = desk.with_models(opinions.compare, photograph)
        self.own(job.on(event=self._add, refused=self.error.say, ended=progress.finish))

    def _add(self, opinion: tuple[str, Analysis, Pixels]) -> None:
        name, analysis, frame_pixels = opinion
        badge, picture, bars = Badge(), PictureBox(200), Probabilities()
        picture.setFixedHeight(250)
        badge.show_verdict(analysis.verdict)
        heat = analysis.heat.get(analysis.verdict.focus)
        picture.show_image(to_image(draw_overlay(frame_pixels, layers_of(None, heat))))
        reason = Label(reason_text(analysis.verdict), wrap=True)
        card = frame(
            column(
                row(Label(model_title(name), "heading"), None, badge),
                picture,
                reason,
                bars,
                None,
                margin=12,
            ),
            "card",
        )
        card.setMinimumWidth(310)
        self.cards.addWidget(card, 1)
        bars.show_analysis(analysis)
