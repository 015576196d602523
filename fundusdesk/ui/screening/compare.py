"""Every model's opinion of one photograph, side by side."""

from PySide6.QtWidgets import QWidget

from fundusdesk.analysis.outcome import Outcome
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.imaging.picture import Pixels
from fundusdesk.progress import Progress
from fundusdesk.ui.background import screening_work
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets.asking import Dialog
from fundusdesk.ui.widgets.bars import ProbabilityBars
from fundusdesk.ui.widgets.basics import Label, column, frame, row, scrolling
from fundusdesk.ui.widgets.pictures import PictureBox, to_image
from fundusdesk.ui.widgets.status import Badge, ProgressStrip


class CompareDialog(Dialog):
    def __init__(self, parent: QWidget, desk: Desk, photograph: Photograph) -> None:
        super().__init__(parent, "Compare models", 1060)
        self.setMinimumHeight(690)
        self.cards = row(gap=12)
        progress = ProgressStrip()
        on_record = (
            f"{photograph.path.name}. The result on record, from {photograph.outcome.judge.name}, "
            "does not change."
        )
        self.lay_out(Label(on_record, "muted", wrap=True), scrolling(self.cards), progress)
        progress.report(Progress("Asking each model"))
        job = desk.jobs.in_engine(screening_work.compare, desk.context, photograph)
        self.own(job.on(event=self._add, refused=self.error.say, ended=progress.finish))

    def _add(self, opinion: tuple[str, Outcome, Pixels]) -> None:
        name, outcome, overlay = opinion
        badge, picture, bars = Badge(), PictureBox(200), ProbabilityBars()
        badge.show_result(outcome.verdict.result, outcome.verdict.urgent)
        picture.show_image(to_image(overlay))
        bars.show_outcome(outcome)
        reason = Label(outcome.verdict.reason, wrap=True)
        card = frame(
            column(row(Label(name, "heading"), None, badge), picture, reason, bars, margin=12),
            "card",
        )
        card.setMinimumWidth(310)
        self.cards.addWidget(card, 1)
