"""The Due list as a table."""

from collections.abc import Iterator
from pathlib import Path

from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.follow_up import days_between
from fundusdesk.reports.exports import Pseudonyms
from fundusdesk.reports.follow_up_wording import owed_text
from fundusdesk.storage.due import has_later_namesake
from fundusdesk.storage.patients import contacts_of
from fundusdesk.storage.records import Records
from fundusdesk.tables import Cell, write_table

_COLUMNS = (
    *("patient", "name", "birth_date", "kind", "outcome", "due", "days_overdue", "exam_date"),
    *("confirmed", "detail", "phone", "gp"),
)
_IDENTIFYING = ("name", "birth_date", "due", "exam_date", "phone", "gp")


def export_due(records: Records, ids: list[int], on: str, path: Path, anonymous: bool) -> None:
    pseudonyms = Pseudonyms()

    def rows() -> Iterator[list[Cell]]:
        for exam in records.exams(ids):
            if row := due_row(records, exam, on):
                if anonymous:
                    row |= dict.fromkeys(_IDENTIFYING) | {"patient": pseudonyms[exam.patient]}
                    row["days_overdue"] = None  # with the day of the list, it gives the exam's
                    row["detail"] = owed_text(exam, anonymous=True)
                yield [row[column] for column in _COLUMNS]

    write_table(path, _COLUMNS, rows())


def due_row(records: Records, exam: Exam, on: str) -> dict[str, Cell]:
    """Empty if nothing is owed any more."""
    if not exam.follow_up.owed:
        return {}
    outcome, due = exam.follow_up.owed
    contacts = contacts_of(records, exam.patient)
    returned = not outcome.is_referral and has_later_namesake(records, exam)
    return {
        "patient": exam.person.id,
        "name": exam.person.name,
        "birth_date": exam.person.birth_date,
        "kind": outcome.kind,
        "outcome": outcome,
        "due": due,
        "days_overdue": max(0, days_between(due, on)),
        "exam_date": exam.day,
        "confirmed": "yes" if exam.confirmed else "no",
        "detail": "A later exam bears this id: is it theirs? " * returned + owed_text(exam),
        "phone": contacts.phone,
        "gp": contacts.gp,
    }
