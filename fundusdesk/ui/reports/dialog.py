"""An exam's letters: look at them, then save or print them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QCheckBox, QWidget

from fundusdesk.clinic.exams import Exam
from fundusdesk.errors import UserError
from fundusdesk.outputs import DICOM_REPORT, PDF_REPORT
from fundusdesk.progress import Progress
from fundusdesk.reports.exports import Pseudonyms
from fundusdesk.reports.letter import Case, case_of
from fundusdesk.reports.letter_choice import Letters
from fundusdesk.services.outlines import add_outlines, unoutlined
from fundusdesk.storage.settings import Clinic
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.masking import is_hidden
from fundusdesk.ui.reports import printing
from fundusdesk.ui.reports.saving import page_images, print_reports, report_name, save_report
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Button, Choice, Label, clear, column, row, scrolling
from fundusdesk.ui.widgets.status import ProgressStrip

_PAGE_WIDTH = 570


def open_letters(parent: QWidget, desk: Desk, exam: Exam) -> None:
    if is_hidden(desk, exam):
        desk.say("The letters show once you have graded this exam.")
    else:
        LettersDialog(parent, desk, exam).open()


class LettersDialog(asking.Dialog):
    def __init__(self, parent: QWidget, desk: Desk, exam: Exam) -> None:
        super().__init__(parent, "Letters", 2 * _PAGE_WIDTH + 70)
        self.setMinimumHeight(690)
        self._desk, self._exam_id = desk, exam.id
        self._drawing: Job | None = None
        self.which = Choice([(n, str(one)) for one, n in printing.LETTER_NAMES.items()], "Letters")
        self.which.setMinimumContentsLength(18)
        self.anonymous = QCheckBox("Leave out names, places and dates")
        self.save = Button("Save PDF…", partial(self._save, False), icon="file-pdf-box")
        self.dicom = Button("Save as DICOM…", partial(self._save, True))
        self.pages, self._progress = row(gap=12), ProgressStrip()
        self.lay_out(
            row(self.which, 8, self.anonymous, None),
            scrolling(column(row(None, self.pages, None, gap=0), None)),
            self._progress,
            confirm="Print…",
            beside=row(self.save, self.dicom),
        )
        self.which.activated.connect(self._draw)
        self.anonymous.toggled.connect(self._draw)
        if lacking := unoutlined(exam):
            self._allow(False)
            self._progress.report(Progress("Outlining"))
            job = desk.with_models(add_outlines, lacking)
            self.own(job.on(refused=self.error.say, ended=self._draw))
        else:
            self._draw()

    @property
    def letters(self) -> Letters:
        return Letters(self.which.currentData())

    def accept(self) -> None:
        if printer := printing.choose_printer(self):
            with self._desk.reporting():
                case = self._case()
                arguments = ([case.exam.id], case.clinic, printer, self.letters)
                self._finish_with("Sent to the printer.", print_reports, *arguments)

    def _case(self) -> Case:
        """Read afresh, since another window may have graded the exam meanwhile."""
        store = self._desk.store
        if (exam := store.exam(self._exam_id)) is None or is_hidden(self._desk, exam):
            raise UserError("This exam was changed in another window. Look at it again.")
        pseudonym = Pseudonyms()[exam.patient] if self.anonymous.isChecked() else ""
        return case_of(store, Clinic.load(store), exam, pseudonym)

    def _allow(self, ready: bool) -> None:
        for widget in (self.which, self.anonymous, self.save):
            widget.setEnabled(ready)
        for button in (self.dicom, self.confirm):
            button.setEnabled(ready and not self.anonymous.isChecked())

    def _draw(self, _: object = None) -> None:
        self._progress.finish()
        self._allow(True)
        if self._drawing:
            self._drawing.abandon()
        with self._desk.reporting():
            width = round(_PAGE_WIDTH * self.devicePixelRatioF())
            arguments = (self._desk.store, self._case(), self.letters, width)
            self._drawing = self._desk.jobs.in_thread(page_images, *arguments)
            self.own(self._drawing.on(done=self._show, refused=self.error.say))

    def _show(self, images: list[QImage]) -> None:
        clear(self.pages)
        for image in images:
            image.setDevicePixelRatio(self.devicePixelRatioF())
            self.pages.addWidget(page := Label())
            page.setPixmap(QPixmap.fromImage(image))

    def _save(self, dicom: bool) -> None:
        with self._desk.reporting():
            case, kind = self._case(), DICOM_REPORT if dicom else PDF_REPORT
            name = report_name(case, self.letters) + kind.suffixes[0]
            if path := asking.choose_target(self, "Save the letters", name, kind):
                self._finish_with(f"Saved {path}.", save_report, case, self.letters, path, dicom)

    def _finish_with(self, success: str, work: Callable[..., object], *arguments: object) -> None:
        """The work outlives the dialog, so that closing it never leaves half a print job."""
        desk = self._desk
        desk.jobs.in_thread(work, desk.store, *arguments).on(done=lambda _: desk.say(success))
        super().accept()
