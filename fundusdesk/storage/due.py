"""Which exams are owed something on a day, most pressing first."""

import json
from dataclasses import dataclass

from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.clinic.programme import Programme
from fundusdesk.storage.records import Records


@dataclass(frozen=True)
class DueQuery:
    on: str
    """A recall is listed from its day on. Referrals and retakes are listed until they are done."""
    outcomes: tuple[Outcome, ...] = tuple(Outcome)


def due_ids(records: Records, query: DueQuery) -> dict[Outcome, list[int]]:
    """By what is owed, and then longest overdue first. Each list is one run of an index."""
    return {outcome: _owing(records, outcome, query.on) for outcome in query.outcomes}


def follow_intervals(records: Records, programme: Programme) -> None:
    """Give new dates to the exams that are open and have no time frame of their own."""
    for outcome in Outcome:
        records.database.rows(
            "UPDATE exams SET due = date(day, ?1)"
            " WHERE owed = ?2 AND by_interval AND due != date(day, ?1)",
            *(f"+{programme.days(outcome)} days", outcome.rank),
        )


def _owing(records: Records, outcome: Outcome, on: str) -> list[int]:
    """A later exam answers a recall or a retake. Only a person closes a referral."""
    condition = "1" if outcome.is_referral else "superseded = 0"
    until = "9999-12-31" if outcome.is_referral or outcome is Outcome.RETAKE else on
    ids = f"SELECT id FROM exams WHERE owed = ? AND {condition} AND due <= ? ORDER BY due, id"
    listed = records.database.value(
        f"SELECT json_group_array(id) FROM ({ids})", outcome.rank, until
    )
    return list(json.loads(listed))
