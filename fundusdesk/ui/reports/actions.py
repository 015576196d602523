"""Saving and printing reports from the window."""

from collections.abc import Sequence

from PySide6.QtPrintSupport import QPrintDialog, QPrinter
from PySide6.QtWidgets import QWidget

from fundusdesk.clinic.exams import Exam
from fundusdesk.outputs import DICOM_REPORT, PDF_REPORT
from fundusdesk.reports.exports import Pseudonyms
from fundusdesk.storage.settings import Clinic
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.reports.page import ReportPage
from fundusdesk.ui.reports.saving import print_reports, report_name, save_report
from fundusdesk.ui.widgets import asking


def save_one(parent: QWidget, desk: Desk, exam: Exam, anonymous: bool, dicom: bool) -> None:
    page = ReportPage(
        desk.store, Clinic.load(desk.store), exam, Pseudonyms()[exam.patient] if anonymous else ""
    )
    name = report_name(exam, page.pseudonym) + (".dcm" if dicom else ".pdf")
    if path := asking.choose_target(
        parent, "Save the report", name, DICOM_REPORT if dicom else PDF_REPORT
    ):
        desk.jobs.in_thread(save_report, page, path, dicom).on(
            done=lambda _: desk.say(f"Saved {path}.")
        )


def print_exams(parent: QWidget, desk: Desk, exam_ids: Sequence[int]) -> None:
    printer = QPrinter(QPrinter.PrinterMode.HighResolution)
    if QPrintDialog(printer, parent).exec():
        job = desk.jobs.in_thread(
            print_reports, desk.store, exam_ids, Clinic.load(desk.store), printer
        )
        job.on(done=lambda _: desk.say("Sent to the printer."))
