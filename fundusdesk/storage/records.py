"""Photographs and exams, read by id from one database: the store's, or a backup's."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from itertools import batched
from pathlib import Path
from typing import Self

from fundusdesk.analysis.outlines import UNCORRECTED
from fundusdesk.analysis.results import STAGE_TYPES, Analysis, HeatMaps, ModelUsed, StageResult
from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.eye_notes import EyeNote, Obstacle
from fundusdesk.clinic.opinions import Opinions, Role, Standing
from fundusdesk.clinic.patients import Patient, Person
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.programme import Programme
from fundusdesk.clinic.reviews import Review
from fundusdesk.imaging.overlay import HeatMap
from fundusdesk.storage import codec
from fundusdesk.storage.database import LISTED, Database
from fundusdesk.storage.programme import read_programme

PATIENT_COLUMNS = "t.record, t.id AS person_id, t.name, t.birth_date, t.sex, t.issuer"
"""Of `patients t`, as `patient_from` reads them."""

_PAGE = 200
_HEAT = "heat"
_PHOTOGRAPHS = f"""
    SELECT p.id, p.content_id, p.path, p.evidence, p.exam_id, p.picture, p.twin_of,
        a.verdict, a.tags, m.model, v.review, e.day, {PATIENT_COLUMNS},
        s.standing, s.first_graders, s.second, s.settlement, c.corrections,
        e.id IS NOT NULL AND EXISTS (
            SELECT 1 FROM photographs q JOIN exams f ON f.id = q.exam_id
            WHERE q.picture = p.picture AND f.record != e.record
        ) AS under_two_patients
    FROM photographs p JOIN analyses a USING (content_id) JOIN models m ON m.id = a.model_id
    LEFT JOIN reviews v USING (content_id) LEFT JOIN second_opinions s USING (content_id)
    LEFT JOIN corrections c USING (content_id)
    LEFT JOIN exams e ON e.id = p.exam_id LEFT JOIN patients t USING (record)
"""
_EXAMS = f"""
    SELECT e.id, e.day, e.superseded, {PATIENT_COLUMNS},
        (SELECT closure FROM closures WHERE exam_id = e.id) AS closure,
        (SELECT json_group_object(role, decision) FROM decisions WHERE exam_id = e.id) AS decisions,
        (
            SELECT json_group_array(json_array(eye, acuity, obstacle)) FROM eye_notes n
            WHERE n.record = e.record AND n.day = e.day
        ) AS notes,
        EXISTS (
            SELECT 1 FROM exams f WHERE f.patient_id = e.patient_id AND f.day = e.day
            AND f.id != e.id
        ) AS has_namesake,
        EXISTS (
            SELECT 1 FROM photographs WHERE left_exam = e.id AND exam_id IS NOT e.id
        ) AS lost_photograph
    FROM exams e JOIN patients t USING (record)
"""


class Records:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._last_model: tuple[ModelUsed | None, str] = (None, "")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def transaction(self, *, durable: bool = True) -> AbstractContextManager[object]:
        """All that is written within it is saved together, or not at all."""
        return self.database.writing(durable=durable)

    def model_text(self, model: ModelUsed) -> str:
        """Its rules are long, and a batch has one model."""
        last, text = self._last_model
        if model is not last:
            self._last_model = (model, text := codec.MODEL.text(model))
        return text

    def photograph(self, photograph_id: int) -> Photograph | None:
        return next(self.photographs([photograph_id]), None)

    def photographs(self, ids: Sequence[int]) -> Iterator[Photograph]:
        """In the order given. Those since deleted are passed over."""
        for page in batched(ids, _PAGE):
            found = {p.id: p for p in self._photographs("p.id", page)}
            yield from (found[wanted] for wanted in page if wanted in found)

    def exam(self, exam_id: int) -> Exam | None:
        return next(self.exams([exam_id]), None)

    def exams(self, ids: Sequence[int]) -> Iterator[Exam]:
        for page in batched(ids, _PAGE):
            members: dict[int | None, list[Photograph]] = defaultdict(list)
            for photograph in self._photographs("p.exam_id", page):
                members[photograph.exam_id].append(photograph)
            rows = self.database.rows(f"{_EXAMS} WHERE e.id IN {LISTED}", list(page))
            programme = read_programme(self.database)
            found = {row["id"]: _exam(row, members[row["id"]], programme) for row in rows}
            yield from (found[wanted] for wanted in page if wanted in found)

    def heat(self, photograph: Photograph) -> Mapping[str, HeatMap]:
        heat = self._stages([photograph.content_id], heat=True)[photograph.content_id].get(_HEAT)
        return heat.maps if isinstance(heat, HeatMaps) else {}

    def recall(self, content_id: str) -> Analysis | None:
        """The whole analysis on record for this content. Failures are always tried again."""
        rows = self.database.rows(
            "SELECT verdict, tags, model, fingerprint FROM analyses"
            " JOIN models ON models.id = model_id WHERE content_id = ?",
            content_id,
        )
        if not rows:
            return None
        stages = self._stages([content_id], heat=True)[content_id]
        analysis = _analysis(rows[0], stages, rows[0]["fingerprint"])
        return None if analysis.verdict.result is Result.ERROR else analysis

    def _photographs(self, column: str, ids: Sequence[int]) -> list[Photograph]:
        rows = self.database.rows(f"{_PHOTOGRAPHS} WHERE {column} IN {LISTED}", list(ids))
        stages = self._stages([row["content_id"] for row in rows], heat=False)
        return [_photograph(row, stages[row["content_id"]]) for row in rows]

    def _stages(self, content_ids: list[str], *, heat: bool) -> dict[str, dict[str, StageResult]]:
        """Only the stages that this release knows: a later one may have added others."""
        rows = self.database.rows(
            f"SELECT content_id, name, digest, result FROM stages WHERE content_id IN {LISTED}"
            " AND name != ?",
            *(content_ids, "" if heat else _HEAT),
        )
        stages: dict[str, dict[str, StageResult]] = defaultdict(dict)
        for content_id, name, digest, result in rows:
            if kind := STAGE_TYPES.get(name):
                stages[content_id][name] = kind.from_bytes(digest, result)
        return stages


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def patient_from(row: sqlite3.Row) -> Patient:
    details = (row[column] for column in ("person_id", "name", "birth_date", "sex", "issuer"))
    return Patient(row["record"], Person(*details))


def _analysis(
    row: sqlite3.Row, stages: dict[str, StageResult], fingerprint: bytes = b""
) -> Analysis:
    verdict, tags = codec.VERDICT.read(row["verdict"]), codec.TAGS.read(row["tags"])
    return Analysis(verdict, codec.read_model(row["model"]), stages, tags, fingerprint)


def _photograph(row: sqlite3.Row, stages: dict[str, StageResult]) -> Photograph:
    evidence = codec.EVIDENCE.read(row["evidence"])
    return Photograph(
        id=row["id"],
        content_id=row["content_id"],
        path=Path(os.fsdecode(row["path"])),
        day=row["day"] or evidence.day,
        analysis=_analysis(row, stages),
        evidence=evidence,
        opinions=_opinions(row),
        exam_id=row["exam_id"],
        patient=patient_from(row) if row["exam_id"] else None,
        twin_of=row["twin_of"],
        picture=row["picture"],
        under_two_patients=bool(row["under_two_patients"]),
        corrections=codec.CORRECTIONS.read(text) if (text := row["corrections"]) else UNCORRECTED,
    )


def _opinions(row: sqlite3.Row) -> Opinions:
    first = codec.REVIEW.read(row["review"]) if row["review"] else Review()
    if not row["standing"]:
        return Opinions(first)
    second, settlement = (codec.REVIEW.read(row[column]) for column in ("second", "settlement"))
    graders = tuple(json.loads(row["first_graders"]))
    return Opinions(first, second, settlement, Standing(row["standing"]), graders)


def _exam(row: sqlite3.Row, photographs: list[Photograph], programme: Programme) -> Exam:
    notes, decisions = json.loads(row["notes"]), json.loads(row["decisions"])
    return Exam(
        id=row["id"],
        patient=patient_from(row),
        day=row["day"],
        photographs=tuple(photographs),
        has_namesake=bool(row["has_namesake"]),
        lost_photograph=bool(row["lost_photograph"]),
        notes={eye: EyeNote(acuity, Obstacle(why) if why else None) for eye, acuity, why in notes},
        decisions={Role(role): codec.DECISION.read(text) for role, text in decisions.items()},
        closure=codec.CLOSURE.read(row["closure"]) if row["closure"] else None,
        programme=programme,
        superseded=bool(row["superseded"]),
    )
