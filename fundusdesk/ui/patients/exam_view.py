"""One exam: both eyes, with earlier visits beside them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QMenu, QWidget

from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.patients.editing import ExamDialog, erase_after_asking
from fundusdesk.ui.reports import actions
from fundusdesk.ui.reports.page import field_picture
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import (
    Button,
    Label,
    clear,
    column,
    frame,
    row,
    scrolling,
    shortcut,
)
from fundusdesk.ui.widgets.list_model import is_hidden
from fundusdesk.ui.widgets.pictures import PictureBox
from fundusdesk.ui.widgets.status import Badge, result_text

_VISITS_SHOWN = 6
_PICTURE = 640


class _EyeCard(QFrame):
    def __init__(self, desk: Desk, eye: str, open_photograph: Callable[[int], None]) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._desk, self._eye, self._open_photograph = desk, eye, open_photograph
        self._photograph: Photograph | None = None
        self._job: Job | None = None
        self._title, self.badge, self._reason = Label(role="heading"), Badge(), Label(wrap=True)
        self._reason.setMinimumHeight(40)
        self._picture = PictureBox(320)
        self._shots = Label(role="small")
        self.review = Button(
            "Open and grade",
            self._open,
        )
        self.setLayout(
            column(
                row(self._title, None, self.badge),
                self._picture,
                self._reason,
                row(self._shots, None, self.review),
                margin=14,
            )
        )

    def show_exam(self, exam: Exam) -> None:
        eye, blind = self._eye, self._desk.settings.blind
        photograph = self._photograph = exam.deciding(eye)
        hidden = any(is_hidden(shot, blind) for shot in exam.of_eye(eye))
        self._title.setText(exam.eye_text(eye))
        self.badge.show_result(
            None if hidden else exam.eye_result(eye), bool(photograph and photograph.verdict.urgent)
        )
        self._reason.setText("" if hidden else exam.eye_reason(eye))
        count = len(exam.of_eye(eye))
        self._shots.setText(f"{count} {'shot' if count == 1 else 'shots'}" if count else "")
        self.review.setEnabled(photograph is not None)
        self._picture.show_text("" if photograph else "No photograph")
        if self._job:
            self._job.abandon()
        if photograph:
            self._job = self._desk.jobs.in_thread(
                field_picture, self._desk.store, photograph, _PICTURE, not hidden
            )
            self._job.on(done=self._picture.show_image, refused=self._picture.show_text)

    def _open(self) -> None:
        if self._photograph:
            self._open_photograph(self._photograph.id)


class ExamView(QWidget):
    photograph_wanted = Signal(int)
    exam_wanted = Signal(int)

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.exam: Exam | None = None
        self._shown: object = None
        self._visits: list[Exam] = []
        self.title, self._detail = Label(role="title", wrap=True), Label(role="muted", wrap=True)
        self.badge, self.flags = Badge(), Label(role="warning", wrap=True)
        self.eyes = [_EyeCard(desk, eye, self.photograph_wanted.emit) for eye in EYES]
        self.visit_list = column(gap=6)

        more = Button("", role="quiet", icon="dots-vertical", tip="More")
        menu = QMenu(more)
        menu.addAction("Save as DICOM…", partial(self._save, dicom=True))
        menu.addAction("Save PDF without identifiers…", partial(self._save, anonymous=True))
        menu.addSeparator()
        menu.addAction("Delete this patient…", self.delete_patient)
        more.setMenu(menu)
        self.save = Button("Save PDF…", self._save, icon="file-pdf-box")
        heading = row(
            column(self.title, self._detail, gap=0),
            self.badge,
            12,
            Button("Edit…", self._edit, icon="pencil-outline"),
            self.save,
            Button("Print…", self._print, icon="printer-outline", tip="Ctrl+P"),
            more,
        )
        heading.setStretch(0, 1)
        self.badge.setFixedHeight(32)
        visits = frame(
            column(Label("OTHER VISITS", "section"), scrolling(column(self.visit_list, None)))
        )
        visits.setFixedWidth(190)
        body = row(*self.eyes, visits, gap=14)
        for card in self.eyes:
            body.setStretchFactor(card, 1)
        self.setLayout(column(heading, self.flags, body, gap=12, margin=20))
        shortcut(self, "Ctrl+P", self._print)

    def show_exam(self, exam: Exam) -> None:
        self._visits, blind = self._desk.store.other_visits(exam), self._desk.settings.blind
        if self._shown == (exam, self._visits, blind):
            return
        self.exam, self._shown = exam, (exam, self._visits, blind)
        born = f"Born {exam.person.birth_date}" if exam.person.birth_date else ""
        state = f"Confirmed by {', '.join(exam.graders)}" if exam.confirmed else "Provisional"
        self.title.setText(str(exam.person))
        self._detail.setText(" · ".join(filter(None, [born, f"Exam of {exam.day}", state])))
        self.badge.show_result(None if blind and not exam.confirmed else exam.result, exam.urgent)
        unsided = [f"{p.path.name} is of an unknown eye: set its eye." for p in exam.of_eye("")[:3]]
        self.flags.say("\n".join([*exam.flags, *unsided]))
        for card in self.eyes:
            card.show_exam(exam)
        clear(self.visit_list)
        for visit in self._visits[:_VISITS_SHOWN]:
            self.visit_list.addWidget(self._visit_card(exam, visit))
        if not self._visits:
            self.visit_list.addWidget(Label("None with this id.", "muted"))

    def _visit_card(self, exam: Exam, visit: Exam) -> QWidget:
        lines = [
            f"{side}: {visit.eye_result(eye).label.lower()}"
            for eye, side in zip(EYES, ("Right", "Left"), strict=True)
        ]
        hidden = self._desk.settings.blind and not visit.confirmed
        result = (
            "To grade" if hidden else "\n".join([result_text(visit.result, visit.urgent), *lines])
        )
        sure = visit.person == exam.person and (exam.person.birth_date or exam.person.name)
        basis = "Same id and details" if sure else "Same id only: check that it is the same person"
        opening = Button(
            visit.day, partial(self.exam_wanted.emit, visit.id), icon="calendar-outline"
        )
        return frame(
            column(opening, Label(result), Label(basis, "small", wrap=True), gap=4, margin=10),
            "card",
        )

    def delete_patient(self) -> None:
        assert self.exam is not None
        exams = [self.exam]
        if self._visits:
            days = ", ".join(visit.day for visit in self._visits)
            answer = asking.ask(
                self, "Other visits have this id.", days, "Delete all visits", "Only this exam"
            )
            if not answer:
                return
            exams += self._visits if answer == "Delete all visits" else []
        photographs = [photograph for exam in exams for photograph in exam.photographs]
        what = f"{self.exam.person}: {', '.join(exam.day for exam in exams)}"
        erase_after_asking(self, self._desk, photographs, what)

    def _edit(self) -> None:
        if self.exam:
            ExamDialog(self, self._desk, self.exam).open()

    def _save(self, *, dicom: bool = False, anonymous: bool = False) -> None:
        if self.exam:
            actions.save_one(self, self._desk, self.exam, anonymous, dicom)

    def _print(self) -> None:
        if self.exam:
            actions.print_exams(self, self._desk, [self.exam.id])
