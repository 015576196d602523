"""The tables that leave FundusDesk: a row for each photograph, for each exam, or for each label."""

from collections.abc import Iterator
from pathlib import Path

from fundusdesk.analysis.results import LesionKind
from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.clinic.grades import eye_review
from fundusdesk.clinic.patients import Patient
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.reviews import Review
from fundusdesk.imaging.identity import content_id
from fundusdesk.models.card import DR_LEVELS, FINDINGS, GRADABLE, RIGHT_EYE
from fundusdesk.reports.outline_wording import outlined_text
from fundusdesk.reports.record_wording import exam_reason, eye_text, flag_texts, photograph_reason
from fundusdesk.reports.wording import reason_text
from fundusdesk.storage.analyses import any_reviewed, models_used
from fundusdesk.storage.records import Records
from fundusdesk.storage.store import Store
from fundusdesk.tables import Cell, write_table

# Other programs read these tables, so a column never moves: new ones come last.
_COLUMNS = (
    *("file", "patient", "eye", "result", "reason", "p_dr", "p_referable", "dr_grade"),
    *("p_glaucoma", "p_cataract", "p_amd", "p_hypertension", "p_myopia", "p_other"),
    *("p_gradable", "model"),
)
_REVIEW_COLUMNS = ("model_result", "model_dr_grade", "model_reason", "grader", "graded_at", "note")
_COUNT_COLUMNS = {kind: f"{kind}s" for kind in LesionKind}
_EYE_FIGURES = ("dr_grade", "p_referable", "p_dr", "findings", "photographs")
_EXAM_COLUMNS = (
    *("patient", "exam_date", "result", "right_result", "left_result", "urgent", "reason"),
    *(f"{side}_{figure}" for side in ("right", "left") for figure in _EYE_FIGURES),
    *("name", "birth_date", "confirmed", "grader", "model_result", "model", "flags"),
    *("outcome", "due", "follow_up", "second_opinion"),
    *("right_maculopathy", "left_maculopathy", "right_acuity", "left_acuity"),
)
_UNLISTED_OUTPUTS = (*DR_LEVELS, GRADABLE, RIGHT_EYE, *FINDINGS)
_MACULAR_FINDINGS = ("oedema", "macular")


class Pseudonyms(dict[Patient, str]):
    """Numbers that hold within one export and mean nothing outside it."""

    def __missing__(self, patient: Patient) -> str:
        self[patient] = f"patient-{len(self) + 1}"
        return self[patient]


def export_photographs(
    records: Records, ids: list[int], path: Path, anonymous: bool = False
) -> None:
    """The grader's columns are there once any listed photograph has a review."""
    outputs = (name for model in models_used(records, ids) for name in model.rules.outputs)
    own = [f"p_{name}" for name in outputs if name not in _UNLISTED_OUTPUTS]
    reviews = _REVIEW_COLUMNS if any_reviewed(records, ids) else ()
    last = [*(f"p_{name}" for name in FINDINGS), "cup_to_disc", *_COUNT_COLUMNS.values()]
    header = list(dict.fromkeys([*_COLUMNS, *own, *reviews, *last]))
    pseudonyms = Pseudonyms()

    def rows() -> Iterator[list[Cell]]:
        for number, photograph in enumerate(records.photographs(ids), 1):
            row = _photograph_row(photograph, anonymous)
            if anonymous:
                row |= dict.fromkeys(("grader", "graded_at", "note"))
                row["file"] = f"photograph-{number}"
                row["patient"] = pseudonyms[photograph.patient] if photograph.patient else None
            yield [row.get(column) for column in header]

    write_table(path, header, rows())


def export_exams(records: Records, ids: list[int], path: Path, anonymous: bool = False) -> None:
    pseudonyms = Pseudonyms()

    def rows() -> Iterator[list[Cell]]:
        for exam in records.exams(ids):
            row = _exam_row(exam, anonymous)
            if anonymous:
                row |= dict.fromkeys(("exam_date", "due", "name", "birth_date", "grader"))
                row["patient"] = pseudonyms[exam.patient]
            yield [row.get(column) for column in _EXAM_COLUMNS]

    write_table(path, _EXAM_COLUMNS, rows())


def export_labels(store: Store, ids: list[int], path: Path) -> None:
    """A label file over the viewing copies, for the trainer. It holds only what graders said."""

    def rows() -> Iterator[list[Cell]]:
        for photograph in store.photographs(ids):
            review, person = photograph.review, photograph.person
            yield [
                store.copies.path(photograph.content_id),
                "clinic",
                # Namesakes share it, so that nobody can be on both sides of a split.
                content_id(person.id.encode()) if person else None,
                photograph.labelled_eye,
                review.grade,
                int(not review.ungradable),
                *(_label(review, name) for name in FINDINGS),
            ]

    header = ["image", "source", "patient", "eye", "dr_grade", GRADABLE, *FINDINGS]
    write_table(path, header, rows())


def _label(review: Review, finding: str) -> int | None:
    """None where the grader has not said. "Maculopathy" does not say of which kind."""
    if review.findings is None:
        return None
    if finding in review.findings:
        return 1
    left_open = review.maculopathy and finding in _MACULAR_FINDINGS
    return 0 if finding in review.offered and not left_open else None


def _photograph_row(photograph: Photograph, anonymous: bool) -> dict[str, Cell]:
    verdict, model, review = photograph.verdict, photograph.analysis.verdict, photograph.review
    estimated = [f"{eye_text(photograph)}."] if photograph.eye != photograph.labelled_eye else []
    flags = flag_texts(photograph.flags, anonymous=anonymous)
    outlines = photograph.outlines
    reasons = [photograph_reason(photograph), outlined_text(outlines), *flags, *estimated]
    return {
        **{f"p_{name}": p for name, p in photograph.analysis.probabilities.items()},
        **{_COUNT_COLUMNS[kind]: count for kind, count in (outlines.counts or {}).items()},
        "cup_to_disc": outlines.cup_to_disc,
        "file": photograph.path,
        "patient": photograph.person.id if photograph.person else None,
        "eye": photograph.eye,
        "result": verdict.result,
        "reason": " ".join(filter(None, reasons)),
        "dr_grade": verdict.grade,
        "model": photograph.analysis.model.name,
        "model_result": model.result,
        "model_dr_grade": model.grade,
        "model_reason": reason_text(model),
        "grader": review.grader,
        "graded_at": review.at,
        "note": review.note,
    }


def _exam_row(exam: Exam, anonymous: bool) -> dict[str, Cell]:
    closure = exam.follow_up.closure
    row: dict[str, Cell] = {
        "patient": exam.person.id,
        "exam_date": exam.day,
        "result": exam.result,
        "urgent": "yes" if exam.urgent else "no",
        "reason": exam_reason(exam),
        "name": exam.person.name,
        "birth_date": exam.person.birth_date,
        "confirmed": "yes" if exam.confirmed else "no",
        "grader": ", ".join(exam.graders),
        "model_result": exam.without_reviews().result,
        "model": ", ".join(sorted({p.analysis.model.name for p in exam.photographs})),
        "flags": " ".join(flag_texts(exam.flags, anonymous=anonymous)),
        "outcome": exam.outcome,
        "due": exam.follow_up.due,
        "follow_up": "open" if closure is None else "seen" if closure.seen else "closed",
        "second_opinion": exam.standing,
    }
    for eye, side in zip(EYES, ("right", "left"), strict=True):
        row[f"{side}_result"] = exam.eye_result(eye)
        row[f"{side}_photographs"] = len(exam.of_eye(eye))
        row[f"{side}_acuity"] = exam.note(eye).acuity
        if (review := eye_review(exam, eye)).maculopathy or review.grade is not None:
            row[f"{side}_maculopathy"] = "yes" if review.maculopathy else "no"
        if photograph := exam.deciding(eye):
            judged = exam.eye_result(eye) is not Result.UNGRADABLE
            row[f"{side}_dr_grade"] = photograph.verdict.grade if judged else None
            row[f"{side}_findings"] = ", ".join(exam.findings(eye))
            for output in ("referable", "dr"):
                row[f"{side}_p_{output}"] = photograph.analysis.probabilities.get(output)
    return row
