"""Each eye's acuity and obstacle, by patient and day. A blank day is an imported list's."""

from fundusdesk.clinic.eye_notes import EyeNote, Obstacle
from fundusdesk.clinic.patients import Patient
from fundusdesk.storage.records import Records


def note_on(records: Records, patient: Patient, day: str, eye: str) -> EyeNote:
    query = "SELECT acuity, obstacle FROM eye_notes WHERE record = ? AND day = ? AND eye = ?"
    for acuity, obstacle in records.database.rows(query, patient.record, day, eye):
        return EyeNote(acuity, Obstacle(obstacle) if obstacle else None)
    return EyeNote()


def latest_acuity(records: Records, patient: Patient, day: str, eye: str) -> tuple[str, str]:
    """The last known by that day, and the day that it was measured. Either may be blank."""
    rows = records.database.rows(
        "SELECT acuity, day FROM eye_notes WHERE record = ? AND day <= ? AND eye = ?"
        " AND acuity != '' ORDER BY day DESC LIMIT 1",
        *(patient.record, day, eye),
    )
    return (rows[0]["acuity"], rows[0]["day"]) if rows else ("", "")


def save_note(records: Records, patient: Patient, day: str, eye: str, note: EyeNote) -> None:
    key = (patient.record, day, eye)
    if note == EyeNote():
        delete = "DELETE FROM eye_notes WHERE record = ? AND day = ? AND eye = ?"
        records.database.rows(delete, *key)
    else:
        insert = "INSERT OR REPLACE INTO eye_notes VALUES (?, ?, ?, ?, ?)"
        records.database.rows(insert, *key, note.acuity, note.obstacle or "")


def move_notes(records: Records, old: Patient, old_day: str, new: Patient, new_day: str) -> None:
    """With their exam. What is already noted there stays."""
    if (old.record, old_day) != (new.record, new_day):
        records.database.rows(
            "UPDATE OR IGNORE eye_notes SET record = ?, day = ? WHERE record = ? AND day = ?",
            *(new.record, new_day, old.record, old_day),
        )
        delete = "DELETE FROM eye_notes WHERE record = ? AND day = ?"
        records.database.rows(delete, old.record, old_day)
