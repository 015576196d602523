"""The exam's outcome and its time frame: those that the grades give, until someone changes them."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.reports.follow_up_wording import OUTCOME_NAMES, time_frame_text
from fundusdesk.ui.reviews.controls import SavedLine
from fundusdesk.ui.widgets.basics import Choice, Label, row

type Decide = Callable[[str, Outcome, int | None, str], object]
"""Takes the name of what was changed, then the outcome, its own days if any, and the remark."""

_REFERRAL_DAYS = (0, 1, 3, 7, 14, 28, 42, 91, 182)
_RECALL_DAYS = (28, 91, 182, 274, 365, 730)


class OutcomeBar(QWidget):
    def __init__(self, decide: Decide) -> None:
        super().__init__()
        self._decide = decide
        self._shown: tuple[Outcome, int | None] = (Outcome.ROUTINE, None)
        self._usual = 0
        self.outcome = Choice([(name, str(o)) for o, name in OUTCOME_NAMES.items()], "Outcome")
        self.outcome.setPlaceholderText("Once graded")
        self.outcome.setMinimumContentsLength(13)
        self.days = Choice(name="Time frame, counted from the exam")
        self.days.setMinimumContentsLength(13)
        self._due = Label(role="muted")
        self.remark = SavedLine("For the GP's letter", self._remark)
        for choice in (self.outcome, self.days):
            choice.setMinimumHeight(30)
        self.outcome.activated.connect(self._outcome_chosen)
        self.days.activated.connect(self._days_chosen)
        self.setLayout(
            row(Label("OUTCOME", "section"), self.outcome, self.days, self._due, self.remark, gap=6)
        )

    def show_exam(self, exam: Exam | None, *, enabled: bool) -> None:
        """None while the outcome would give away what is hidden."""
        self.setEnabled(enabled and exam is not None)
        if exam is None:
            self.outcome.setCurrentIndex(-1)
            self.days.clear()
            self._due.clear()
            self.remark.show_text("")
            return
        follow_up = exam.follow_up
        outcome, decision = follow_up.outcome, follow_up.decision
        usual = exam.programme.days(outcome)
        recall = outcome in (Outcome.EARLY, Outcome.ROUTINE)
        offered = sorted({usual, follow_up.days, *(_RECALL_DAYS if recall else _REFERRAL_DAYS)})
        self._shown, self._usual = (outcome, decision.days if decision else None), usual
        self.outcome.choose(str(outcome))
        self.days.offer([(time_frame_text(outcome, d), d) for d in offered], follow_up.days)
        self._due.setText(f"by {spelled(follow_up.due)}")
        self.remark.show_text(decision.remark if decision else "")

    def _outcome_chosen(self) -> None:
        if (outcome := Outcome(self.outcome.currentData())) is not self._shown[0]:
            self._decide("outcome", outcome, None, self.remark.text())

    def _days_chosen(self) -> None:
        days = self.days.currentData()
        own = None if days == self._usual else days
        self._decide("time frame", self._shown[0], own, self.remark.text())

    def _remark(self, text: str) -> None:
        self._decide("words to the GP", *self._shown, text)
