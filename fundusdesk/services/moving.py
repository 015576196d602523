"""Move photographs between exams, with what was decided of them, and move them back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.history import Action, State
from fundusdesk.clinic.patients import Patient
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.services import grading
from fundusdesk.storage import patients
from fundusdesk.storage import photographs as rows
from fundusdesk.storage.eye_notes import move_notes
from fundusdesk.storage.history import log, move_history
from fundusdesk.storage.records import Records
from fundusdesk.storage.snapshots import Snapshot, restore_snapshot, take_snapshot


@dataclass(frozen=True)
class Earlier:
    """All that a move may change, as it was."""

    photographs: Sequence[Photograph]
    exams: Sequence[Exam]
    patients: Sequence[Snapshot]
    same_person: bool = False
    """As in `move`."""
    added: Patient | None = None
    """One of `patients`, who was put on record for the move."""


def remember(
    records: Records, photographs: Sequence[Photograph], *others: Patient | None
) -> Earlier:
    """`others` are those who may gain the photographs."""
    involved = {p.record: p for p in (*(p.patient for p in photographs), *others) if p}.values()
    exams = [exam for patient in involved for exam in patients.exams_of(records, patient)]
    return Earlier(photographs, exams, [take_snapshot(records, patient) for patient in involved])


def move(
    records: Records,
    before: Sequence[Photograph],
    after: Sequence[Photograph],
    action: Action,
    who: str,
    *,
    same_person: bool = False,
) -> None:
    """`same_person` says that the two records are one person's, who was only misdescribed."""
    sources = list(records.exams(list({p.exam_id for p in before if p.exam_id})))
    went: dict[int, int | None] = {}
    for old, new in zip(before, after, strict=True):
        went[new.id] = patients.exam_on(records, new.patient, new.day) if new.patient else None
        rows.save_filing(records, new.id, new.evidence, went[new.id])
        log(records, who, action, new, State.filing_of(old), State.filing_of(new))
    for source in sources:
        target, *scattered = {went.get(p.id, source.id) for p in source.photographs}
        if target and target != source.id and not scattered:
            hand_over(records, source, target, who, same_person=same_person)
    rows.refresh(records, [p.id for p in before], [p.exam_id for p in before])


def hand_over(records: Records, source: Exam, to: int, who: str, *, same_person: bool) -> None:
    """A chosen outcome goes with the photographs, though only a referral overrules what else the
    other exam holds. That a person was seen, and their acuity, go to nobody else."""
    (target,) = records.exams([to])
    alone = {p.id for p in target.photographs} <= {p.id for p in source.photographs}
    chosen = {role: d for role, d in source.decisions.items() if alone or d.outcome.is_referral}
    both = sorted([*chosen.items(), *target.decisions.items()], key=lambda d: -d[1].outcome.rank)
    wanted = replace(target, decisions=dict(both))  # the more pressing of each role's
    if same_person or source.patient.is_same(target.patient):
        wanted = replace(wanted, closure=target.closure or source.closure)
        move_notes(records, source.patient, source.day, target.patient, target.day)
        move_history(records, source, target)
    grading.save(records, target, wanted, who)


def move_back(records: Records, current: Sequence[Photograph], earlier: Earlier, who: str) -> None:
    wanted = {photograph.id: photograph for photograph in earlier.photographs}
    for snapshot in earlier.patients:
        patients.reinstate_patient(records, snapshot.patient)
    former = [wanted[photograph.id] for photograph in current]
    move(records, current, former, Action.ASSIGNED, who, same_person=earlier.same_person)
    for snapshot in earlier.patients:
        restore_snapshot(records, snapshot)
    for was in earlier.exams:
        (exam,) = records.exams([patients.exam_on(records, was.patient, was.day)])
        if exam.photographs or exam.has_obstacle:
            again = replace(exam, decisions=was.decisions, closure=was.closure)
            grading.save(records, exam, again, who)
    for snapshot in earlier.patients:
        rows.refresh(
            records, [], [exam.id for exam in patients.exams_of(records, snapshot.patient)]
        )
    if earlier.added:
        rows.drop_if_unused(records, earlier.added)
