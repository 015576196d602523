"""Write the photographs' rows, and look them up by path and by content.

Whatever changes a photograph or an exam ends, in the same transaction, with `refresh`.
"""

import os
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from fundusdesk.clinic.evidence import Evidence
from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.clinic.patients import Patient
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.storage import codec
from fundusdesk.storage.database import LISTED
from fundusdesk.storage.graded_eyes import note_grades, note_unfiled_grades
from fundusdesk.storage.records import Records, now
from fundusdesk.tables import printable

_MOST_COPIES = 50
_SIGHTING = "path, file_name, stamp, seen_on, import_id, position"
_ADD_SIGHTING = "INSERT OR IGNORE INTO sightings VALUES (?, ?)"


class Sighting(NamedTuple):
    """Where an import found a file, and as which in turn."""

    path: Path
    stamp: str
    import_id: int
    position: int


def start_import(records: Records) -> int:
    with records.transaction():
        query = "INSERT INTO imports VALUES (NULL, ?) RETURNING id"
        return int(records.database.value(query, now()))


def insert(
    records: Records,
    content_id: str,
    evidence: Evidence,
    exam_id: int | None,
    sighting: Sighting,
    twin_of: int | None,
    like: int | None,
) -> int:
    """`like` is a photograph of the same picture: 0 if there is none, and None if this is no
    picture of an eye."""
    database = records.database
    number = 1 + (database.value("SELECT seq FROM sqlite_sequence WHERE name = 'photographs'") or 0)
    earlier = like and database.value("SELECT picture FROM photographs WHERE id = ?", like)
    database.rows(
        "INSERT INTO photographs (id, content_id, evidence, exam_id, twin_of, picture,"
        f" {_SIGHTING}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(number, content_id, codec.EVIDENCE.text(evidence), exam_id, twin_of),
        *(None if like is None else earlier or number, *_columns(sighting)),
    )
    database.rows(_ADD_SIGHTING, number, sighting.import_id)
    return int(number)


def note_sighting(records: Records, photograph_id: int, sighting: Sighting) -> None:
    update = f"UPDATE photographs SET ({_SIGHTING}) = (?, ?, ?, ?, ?, ?) WHERE id = ?"
    records.database.rows(update, *_columns(sighting), photograph_id)
    records.database.rows(_ADD_SIGHTING, photograph_id, sighting.import_id)


def note_displaced(records: Records, photograph: Photograph) -> None:
    """Another file has taken its path."""
    records.database.rows("UPDATE photographs SET stamp = '' WHERE id = ?", photograph.id)


def save_filing(
    records: Records, photograph_id: int, evidence: Evidence, exam_id: int | None
) -> None:
    """While a rename is unsettled, the exam that it took the photograph from is remembered."""
    records.database.rows(
        "UPDATE photographs SET evidence = ?, exam_id = ?,"
        " left_exam = iif(?, coalesce(left_exam, exam_id), NULL) WHERE id = ?",
        *(codec.EVIDENCE.text(evidence), exam_id, bool(evidence.former_id), photograph_id),
    )


def delete(records: Records, ids: list[int]) -> list[str]:
    """With their history. Returns the contents that no photograph has any more."""
    database = records.database
    gone = database.rows(
        f"DELETE FROM photographs WHERE id IN {LISTED} RETURNING content_id, exam_id, picture", ids
    )
    contents, exams, pictures = ([row[column] for row in gone] for column in range(3))
    database.rows(  # the eldest of those that are left becomes the original
        "UPDATE photographs AS p SET twin_of = nullif(eldest, p.id) FROM ("
        f" SELECT twin_of AS lost, min(id) AS eldest FROM photographs WHERE picture IN {LISTED}"
        f" AND twin_of IN {LISTED} GROUP BY twin_of) WHERE p.picture IN {LISTED}"
        " AND p.twin_of = lost",
        *(pictures, ids, pictures),
    )
    refresh(records, [], exams)
    return database.column(
        f"DELETE FROM analyses AS a WHERE content_id IN {LISTED} AND NOT EXISTS"
        " (SELECT 1 FROM photographs WHERE content_id = a.content_id) RETURNING content_id",
        contents,
    )


def refresh(
    records: Records, ids: Sequence[int], former_exams: Iterable[int | None] = ()
) -> list[Photograph]:
    """Bring the derived columns up to date, and drop the exams and patients that are left empty.

    Returns the photographs as they now are.
    """
    database = records.database
    exam_ids = database.column(f"SELECT exam_id FROM photographs WHERE id IN {LISTED}", list(ids))
    read: dict[int, Photograph | None] = dict.fromkeys(ids)
    for exam in records.exams(list(filter(None, {*exam_ids, *former_exams}))):
        read |= {p.id: p for p in exam.photographs if p.id in read}
        if exam.photographs or exam.has_obstacle:
            _refresh_exam(records, exam)
            note_grades(records, exam)
        else:
            database.rows("DELETE FROM exams WHERE id = ?", exam.id)
            drop_if_unused(records, exam.patient)
    read |= {p.id: p for p in records.photographs([i for i, p in read.items() if p is None])}
    photographs = list(filter(None, read.values()))
    for p in photographs:
        database.rows(
            "UPDATE photographs SET scope = ?, day = ?, result = ?, priority = ?, reviewed = ?,"
            " weight = ?, in_tray = ? WHERE id = ?",
            *(p.claim.scope if p.claim else "", p.day, p.verdict.result, p.priority),
            *(p.review.decided, p.weight, p.in_tray, p.id),
        )
        if not p.exam_id:
            note_unfiled_grades(records, p)
    return photographs


def drop_if_unused(records: Records, patient: Patient) -> None:
    records.database.rows(
        "DELETE FROM patients WHERE record = ?1 AND NOT registered"
        " AND NOT EXISTS (SELECT 1 FROM exams WHERE record = ?1)"
        " AND NOT EXISTS (SELECT 1 FROM eye_notes WHERE record = ?1)",
        patient.record,
    )


def at_path(records: Records, path: Path, content_id: str) -> list[Photograph]:
    """Those that were last known to be there, and the one with this content that ever was."""
    ids = records.database.column(
        "SELECT id FROM photographs INDEXED BY photographs_by_path"
        " WHERE path = ? AND (stamp != '' OR content_id = ?)",
        *(os.fsencode(path), content_id),
    )
    return list(records.photographs(ids))


def with_content(records: Records, content_id: str, most: int = _MOST_COPIES) -> list[int]:
    """Eldest first. A negative `most` means all."""
    query = "SELECT id FROM photographs WHERE content_id = ? ORDER BY id LIMIT ?"
    return records.database.column(query, content_id, most)


def latest_fingerprints(records: Records, count: int) -> list[tuple[int, bytes, bool]]:
    """Eldest first: each photograph's id, its fingerprint, and whether it is DICOM."""
    rows = records.database.rows(
        "SELECT id, fingerprint, json_extract(tags, '$.dicom') FROM photographs"
        " JOIN analyses USING (content_id) ORDER BY id DESC LIMIT ?",
        count,
    )
    return [(row[0], row[1], bool(row[2])) for row in reversed(rows)]


def _refresh_exam(records: Records, exam: Exam) -> None:
    follow_up = exam.follow_up
    owed, due = follow_up.owed or (None, None)
    own_days = follow_up.decision and follow_up.decision.days is not None
    nothing_to_grade = not any(map(exam.fields, (*EYES, "")))
    records.database.rows(
        "UPDATE exams SET result = ?, priority = ?, reviewed = ?, standing = ?, outcome = ?,"
        " owed = ?, due = ?, by_interval = ? WHERE id = ?",
        *(exam.result, exam.priority, exam.confirmed or nothing_to_grade, exam.standing),
        *(exam.outcome, owed and owed.rank, due, not (own_days or follow_up.closure), exam.id),
    )


def _columns(sighting: Sighting) -> tuple[object, ...]:
    path, stamp, *place_in_import = sighting
    today = date.today().isoformat()
    return (os.fsencode(path), printable(path.name), stamp or "unknown", today, *place_in_import)
