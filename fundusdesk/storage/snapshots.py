"""A patient's entry and eye notes as they are now, to go back to."""

from dataclasses import dataclass

from fundusdesk.clinic.patients import Contacts, Patient
from fundusdesk.storage import patients
from fundusdesk.storage.records import Records


@dataclass(frozen=True)
class Snapshot:
    patient: Patient
    contacts: Contacts
    registered: bool
    eye_notes: list[tuple[object, ...]]


def take_snapshot(records: Records, patient: Patient) -> Snapshot:
    notes = records.database.rows("SELECT * FROM eye_notes WHERE record = ?", patient.record)
    contacts = patients.contacts_of(records, patient)
    registered = patients.is_registered(records, patient)
    return Snapshot(patient, contacts, registered, list(map(tuple, notes)))


def restore_snapshot(records: Records, snapshot: Snapshot) -> None:
    patient = snapshot.patient
    patients.reinstate_patient(records, patient)
    patients.correct_patient(records, patient, patient.person)
    patients.save_registration(records, patient, snapshot.contacts, registered=snapshot.registered)
    records.database.rows("DELETE FROM eye_notes WHERE record = ?", patient.record)
    for note in snapshot.eye_notes:
        records.database.rows("INSERT INTO eye_notes VALUES (?, ?, ?, ?, ?)", *note)
