"""The clinic's records: what is on file, read by id."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Self

from fundusdesk.analysis.outcome import Outcome
from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.photographs import Person, Photograph
from fundusdesk.imaging.overlay import HeatMap
from fundusdesk.storage import codec
from fundusdesk.storage.copies import ViewingCopies
from fundusdesk.storage.database import DamagedStoreError, Database
from fundusdesk.storage.privacy import make_file, make_folder

STORE_FILE = "records.sqlite"
BACKUPS = "backups"

_PAGE = 200
_PHOTOGRAPHS = """
    SELECT p.*, r.outcome, j.judge, v.review, e.patient, e.name, e.birth_date,
        EXISTS (
            SELECT 1 FROM photographs q JOIN exams f ON f.id = q.exam_id
            WHERE q.picture = p.picture AND (f.patient != e.patient
                OR (f.name != e.name AND '' NOT IN (f.name, e.name)))
        ) AS under_two_patients
    FROM photographs p JOIN readings r USING (content_id) JOIN judges j ON j.id = r.judge_id
    LEFT JOIN reviews v USING (content_id) LEFT JOIN exams e ON e.id = p.exam_id
"""
_EXAMS = """
    SELECT e.*, EXISTS (
        SELECT 1 FROM exams f WHERE f.patient = e.patient AND f.day = e.day AND f.id != e.id
    ) AS has_namesake FROM exams e
"""
_IDS = "IN (SELECT value FROM json_each(?))"


class Change(NamedTuple):
    at: str
    who: str
    action: str
    before: str
    after: str
    model: str


class Store:
    def __init__(self, folder: Path | None) -> None:
        """Without a folder: records that last only as long as this object."""
        self.folder = folder
        if folder:
            path = folder / STORE_FILE
            # SQLite would take an emptied or lost file for a new store.
            if not (path.exists() and path.stat().st_size) and any(
                folder.glob(f"{BACKUPS}/*.sqlite")
            ):
                raise DamagedStoreError(path)
            make_file(path)
            make_folder(folder / "copies")
        self.database = Database(folder / STORE_FILE if folder else None)
        self.copies = ViewingCopies(folder / "copies" if folder else None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def recall(self, content_id: str) -> Outcome | None:
        """The outcome on record for this content. Failures are always tried again."""
        rows = self.database.rows(
            "SELECT outcome, judge, fingerprint, heat FROM readings"
            " JOIN judges ON judges.id = judge_id WHERE content_id = ?",
            content_id,
        )
        outcome = codec.outcome_from(*rows[0]) if rows else None
        return outcome if outcome and outcome.verdict.result is not Result.ERROR else None

    def photograph(self, photograph_id: int) -> Photograph | None:
        return next(self.photographs([photograph_id]), None)

    def photographs(self, ids: Sequence[int]) -> Iterator[Photograph]:
        """In the order given, without heat maps. Those since deleted are passed over."""
        for page in _pages(ids):
            rows = self.database.rows(f"{_PHOTOGRAPHS} WHERE p.id {_IDS}", json.dumps(page))
            found = {row["id"]: row for row in rows}
            yield from (_photograph(found[wanted]) for wanted in page if wanted in found)

    def heat(self, photograph: Photograph) -> dict[str, HeatMap]:
        query = "SELECT heat FROM readings WHERE content_id = ?"
        rows = self.database.rows(query, photograph.content_id)
        return codec.heat_from(rows[0][0]) if rows else {}

    def exam(self, exam_id: int) -> Exam | None:
        return next(self.exams([exam_id]), None)

    def exams(self, ids: Sequence[int]) -> Iterator[Exam]:
        for page in _pages(ids):
            members: dict[int, list[Photograph]] = defaultdict(list)
            listed = json.dumps(page)
            for row in self.database.rows(f"{_PHOTOGRAPHS} WHERE p.exam_id {_IDS}", listed):
                members[row["exam_id"]].append(_photograph(row))
            found = {
                row["id"]: row for row in self.database.rows(f"{_EXAMS} WHERE id {_IDS}", listed)
            }
            for row in (found[wanted] for wanted in page if wanted in found):
                own = tuple(members[row["id"]])
                yield Exam(
                    row["id"], _person(row), row["day"], own, row["study_uid"], row["has_namesake"]
                )

    def other_visits(self, exam: Exam) -> list[Exam]:
        """Exams with the same id and no name or birth date against it, latest first."""
        rows = self.database.rows(
            "SELECT id FROM exams WHERE patient = ?1 AND id != ?2"
            " AND (name = ?3 COLLATE NOCASE OR '' IN (name, ?3))"
            " AND (birth_date = ?4 OR '' IN (birth_date, ?4)) ORDER BY day DESC",
            *(exam.person.patient, exam.id, exam.person.name, exam.person.birth_date),
        )
        return list(self.exams([row[0] for row in rows]))

    def history(self, photograph: Photograph) -> list[Change]:
        query = (
            f"SELECT {', '.join(Change._fields)} FROM history WHERE photograph_id = ? ORDER BY id"
        )
        return [Change(*row) for row in self.database.rows(query, photograph.id)]

    def log(
        self,
        who: str,
        action: str,
        photograph: Photograph | None,
        before: str = "",
        after: str = "",
    ) -> None:
        judge = photograph.outcome.judge if photograph else None
        with self.database.writing() as connection:
            connection.execute(
                "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                (now(), who, action, photograph and photograph.id, before, after, str(judge or "")),
            )

    def settle(
        self, photograph_ids: Sequence[int], former_exams: Sequence[int | None] = ()
    ) -> None:
        """Bring the columns that lists sort by up to date, and drop exams left empty."""
        with self.database.writing() as connection:
            exam_ids = set(former_exams)
            for photograph in self.photographs(photograph_ids):
                exam_ids.add(photograph.exam_id)
                connection.execute(
                    "UPDATE photographs SET result = ?, priority = ?, reviewed = ? WHERE id = ?",
                    (
                        photograph.verdict.result,
                        photograph.priority,
                        photograph.review.decided,
                        photograph.id,
                    ),
                )
            for exam in self.exams(list(filter(None, exam_ids))):
                if exam.photographs:
                    connection.execute(
                        "UPDATE exams SET result = ?, priority = ?, reviewed = ? WHERE id = ?",
                        (exam.result, exam.priority, exam.confirmed, exam.id),
                    )
                else:
                    connection.execute("DELETE FROM exams WHERE id = ?", [exam.id])


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def _pages(ids: Sequence[int]) -> Iterator[list[int]]:
    return (list(ids[start : start + _PAGE]) for start in range(0, len(ids), _PAGE))


def _person(row: sqlite3.Row) -> Person:
    return Person(row["patient"], row["name"], row["birth_date"])


def _photograph(row: sqlite3.Row) -> Photograph:
    return Photograph(
        id=row["id"],
        content_id=row["content_id"],
        path=Path(os.fsdecode(row["path"])),
        day=row["day"],
        outcome=codec.outcome_from(row["outcome"], row["judge"]),
        review=codec.review_from(row["review"]),
        exam_id=row["exam_id"],
        person=_person(row) if row["exam_id"] else None,
        labelled_eye=row["eye"],
        twin_of=row["twin_of"],
        under_two_patients=bool(row["under_two_patients"]),
    )
