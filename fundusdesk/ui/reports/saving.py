"""Reports as PDF files, as DICOM files, or on paper."""

import os
import re
from collections.abc import Generator, Sequence
from itertools import count
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF
from PySide6.QtGui import QPagedPaintDevice, QPageSize, QPainter, QPdfWriter

from fundusdesk.clinic.exams import Exam
from fundusdesk.errors import UserError
from fundusdesk.outputs import require_folder
from fundusdesk.progress import Progress
from fundusdesk.reports.exports import Pseudonyms
from fundusdesk.saving import save_bytes
from fundusdesk.storage.settings import Clinic
from fundusdesk.storage.store import Store
from fundusdesk.ui.reports.page import ReportPage


def report_name(exam: Exam, pseudonym: str = "") -> str:
    """Safe as a file's name on any system, whatever the id holds."""
    patient = re.sub(r"[^\w-]+", "_", exam.person.id)[:50].lstrip("-")
    return pseudonym or f"{patient}_{exam.day}"


def save_report(page: ReportPage, path: Path, dicom: bool) -> None:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF())
    writer.setTitle("Retinal screening report")
    writer.setCreator("FundusDesk")
    with QPainter(writer) as painter:
        page.paint(painter)
    content = bytes(buffer.data().data())
    if dicom:
        from fundusdesk.reports.dicom_report import encapsulate  # pydicom is slow to import

        content = encapsulate(page.exam, content)
    save_bytes(path, content)


def save_reports(
    store: Store,
    exam_ids: Sequence[int],
    clinic: Clinic,
    folder: Path,
    anonymous: bool,
    dicom: bool,
) -> Generator[Progress, None, None]:
    """No file is written over: one of the same name may be another patient's, or signed."""
    require_folder(folder)
    pseudonyms = Pseudonyms()
    for done, exam in enumerate(store.exams(exam_ids), 1):
        page = ReportPage(store, clinic, exam, pseudonyms[exam.patient] if anonymous else "")
        stem, suffix = report_name(exam, page.pseudonym), ".dcm" if dicom else ".pdf"
        paths = (folder / f"{stem}{f'_{n}' if n > 1 else ''}{suffix}" for n in count(1))
        save_report(page, next(path for path in paths if not os.path.lexists(path)), dicom)
        yield Progress("Saving reports", done, len(exam_ids))


def print_reports(
    store: Store, exam_ids: Sequence[int], clinic: Clinic, printer: QPagedPaintDevice
) -> Generator[Progress, None, None]:
    painter = QPainter()
    if not painter.begin(printer):
        raise UserError("The printer could not be reached.")
    try:
        for number, exam in enumerate(store.exams(exam_ids)):
            if number:
                printer.newPage()
            ReportPage(store, clinic, exam).paint(painter)
            yield Progress("Printing", number + 1, len(exam_ids))
    finally:
        painter.end()
