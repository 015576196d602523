"""Which exams are owed something on a day, most pressing first."""

from dataclasses import dataclass

from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.clinic.programme import Programme
from fundusdesk.storage.database import LISTED
from fundusdesk.storage.patients import other_visits
from fundusdesk.storage.records import Records


@dataclass(frozen=True)
class DueQuery:
    on: str
    """A recall is listed from its day on. Referrals and retakes are listed until they are done."""
    outcomes: tuple[Outcome, ...] = tuple(Outcome)
    without: tuple[int, ...] = ()


def due_ids(records: Records, query: DueQuery) -> dict[Outcome, list[int]]:
    """By what is owed, and then longest overdue first. Each list is one run of an index."""
    return {outcome: _owing(records, outcome, query) for outcome in query.outcomes}


def has_later_namesake(records: Records, exam: Exam) -> bool:
    """The patient may have come back, under a record that nobody has joined to theirs."""
    later = "SELECT 1 FROM exams WHERE patient_id = ? AND day > ? AND record != ?"
    if not records.database.value(later, exam.person.id, exam.day, exam.patient.record):
        return False
    return any(visit.day > exam.day for visit in other_visits(records, exam))


def follow_intervals(records: Records, programme: Programme) -> None:
    """Give new dates to the exams that are open and have no time frame of their own."""
    for outcome in Outcome:
        records.database.rows(
            "UPDATE exams SET due = date(day, ?1)"
            " WHERE owed = ?2 AND by_interval AND due != date(day, ?1)",
            *(f"+{programme.days(outcome)} days", outcome.rank),
        )


def _owing(records: Records, outcome: Outcome, query: DueQuery) -> list[int]:
    """As `Exam.owed` has it."""
    condition = "1" if outcome.is_referral else "superseded = 0"
    until = "9999-12-31" if outcome.is_referral or outcome is Outcome.RETAKE else query.on
    return records.database.numbers(
        f"SELECT id FROM exams WHERE owed = ? AND {condition} AND due <= ?"
        f" AND id NOT IN {LISTED} ORDER BY due, id",
        *(outcome.rank, until, list(query.without)),
    )
