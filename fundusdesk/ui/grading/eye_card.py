"""One eye on the Grading page: all its fields, what others have said, and the controls."""

import math
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QGridLayout

from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.grades import eye_review, joined, opinions_of
from fundusdesk.clinic.grading import CLOSED
from fundusdesk.clinic.masking import Mask
from fundusdesk.clinic.opinions import Role, Standing
from fundusdesk.reports.follow_up_wording import ROLE_NAMES, review_text
from fundusdesk.reports.outline_wording import disc_text, lesions_text
from fundusdesk.reports.record_wording import exam_eye_text, eye_reason
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.reviews.controls import Changes, ReviewControls
from fundusdesk.ui.screening.photograph_view import PhotographView
from fundusdesk.ui.widgets.basics import Button, Label, column, frame, row, set_tone
from fundusdesk.ui.widgets.pictures import PictureBox


class EyeCard(QFrame):
    clicked = Signal()
    photograph_wanted = Signal(int)

    def __init__(
        self,
        desk: Desk,
        eye: str,
        judge: Callable[[str, Changes], None],
        note: Callable[[str, str], object],
    ) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._desk, self.eye = desk, eye
        self._views: list[PhotographView] = []
        self._count, self._view, self._outlines = 0, "", True
        self.title = Button("", self.clicked.emit, "quiet", tip="The keys grade this eye (← →)")
        self.title.setCheckable(True)
        self._detail, self.said = Label(role="small"), Label(role="muted", wrap=True)
        self._detail.setMinimumWidth(1)
        self._open = Button("", self._open_first, "quiet", "open-in-new", "Open in the viewer")
        self._grid = QGridLayout()
        self._grid.setSpacing(2)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._lacking = PictureBox(120)
        self.controls = controls = ReviewControls(partial(judge, eye), partial(note, eye))
        grades = row(*controls.grades, controls.ungradable, gap=3)
        extras = row(
            controls.maculopathy, controls.treated, controls.findings, controls.note, gap=3
        )
        for place, share in enumerate((12, 11, 16, 13, 19, 17)):  # by the length of their words
            grades.setStretch(place, share)
        for place, share in enumerate((20, 23, 19, 26)):
            extras.setStretch(place, share)
        self._controls = frame(column(grades, extras, gap=4))
        heading = row(self.title, self._detail, self._open, gap=6)
        heading.setStretchFactor(self._detail, 1)
        self._fields = frame(self._grid)
        layout = column(
            heading, self._fields, self._lacking, self.said, self._controls, gap=6, margin=8
        )
        layout.setStretchFactor(self._fields, 1)
        self.setLayout(layout)

    @property
    def views(self) -> list[PhotographView]:
        return self._views[: self._count]

    @property
    def is_on_screen(self) -> bool:
        return self.isVisible() and not any(view.image.isNull() for view in self.views)

    def set_active(self, active: bool) -> None:
        self.title.setChecked(active)
        set_tone(self, "active" * active)

    def set_view(self, view: str, outlines: bool) -> None:
        for one in self._views:
            if one.view != view:
                one.set_view(view)
            one.switch(outlines=outlines)
        self._view, self._outlines = view, outlines

    def show_exam(self, exam: Exam, mask: Mask) -> None:
        eye, fields, note = self.eye, exam.fields(self.eye), exam.note(self.eye)
        self._make_views(len(fields))
        for place, view in enumerate(self._views):
            view.show_photograph(fields[place] if place < len(fields) else None)
        self._fields.setVisible(bool(fields))
        self._controls.setVisible(bool(fields))
        self._open.setVisible(bool(fields))
        self._lacking.setVisible(not fields)
        self._lacking.show_text(f"{note.obstacle.label}." if note.obstacle else "No photograph")
        self.title.setText(exam_eye_text(exam, eye))
        poor = len(exam.of_eye(eye)) - len(fields)
        details = [
            note.acuity and f"Acuity {note.acuity}",
            f"{len(fields)} fields" * (len(fields) > 1),
            f"{poor} poor {'shot is' if poor == 1 else 'shots are'} left out" * (poor > 0),
        ]
        self._detail.setText(" · ".join(filter(None, details)))

        hidden = mask.hides_first_grade(exam) or any(map(mask.hides, fields))
        own = [mask.review_before_them(field) for field in fields]
        models = [
            p.analysis.verdict for p, r in zip(fields, own, strict=True) if r.findings is None
        ]
        closed = all(field.opinions.standing in CLOSED for field in fields)
        review = eye_review(mask.exam_before_them(exam), eye)
        self.controls.show_review(review, models, hidden=hidden, enabled=not closed)
        said = [] if hidden or not fields else [_others_words(exam, eye)]
        if not review.decided and (earlier := joined([one for one in own if one.decided])).decided:
            said.append(f"A field is new since {earlier.grader} gave {review_text(earlier)}.")
        self.said.say("\n".join(said))

    def _make_views(self, count: int) -> None:
        if count == self._count:
            return
        while len(self._views) < count:
            view = PhotographView(self._desk)
            view.setMinimumSize(60, 60)
            view.clicked.connect(self.clicked)
            self._views.append(view)
        self._count, columns = count, math.ceil(math.sqrt(count))
        for place, view in enumerate(self._views):
            self._grid.removeWidget(view)
            if place < count:
                self._grid.addWidget(view, *divmod(place, columns))
            view.setVisible(place < count)
        if self._view:
            self.set_view(self._view, self._outlines)

    def _open_first(self) -> None:
        if self.views and (photograph := self.views[0].photograph):
            self.photograph_wanted.emit(photograph.id)


def _others_words(exam: Exam, eye: str) -> str:
    """The model's, and once there are two opinions, each grader's."""
    said = eye_reason(exam.without_reviews(), eye).replace("Urgent: ", "urgent, ")
    lines = [f"Model: {said[0].lower()}{said[1:]}"]
    if exam.standing in (Standing.NOT_ASKED, Standing.AWAITED):
        outlines = (exam.deciding(eye) or exam.fields(eye)[0]).outlines
        return " ".join(filter(None, [*lines, lesions_text(outlines), disc_text(outlines)]))
    for opinion in opinions_of(exam):
        if opinion.role is not Role.SETTLEMENT and (review := opinion.eyes.get(eye)):
            note = f" Note: {review.note}" * bool(review.note)
            lines.append(
                f"{ROLE_NAMES[opinion.role]}, {review.grader}: {review_text(review)}.{note}"
            )
    return "\n".join(lines)
