"""Find, add and correct patients, and find their exams."""

import os
from datetime import date
from pathlib import Path
from typing import NamedTuple

from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.patients import Contacts, Patient, Person, contradict
from fundusdesk.clinic.search import index_words, terms_of
from fundusdesk.clinic.spelling import run_together
from fundusdesk.storage.eye_notes import move_notes
from fundusdesk.storage.records import PATIENT_COLUMNS, Records, patient_from

MOST_FOUND = 30
_DETAILS = "id, name, birth_date, sex, issuer, words"


class Neighbour(NamedTuple):
    """A filed photograph's patient, and where and when it was last seen."""

    patient: Patient
    day: str
    import_id: int
    path: Path
    stamp: str


def add_patient(records: Records, person: Person) -> Patient:
    query = f"INSERT INTO patients ({_DETAILS}) VALUES (?, ?, ?, ?, ?, ?) RETURNING record"
    return Patient(records.database.value(query, *_details(person)), person)


def reinstate_patient(records: Records, patient: Patient) -> None:
    """Under their old record, if it has been dropped. No number is ever given out twice."""
    query = f"INSERT OR IGNORE INTO patients (record, {_DETAILS}) VALUES (?, ?, ?, ?, ?, ?, ?)"
    records.database.rows(query, patient.record, *_details(patient.person))


def correct_patient(records: Records, patient: Patient, person: Person) -> Patient:
    records.database.rows(
        f"UPDATE patients SET ({_DETAILS}) = (?, ?, ?, ?, ?, ?) WHERE record = ?",
        *(*_details(person), patient.record),
    )
    return Patient(patient.record, person)


def index_patients(records: Records) -> None:
    """For records that an earlier version wrote."""
    for patient in _patients(records, "words = ''"):
        correct_patient(records, patient, patient.person)


def contacts_of(records: Records, patient: Patient) -> Contacts:
    query = "SELECT gp, phone FROM patients WHERE record = ?"
    return next(
        (Contacts(*row) for row in records.database.rows(query, patient.record)), Contacts()
    )


def is_registered(records: Records, patient: Patient) -> bool:
    query = "SELECT registered FROM patients WHERE record = ?"
    return bool(records.database.value(query, patient.record))


def save_registration(
    records: Records, patient: Patient, contacts: Contacts, *, registered: bool
) -> None:
    """One who is registered is kept without an exam, and is known by their id alone."""
    query = "UPDATE patients SET gp = ?, phone = ?, registered = ? WHERE record = ?"
    records.database.rows(query, contacts.gp, contacts.phone, registered, patient.record)


def join_details(records: Records, kept: Patient, other: Patient) -> None:
    """They are one person. Nothing is left that would keep the other's record."""
    contacts = contacts_of(records, other).updated_by(contacts_of(records, kept))
    registered = is_registered(records, kept) or is_registered(records, other)
    save_registration(records, other, Contacts(), registered=False)
    save_registration(records, kept, contacts, registered=registered)
    for day in records.database.column("SELECT day FROM eye_notes WHERE record = ?", other.record):
        move_notes(records, other, day, kept, day)


def drop_unless_seen(records: Records, patient: Patient) -> None:
    """Registered or not, if they have never come to the camera."""
    records.database.rows(
        "DELETE FROM patients WHERE record = ?1"
        " AND NOT EXISTS (SELECT 1 FROM exams WHERE record = ?1)"
        " AND NOT EXISTS (SELECT 1 FROM eye_notes WHERE record = ?1 AND day != '')",
        patient.record,
    )


def registered_with_id(records: Records, patient_id: str) -> list[Patient]:
    return _patients(records, "id = ? AND registered", patient_id)


def count_registered(records: Records) -> int:
    return int(records.database.value("SELECT count(*) FROM patients WHERE registered"))


def all_patients(records: Records) -> list[Patient]:
    return _patients(records, "1")


def patient_on_record(records: Records, record: int) -> Patient | None:
    return next(iter(_patients(records, "record = ?", record)), None)


def patients_with_id(records: Records, patient_id: str) -> list[Patient]:
    """Latest first."""
    return _patients(records, "id = ? ORDER BY record DESC", patient_id)


def latest_ids(records: Records, exams: int) -> set[str]:
    """Of the patients of the last few exams to be begun."""
    query = "SELECT patient_id FROM exams ORDER BY id DESC LIMIT ?"
    return set(records.database.column(query, exams))


def search_patients(records: Records, text: str) -> list[Patient]:
    """The first few that match. An exact id leads, then whole words, then the latest."""
    condition, parameters = matching(text)
    words = [word for term in terms_of(text, date.today()) for word in term.spellings]
    edges = [edge for word in words for edge in (f" {word}", f" {word} ")]
    closeness = " + ".join(["(instr(t.words, ?) > 0)"] * len(edges)) or "NULL"
    return _patients(
        records,
        f"{condition} ORDER BY t.id != ?, instr(t.words, ?) != 1, {closeness} DESC, record DESC"
        " LIMIT ?",
        *(*parameters, text.strip(), f" {run_together(text)} ", *edges, MOST_FOUND),
    )


def matching(text: str) -> tuple[str, list[object]]:
    """A condition on `patients t`, and its parameters: each word is in the id or the name, or is
    the birth date."""
    conditions, parameters = [], []
    for term in terms_of(text, date.today()):
        senses = ["instr(t.words, ?)"] * len(term.spellings)
        senses += ["instr(t.birth_date, ?)"] * len(term.born)
        conditions.append(f"({' OR '.join(senses)})")
        parameters += [*term.spellings, *term.born]
    return " AND ".join(conditions) or "0", list(parameters)


def neighbours(records: Records, scope: str) -> list[Neighbour]:
    """The photographs whose leading claim has this scope, latest first."""
    rows = records.database.rows(
        f"SELECT {PATIENT_COLUMNS}, e.day, p.import_id, p.path, p.stamp FROM photographs p"
        " JOIN exams e ON e.id = p.exam_id JOIN patients t USING (record)"
        " WHERE p.scope = ? ORDER BY p.id DESC",
        scope,
    )
    return [
        Neighbour(
            patient_from(row), row["day"], row["import_id"], Path(os.fsdecode(row["path"])), row[-1]
        )
        for row in rows
    ]


def exam_on(records: Records, patient: Patient, day: str) -> int:
    """The id of the patient's exam of that day, which is begun if there is none."""
    database = records.database
    found = database.value("SELECT id FROM exams WHERE record = ? AND day = ?", patient.record, day)
    begin = "INSERT INTO exams (record, patient_id, day) VALUES (?, ?, ?) RETURNING id"
    return int(found or database.value(begin, patient.record, patient.person.id, day))


def exams_of(records: Records, patient: Patient) -> list[Exam]:
    """Latest first."""
    return _exams(records, "record = ? ORDER BY day DESC", patient.record)


def exams_named(records: Records, patient_id: str, day: str) -> list[Exam]:
    """Those that a photograph could join. The person who edits decides whether it does."""
    return _exams(records, "patient_id = ? AND day = ?", patient_id, day)


def other_visits(records: Records, exam: Exam) -> list[Exam]:
    """The patient's own, then those of namesakes who may be the same person; latest first."""
    person, record = exam.person, exam.patient.record
    namesakes = patients_with_id(records, person.id)
    return _exams(
        records,
        "record IN (SELECT value FROM json_each(?)) AND id != ? ORDER BY record != ?, day DESC",
        *([p.record for p in namesakes if not contradict(p.person, person)], exam.id, record),
    )


def _details(person: Person) -> tuple[str, ...]:
    return person.id, person.name, person.birth_date, person.sex, person.issuer, index_words(person)


def _patients(records: Records, condition: str, *parameters: object) -> list[Patient]:
    query = f"SELECT {PATIENT_COLUMNS} FROM patients t WHERE {condition}"
    return list(map(patient_from, records.database.rows(query, *parameters)))


def _exams(records: Records, condition: str, *parameters: object) -> list[Exam]:
    ids = records.database.column(f"SELECT id FROM exams WHERE {condition}", *parameters)
    return list(records.exams(ids))
