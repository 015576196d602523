"""An exam's follow-up: what it is, and the buttons that end it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QDate, QLocale
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QDateEdit, QFormLayout, QLineEdit, QWidget

from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.clinic.reviews import MAX_NOTE
from fundusdesk.errors import UserError
from fundusdesk.reports.follow_up_wording import follow_up_text, span_text
from fundusdesk.services import grading
from fundusdesk.ui.acting import announce, has_name
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets.asking import Dialog
from fundusdesk.ui.widgets.basics import Button, Label, row


class DayBox(QDateEdit):
    """It starts on today."""

    def __init__(self, name: str) -> None:
        super().__init__(QDate.currentDate())
        self.setAccessibleName(name)
        self.setLocale(QLocale.c())  # the months as `spelled` has them
        self.setDisplayFormat("d MMM yyyy")
        self.setCalendarPopup(True)
        self.setKeyboardTracking(False)
        self._today = self.date()

    def showEvent(self, event: QShowEvent) -> None:
        """A window may stay open for days."""
        if self.date() == self._today:
            self.setDate(QDate.currentDate())
        self._today = QDate.currentDate()
        super().showEvent(event)

    @property
    def day(self) -> str:
        return self.date().toString("yyyy-MM-dd")


class ClosingDialog(Dialog):
    def __init__(self, parent: QWidget, desk: Desk, exams: Sequence[Exam], *, seen: bool) -> None:
        what = _owed_text(exams)
        super().__init__(parent, "The patient was seen" if seen else f"Close {what}")
        self._desk, self._exams, self._seen = desk, exams, seen
        self.day = DayBox("Day")
        self.note = QLineEdit(maxLength=MAX_NOTE)
        self.note.setPlaceholderText(
            "By whom, and what came of it" if seen else "Such as: declined, or moved away"
        )
        first = exams[0]
        span = span_text(first.programme.days(Outcome.ROUTINE))
        self.recall = QCheckBox(f"Recall for screening {span} after that day")
        self.recall.setChecked(True)  # nobody drops out of the programme by default
        form = QFormLayout()
        form.addRow("Seen on" if seen else "Closed on", self.day)
        form.addRow("Private note", self.note)
        form.addRow("", self.recall)
        one = f"{first.person}. {follow_up_text(first.follow_up)}."
        urgent = sum(bool(exam.owed and exam.owed.is_urgent) for exam in exams)
        among = f" Urgent referrals among them: {urgent}." * bool(urgent)
        about = f"From {first.person} to {exams[-1].person}.{among}" if exams[1:] else one
        confirm = "Mark as seen" if seen else f"Close {what}"
        self.lay_out(Label(about, "muted", wrap=True), form, confirm=confirm)

    def accept(self) -> None:
        desk, exams = self._desk, self._exams
        close = partial(
            grading.close,
            who=desk.settings.who,
            day=self.day.day,
            seen=self._seen,
            recall=self.recall.isChecked(),
            note=self.note.text().strip(),
        )
        try:
            with desk.store.transaction():
                after = [close(desk.store, exam) for exam in exams]
        except UserError as error:
            self.error.say(str(error))
            return
        whose = "" if exams[1:] else f" of {exams[0].person}"
        closed = f"closed {_owed_text(exams)}{whose}"
        _announce(desk, f"marked {exams[0].person} as seen" if self._seen else closed, exams, after)
        super().accept()


class FollowUpButtons(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._exams: Sequence[Exam] = ()
        self.seen = Button("Mark as seen…", partial(self._close, seen=True), icon="check")
        self.closing = Button("", partial(self._close, seen=False), tip="Without a visit")
        self.reopen = Button("Reopen", self._reopen, tip="It goes back on the Due list")
        self.setLayout(row(self.seen, self.closing, self.reopen))
        self.show_exams([])

    def show_exams(self, exams: Sequence[Exam]) -> None:
        """Several can be closed together, as old referrals are after an upgrade."""
        self._exams = exams
        owed = [exam.owed for exam in exams]
        single = len(exams) == 1
        self.seen.setVisible(single and any(outcome and outcome.is_referral for outcome in owed))
        self.closing.setVisible(bool(owed) and all(owed))
        self.closing.setText(f"Close {_owed_text(exams)}…")
        self.reopen.setVisible(single and exams[0].follow_up.closure is not None)

    def _close(self, *, seen: bool) -> None:
        if self._exams and has_name(self, self._desk):
            ClosingDialog(self, self._desk, self._exams, seen=seen).open()

    def _reopen(self) -> None:
        desk, (exam,) = self._desk, self._exams
        with desk.reporting():
            after = grading.save(desk.store, exam, replace(exam, closure=None), desk.settings.who)
            _announce(desk, f"reopened the follow-up of {exam.person}", [exam], [after])


def _owed_text(exams: Sequence[Exam]) -> str:
    """Such as `the referral`, or `12 recalls`."""
    kinds = {exam.owed.kind for exam in exams if exam.owed}
    kind = kinds.pop() if len(kinds) == 1 else "follow-up"
    return f"{len(exams):,} {kind}s" if exams[1:] else f"the {kind}"


def _announce(desk: Desk, act: str, before: Sequence[Exam], after: Sequence[Exam]) -> None:
    def take_back() -> None:
        with desk.store.transaction():
            for was, exam in zip(before, after, strict=True):
                grading.save(
                    desk.store, exam, replace(exam, closure=was.closure), desk.settings.who
                )

    announce(desk, act, take_back)
