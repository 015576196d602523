"""Upgrade a version 2 store, whose exams had no follow-up."""

from collections.abc import Callable
from itertools import batched

from fundusdesk.clinic.follow_up import DEFAULT_DAYS, Outcome
from fundusdesk.progress import Progress
from fundusdesk.storage.patients import index_patients
from fundusdesk.storage.photographs import refresh
from fundusdesk.storage.records import Records
from fundusdesk.storage.schema import add_version_3

type Report = Callable[[Progress], object]

_PAGE = 500


def upgrade_version_2(records: Records, report: Report) -> None:
    """Within the caller's transaction. Most exams' outcomes follow from their results alone."""
    database = records.database
    report(Progress("Giving the exams their dates"))
    add_version_3(database)
    index_patients(records)
    for outcome in (Outcome.REFER, Outcome.RETAKE, Outcome.CHECK, Outcome.ROUTINE):
        database.rows(
            "UPDATE exams AS e SET outcome = ?1, owed = ?2, due = date(day, ?3), superseded ="
            " EXISTS (SELECT 1 FROM exams WHERE record = e.record AND day > e.day)"
            " WHERE result = ?4",
            *(outcome, outcome.rank, f"+{DEFAULT_DAYS[outcome]} days", outcome.result),
        )
    others = database.column(  # the urgent, the graded, and those with nothing to grade
        "SELECT id FROM exams WHERE priority < 0"
        " UNION SELECT exam_id FROM photographs WHERE reviewed AND exam_id IS NOT NULL"
        " UNION SELECT exam_id FROM photographs WHERE exam_id IS NOT NULL"
        " AND result IN ('error', 'not_fundus')"
    )
    for number, page in enumerate(batched(others, _PAGE)):
        report(Progress("Reading the graded exams", number * _PAGE, len(others)))
        refresh(records, [], page)
    unfiled = database.column("SELECT id FROM photographs WHERE reviewed AND exam_id IS NULL")
    for page in batched(unfiled, _PAGE):
        refresh(records, page)
