"""An exam's follow-up: what it is, and the buttons that end it."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QDate
from PySide6.QtWidgets import QCheckBox, QDateEdit, QFormLayout, QLineEdit, QWidget

from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.clinic.reviews import MAX_NOTE
from fundusdesk.errors import UserError
from fundusdesk.reports.follow_up_wording import follow_up_text, span_text
from fundusdesk.services import grading
from fundusdesk.ui.acting import announce
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets.asking import Dialog
from fundusdesk.ui.widgets.basics import Button, Label, row


class DayBox(QDateEdit):
    """It starts on today."""

    def __init__(self, name: str) -> None:
        super().__init__(QDate.currentDate())
        self.setAccessibleName(name)
        self.setDisplayFormat("yyyy-MM-dd")
        self.setCalendarPopup(True)
        self.setKeyboardTracking(False)

    @property
    def day(self) -> str:
        return self.date().toString("yyyy-MM-dd")


class ClosingDialog(Dialog):
    def __init__(self, parent: QWidget, desk: Desk, exam: Exam, *, seen: bool) -> None:
        assert exam.follow_up.owed is not None
        self._kind = exam.follow_up.owed[0].kind
        super().__init__(parent, "The patient was seen" if seen else f"Close this {self._kind}")
        self._desk, self._exam, self._seen = desk, exam, seen
        self.day = DayBox("Day")
        self.note = QLineEdit(maxLength=MAX_NOTE)
        self.note.setPlaceholderText(
            "By whom, and what came of it" if seen else "Such as: declined, or moved away"
        )
        span = span_text(exam.programme.days(Outcome.ROUTINE))
        self.recall = QCheckBox(f"Recall for screening {span} after that day")
        self.recall.setChecked(True)  # nobody drops out of the programme by default
        form = QFormLayout()
        form.addRow("Seen on" if seen else "Closed on", self.day)
        form.addRow("Private note", self.note)
        form.addRow("", self.recall)
        about = Label(f"{exam.person}. {follow_up_text(exam.follow_up)}.", "muted", wrap=True)
        self.lay_out(about, form, confirm="Mark as seen" if seen else f"Close the {self._kind}")

    def accept(self) -> None:
        desk, exam = self._desk, self._exam
        try:
            after = grading.close(
                *(desk.store, exam, desk.settings.who, self.day.day),
                seen=self._seen,
                recall=self.recall.isChecked(),
                note=self.note.text().strip(),
            )
        except UserError as error:
            self.error.say(str(error))
            return
        act = f"marked {exam.person} as seen" if self._seen else f"closed the {self._kind} of"
        _announce(desk, act if self._seen else f"{act} {exam.person}", exam, after)
        super().accept()


class FollowUpButtons(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._exam: Exam | None = None
        self.seen = Button("Mark as seen…", partial(self._close, seen=True), icon="check")
        self.closing = Button("", partial(self._close, seen=False), tip="Without a visit")
        self.reopen = Button("Reopen", self._reopen, tip="It goes back on the Due list")
        self.setLayout(row(self.seen, self.closing, self.reopen))
        self.show_exam(None)

    def show_exam(self, exam: Exam | None) -> None:
        self._exam = exam
        owed = exam.follow_up.owed if exam else None
        referral = bool(owed and owed[0].is_referral)
        self.seen.setVisible(referral)
        self.closing.setVisible(referral or bool(exam and owed and not exam.superseded))
        self.closing.setText(f"Close the {owed[0].kind}…" if owed else "")
        self.reopen.setVisible(bool(exam and exam.follow_up.closure))

    def _close(self, *, seen: bool) -> None:
        if self._exam:
            ClosingDialog(self, self._desk, self._exam, seen=seen).open()

    def _reopen(self) -> None:
        if exam := self._exam:
            desk = self._desk
            with desk.reporting():
                after = grading.save(
                    desk.store, exam, replace(exam, closure=None), desk.settings.who
                )
                _announce(desk, f"reopened the follow-up of {exam.person}", exam, after)


def _announce(desk: Desk, act: str, before: Exam, after: Exam) -> None:
    back = replace(after, closure=before.closure)
    announce(desk, act, lambda: grading.save(desk.store, after, back, desk.settings.who))
