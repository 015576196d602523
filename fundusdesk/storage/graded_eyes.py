"""Copy out each graded eye's levels, so that an audit reads one table and no JSON.

An exam that awaits its second opinion has no rows, so no audit can give its first grade away.
"""

from collections.abc import Iterator

from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.grades import SIDES, Opinion, opinions_of
from fundusdesk.clinic.levels import UNGRADABLE, level_of
from fundusdesk.clinic.opinions import Role, Standing
from fundusdesk.clinic.patients import Patient, Person
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.storage.database import LISTED
from fundusdesk.storage.records import Records


def note_grades(records: Records, exam: Exam) -> None:
    records.database.rows(
        f"DELETE FROM graded_eyes WHERE exam_id = ? OR photograph_id IN {LISTED}",
        *(exam.id, [photograph.id for photograph in exam.photographs]),
    )
    if exam.confirmed and exam.standing is not Standing.AWAITED:
        for row in _rows(exam):
            marks = ", ".join("?" * len(row))
            records.database.rows(f"INSERT INTO graded_eyes VALUES ({marks})", *row)


def note_unfiled_grades(records: Records, photograph: Photograph) -> None:
    """A photograph that has no patient counts as an eye of its own."""
    if photograph.review.decided and not photograph.twin_of:
        note_grades(records, Exam(0, Patient(0, Person("")), photograph.day, (photograph,)))
    else:
        records.database.rows("DELETE FROM graded_eyes WHERE photograph_id = ?", photograph.id)


def _rows(exam: Exam) -> Iterator[tuple[object, ...]]:
    model = exam.without_reviews()
    opinions = {opinion.role: opinion for opinion in opinions_of(exam)}
    for eye in SIDES:
        # A grade on views of the disc alone has nothing of the model's to be compared with.
        if fields := [p for p in exam.fields(eye) if not p.analysis.verdict.disc_only]:
            yield (
                *(fields[0].id, exam.id or None, exam.day, eye, exam.standing),
                *(exam.eye_result(eye), level_of(model, eye), model.eye_result(eye)),
                *(cell for role in Role for cell in _word(exam, opinions.get(role), eye)),
            )


def _word(exam: Exam, opinion: Opinion | None, eye: str) -> tuple[object, ...]:
    if not (opinion and (review := opinion.eyes.get(eye))):
        return None, None, None, None
    level = UNGRADABLE if review.ungradable else review.grade
    return review.grader, level, review.maculopathy, opinion.outcome if exam.id else None
