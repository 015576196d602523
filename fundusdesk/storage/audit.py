"""Count for the audit, in SQL alone: no exam is read whole.

An exam that awaits its second opinion is counted, but nothing is said of its result.
"""

import sqlite3
from collections import Counter, defaultdict

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.agreement import Agreement
from fundusdesk.clinic.audit import (
    Audit,
    Between,
    Disagreement,
    Fate,
    Period,
    Volume,
    Word,
    in_steps,
)
from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.clinic.opinions import Role, Standing
from fundusdesk.storage.database import LISTED
from fundusdesk.storage.records import PATIENT_COLUMNS, Records, patient_from

_REFERRALS = [outcome for outcome in Outcome if outcome.is_referral]

# The plus keeps SQLite from the index of days, which is slower than a scan for all but a few.
_EXAMS = """
    SELECT +day, iif(standing = 'awaited', NULL, result), count(*) FROM exams
    WHERE +day BETWEEN ? AND ? GROUP BY 1, 2
"""
_PATIENTS = "SELECT count(DISTINCT record) FROM exams WHERE +day BETWEEN ? AND ?"
_PHOTOGRAPHS = """
    SELECT day, iif(id IN (
        SELECT p.id FROM exams e CROSS JOIN photographs p ON p.exam_id = e.id
        WHERE e.standing = 'awaited' UNION ALL
        SELECT p.id FROM second_opinions s CROSS JOIN photographs p USING (content_id)
        WHERE s.standing = 'awaited'
    ), NULL, result), count(*), sum(weight = 'ungradable')
    FROM photographs WHERE day BETWEEN ? AND ? GROUP BY 1, 2
"""
# A closure that no longer answers the outcome leaves the referral owed.
_FATES = f"""
    SELECT outcome, CASE
        WHEN owed < {Outcome.ROUTINE.rank} THEN iif(due < ?, '{Fate.OVERDUE}', '{Fate.OPEN}')
        WHEN NOT closure ->> 'seen' THEN '{Fate.CLOSED}'
        ELSE iif(closure ->> 'day' > closure ->> 'due', '{Fate.LATE}', '{Fate.IN_TIME}')
    END, count(*) FROM exams LEFT JOIN closures ON exam_id = id
    WHERE +day BETWEEN ? AND ? AND outcome IN {LISTED} AND standing != 'awaited' GROUP BY 1, 2
"""
_LEVELS = """
    SELECT first_grader, first_level, second_grader, second_level, model_level, model_result,
        result, count(*)
    FROM graded_eyes WHERE day BETWEEN ? AND ? GROUP BY 1, 2, 3, 4, 5, 6, 7
"""
_DIFFER = "(first_level, first_maculopathy) IS NOT (second_level, second_maculopathy)"
_DISAGREEING = {
    # Where only the findings or the outcome differ, both eyes are listed.
    Between.GRADERS: f"""g.standing IN ('disputed', 'settled') AND ({_DIFFER} OR NOT EXISTS (
        SELECT 1 FROM graded_eyes WHERE exam_id = g.exam_id AND {_DIFFER}))""",
    Between.MODEL: "model_level != first_level OR model_level != second_level"
    " OR model_result != g.result",
}


def read_audit(records: Records, period: Period, today: str) -> Audit:
    database, days = records.database, (period.first, period.last)
    referrals: dict[Outcome, Counter[Fate]] = {outcome: Counter() for outcome in _REFERRALS}
    for outcome, fate, count in database.rows(_FATES, today, *days, _REFERRALS):
        referrals[Outcome(outcome)][Fate(fate)] = count

    agreements = {between: defaultdict[str, Agreement](Agreement) for between in Between}
    results: Counter[tuple[Result, Result]] = Counter()
    for row in database.rows(_LEVELS, *days):
        first, firsts, second, seconds, models, model_result, result, eyes = row
        results[Result(model_result), Result(result)] += eyes
        for grader, own, colleagues in ((first, firsts, seconds), (second, seconds, firsts)):
            for between, other in ((Between.MODEL, models), (Between.GRADERS, colleagues)):
                if own is not None and other is not None:
                    agreements[between][grader][own, other] += eyes

    patients, volumes = database.value(_PATIENTS, *days), in_steps(_volumes(records, period))
    return Audit(period, today, patients, volumes, referrals, agreements, results)


def count_disagreements(records: Records, period: Period, between: Between) -> int:
    query = "SELECT count(*) FROM graded_eyes g WHERE day BETWEEN ? AND ?"
    query += f" AND ({_DISAGREEING[between]})"
    return int(records.database.value(query, period.first, period.last))


def disagreements(
    records: Records, period: Period, between: Between, most: int = -1
) -> list[Disagreement]:
    """An entry for each eye, latest first. A negative `most` means all."""
    rows = records.database.rows(
        f"SELECT g.*, {PATIENT_COLUMNS} FROM (SELECT * FROM graded_eyes g"
        f" WHERE day BETWEEN ? AND ? AND ({_DISAGREEING[between]})"
        " ORDER BY day DESC, exam_id, eye DESC LIMIT ?) g"
        " LEFT JOIN exams e ON e.id = exam_id LEFT JOIN patients t USING (record)"
        " ORDER BY g.day DESC, exam_id, eye DESC",
        *(period.first, period.last, most),
    )
    return list(map(_disagreement, rows))


def _volumes(records: Records, period: Period) -> dict[str, Volume]:
    days: dict[str, Volume] = defaultdict(Volume)
    for day, result, count in records.database.rows(_EXAMS, period.first, period.last):
        days[day].exams[result and Result(result)] = count
    for day, result, count, poor in records.database.rows(_PHOTOGRAPHS, period.first, period.last):
        days[day].photographs[result and Result(result)] = count
        days[day].poor += poor if result else 0
    return days


def _disagreement(row: sqlite3.Row) -> Disagreement:
    words = {}
    for role in Role:
        if (grader := row[f"{role}_grader"]) is not None:
            outcome, maculopathy = row[f"{role}_outcome"], bool(row[f"{role}_maculopathy"])
            level = row[f"{role}_level"]
            words[role] = Word(grader, level, maculopathy, outcome and Outcome(outcome))
    return Disagreement(
        exam_id=row["exam_id"],
        patient=patient_from(row) if row["exam_id"] else None,
        day=row["day"],
        eye=row["eye"],
        standing=Standing(row["standing"]),
        result=Result(row["result"]),
        model_level=row["model_level"],
        model_result=Result(row["model_result"]),
        words=words,
    )
