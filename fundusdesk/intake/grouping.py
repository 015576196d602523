"""Decide which exam a photograph belongs to. Equal ids alone never merge two."""

import os
import sqlite3
from dataclasses import replace
from datetime import date
from pathlib import Path

from fundusdesk.clinic.photographs import Person
from fundusdesk.imaging.files import ImageFile, stamp_of
from fundusdesk.imaging.identity import content_id
from fundusdesk.imaging.tags import Tags
from fundusdesk.intake.naming import NamingRule, usable_id, visit_folder


def identify(file: ImageFile, own: Tags, rule: NamingRule, fallback: Person | None = None) -> Tags:
    """The file's own tags, then its name, then the patient whom the nurse has set."""
    named = rule.read(file.path, file.root)
    taken = (own.taken or named.taken) if own.dicom else (named.taken or own.taken)
    tags = replace(own, eye=own.eye or named.eye, taken=taken or _day_modified(file.path))
    if patient := usable_id(own.patient):
        return replace(tags, patient=patient)
    if named.patient or fallback is None:
        return replace(tags, patient=named.patient, name="", birth_date="")
    return replace(
        tags,
        patient=fallback.patient,
        name=fallback.name,
        birth_date=fallback.birth_date,
        taken=date.today().isoformat(),  # a camera's clock may be wrong; the nurse is here now
    )


def scope_of(file: ImageFile, tags: Tags, rule: NamingRule) -> str:
    """Within what an id means one person: anywhere if more is known of them, else in one place."""
    if tags.birth_date or tags.name:
        return f"person {tags.issuer}"
    if tags.study_uid:
        return f"study {tags.study_uid}"
    folder = file.root if rule.kind in ("folder", "pattern") else visit_folder(file.path)
    return f"folder {content_id(os.fsencode(folder))}"


def exam_for(connection: sqlite3.Connection, tags: Tags, scope: str, import_id: int) -> int | None:
    if not tags.patient:
        return None
    identity = (tags.patient, tags.name, tags.birth_date, tags.taken, scope)
    candidates = connection.execute(
        "SELECT id, import_id FROM exams WHERE patient = ? AND name = ? AND birth_date = ?"
        " AND day = ? AND scope = ? ORDER BY id DESC",
        identity,
    ).fetchall()
    for exam_id, its_import in candidates:
        if (
            its_import == import_id
            or not scope.startswith("folder")
            or _still_there(connection, exam_id)
        ):
            return int(exam_id)
    return connection.execute(
        "INSERT INTO exams (patient, name, birth_date, day, scope, study_uid, import_id)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        (*identity, tags.study_uid, import_id),
    ).lastrowid


def _still_there(connection: sqlite3.Connection, exam_id: int) -> bool:
    """A folder that has only grown is one visit. One that was emptied and refilled may not be."""
    rows = connection.execute("SELECT path, stamp FROM photographs WHERE exam_id = ?", [exam_id])
    return any(
        stamp and stamp_of(Path(os.fsdecode(path))) == stamp for path, stamp in rows.fetchall()
    )


def _day_modified(path: Path) -> str:
    try:
        return date.fromtimestamp(path.stat().st_mtime).isoformat()
    except (OSError, OverflowError, ValueError):
        return date.today().isoformat()
