"""Save what graders say: of a file's content, and of an exam."""

import json

from fundusdesk.clinic.follow_up import Closure, Decision
from fundusdesk.clinic.opinions import Opinions, Role, Standing
from fundusdesk.clinic.reviews import Review
from fundusdesk.storage import codec
from fundusdesk.storage.records import Records


def save_opinions(records: Records, content_id: str, opinions: Opinions) -> None:
    database, text = records.database, codec.REVIEW.text
    for table in ("reviews", "second_opinions"):
        database.rows(f"DELETE FROM {table} WHERE content_id = ?", content_id)
    if opinions.first != Review():
        database.rows("INSERT INTO reviews VALUES (?, ?)", content_id, text(opinions.first))
    if opinions.standing is not Standing.NOT_ASKED:
        database.rows(
            "INSERT INTO second_opinions VALUES (?, ?, ?, ?, ?)",
            *(content_id, opinions.standing, json.dumps(opinions.first_graders)),
            *(text(opinions.second), text(opinions.settlement)),
        )


def save_decision(records: Records, exam_id: int, role: Role, decision: Decision | None) -> None:
    records.database.rows("DELETE FROM decisions WHERE exam_id = ? AND role = ?", exam_id, role)
    if decision:
        text = codec.DECISION.text(decision)
        records.database.rows("INSERT INTO decisions VALUES (?, ?, ?)", exam_id, role, text)


def save_closure(records: Records, exam_id: int, closure: Closure | None) -> None:
    records.database.rows("DELETE FROM closures WHERE exam_id = ?", exam_id)
    if closure:
        text = codec.CLOSURE.text(closure)
        records.database.rows("INSERT INTO closures VALUES (?, ?)", exam_id, text)


def awaiting_second(records: Records) -> list[int]:
    """Exams."""
    return records.database.column("SELECT id FROM exams WHERE standing = ?", Standing.AWAITED)
