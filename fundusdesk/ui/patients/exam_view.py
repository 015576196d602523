"""One exam: both eyes, with the patient's other exams beside them."""

from collections.abc import Callable
from datetime import date

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QMenu, QWidget

from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.clinic.masking import Mask
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.reports.follow_up_wording import follow_up_state_text, follow_up_text, opinions_text
from fundusdesk.reports.record_wording import exam_eye_text, eye_reason, flag_texts
from fundusdesk.storage.patients import other_visits
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.due.closing import FollowUpButtons
from fundusdesk.ui.masking import mask_of
from fundusdesk.ui.patients.editing import ExamDialog
from fundusdesk.ui.patients.field_box import FieldBox
from fundusdesk.ui.patients.filing import details_of, erase_after_asking
from fundusdesk.ui.patients.visits import Visits
from fundusdesk.ui.reports.dialog import open_letters
from fundusdesk.ui.reviews.history import show_history
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import (
    Button,
    Label,
    column,
    frame,
    row,
    shortcut,
)
from fundusdesk.ui.widgets.status import Badge


class _EyeCard(QFrame):
    def __init__(self, desk: Desk, eye: str, open_photograph: Callable[[int], None]) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._desk, self._eye, self._open_photograph = desk, eye, open_photograph
        self._photograph: Photograph | None = None
        self._title, self.badge, self._reason = Label(role="heading"), Badge(), Label(wrap=True)
        self._reason.setMinimumHeight(40)
        self._picture = FieldBox(desk)
        self._shots = Label(role="small")
        self.review = Button("Open in the viewer", self._open, "quiet", "open-in-new")
        self.setLayout(
            column(
                row(self._title, None, self.badge),
                self._picture,
                self._reason,
                row(self._shots, None, self.review),
                margin=14,
            )
        )

    def show_exam(self, exam: Exam, mask: Mask) -> None:
        eye = self._eye
        hidden = any(map(mask.hides, exam.of_eye(eye)))
        # Which field decides would itself say where the disease is.
        photograph = next(iter(exam.fields(eye)), None) if hidden else exam.deciding(eye)
        self._photograph = photograph
        self.badge.setVisible(eye in exam.expected_eyes)
        self._title.setText(exam_eye_text(exam, eye))
        self.badge.show_result(
            None if hidden else exam.eye_result(eye),
            any(s.verdict.urgent for s in exam.of_eye(eye)),
        )
        self._reason.setText("" if hidden else eye_reason(exam, eye))
        count = len(exam.of_eye(eye))
        shots = f"{count} {'shot' if count == 1 else 'shots'}" * bool(count)
        acuity = exam.note(eye).acuity
        self._shots.setText(" · ".join(filter(None, [acuity and f"Acuity {acuity}", shots])))
        self.review.setEnabled(photograph is not None)
        self._picture.show_photograph(photograph, outlined=not hidden)

    def _open(self) -> None:
        if self._photograph:
            self._open_photograph(self._photograph.id)


class ExamView(QWidget):
    photograph_wanted = Signal(int)
    exam_wanted = Signal(int)
    grading_wanted = Signal(int)
    tray_wanted = Signal(int)
    """The id of a photograph that waits there."""

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.exam: Exam | None = None
        self._shown: object = None
        self._visits: list[Exam] = []
        self.title, self._detail = Label(role="title", wrap=True), Label(role="muted", wrap=True)
        self.badge, self.flags = Badge(), Label(role="warning", wrap=True)
        self.eyes = [_EyeCard(desk, eye, self.photograph_wanted.emit) for eye in EYES]
        self.visits = Visits(desk)
        self.visits.exam_wanted.connect(self.exam_wanted)
        self.settle = Button("Settle in the tray", self._settle, icon="tray-full")

        more = Button("", role="quiet", icon="dots-vertical", tip="More")
        menu = QMenu(more)
        menu.addAction("History", self._show_history)
        menu.addSeparator()
        menu.addAction("Delete this patient…", self.delete_patient)
        more.setMenu(menu)
        self.letters = Button(
            "Letters…", self._open_letters, icon="printer-outline", tip="Save or print (Ctrl+P)"
        )
        heading = row(
            column(self.title, self._detail, gap=0),
            self.badge,
            12,
            Button("Edit…", self._edit, icon="pencil-outline"),
            self.letters,
            more,
        )
        heading.setStretch(0, 1)
        self.badge.setFixedHeight(32)
        body = row(*self.eyes, self.visits, gap=14)
        warnings = row(self.flags, self.settle)
        warnings.setStretch(0, 1)
        for card in self.eyes:
            body.setStretchFactor(card, 1)
        self.follow_up, self._graded = (
            Label(role="heading", wrap=True),
            Label(role="muted", wrap=True),
        )
        self.buttons = FollowUpButtons(desk)
        self.grade = Button("Grade the exam", self._grade, icon="eye-check-outline")
        next_steps = row(
            column(self.follow_up, self._graded, gap=0), self.buttons, self.grade, margin=12
        )
        next_steps.setStretch(0, 1)
        self.setLayout(
            column(heading, warnings, body, frame(next_steps, "card"), gap=12, margin=20)
        )
        shortcut(self, "Ctrl+P", self._open_letters)

    def show_exam(self, exam: Exam) -> None:
        self._visits, mask = other_visits(self._desk.store, exam), mask_of(self._desk)
        if self._shown == (exam, self._visits, mask):
            return
        self.exam, self._shown, hidden = exam, (exam, self._visits, mask), mask.hides(exam)
        self.title.setText(str(exam.person))
        self._detail.setText(
            " · ".join(filter(None, [details_of(exam.person), f"Exam of {spelled(exam.day)}"]))
        )
        self.badge.show_result(None if hidden else exam.result, exam.urgent)
        today = date.today().isoformat()
        self.follow_up.setText("Yours to grade" if hidden else follow_up_text(exam.follow_up))
        state = f"{follow_up_state_text(exam, today)} {opinions_text(exam)}."
        self._graded.say("" if hidden else state.strip())
        self.buttons.show_exams([] if hidden else [exam])
        self.grade.setText("Grade the exam" if hidden or not exam.confirmed else "See the grades")
        self.grade.setEnabled(bool(exam.shots))
        unsided = [f"{p.path.name} is of an unknown eye: set its eye." for p in exam.of_eye("")[:3]]
        self.flags.say("\n".join([*flag_texts(mask.flags(exam)), *unsided]))
        self.settle.setVisible(any(photograph.in_tray for photograph in exam.photographs))
        for card in self.eyes:
            card.show_exam(exam, mask)
        self.visits.show_visits(exam, self._visits)

    def delete_patient(self) -> None:
        assert self.exam is not None
        exams, whole = [self.exam], True
        own = [visit for visit in self._visits if visit.patient == self.exam.patient]
        namesakes = [visit for visit in self._visits if visit not in own]
        for visits, question, wider, narrower in (
            (own, "This patient has other exams.", "Delete them all", "Only this exam"),
            (namesakes, "Other records bear this id.", "Delete those too", "Leave those"),
        ):
            if visits:
                listed = "\n".join(f"{visit.person}, {spelled(visit.day)}" for visit in visits[:12])
                if not (answer := asking.ask(self, question, listed, wider, narrower)):
                    return
                if answer != wider:
                    whole = visits is not own
                    break
                exams += visits
        patients = list({exam.patient for exam in exams}) if whole else []
        what = f"{self.exam.person}: {', '.join(spelled(exam.day) for exam in exams)}"
        erase_after_asking(self, self._desk, [], what, exams=exams, patients=patients)

    def _grade(self) -> None:
        if self.exam:
            self.grading_wanted.emit(self.exam.id)

    def _show_history(self) -> None:
        if self.exam and mask_of(self._desk).hides(self.exam):
            self._desk.say("The history shows once you have graded this exam.")
        elif self.exam:
            show_history(self, self._desk, self.exam)

    def _settle(self) -> None:
        if self.exam:
            self.tray_wanted.emit(next(p.id for p in self.exam.photographs if p.in_tray))

    def _edit(self) -> None:
        if self.exam:
            ExamDialog(self, self._desk, self.exam).open()

    def _open_letters(self) -> None:
        if self.exam:
            open_letters(self, self._desk, self.exam)
