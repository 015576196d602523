"""The tables that leave FundusDesk: a row for each photograph, or for each exam."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.clinic.photographs import Person, Photograph
from fundusdesk.imaging.identity import content_id
from fundusdesk.models.card import DR_LEVELS, FINDINGS, GRADABLE, RIGHT_EYE
from fundusdesk.storage.backups import REVIEWED_LABELS
from fundusdesk.storage.codec import judge_from
from fundusdesk.storage.store import Store
from fundusdesk.tables import Cell, write_table

_OTHERS = (*FINDINGS, GRADABLE)
_COLUMNS = (
    *("file", "patient", "eye", "result", "reason", "p_dr", "p_referable", "dr_grade"),
    *(f"p_{name}" for name in _OTHERS),
    "model",
)
_REVIEW_COLUMNS = ("model_result", "model_dr_grade", "model_reason", "grader", "graded_at", "note")
_EYE_FIGURES = ("dr_grade", "p_referable", "p_dr", "findings", "photographs")
_EXAM_COLUMNS = (
    *("patient", "exam_date", "result", "right_result", "left_result", "urgent", "reason"),
    *(f"{side}_{figure}" for side in ("right", "left") for figure in _EYE_FIGURES),
    *("name", "birth_date", "confirmed", "grader", "model_result", "model", "flags"),
)
_LISTED = "FROM photographs JOIN {} USING (content_id) WHERE id IN (SELECT value FROM json_each(?))"


class Pseudonyms(dict[Person, str]):
    """Numbers that hold within one export and mean nothing outside it."""

    def __missing__(self, person: Person) -> str:
        self[person] = f"patient-{len(self) + 1}"
        return self[person]


def export_photographs(
    store: Store, ids: Sequence[int], path: Path, anonymous: bool = False
) -> None:
    """The grader's columns follow the rest once any listed photograph has a review."""
    listed = json.dumps(list(ids))
    reviewed = bool(store.database.rows(f"SELECT 1 {_LISTED.format('reviews')} LIMIT 1", listed))
    judges = store.database.rows(
        f"SELECT judge FROM judges WHERE id IN (SELECT judge_id {_LISTED.format('readings')})",
        listed,
    )
    outputs = dict.fromkeys(name for (judge,) in judges for name in judge_from(judge).rules.outputs)
    own = [name for name in outputs if name not in (*DR_LEVELS, *_OTHERS, RIGHT_EYE)]
    header = [*_COLUMNS, *(f"p_{name}" for name in own), *(_REVIEW_COLUMNS if reviewed else ())]
    pseudonyms = Pseudonyms()

    def rows() -> Iterator[list[Cell]]:
        for number, photograph in enumerate(store.photographs(ids), 1):
            row = _photograph_row(photograph)
            if anonymous:
                row |= dict.fromkeys(("grader", "graded_at", "note"))
                row["file"] = f"photograph-{number}"
                row["patient"] = pseudonyms[photograph.person] if photograph.person else None
            yield [row.get(column) for column in header]

    write_table(path, header, rows())


def export_exams(store: Store, ids: Sequence[int], path: Path, anonymous: bool = False) -> None:
    pseudonyms = Pseudonyms()

    def rows() -> Iterator[list[Cell]]:
        for exam in store.exams(ids):
            row = _exam_row(exam)
            if anonymous:
                row |= dict.fromkeys(("exam_date", "name", "birth_date", "grader"))
                row["patient"] = pseudonyms[exam.person]
            yield [row.get(column) for column in _EXAM_COLUMNS]

    write_table(path, _EXAM_COLUMNS, rows())


def export_reviewed_labels(store: Store) -> Path:
    """A label file over the viewing copies, for the trainer. It holds only what graders said."""
    assert store.folder is not None
    ids = store.database.rows("SELECT min(id) FROM photographs WHERE reviewed GROUP BY content_id")

    def rows() -> Iterator[list[Cell]]:
        for photograph in store.photographs([row[0] for row in ids]):
            review, person = photograph.review, photograph.person
            findings = review.findings
            yield [
                store.copies.path(photograph.content_id),
                "clinic",
                content_id(person.patient.encode()) if person else None,
                photograph.labelled_eye,
                review.grade,
                int(not review.ungradable),
                *(None if findings is None else int(name in findings) for name in FINDINGS),
            ]

    path = store.folder / REVIEWED_LABELS
    write_table(
        path, ["image", "source", "patient", "eye", "dr_grade", GRADABLE, *FINDINGS], rows()
    )
    return path


def _photograph_row(photograph: Photograph) -> dict[str, Cell]:
    verdict, model, review = photograph.verdict, photograph.outcome.verdict, photograph.review
    estimated = [f"{photograph.eye_text}."] if photograph.eye != photograph.labelled_eye else []
    return {f"p_{name}": p for name, p in photograph.outcome.probabilities.items()} | {
        "file": photograph.path,
        "patient": photograph.person.patient if photograph.person else None,
        "eye": photograph.eye,
        "result": verdict.result,
        "reason": " ".join([verdict.reason, *photograph.flags, *estimated]),
        "dr_grade": verdict.grade,
        "model": photograph.outcome.judge.name,
        "model_result": model.result,
        "model_dr_grade": model.grade,
        "model_reason": model.reason,
        "grader": review.grader,
        "graded_at": review.at,
        "note": review.note,
    }


def _exam_row(exam: Exam) -> dict[str, Cell]:
    row: dict[str, Cell] = {
        "patient": exam.person.patient,
        "exam_date": exam.day,
        "result": exam.result,
        "urgent": "yes" if exam.urgent else "no",
        "reason": exam.reason,
        "name": exam.person.name,
        "birth_date": exam.person.birth_date,
        "confirmed": "yes" if exam.confirmed else "no",
        "grader": ", ".join(exam.graders),
        "model_result": exam.without_reviews().result,
        "model": ", ".join(sorted({p.outcome.judge.name for p in exam.photographs})),
        "flags": " ".join(exam.flags),
    }
    for eye, side in zip(EYES, ("right", "left"), strict=True):
        row[f"{side}_result"] = exam.eye_result(eye)
        row[f"{side}_photographs"] = len(exam.of_eye(eye))
        if photograph := exam.deciding(eye):
            judged = exam.eye_result(eye) is not Result.UNGRADABLE
            row[f"{side}_dr_grade"] = photograph.verdict.grade if judged else None
            row[f"{side}_findings"] = ", ".join(exam.findings(eye))
            for output in ("referable", "dr"):
                row[f"{side}_p_{output}"] = photograph.outcome.probabilities.get(output)
    return row
