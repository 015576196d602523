"""The register vouches for its ids: a file that bears one, and nothing against it, is theirs."""

from fundusdesk.clinic.patients import Patient, contradict, is_stand_in
from fundusdesk.clinic.whose import Claim, Source
from fundusdesk.storage.patients import exams_named, registered_with_id
from fundusdesk.storage.records import Records


def registered_patient(records: Records, claim: Claim) -> Patient | None:
    """For a claim that nothing else bears out. Staff were offered the register, so never theirs."""
    person = claim.person
    if claim.source not in (Source.TAGS, Source.NAME) or is_stand_in(person.id):
        return None
    fitting = [
        p for p in registered_with_id(records, person.id) if not contradict(p.person, person)
    ]
    if len(fitting) != 1:
        return None
    (patient,) = fitting
    # Two sites may number their patients alike, and one's good eye must not clear the other's.
    that_day = (e for e in exams_named(records, person.id, claim.day) if patient.is_same(e.patient))
    named_elsewhere = any(
        photograph.rests_on_name and photograph.evidence.place != claim.place
        for exam in that_day
        for photograph in exam.photographs
    )
    return None if named_elsewhere and claim.source is Source.NAME else patient
