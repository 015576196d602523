"""A patient's last visit and acuity in a line each. A masked result stays masked."""

from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.clinic.patients import Patient
from fundusdesk.reports.follow_up_wording import OUTCOME_NAMES
from fundusdesk.storage.eye_notes import latest_acuity
from fundusdesk.storage.patients import exams_of
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.masking import is_hidden


def outcome_text(desk: Desk, exam: Exam) -> str:
    if is_hidden(desk, exam):
        return "To grade"
    provisional = bool(exam.photographs) and not exam.confirmed
    return OUTCOME_NAMES[exam.outcome] + " (not yet graded)" * provisional


def last_visit_text(desk: Desk, patient: Patient, before: str = "9") -> str:
    last = next((exam for exam in exams_of(desk.store, patient) if exam.day < before), None)
    if last is None:
        return "No earlier exam"
    still_open = last.outcome.is_referral and not (last.follow_up.closure or is_hidden(desk, last))
    return f"Last exam {spelled(last.day)}: {outcome_text(desk, last)}{', still open' * still_open}"


def acuity_text(desk: Desk, patient: Patient, day: str) -> str:
    """The latest that was known by that day."""
    known = ((eye, latest_acuity(desk.store, patient, day, eye)[0]) for eye in EYES)
    return ", ".join(f"{'right' if e == 'R' else 'left'} {acuity}" for e, acuity in known if acuity)
