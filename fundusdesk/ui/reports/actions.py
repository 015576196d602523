"""The Patients page's buttons, which all open the letters."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from fundusdesk.clinic.exams import Exam
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.reports.dialog import open_letters


def save_one(parent: QWidget, desk: Desk, exam: Exam, anonymous: bool, dicom: bool) -> None:
    open_letters(parent, desk, exam)


def print_exams(parent: QWidget, desk: Desk, exam_ids: Sequence[int]) -> None:
    for exam in desk.store.exams(exam_ids):
        open_letters(parent, desk, exam)
