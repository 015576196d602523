"""The clinic's own referral threshold, from all that its graders have graded."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from fundusdesk.reports.model_names import model_title
from fundusdesk.services.thresholds import EYES_NEEDED, Threshold, referral_threshold, set_threshold
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets.asking import Dialog
from fundusdesk.ui.widgets.basics import Button, Label, row


class ThresholdDialog(Dialog):
    def __init__(self, parent: QWidget, desk: Desk) -> None:
        super().__init__(parent, "Referral threshold", 620)
        self._desk = desk
        self._suggested = 0.0
        self.threshold = Label("Reading the grades…", wrap=True)
        self.threshold.setFixedHeight(100)
        self.threshold.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.adopt = Button(
            "Use the clinic's threshold", lambda: self._set_threshold(self._suggested)
        )
        self._reset = Button("Use the model's own", lambda: self._set_threshold(None))
        self.lay_out(self.threshold, beside=row(self.adopt, self._reset))
        self._ask()

    def _ask(self) -> None:
        self.adopt.setEnabled(False)
        self._reset.setEnabled(False)
        job = self._desk.on_records(referral_threshold, self._desk.settings.model)
        self.own(job.on(done=self._show, refused=self.error.say))

    def _show(self, in_use: Threshold) -> None:
        current, eyes = in_use.applied, in_use.eyes
        lines = [
            f"{model_title(self._desk.settings.model)} refers DR at {current:.1%}, "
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
                f"The clinic can set its own once {EYES_NEEDED} eyes with referable DR and "
                f"{EYES_NEEDED} without are graded. So far there are {graded}."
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
