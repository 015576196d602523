"""The day's figures, and the clinic's own referral threshold."""

from datetime import date

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from fundusdesk.analysis.verdict import Result
from fundusdesk.services.summary import Summary, summarise
from fundusdesk.services.thresholds import EYES_NEEDED, Threshold, referral_threshold, set_threshold
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets.asking import Dialog
from fundusdesk.ui.widgets.basics import Button, Choice, Label, Table, column, frame, row


class SummaryDialog(Dialog):
    def __init__(self, parent: QWidget, desk: Desk) -> None:
        super().__init__(parent, "Summary", 680)
        self._desk = desk
        self._suggested = 0.0
        self.period = Choice([("Today", date.today().isoformat()), ("All days", "")], "Period")
        self.figures = {
            name: Label("–", "figure")
            for name in ("Photographs", "Exams", "Ungradable", "Agreement")
        }
        tiles = [
            frame(column(figure, Label(name, "muted"), gap=0, margin=12), "card")
            for name, figure in self.figures.items()
        ]
        self._counts = Table(["", *(result.label for result in Result)])
        self._counts.setFixedHeight(92)
        self._agreement, self.threshold = Label(role="muted", wrap=True), Label(wrap=True)
        self._agreement.setFixedHeight(40)
        self.threshold.setFixedHeight(100)
        self.threshold.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.adopt = Button(
            "Use the clinic's threshold", lambda: self._set_threshold(self._suggested)
        )
        self._reset = Button("Use the model's own", lambda: self._set_threshold(None))
        self.lay_out(
            *(row(self.period, None), row(*tiles), self._counts, self._agreement, 6),
            *(
                Label("Referral threshold", "heading"),
                self.threshold,
                row(self.adopt, self._reset, None),
            ),
        )
        self.adopt.setEnabled(False)
        self._reset.setEnabled(False)
        self.period.activated.connect(self._ask)
        self._ask()

    def _ask(self) -> None:
        desk = self._desk
        for service, argument, show in (
            (summarise, self.period.currentData(), self._show),
            (referral_threshold, desk.settings.model, self._show_threshold),
        ):
            self.own(desk.on_records(service, argument).on(done=show, refused=self.error.say))

    def _show(self, summary: Summary) -> None:
        rate = summary.ungradable_rate
        shown = (
            f"{summary.photographs.total():,}",
            f"{summary.exams.total():,}",
            "–" if rate is None else f"{rate:.0%}",
            f"{summary.agreed / summary.reviewed:.0%}" if summary.reviewed else "–",
        )
        for figure, text in zip(self.figures.values(), shown, strict=True):
            figure.setText(text)
        counts = (("Photographs", summary.photographs), ("Exams", summary.exams))
        self._counts.fill(
            [[name, *(f"{tally[result]:,}" for result in Result)] for name, tally in counts]
        )
        self._agreement.setText(
            f"Graders and the model gave the same result and grade to {summary.agreed:,} of "
            f"{summary.reviewed:,} "
            f"graded photographs. Graders referred {summary.missed:,} that the model called "
            "routine."
        )

    def _show_threshold(self, in_use: Threshold) -> None:
        current, eyes = in_use.applied, in_use.eyes
        lines = [
            f"{self._desk.settings.model} refers DR at {current:.1%}, "
            f"{'the clinic’s' if in_use.is_clinics else 'its own'} threshold."
        ]
        graded = f"{len(eyes.referable)} referable and {len(eyes.others)} other graded eyes"
        if eyes.enough:
            self._suggested = eyes.suggested_threshold()
            lines += [
                f"At {threshold:.1%}{remark}: sensitivity {eyes.sensitivity(threshold):.0%}, "
                f"specificity {eyes.specificity(threshold):.0%}."
                for threshold, remark in (
                    (current, ", as now"),
                    (self._suggested, ", from your grades"),
                )
            ]
            lines.append(
                f"On {graded}. This holds only if graders also read photographs called "
                "routine. Past results never change."
            )
        else:
            lines.append(
                f"The clinic can set its own once there are {EYES_NEEDED} of each; "
                f"so far there are {graded}."
            )
        self.threshold.setText("\n".join(lines))
        self.adopt.setEnabled(eyes.enough and self._suggested != current)
        self._reset.setEnabled(in_use.is_clinics)

    def _set_threshold(self, threshold: float | None) -> None:
        desk = self._desk
        with desk.reporting():
            set_threshold(desk.store, desk.settings.model, threshold, desk.settings.who)
            desk.screener_changed.emit()
        self._ask()
