"""From a claim to an exam: find the patient's record, or begin one."""

from fundusdesk.clinic.patients import Patient, contradict, is_described, recognise
from fundusdesk.clinic.whose import Claim
from fundusdesk.imaging.files import stamp_of
from fundusdesk.intake.registered import registered_patient
from fundusdesk.storage import patients
from fundusdesk.storage.records import Records


def exam_for(records: Records, claim: Claim, import_id: int) -> int:
    known = (
        _picked(records, claim)
        or recognise(
            claim.person, _namesakes(records, claim), _neighbours(records, claim, import_id)
        )
        or registered_patient(records, claim)
    )
    if known is None:
        known = patients.add_patient(records, claim.person)
    elif (completed := known.person.completed_by(claim.person)) != known.person:
        # What is added now keeps a third person with this id from joining them later.
        known = patients.correct_patient(records, known, completed)
    return patients.exam_on(records, known, claim.day)


def _picked(records: Records, claim: Claim) -> Patient | None:
    """The record that the nurse chose, unless it has since become another's."""
    patient = patients.patient_on_record(records, claim.record) if claim.record else None
    return patient if patient and not contradict(patient.person, claim.person) else None


def _namesakes(records: Records, claim: Claim) -> list[Patient]:
    """Of one who is known by an id alone there may be thousands, and none would be recognised."""
    described = is_described(claim.person)
    return patients.patients_with_id(records, claim.person.id) if described else []


def _neighbours(records: Records, claim: Claim, import_id: int) -> set[Patient]:
    """A folder that has only grown holds the same people. One that was emptied and refilled may
    number others in the same way."""
    found: set[Patient] = set()
    for one in patients.neighbours(records, claim.scope) if claim.scope else []:
        if one.patient not in found and (
            claim.study
            or (one.import_id, one.day) == (import_id, claim.day)
            or (one.stamp and stamp_of(one.path) == one.stamp)
        ):
            found.add(one.patient)
    return {patient for patient in found if patient.person.id == claim.person.id}
