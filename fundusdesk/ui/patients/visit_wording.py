"""A patient's last visit and acuity in a line each. A masked result stays masked."""

from collections.abc import Sequence
from datetime import date

from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.clinic.patients import Patient
from fundusdesk.reports.follow_up_wording import OUTCOME_NAMES
from fundusdesk.storage.eye_notes import latest_acuity
from fundusdesk.storage.patients import exams_of
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.masking import is_hidden

_EVER = str(date.max)


def outcome_text(desk: Desk, exam: Exam) -> str:
    if is_hidden(desk, exam):
        return "To grade"
    provisional = bool(exam.photographs) and not exam.confirmed
    return OUTCOME_NAMES[exam.outcome] + " (not yet graded)" * provisional


def last_visit(desk: Desk, patient: Patient, before: str = _EVER) -> tuple[str, str]:
    """Its text, and its tone. A later exam does not end an earlier one's referral."""
    exams = [exam for exam in exams_of(desk.store, patient) if exam.day < before]
    if not exams:
        return "No earlier exam", ""
    last = exams[0]
    text = f"Last exam {spelled(last.day)}: {outcome_text(desk, last)}"
    for exam in exams:
        if exam.owed and exam.owed.is_referral and not is_hidden(desk, exam):
            earlier = f". The referral of {spelled(exam.day)} is"
            return f"{text}{',' if exam is last else earlier} still open", "refer"
    return text, ""


def acuity_text(desk: Desk, patient: Patient, day: str = _EVER) -> str:
    """The latest that was known by that day."""
    return sides_text([latest_acuity(desk.store, patient, day, eye)[0] for eye in EYES])


def sides_text(acuities: Sequence[str]) -> str:
    """Such as "R 6/9, L 6/12"."""
    return ", ".join(f"{eye} {text}" for eye, text in zip(EYES, acuities, strict=True) if text)
