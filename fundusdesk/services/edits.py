"""What people change of patients and eyes. Each change is saved at once, with its history.

What moves photographs returns things as they were, so that `put_back` can undo it.
"""

from collections.abc import Sequence
from dataclasses import replace

from fundusdesk.clinic.evidence import Word
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.history import Action, State
from fundusdesk.clinic.patients import Patient, Person, check_person, contradict
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.errors import UserError
from fundusdesk.services.moving import Earlier, hand_over, move, move_back, remember
from fundusdesk.storage import patients
from fundusdesk.storage import photographs as rows
from fundusdesk.storage.history import log
from fundusdesk.storage.records import Records, now

_CHANGED = "This {} was changed in another window. Look at it again."
_MOST_CANDIDATES = 3  # for each side of a conflict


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
) -> Earlier:
    """Give photographs to an exam, a patient, a new patient or nobody, which settles any doubt.

    Without `day`, each keeps its own. The other files of one shot go with it.
    """
    with records.transaction():
        before = _with_twins(records, photographs)
        if isinstance(to, Exam):
            day, to = to.day, to.patient
        earlier = remember(
            records, before, _on_record(records, to) if isinstance(to, Patient) else None
        )
        if isinstance(to, Person):
            check_person(to, day or min((p.day for p in before), default=now()[:10]))
            to = patients.add_patient(records, to) if before else None
        patient = _on_record(records, to) if to else None
        moves = [_given(photograph, patient, day or photograph.day) for photograph in before]
        move(records, before, moves, Action.ASSIGNED, who)
    return earlier


def confirm(records: Records, photographs: Sequence[Photograph], who: str) -> Earlier:
    """Photographs in doubt do belong where they are."""
    with records.transaction():
        before = [p for p in _with_twins(records, photographs) if p.patient]
        move(records, before, [_given(p, p.patient, p.day) for p in before], Action.ASSIGNED, who)
    return Earlier(before, (), ())


def join_patients(records: Records, kept: Patient, other: Patient, who: str) -> Earlier:
    """They are one person. Exams of one day become one exam."""
    with records.transaction():
        kept, other = _on_record(records, kept), _on_record(records, other)
        exams = patients.exams_of(records, other)
        earlier = remember(records, [p for exam in exams for p in exam.photographs], kept, other)
        if kept.person.id == other.person.id:
            kept = patients.correct_patient(records, kept, kept.person.completed_by(other.person))
        patients.join_details(records, kept, other)
        for exam in exams:
            _move_exam(records, exam, kept, exam.day, Action.ASSIGNED, who)
    return replace(earlier, same_person=True)


def correct_exam(records: Records, exam: Exam, person: Person, day: str, who: str) -> Earlier:
    """A name or a birth date is corrected for all of the patient's exams. With another id, this
    exam alone becomes a new patient's."""
    check_person(person, day)
    with records.transaction():
        patient = _on_record(records, exam.patient)
        if (current := records.exam(exam.id)) is None:
            raise UserError(_CHANGED.format("exam"))
        added = None if person.id == patient.person.id else patients.add_patient(records, person)
        earlier = remember(records, current.photographs, patient, added)
        corrected = added or patients.correct_patient(records, patient, person)
        _move_exam(records, current, corrected, day, Action.CORRECTED, who)
    return replace(earlier, same_person=True, added=added)


def set_eye(records: Records, photograph: Photograph, eye: str, who: str) -> Earlier:
    """It says nothing of whose the photograph is."""
    with records.transaction():
        before = _with_twins(records, [photograph])
        after = [replace(p, evidence=replace(p.evidence, eye_word=eye)) for p in before]
        move(records, before, after, Action.EYE_SET, who)
    return Earlier(before, (), ())


def put_back(records: Records, earlier: Earlier, who: str) -> None:
    """File photographs as they were. A patient who was left without any is on record again."""
    with records.transaction():
        contents = {photograph.id: photograph.content_id for photograph in earlier.photographs}
        current = list(records.photographs(list(contents)))
        if any(photograph.content_id != contents[photograph.id] for photograph in current):
            raise UserError(_CHANGED.format("photograph"))
        move_back(records, current, earlier, who)


def _given(photograph: Photograph, patient: Patient | None, day: str) -> Photograph:
    evidence = photograph.evidence.settled(Word(patient.person if patient else None, day))
    return replace(photograph, patient=patient, day=day, evidence=evidence)


def _corrected(photograph: Photograph, patient: Patient, day: str) -> Photograph:
    """Correcting a patient does not settle whether a photograph in doubt is theirs."""
    if photograph.in_doubt and photograph.person and photograph.person.id == patient.person.id:
        return replace(photograph, patient=patient, day=day)
    return _given(photograph, patient, day)


def _move_exam(
    records: Records, exam: Exam, patient: Patient, day: str, action: Action, who: str
) -> None:
    """It is the same person's still. It may have no photographs."""
    if exam.photographs:
        after = [_corrected(photograph, patient, day) for photograph in exam.photographs]
        move(records, exam.photographs, after, action, who, same_person=True)
        return
    states = State(exam.patient, exam.day), State(patient, day)
    log(records, who, action, None, *states, patient=patient)
    if (target := patients.exam_on(records, patient, day)) != exam.id:
        hand_over(records, exam, target, who, same_person=True)
        rows.refresh(records, [], [exam.id])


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
