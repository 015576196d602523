"""What people change: grades, patients and eyes. Each change is saved at once, with its history.

What moves photographs returns them as they were, so that `put_back` can undo it.
"""

from collections.abc import Sequence
from dataclasses import replace

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic import reviews
from fundusdesk.clinic.evidence import Word
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.history import Action, State
from fundusdesk.clinic.opinions import Role
from fundusdesk.clinic.patients import Patient, Person, check_person, contradict
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.reviews import MAX_NOTE, Review
from fundusdesk.errors import UserError
from fundusdesk.storage import grades, patients
from fundusdesk.storage import photographs as rows
from fundusdesk.storage.history import log
from fundusdesk.storage.records import Records, now

_CHANGED = "This {} was changed in another window. Look at it again."
_MOST_CANDIDATES = 3  # for each side of a conflict


def save_review(records: Records, photograph: Photograph, review: Review, who: str) -> None:
    """`photograph` is as the grader saw it: a review that someone else has since saved is kept."""
    if photograph.analysis.verdict.result is Result.ERROR:
        raise UserError("A file that cannot be read cannot be graded.")
    if len(review.note) > MAX_NOTE:
        raise UserError(f"A note can have at most {MAX_NOTE} characters.")
    with records.transaction():
        current = records.photograph(photograph.id)
        if current is None or current.review != photograph.review:
            raise UserError(_CHANGED.format("photograph"))
        opinions = photograph.opinions.with_review(Role.FIRST, review)
        grades.save_opinions(records, photograph.content_id, opinions)
        rows.refresh(records, rows.with_content(records, photograph.content_id, -1))
        states = (State(review=one) for one in (photograph.review, review))
        log(records, who, Action.REVIEWED, photograph, *states)


def signed(earlier: Review, changed: Review, grader: str) -> Review:
    return reviews.signed(earlier, changed, grader, now())


def candidates(records: Records, photograph: Photograph) -> list[Patient | Person]:
    """Whom a photograph in doubt could be given to. A `Person` is not on record yet."""
    found: list[Patient | Person] = [photograph.patient] if photograph.patient else []
    conflict = photograph.conflict
    for claim in (conflict.claim, conflict.rival) if conflict else ():
        person = claim.person
        if person.id and not (photograph.person and not contradict(photograph.person, person)):
            that_day = [e.patient for e in patients.exams_named(records, person.id, photograph.day)]
            known = dict.fromkeys([*that_day, *patients.patients_with_id(records, person.id)])
            fitting = [patient for patient in known if not contradict(patient.person, person)]
            found += fitting[:_MOST_CANDIDATES] or [person]
    return found


def assign(
    records: Records,
    photographs: Sequence[Photograph],
    to: Exam | Patient | Person | None,
    who: str,
    day: str | None = None,
) -> list[Photograph]:
    """Give photographs to an exam, a patient, a new patient or nobody, which settles any doubt.

    Without `day`, each keeps its own. The other files of one shot go with it.
    """
    with records.transaction():
        before = _with_twins(records, photographs)
        if isinstance(to, Exam):
            day, to = to.day, to.patient
        if isinstance(to, Person):
            check_person(to, day or min((p.day for p in before), default=now()[:10]))
            to = patients.add_patient(records, to) if before else None
        patient = _on_record(records, to) if to else None
        moves = [_given(photograph, patient, day or photograph.day) for photograph in before]
        _save(records, before, moves, Action.ASSIGNED, who)
    return before


def confirm(records: Records, photographs: Sequence[Photograph], who: str) -> list[Photograph]:
    """Photographs in doubt do belong where they are."""
    with records.transaction():
        before = [p for p in _with_twins(records, photographs) if p.patient]
        _save(records, before, [_given(p, p.patient, p.day) for p in before], Action.ASSIGNED, who)
    return before


def join_patients(records: Records, kept: Patient, other: Patient, who: str) -> list[Photograph]:
    """They are one person. Exams of one day become one exam."""
    with records.transaction():
        kept, other = _on_record(records, kept), _on_record(records, other)
        if kept.person.id == other.person.id:
            kept = patients.correct_patient(records, kept, kept.person.completed_by(other.person))
        before = [p for exam in patients.exams_of(records, other) for p in exam.photographs]
        _save(records, before, [_corrected(p, kept, p.day) for p in before], Action.ASSIGNED, who)
    return before


def correct_exam(records: Records, exam: Exam, person: Person, day: str, who: str) -> None:
    """A name or a birth date is corrected for all of the patient's exams. With another id, this
    exam alone becomes a new patient's."""
    check_person(person, day)
    with records.transaction():
        patient = _on_record(records, exam.patient)
        before = [p for current in records.exams([exam.id]) for p in current.photographs]
        if not before:
            raise UserError(_CHANGED.format("exam"))
        if person.id == patient.person.id:
            patient = patients.correct_patient(records, patient, person)
        else:
            patient = patients.add_patient(records, person)
        _save(records, before, [_corrected(p, patient, day) for p in before], Action.CORRECTED, who)


def set_eye(records: Records, photograph: Photograph, eye: str, who: str) -> list[Photograph]:
    """It says nothing of whose the photograph is."""
    with records.transaction():
        before = _with_twins(records, [photograph])
        after = [replace(p, evidence=replace(p.evidence, eye_word=eye)) for p in before]
        _save(records, before, after, Action.EYE_SET, who)
    return before


def put_back(records: Records, photographs: Sequence[Photograph], who: str) -> None:
    """File photographs as they were. A patient who was left without any is on record again."""
    with records.transaction():
        wanted = {photograph.id: photograph for photograph in photographs}
        current = list(records.photographs(list(wanted)))
        if any(p.content_id != wanted[p.id].content_id for p in current):
            raise UserError(_CHANGED.format("photograph"))
        for patient in {wanted[p.id].patient for p in current}:
            if patient:
                patients.reinstate_patient(records, patient)
        _save(records, current, [wanted[p.id] for p in current], Action.ASSIGNED, who)


def _given(photograph: Photograph, patient: Patient | None, day: str) -> Photograph:
    evidence = photograph.evidence.settled(Word(patient.person if patient else None, day))
    return replace(photograph, patient=patient, day=day, evidence=evidence)


def _corrected(photograph: Photograph, patient: Patient, day: str) -> Photograph:
    """Correcting a patient does not settle whether a photograph in doubt is theirs."""
    if photograph.in_doubt and photograph.person and photograph.person.id == patient.person.id:
        return replace(photograph, patient=patient, day=day)
    return _given(photograph, patient, day)


def _save(
    records: Records, before: list[Photograph], after: list[Photograph], action: Action, who: str
) -> None:
    for old, new in zip(before, after, strict=True):
        exam_id = patients.exam_on(records, new.patient, new.day) if new.patient else None
        rows.save_filing(records, new.id, new.evidence, exam_id)
        log(records, who, action, new, State.filing_of(old), State.filing_of(new))
    rows.refresh(records, [p.id for p in before], [p.exam_id for p in before])


def _on_record(records: Records, patient: Patient) -> Patient:
    current = patients.patient_on_record(records, patient.record)
    if current is None or current.person.id != patient.person.id:
        raise UserError(_CHANGED.format("patient"))
    return current


def _with_twins(records: Records, photographs: Sequence[Photograph]) -> list[Photograph]:
    """As they are on record now, with their twins in the same exam."""
    found = {p.id: p for p in records.photographs([photograph.id for photograph in photographs])}
    shots = {(p.exam_id, p.shot, p.labelled_eye) for p in found.values()}
    for exam in records.exams(list({exam_id for exam_id, *_ in shots if exam_id})):
        for p in exam.photographs:
            if (exam.id, p.shot, p.labelled_eye) in shots:
                found.setdefault(p.id, p)
    return list(found.values())
