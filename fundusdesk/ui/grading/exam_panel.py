"""Grade one exam, with all fields of both eyes in view."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from fundusdesk.clinic import grading
from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.clinic.grades import SIDES, eye_review
from fundusdesk.clinic.opinions import Standing
from fundusdesk.imaging.views import VIEWS
from fundusdesk.reports.follow_up_wording import last_exam_text, opinions_text
from fundusdesk.reports.record_wording import EYE_NAMES, flag_texts
from fundusdesk.storage.patients import other_visits
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.grading.eye_card import EyeCard
from fundusdesk.ui.grading.outcome_bar import OutcomeBar
from fundusdesk.ui.masking import mask_of
from fundusdesk.ui.reviews.acts import Act, Acts
from fundusdesk.ui.reviews.controls import KEYS, Changes, agreement
from fundusdesk.ui.reviews.history import show_history
from fundusdesk.ui.widgets.basics import (
    Button,
    Choice,
    Label,
    column,
    frame,
    row,
    shortcut,
    tip_text,
)

type _Step = tuple[str, Callable[[], object]]
"""The main button's words, and what it does."""


class ExamPanel(QWidget):
    touched = Signal()
    next_wanted = Signal()
    photograph_wanted = Signal(int)

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.exam: Exam | None = None
        self.active = EYES[0]
        """The eye that the keys grade."""
        self.acts = Acts(self, desk)
        self.title, self.state = Label(role="heading"), Label(role="muted", wrap=True)
        self.last_exam = Label(role="muted", wrap=True)
        self.flags = Label(role="warning", wrap=True)
        self.cards = {eye: EyeCard(desk, eye, self._judge, self._note) for eye in SIDES}
        for eye, card in self.cards.items():
            card.clicked.connect(partial(self.activate, eye))
            card.photograph_wanted.connect(self.photograph_wanted)
        self.cards[""].hide()
        self.view = Choice([(view, view) for view in VIEWS], "View (V)")
        self.view.currentIndexChanged.connect(self._follow_view)
        self.outlines = Button("Outlines", self._follow_view, "quiet", "draw", "The model's (O)")
        self.enlarge = Button("One eye", self._show, "quiet", "arrow-expand", "Larger (Space)")
        for switch in (self.outlines, self.enlarge):
            switch.setCheckable(True)
        self.outlines.setChecked(True)
        self._history = Button("", self._show_history, "quiet", "history", "History")
        self.undo = Button("", self._take_back, "quiet", "undo", "Undo")
        self.bar = OutcomeBar(self._decide)
        self.reopen = Button("Reopen", self._reopen, tip="To change a grade or the outcome")
        self.step = Button("", self._take_step, "primary", tip="Enter")
        self.step.setMinimumSize(190, 30)
        self.reopen.setMinimumHeight(30)

        heading = row(
            column(self.title, self.state, gap=0),
            *(self.view, self.outlines, self.enlarge, self._history, self.undo),
            gap=4,
        )
        heading.setStretch(0, 1)
        eyes = row(*self.cards.values(), gap=10)
        for card in self.cards.values():
            eyes.setStretchFactor(card, 1)
        body = column(heading, self.last_exam, self.flags, eyes, gap=8, margin=10)
        body.setStretchFactor(eyes, 1)
        foot = row(self.bar, self.reopen, self.step, margin=8)
        foot.setStretchFactor(self.bar, 1)
        self.setLayout(column(body, frame(foot, "foot"), gap=0))

        for place, key in enumerate(KEYS):
            shortcut(self, key, partial(self._press, place))
        shortcut(self, "Left", partial(self._turn, -1))
        shortcut(self, "Right", partial(self._turn, 1))
        shortcut(self, "Return Enter", self._enter)
        shortcut(self, "Space", self.enlarge.click)
        shortcut(self, "O", self.outlines.click)
        shortcut(self, "V", self._next_view)

    def show_exam(self, exam: Exam | None) -> None:
        another = not (exam and self.exam and exam.id == self.exam.id)
        if another:
            self._flush()  # to the exam that it was typed for
        self.exam = exam
        if exam and (another or self.active not in self._sides):
            self.active = next(iter([*self._ungraded, *self._sides]), EYES[0])
        self._show()

    def activate(self, eye: str) -> None:
        if eye in self._sides:
            self.active = eye
        self._show()

    @property
    def _sides(self) -> list[str]:
        """Those with something to grade."""
        return [eye for eye in SIDES if self.exam and self.exam.fields(eye)]

    @property
    def _ungraded(self) -> list[str]:
        assert self.exam is not None
        own = mask_of(self._desk).exam_before_them(self.exam)
        return [eye for eye in self._sides if not eye_review(own, eye).decided]

    @property
    def _name(self) -> str:
        assert self.exam is not None
        return str(self.exam.person)

    def _show(self) -> None:
        if not (exam := self.exam):
            return
        mask, sides = mask_of(self._desk), self._sides
        masked = mask.hides_first_grade(exam)
        self.title.setText(self._name)
        state = "Your second opinion. The first grade and the model are hidden until you finish."
        state = state if masked else opinions_text(exam)
        self.state.setText(f"Exam of {spelled(exam.day)} · {state}")
        self.last_exam.say("" if mask.hides(exam) else self._last_exam_text(exam))
        self.flags.say(" ".join(flag_texts(mask.flags(exam))))
        for eye, card in self.cards.items():
            card.show_exam(exam, mask)
            card.set_active(eye == self.active and eye in sides)
            # Three cards do not fit, so one of an unknown eye takes the place of another.
            beside = (self.active, *[e for e in sides if e != self.active], *EYES)
            shown = list(dict.fromkeys(beside))[: 1 if self.enlarge.isChecked() else 2]
            card.setVisible(eye in shown)
        unknown = mask.hides(exam) and bool(self._ungraded)
        closed = exam.standing in grading.CLOSED
        self.bar.show_exam(None if unknown else mask.exam_before_them(exam), enabled=not closed)
        self.reopen.setVisible(closed)
        self.step.setText(self._next_step()[0])
        self.outlines.setEnabled(not masked)
        self._history.setEnabled(not mask.hides(exam))
        self.undo.setEnabled(bool(self._desk.last_act))
        self.undo.setToolTip(tip_text(f"Undo: {self._desk.last_act or 'nothing yet'} (Ctrl+Z)"))

    def _last_exam_text(self, exam: Exam) -> str:
        """Nobody can call disease stable without it."""
        visits = other_visits(self._desk.store, exam)
        last = next((v for v in visits if v.patient == exam.patient and v.day < exam.day), None)
        return last_exam_text(last) if last and not mask_of(self._desk).hides(last) else ""

    def _next_step(self) -> _Step:
        exam, mask, ungraded = self.exam, mask_of(self._desk), self._ungraded
        assert exam is not None
        if self.active in ungraded:
            # The model's word on a late field must not replace a grade that was given before.
            fields = [field for field in exam.fields(self.active) if not field.review.decided]
            hidden = mask.hides_first_grade(exam) or any(map(mask.hides, fields))
            if not hidden and (agreed := agreement(fields)):
                late = len(fields) < len(exam.fields(self.active))
                only = [field.id for field in fields] if late else None
                return agreed[0] + " in the new field" * late, partial(self._agree, agreed[1], only)
            ask = "There is no grade here to agree with. Press 0 to 4, or U."
            return f"Grade: {EYE_NAMES[self.active].lower()}", partial(self._desk.say, ask)
        if ungraded:
            return f"Next: {EYE_NAMES[ungraded[0]].lower()}", partial(self.activate, ungraded[0])
        if mask.hides_first_grade(exam):
            return "Finish my second opinion", partial(self._end, self.acts.finish_second)
        if exam.standing is Standing.DISPUTED:
            return "Settle on these grades", partial(self._end, self.acts.settle)
        return "Next exam", self.next_wanted.emit

    def _take_step(self) -> None:
        self.touched.emit()
        self._flush()
        if self.exam:
            self._next_step()[1]()

    def _enter(self) -> None:
        if isinstance(typing := self.window().focusWidget(), QLineEdit):
            typing.clearFocus()  # Enter ends a note; it must not also grade
        elif self.step.text().startswith("Settle"):
            self._desk.say("Click Settle when the grades and the outcome are as they should be.")
        else:
            self._take_step()

    def _end(self, act: Callable[[Exam, str], Exam | None]) -> None:
        if self.exam and act(self.exam, self._name):
            self.next_wanted.emit()

    def _agree(self, changes: Changes, only: list[int] | None) -> None:
        self._judge(self.active, changes, only)
        if self.active not in (ungraded := self._ungraded) and ungraded:
            self.activate(ungraded[0])

    def _press(self, place: int) -> None:
        self.cards[self.active].controls.keys[place].click()

    def _turn(self, by: int) -> None:
        if sides := self._sides:
            self.activate(sides[max(0, min(sides.index(self.active) + by, len(sides) - 1))])

    def _judge(self, eye: str, changes: Changes, only: list[int] | None = None) -> None:
        self._flush()
        self.active = eye if eye in self._sides else self.active
        if self.exam and eye in self._sides and self.cards[eye].is_on_screen:
            ids = only or grading.graded_with(self.exam, eye, changes)
            name = f"your grading of {self._name}, {EYE_NAMES[eye].lower()}"
            self._do(name, lambda exam, by: grading.grade(exam, ids, changes, by))
        self._show()  # the buttons show what is saved, not what was hit

    def _note(self, eye: str, text: str) -> None:
        if self.exam and (fields := self.exam.fields(eye)):
            self.touched.emit()
            name = f"{self._name}, {EYE_NAMES[eye].lower()}"
            self.acts.note(self.exam, [field.id for field in fields], text, name)

    def _decide(self, what: str, outcome: Outcome, days: int | None, remark: str) -> None:
        name = f"your {what} for {self._name}"
        self._do(name, lambda exam, by: grading.decide(exam, outcome, days, remark, by))
        self._show()

    def _reopen(self) -> None:
        if self.exam:
            self.touched.emit()
            self.acts.reopen(self.exam, self._name)

    def _do(self, name: str, act: Act) -> None:
        if self.exam:
            self.touched.emit()
            self.acts.do(self.exam, name, act)

    def _flush(self) -> None:
        for line in (self.bar.remark, *(card.controls.note for card in self.cards.values())):
            line.flush()

    def _take_back(self) -> None:
        self._flush()
        self._desk.undo()

    def _next_view(self) -> None:
        self.view.setCurrentIndex((self.view.currentIndex() + 1) % self.view.count())

    def _follow_view(self) -> None:
        for card in self.cards.values():
            card.set_view(self.view.currentData(), self.outlines.isChecked())

    def _show_history(self) -> None:
        if self.exam:
            show_history(self, self._desk, self.exam)
