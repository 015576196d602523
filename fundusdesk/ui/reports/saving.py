"""Letters as PDF files, as DICOM files, on paper or on the screen."""

import os
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import count
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, Qt
from PySide6.QtGui import QImage, QPageSize, QPainter, QPdfWriter
from PySide6.QtPrintSupport import QPrinter

from fundusdesk.errors import UserError
from fundusdesk.outputs import require_folder
from fundusdesk.progress import Progress
from fundusdesk.reports.exports import Pseudonyms
from fundusdesk.reports.letter import Case, case_of
from fundusdesk.reports.letter_choice import Letters
from fundusdesk.saving import save_bytes
from fundusdesk.storage.settings import Clinic
from fundusdesk.storage.store import Store
from fundusdesk.ui.reports.layout import HEIGHT, WIDTH, Layout, paint_page


def report_name(case: Case, letters: Letters) -> str:
    """Safe as a file's name on any system, whatever the id holds."""
    patient = re.sub(r"[^\w-]+", "_", case.exam.person.id)[:50].lstrip("-")
    stem = case.pseudonym or f"{patient}_{case.exam.day}"
    return stem if letters is Letters.BOTH else f"{stem}_{letters}"


def save_report(store: Store, case: Case, letters: Letters, path: Path, dicom: bool) -> None:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF())
    writer.setTitle("Retinal screening report")
    writer.setCreator("FundusDesk")
    with QPainter(writer) as painter:
        _paint(painter, store, case, letters, _turning(writer.newPage))
    content = bytes(buffer.data().data())
    if dicom:
        from fundusdesk.reports.dicom_report import encapsulate  # pydicom is slow to import

        content = encapsulate(case.exam, content)
    save_bytes(path, content)


def save_reports(
    store: Store,
    exam_ids: Sequence[int],
    clinic: Clinic,
    folder: Path,
    anonymous: bool,
    dicom: bool,
    letters: Letters = Letters.BOTH,
) -> Generator[Progress, None, None]:
    """A file for each exam. None is written over: it may be another patient's, or signed."""
    require_folder(folder)
    pseudonyms = Pseudonyms()
    for done, exam in enumerate(store.exams(exam_ids), 1):
        case = case_of(store, clinic, exam, pseudonyms[exam.patient] if anonymous else "")
        stem, suffix = report_name(case, letters), ".dcm" if dicom else ".pdf"
        paths = (folder / f"{stem}{f'_{n}' if n > 1 else ''}{suffix}" for n in count(1))
        save_report(store, case, letters, next(p for p in paths if not os.path.lexists(p)), dicom)
        yield Progress("Saving letters", done, len(exam_ids))


def print_reports(
    store: Store,
    exam_ids: Sequence[int],
    clinic: Clinic,
    printer: QPrinter,
    letters: Letters = Letters.BOTH,
) -> Generator[Progress, None, None]:
    painter = QPainter()
    if not painter.begin(printer):
        raise UserError("The printer could not be reached.")
    turn, two_sided = _turning(printer.newPage), printer.duplex() != QPrinter.DuplexMode.DuplexNone
    try:
        for done, exam in enumerate(store.exams(exam_ids), 1):
            _paint(painter, store, case_of(store, clinic, exam), letters, turn, two_sided)
            yield Progress("Printing", done, len(exam_ids))
    finally:
        painter.end()


def page_images(store: Store, case: Case, letters: Letters, width: int) -> list[QImage]:
    sheet, images = QImage(width, width * HEIGHT // WIDTH, QImage.Format.Format_RGB32), []
    with QPainter(sheet) as painter:
        for letter in letters.of(case):
            for page in Layout(painter, store, letter).pages():
                painter.fillRect(sheet.rect(), Qt.GlobalColor.white)
                paint_page(painter, page)
                images.append(sheet.copy())
    return images


def _paint(
    painter: QPainter,
    store: Store,
    case: Case,
    letters: Letters,
    turn: Iterator[None],
    two_sided: bool = False,
) -> None:
    for letter in letters.of(case):
        pages = Layout(painter, store, letter).pages()
        if two_sided and len(pages) % 2:  # or the next patient's letter would be on its back
            pages.append([])
        for page in pages:
            next(turn)
            paint_page(painter, page)


def _turning(new_page: Callable[[], object]) -> Iterator[None]:
    """Each step readies a blank page. The first is there already."""
    while True:
        yield
        new_page()
