"""The log of every change."""

from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.history import Action, Change, State
from fundusdesk.clinic.patients import Patient
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.storage import codec
from fundusdesk.storage.records import Records, now

_NOTHING = State()


def log(
    records: Records,
    who: str,
    action: Action,
    photograph: Photograph | None = None,
    before: State = _NOTHING,
    after: State = _NOTHING,
    *,
    exam: Exam | None = None,
    patient: Patient | None = None,
) -> None:
    """The entry is erased with the photograph, the exam or the patient that it is about."""
    with records.transaction():
        records.database.rows(
            "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(now(), who, action, photograph and photograph.id),
            *(codec.STATE.text(before), codec.STATE.text(after)),
            str(photograph.analysis.model) if photograph else "",
            *(exam and exam.id, patient and patient.record),
        )


def move_history(records: Records, old: Exam, new: Exam) -> None:
    records.database.rows("UPDATE history SET exam_id = ? WHERE exam_id = ?", new.id, old.id)


def history_of(records: Records, photograph: Photograph) -> list[Change]:
    """Earliest first."""
    return _changes(records, "photograph_id", photograph.id)


def history_of_exam(records: Records, exam: Exam) -> list[Change]:
    """Its outcome and its follow-up. Grades are in its photographs' histories."""
    return _changes(records, "exam_id", exam.id)


def history_of_patient(records: Records, patient: Patient) -> list[Change]:
    return _changes(records, "record", patient.record)


def _changes(records: Records, column: str, number: int) -> list[Change]:
    rows = records.database.rows(
        "SELECT id, at, who, action, before, after, model FROM history"
        f" WHERE {column} = ? ORDER BY id",
        number,
    )
    read = codec.STATE.read
    return [
        Change(at, who, Action(action), read(before), read(after), model, row_id)
        for row_id, at, who, action, before, after, model in rows
    ]
