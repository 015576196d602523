"""Erase photographs, exams and patients from the store and its backups."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fundusdesk.clinic.evidence import Evidence
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.history import Action, Change, State
from fundusdesk.clinic.patients import Patient, Person, contradict, real_name, same_person
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.whose import person_in
from fundusdesk.imaging.tags import Tags
from fundusdesk.storage import analyses, codec, photographs
from fundusdesk.storage.database import LISTED, DamagedStoreError
from fundusdesk.storage.dust import forget_dust
from fundusdesk.storage.history import history_of, history_of_patient
from fundusdesk.storage.patients import (
    exams_named,
    exams_of,
    is_registered,
    patient_on_record,
    patients_with_id,
)
from fundusdesk.storage.records import Records
from fundusdesk.storage.store import BACKUPS, REVIEWED_LABELS, Store, list_backups, open_backup


@dataclass(frozen=True)
class _Erasure:
    """Who and what goes. After a restore, the numbers in a backup may be other people's, so
    nothing is told by its number alone."""

    doomed: Sequence[Photograph]
    aliases: frozenset[Patient]
    """The patients who go, under every description that they have had."""
    spared: frozenset[Patient]
    """Their namesakes."""
    exams: Sequence[Exam]
    """Those that go whole, with what was noted on their day."""

    def names(self, person: Person | None) -> bool:
        """Whether a mention, which may lack an id or all else, is of someone who goes."""
        if person is None or any(same_person(person, p.person) for p in self.spared):
            return False
        bare = not any(p.person.id == person.id for p in self.spared)
        return any(
            not contradict(person, alias)
            and (same_person(replace(person, id=alias.id), alias) or (person.id and bare))
            for alias in (patient.person for patient in self.aliases)
        )

    def is_record_of_theirs(self, patient: Patient) -> bool:
        return patient not in self.spared and any(
            same_person(patient.person, alias.person)
            or (patient.record == alias.record and not contradict(patient.person, alias.person))
            for alias in self.aliases
        )


def erase_everywhere(
    store: Store, doomed: Sequence[Photograph], exams: Sequence[Exam], patients: Sequence[Patient]
) -> None:
    """The store comes last, so that an erasure that was cut short can be asked for again."""
    folder, erasure = store.lasting_folder, _erasure_of(store, doomed, exams, patients)
    (folder / REVIEWED_LABELS).unlink(missing_ok=True)
    for leftover in (folder / BACKUPS).glob(".*.part*"):  # of a backup or restore that was killed
        shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink(missing_ok=True)
    for backup in list_backups(folder):
        try:
            with open_backup(backup) as records:
                _erase(records, erasure, store)
        except DamagedStoreError:  # it can be neither cleaned nor restored
            for file in backup.parent.glob(f"{backup.name}*"):
                file.unlink()
    _erase(store, erasure, store)


def _erasure_of(
    store: Store, doomed: Sequence[Photograph], exams: Sequence[Exam], patients: Sequence[Patient]
) -> _Erasure:
    """A patient who is left with nothing goes too, unless they are in the register."""
    doomed = [*doomed, *(p for exam in exams for p in exam.photographs)]
    ids, exam_ids, aliases = {p.id for p in doomed}, {exam.id for exam in exams}, set()
    touched = {p.patient for p in store.photographs(list(ids)) if p.patient}
    for patient in {*touched, *(exam.patient for exam in exams), *patients}:
        visits = exams_of(store, patient)
        own = [p for exam in visits for p in exam.photographs]
        left = any(p.id not in ids for p in own) or any(
            not exam.photographs and exam.id not in exam_ids for exam in visits
        )
        if patient in patients or not (left or is_registered(store, patient)):
            doomed += [photograph for photograph in own if photograph.id not in ids]
            changes = [change for p in own for change in history_of(store, p)]
            changes += history_of_patient(store, patient)
            tagged = (person_in(p.evidence.tags) for p in own)
            aliases |= {patient, *_once_called(store, patient, changes)}
            aliases |= {Patient(patient.record, p) for p in tagged if p.id == patient.person.id}
    records = {alias.record for alias in aliases}
    namesakes = (p for alias in aliases for p in patients_with_id(store, alias.person.id))
    spared = frozenset(p for p in namesakes if p.record not in records)
    return _Erasure(doomed, frozenset(aliases), spared, exams)


def _once_called(store: Store, patient: Patient, changes: Sequence[Change]) -> set[Patient]:
    """An id that was given in error may be another patient's, who is then still on record."""
    corrections = (c for c in changes if c.action in (Action.CORRECTED, Action.REGISTERED))
    called = {state.patient for c in corrections for state in (c.before, c.after)}
    return {
        alias
        for alias in filter(None, called)
        if alias.record == patient.record or not patient_on_record(store, alias.record)
    }


def _erase(records: Records, erasure: _Erasure, store: Store) -> None:
    doomed = {(photograph.id, photograph.content_id) for photograph in erasure.doomed}

    def lives_on(content_id: str) -> bool:
        living = photographs.with_content(store, content_id, -1)
        return any((one, content_id) not in doomed for one in living)

    with records.transaction():
        namesakes = (p for a in erasure.aliases for p in patients_with_id(records, a.person.id))
        patients = set(filter(erasure.is_record_of_theirs, namesakes))
        theirs = [p for one in patients for e in exams_of(records, one) for p in e.photographs]
        contents = {content_id for _, content_id in doomed} | {p.content_id for p in theirs}
        going = [
            photograph_id
            for content_id in contents
            for photograph_id in photographs.with_content(records, content_id, -1)
            if (photograph_id, content_id) in doomed or not lives_on(content_id)
        ]
        moved = [photograph for photograph in theirs if photograph.id not in going]
        for photograph in moved:  # since this backup, it has become someone else's
            evidence = replace(photograph.evidence, word=None, seat=None)
            photographs.save_filing(records, photograph.id, evidence, None)
        photographs.refresh(records, [p.id for p in moved], [p.exam_id for p in moved])
        for content_id in photographs.delete(records, going):
            if not lives_on(content_id):
                store.copies.remove(content_id)
        _erase_rest(records, erasure, patients)
        _scrub_evidence(records, erasure, store)
        _scrub_history(records, erasure, {patient.record for patient in patients})
        forget_dust(records)
    records.database.empty_journal()


def _erase_rest(records: Records, erasure: _Erasure, patients: set[Patient]) -> None:
    """What outlasts the photographs: notes, exams without any, and entries in the register."""
    database = records.database
    for exam in erasure.exams:
        for found in exams_named(records, exam.person.id, exam.day):
            same = found.patient.is_same(exam.patient) and not contradict(found.person, exam.person)
            if same and not found.photographs:
                database.rows("DELETE FROM exams WHERE id = ?", found.id)
        patient = patient_on_record(records, exam.patient.record)
        if patient and not contradict(patient.person, exam.person):
            key = (patient.record, exam.day)
            database.rows("DELETE FROM eye_notes WHERE record = ? AND day = ?", *key)
            database.rows("DELETE FROM history WHERE record = ? AND after ->> 'day' = ?", *key)
    for table in ("exams", "patients"):
        database.rows(f"DELETE FROM {table} WHERE record IN {LISTED}", [p.record for p in patients])


def _scrub_evidence(records: Records, erasure: _Erasure, store: Store) -> None:
    """A photograph that was moved to someone else may still name them."""
    words = {
        word
        for person in (alias.person for alias in erasure.aliases)
        for word in (person.id, person.birth_date, real_name(person) and person.name)
        if word
    }
    ids = records.database.column(
        "SELECT DISTINCT p.id FROM photographs p, json_each(?) AS word"
        " WHERE instr(p.evidence, json_quote(word.value))",
        list(words),
    )
    for photograph in list(records.photographs(ids)):
        evidence = _without_them(photograph.evidence, erasure)
        if photograph.patient not in erasure.spared and evidence != photograph.evidence:
            photographs.save_filing(records, photograph.id, evidence, photograph.exam_id)
            if erasure.names(person_in(tags := photograph.analysis.tags)):
                analyses.save_tags(records, photograph.content_id, _nameless(tags))
                analyses.mark_tidy(records, photograph.content_id)
                store.copies.strip_tags(photograph)
            photographs.refresh(records, [photograph.id])


def _without_them(evidence: Evidence, erasure: _Erasure) -> Evidence:
    tags, seat, word = evidence.tags, evidence.seat, evidence.word
    return replace(
        evidence,
        tags=_nameless(tags) if erasure.names(person_in(tags)) else tags,
        seat=None if seat and erasure.names(seat.person) else seat,
        word=None if word and erasure.names(word.person) else word,
        former_id=None if erasure.names(Person(evidence.former_id or "")) else evidence.former_id,
    )


def _nameless(tags: Tags) -> Tags:
    return Tags(eye=tags.eye, taken=tags.taken, dicom=tags.dicom)


def _scrub_history(records: Records, erasure: _Erasure, their_records: set[int]) -> None:
    def scrubbed(text: str) -> str:
        state = codec.STATE.read(text)
        patient = state.patient
        theirs = patient and (patient.record in their_records or erasure.names(patient.person))
        return codec.STATE.text(State(erased=True)) if theirs else text

    filings = [Action.ASSIGNED, Action.REFILED, Action.CORRECTED, Action.EYE_SET]
    query = f"SELECT id, before, after FROM history WHERE action IN {LISTED}"
    for row, *states in records.database.rows(query, filings) if erasure.aliases else []:
        if (changed := list(map(scrubbed, states))) != states:
            update = "UPDATE history SET before = ?, after = ? WHERE id = ?"
            records.database.rows(update, *changed, row)
