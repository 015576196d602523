"""Keep the register: enter a patient, import a clinic's list, and note an eye at a visit."""

from collections import Counter, defaultdict
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import batched

from fundusdesk.clinic.exams import EYES
from fundusdesk.clinic.eye_notes import EyeNote, check_acuity
from fundusdesk.clinic.history import Action, State
from fundusdesk.clinic.patients import Patient, check_person, is_described
from fundusdesk.clinic.register import (
    Effect,
    Entry,
    ListRow,
    against_records,
    changes_text,
    loose_id,
)
from fundusdesk.errors import UserError
from fundusdesk.intake.patient_list import PatientList
from fundusdesk.progress import Progress
from fundusdesk.storage import patients, photographs
from fundusdesk.storage.eye_notes import note_on, save_note
from fundusdesk.storage.history import log
from fundusdesk.storage.records import Records

_AT_A_TIME = 2000  # rows in one transaction, so that a watched camera is not kept waiting
_CHANGED = "This patient was changed in another window. Look at them again."


@dataclass(frozen=True, slots=True)
class Saved:
    """A change to the register, with what it takes to undo it."""

    patient: Patient
    before: Entry | None
    """None if the record is new."""
    was_registered: bool


def entry_of(records: Records, patient: Patient) -> Entry:
    right, left = (note_on(records, patient, "", eye).acuity for eye in EYES)
    return Entry(patient.person, patients.contacts_of(records, patient), (right, left))


def save_entry(records: Records, patient: Patient | None, entry: Entry, who: str) -> Saved:
    """`patient` is as they were last seen, or None for a new one. An id alone is too little to
    vouch for later photographs by, so such a patient gets a record but is not registered."""
    check_person(entry.person, date.today().isoformat())
    for acuity in entry.acuities:
        check_acuity(acuity)
    with records.transaction():
        if patient and patients.patient_on_record(records, patient.record) != patient:
            raise UserError(_CHANGED)
        return _put(records, patient, entry, who, registered=is_described(entry.person))


def take_back(records: Records, changes: Sequence[Saved], who: str) -> None:
    """A new patient who has since been photographed keeps their record and their name."""
    for batch in batched(reversed(changes), _AT_A_TIME):
        with records.transaction():
            for saved in batch:
                if saved.before is None:
                    patients.drop_unless_seen(records, saved.patient)
                if now := patients.patient_on_record(records, saved.patient.record):
                    entry = saved.before or Entry(now.person)
                    _put(records, now, entry, who, registered=saved.was_registered)


def preview(records: Records, listed: PatientList) -> PatientList:
    """What importing would do with each row. Those that need a look come first."""
    alike: dict[str, list[Patient]] = defaultdict(list)
    for patient in patients.all_patients(records):
        alike[loose_id(patient.person.id)].append(patient)
    with records.database.reading():
        rows = [
            _weighed(records, row, alike.get(loose_id(row.entry.person.id), []))
            for row in listed.rows
        ]
    ranks = {effect: rank for rank, effect in enumerate(Effect)}
    rows.sort(key=lambda row: (ranks[row.effect], not row.remark, row.number))
    return replace(listed, rows=rows)


def import_rows(
    records: Records, rows: Sequence[ListRow], who: str, saved: list[Saved]
) -> Generator[Progress, None, None]:
    """Takes a preview's rows. `saved` gains each change once it is stored, so that an import
    which was cut short can be undone too."""
    wanted = [row for row in rows if row.effect in (Effect.NEW, Effect.UPDATED)]
    for number, batch in enumerate(batched(wanted, _AT_A_TIME)):
        with records.transaction():
            changes = [_import(records, row, who) for row in batch]
        saved += changes
        yield Progress("Registering", number * _AT_A_TIME + len(batch), len(wanted))


def tally_text(rows: Sequence[ListRow]) -> str:
    counts = Counter(row.effect for row in rows)
    order = (Effect.NEW, Effect.UPDATED, Effect.UNCHANGED, Effect.REPEATED, Effect.LEFT_OUT)
    return ", ".join(f"{counts[e]:,} {e}" for e in order if counts[e]) or "No patients"


def note_eyes(
    records: Records, patient: Patient, day: str, notes: Mapping[str, EyeNote], who: str
) -> dict[str, EyeNote]:
    """By eye. Returns the earlier notes. An obstacle makes an exam, even of no photographs."""
    for note in notes.values():
        check_acuity(note.acuity)
    with records.transaction():
        current = patients.patient_on_record(records, patient.record)
        if current is None or current.person.id != patient.person.id:
            raise UserError(_CHANGED)
        before = {eye: note_on(records, current, day, eye) for eye in notes}
        for eye, note in notes.items():
            if note != before[eye]:
                save_note(records, current, day, eye, note)
                states = (State(day=day, eye=eye, eye_note=one) for one in (before[eye], note))
                log(records, who, Action.EYE_NOTED, None, *states, patient=current)
        if any(note.obstacle != before[eye].obstacle for eye, note in notes.items()):
            photographs.refresh(records, [], [patients.exam_on(records, current, day)])
    return before


def _weighed(records: Records, row: ListRow, alike: list[Patient]) -> ListRow:
    if row.effect is not Effect.NEW or not alike:
        return row
    registered = {patient for patient in alike if patients.is_registered(records, patient)}
    row = against_records(row, alike, registered)
    if row.patient is None:
        return row
    before = entry_of(records, row.patient)
    after = before.updated_by(row.entry)
    if after == before and row.patient in registered:
        return replace(row, effect=Effect.UNCHANGED)
    return replace(row, effect=Effect.UPDATED).remarked(changes_text(before, after))


def _import(records: Records, row: ListRow, who: str) -> Saved:
    patient, entry = row.patient, row.entry
    if patient:
        stale = patients.patient_on_record(records, patient.record) != patient
        entry = entry_of(records, patient).updated_by(entry)
    else:
        stale = bool(patients.registered_with_id(records, entry.person.id))
    if stale:
        raise UserError(f"The record for row {row.number} has just changed. Import the list again.")
    return _put(records, patient, entry, who, registered=True)


def _put(
    records: Records, patient: Patient | None, entry: Entry, who: str, *, registered: bool
) -> Saved:
    if patient:
        before, was = entry_of(records, patient), patients.is_registered(records, patient)
        now = patients.correct_patient(records, patient, entry.person)
    else:
        before, was, now = None, False, patients.add_patient(records, entry.person)
    patients.save_registration(records, now, entry.contacts, registered=registered)
    states = (_state(patient, before), _state(now, entry))
    log(records, who, Action.REGISTERED, None, *states, patient=now)
    for eye, old, new in zip(
        EYES, (before or Entry(now.person)).acuities, entry.acuities, strict=True
    ):
        if old != new:
            save_note(records, now, "", eye, EyeNote(new))
            if before:
                noted = (State(eye=eye, eye_note=EyeNote(acuity)) for acuity in (old, new))
                log(records, who, Action.EYE_NOTED, None, *noted, patient=now)
    return Saved(now, before, was)


def _state(patient: Patient | None, entry: Entry | None) -> State:
    return State(patient, gp=entry.contacts.gp, phone=entry.contacts.phone) if entry else State()
