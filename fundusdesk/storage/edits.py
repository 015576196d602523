"""What people change: grades, patients and eyes. Each change is saved at once, with its history."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.photographs import EYE_NAMES, Person, Photograph, Review
from fundusdesk.errors import UserError
from fundusdesk.storage import codec
from fundusdesk.storage.store import Store, now

MAX_NOTE = 2000
MAX_NAME = 120


def save_review(store: Store, photograph: Photograph, review: Review, who: str) -> None:
    """`photograph` is as the grader saw it: a review that someone else has since saved is kept."""
    if photograph.outcome.verdict.result is Result.ERROR:
        raise UserError("A file that cannot be read cannot be graded.")
    if len(review.note) > MAX_NOTE:
        raise UserError(f"A note can have at most {MAX_NOTE} characters.")
    with store.database.writing() as connection:
        current = store.photograph(photograph.id)
        if current is None or current.review != photograph.review:
            raise UserError("This photograph was changed in another window. Look at it again.")
        connection.execute(
            "INSERT OR REPLACE INTO reviews VALUES (?, ?)",
            (photograph.content_id, codec.review_text(review)),
        )
        rows = connection.execute(
            "SELECT id FROM photographs WHERE content_id = ?", [photograph.content_id]
        )
        store.settle([row[0] for row in rows.fetchall()])
        store.log(
            who,
            "reviewed",
            photograph,
            _in_words(photograph, photograph.review),
            _in_words(photograph, review),
        )


def signed(earlier: Review, changed: Review, grader: str) -> Review:
    """The grader of record is whoever last changed the judgement, not whoever added a note."""
    if replace(changed, note=earlier.note) == earlier:
        return changed
    return replace(changed, grader=grader, at=now())


def exams_named(store: Store, patient: str, day: str) -> list[Exam]:
    """Those that a photograph could join. The person who edits decides whether it does."""
    rows = store.database.rows("SELECT id FROM exams WHERE patient = ? AND day = ?", patient, day)
    return list(store.exams([row[0] for row in rows]))


def assign(
    store: Store, photographs: Sequence[Photograph], to: Exam | tuple[Person, str] | None, who: str
) -> None:
    """Move photographs to an exam, to a new one for a person and a day, or to nobody."""
    with store.database.writing() as connection:
        if isinstance(to, tuple):
            person, day = to
            check_person(person, day)
            studies = {
                p.outcome.tags.study_uid
                for p in photographs
                if p.outcome.tags.patient == person.patient
            }
            exam_id = connection.execute(
                "INSERT INTO exams (patient, name, birth_date, day, study_uid, scope, import_id)"
                " VALUES (?, ?, ?, ?, ?, 'person ', 0)",
                (person.patient, person.name, person.birth_date, day, max(studies, default="")),
            ).lastrowid
        else:
            exam_id = to.id if to else None
        ids = [photograph.id for photograph in photographs]
        connection.execute(
            "UPDATE photographs SET exam_id = ?, by_hand = 1"
            " WHERE id IN (SELECT value FROM json_each(?))",
            (exam_id, json.dumps(ids)),
        )
        store.settle(ids, [photograph.exam_id for photograph in photographs])
        for before, after in zip(photographs, store.photographs(ids), strict=False):
            store.log(who, "assigned", after, _whose(before), _whose(after))


def correct_exam(store: Store, exam: Exam, person: Person, day: str, who: str) -> None:
    check_person(person, day)
    with store.database.writing() as connection:
        connection.execute(
            "UPDATE exams SET patient = ?1, name = ?2, birth_date = ?3, day = ?4,"
            " study_uid = iif(patient = ?1, study_uid, '') WHERE id = ?5",
            (person.patient, person.name, person.birth_date, day, exam.id),
        )
        connection.execute("UPDATE photographs SET by_hand = 1 WHERE exam_id = ?", [exam.id])
        for photograph in exam.photographs:
            after = _whose(replace(photograph, person=person))
            store.log(
                who, "corrected", photograph, f"{_whose(photograph)}, {exam.day}", f"{after}, {day}"
            )


def set_eye(store: Store, photograph: Photograph, eye: str, who: str) -> None:
    with store.database.writing() as connection:
        connection.execute(
            "UPDATE photographs SET eye = ?, by_hand = 1 WHERE id = ?", (eye, photograph.id)
        )
        store.settle([photograph.id])
        store.log(who, "set the eye", photograph, photograph.eye_text, EYE_NAMES[eye])


def check_person(person: Person, day: str) -> None:
    if not person.patient:
        raise UserError("A patient needs an id.")
    if max(len(person.patient), len(person.name)) > MAX_NAME:
        raise UserError(f"An id or a name can have at most {MAX_NAME} characters.")
    for title, text in (("birth date", person.birth_date or day), ("day of the exam", day)):
        try:
            valid = date.fromisoformat(text).isoformat() == text
        except ValueError:
            valid = False
        if not valid:
            raise UserError(f"Write the {title} as year-month-day, such as 1961-04-27.")
    if person.birth_date > day:
        raise UserError("The birth date is after the day of the exam.")


def _whose(photograph: Photograph) -> str:
    person = photograph.person
    return f"{person} {person.birth_date}".strip() if person else "nobody"


def _in_words(photograph: Photograph, review: Review) -> str:
    verdict = review.outranking(photograph.outcome.verdict)
    judged = "Not graded." if verdict is photograph.outcome.verdict else verdict.reason
    return f"{judged} Note: {review.note}" if review.note else judged
