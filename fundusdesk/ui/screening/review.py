"""Grade the open photograph. It is the same grade that its exam shows on the Grading page."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic import grading
from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.opinions import Standing
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.reviews import Review
from fundusdesk.reports.follow_up_wording import STANDING_NAMES
from fundusdesk.services.grading import exam_of
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.masking import mask_of
from fundusdesk.ui.reviews.acts import Acts
from fundusdesk.ui.reviews.controls import KEYS, Changes, ReviewControls, agreement
from fundusdesk.ui.widgets.basics import Button, Label, column, row, shortcut, tip_text


class ReviewPanel(QWidget):
    touched = Signal()
    taken_back = Signal(int)
    """The id of the photograph whose review was undone."""
    exam_wanted = Signal(int)

    def __init__(
        self, desk: Desk, is_on_screen: Callable[[], bool], go_next: Callable[[], None]
    ) -> None:
        super().__init__()
        self._desk, self._is_on_screen = desk, is_on_screen
        self._photograph: Photograph | None = None
        self._step: Callable[[], object] | None = None
        self._acts = Acts(self, desk)
        self._acts.taken_back.connect(self._reveal)

        self.controls = controls = ReviewControls(self._judge, self._note)
        self.findings, self.note = controls.findings, controls.note
        self.note.textEdited.connect(self.touched)
        for key, button in zip(KEYS, controls.keys, strict=True):
            shortcut(self, key, button.click)
        self.confirm = Button("", self._take_step, "primary", tip="Enter")
        self.exam = Button(
            "Whole exam", self._open_exam, "link", tip="Grade both eyes, and the outcome (G)"
        )
        self.undo = Button("", self.take_back, "quiet", "undo", "Undo")
        self._signature = Label(role="small")
        self._signature.setMinimumWidth(1)
        heading = row(Label("GRADE", "section"), self._signature, self.exam, self.undo)
        heading.setStretchFactor(self._signature, 1)
        onward = Button("Next", go_next, tip="Next to grade (N)")
        for button in (self.confirm, onward):
            button.setMinimumHeight(28)
        steps = row(self.confirm, onward, gap=4)
        steps.setStretchFactor(self.confirm, 1)
        self.setLayout(
            column(
                heading,
                row(*controls.grades[:3], gap=4),
                row(*controls.grades[3:], controls.ungradable, gap=4),
                row(controls.maculopathy, controls.treated, self.findings, gap=4),
                self.note,
                steps,
                gap=4,
            )
        )
        shortcut(self, "Return Enter", self._enter)
        shortcut(self, "N", go_next)
        shortcut(self, "G", self._open_exam)

    def show_photograph(self, photograph: Photograph | None) -> None:
        if not (photograph and self._photograph and photograph.id == self._photograph.id):
            self.save_note()  # to the photograph that it was typed for
        self._photograph, mask = photograph, mask_of(self._desk)
        review = mask.review_before_them(photograph) if photograph else Review()
        readable = photograph is not None and photograph.analysis.verdict.result is not Result.ERROR
        standing = photograph.opinions.standing if photograph else Standing.NOT_ASKED
        models = [photograph.analysis.verdict] if photograph and review.findings is None else []
        hidden = photograph is not None and mask.hides(photograph)
        self.controls.show_review(
            review, models, hidden=hidden, enabled=readable and standing not in grading.CLOSED
        )
        self.note.setEnabled(readable)
        text, self._step = self._next_step(photograph, review) if photograph else ("", None)
        self.confirm.setText(text or "Agree with the model")
        self.confirm.setEnabled(self._step is not None)
        self.exam.setVisible(bool(photograph and photograph.exam_id))
        self.undo.setEnabled(bool(self._desk.last_act))
        self.undo.setToolTip(tip_text(f"Undo: {self._desk.last_act or 'nothing yet'} (Ctrl+Z)"))
        signed = f"{review.grader}, {spelled(review.at[:10])}" if review.decided else ""
        self._signature.setText(
            signed if standing is Standing.NOT_ASKED else STANDING_NAMES[standing]
        )

    def save_note(self) -> None:
        self.note.flush()

    def take_back(self) -> None:
        self.save_note()
        self._desk.undo()

    def _next_step(
        self, photograph: Photograph, review: Review
    ) -> tuple[str, Callable[[], object] | None]:
        """The main button's words, and what it does. An exam is settled with both eyes in view."""
        mask, standing, acts = mask_of(self._desk), photograph.opinions.standing, self._acts
        name = photograph.path.name
        if mask.hides_first_grade(photograph):
            finish = review.decided and (lambda: acts.finish_second(self._exam, name))
            return "Finish my second opinion", finish or None
        if standing is Standing.DISPUTED and photograph.exam_id:
            return "Settle the exam…", self._open_exam
        if standing is Standing.DISPUTED:
            return "Settle on this grade", lambda: acts.settle(self._exam, name)
        if standing in grading.CLOSED:
            return "Reopen", lambda: acts.reopen(self._exam, name)
        if review.decided or mask.hides(photograph) or not (agreed := agreement([photograph])):
            return "", None
        return agreed[0], lambda: self._judge(agreed[1])

    @property
    def _exam(self) -> Exam:
        assert self._photograph is not None
        return exam_of(self._desk.store, self._photograph)

    def _take_step(self) -> None:
        self.touched.emit()
        self.save_note()
        if self._step:
            self._step()

    def _enter(self) -> None:
        typing, photograph = self.window().focusWidget(), self._photograph
        if isinstance(typing, QLineEdit):  # Enter ends a note or a search; it must not also grade
            typing.clearFocus()
            self.save_note()
        elif not (photograph and self.controls.ungradable.isEnabled()):
            return
        elif self.confirm.isEnabled():
            # A key that is pressed twice must not settle what it has only just disputed.
            if photograph.opinions.standing is not Standing.DISPUTED:
                self.confirm.click()
        elif not mask_of(self._desk).review_before_them(photograph).decided:
            self._desk.say("There is no grade here to agree with. Press 0 to 4, or U.")

    def _judge(self, changes: Changes) -> None:
        self.touched.emit()
        self.save_note()
        if (photograph := self._photograph) and self._is_on_screen():
            self._acts.do(
                self._exam,
                f"your grading of {photograph.path.name}",
                lambda exam, by: grading.grade(exam, [photograph.id], changes, by),
                photograph.id,
            )
        self.show_photograph(self._photograph)  # the buttons show what is saved, not what was hit

    def _note(self, text: str) -> None:
        if photograph := self._photograph:
            self._acts.note(self._exam, [photograph.id], text, photograph.path.name)

    def _open_exam(self) -> None:
        if self._photograph and self._photograph.exam_id:
            self.exam_wanted.emit(self._photograph.exam_id)

    def _reveal(self, exam: Exam, photograph_id: int) -> None:
        self.taken_back.emit(photograph_id or exam.photographs[0].id)
