"""Whose a photograph is: one pure function of its evidence."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto

from fundusdesk.clinic.evidence import Evidence
from fundusdesk.clinic.patients import Person, contradict, is_stand_in, real_name
from fundusdesk.imaging.tags import Tags


class Source(StrEnum):
    """Strongest first."""

    WORD = auto()
    TAGS = auto()
    SEAT = auto()
    NAME = auto()
    FORMER_NAME = auto()


@dataclass(frozen=True, slots=True)
class Claim:
    """What one source says."""

    source: Source
    person: Person
    day: str
    place: str = ""
    """The folder within which the id alone is enough to tell the person."""
    study: str = ""
    """The same, where it is a DICOM study."""
    record: int | None = None

    @property
    def scope(self) -> str:
        """Equal for the photographs that bear one id in one study or place."""
        within = self.study or self.place
        return f"{within} {self.person.id}" if within else ""


@dataclass(frozen=True, slots=True)
class Conflict:
    """The photograph is shown under `claim`, flagged, until a person settles it."""

    claim: Claim
    rival: Claim

    @property
    def may_clear(self) -> bool:
        """Whether it can show an eye to be healthy meanwhile. Disease in it always counts."""
        sources = (self.claim.source, self.rival.source)
        return sources in ((Source.TAGS, Source.NAME), (Source.NAME, Source.FORMER_NAME))


def whose(evidence: Evidence) -> Claim | Conflict | None:
    """A patient, a conflict or nobody. The strongest source that gives an id leads, and any other
    that speaks of someone else makes it a conflict."""
    if evidence.word and not evidence.word.person:
        return None
    claims = _claims(evidence)
    lead = next((claim for claim in claims if claim.person.id), None)
    if lead is None:
        return None
    others = [claim for claim in claims if claim is not lead]
    rivals = [claim for claim in others if contradict(lead.person, claim.person)]
    if lead.source is Source.FORMER_NAME:
        rivals.append(Claim(Source.NAME, Person(""), evidence.day))
    for claim in others:
        if not contradict(lead.person, claim.person):
            person = lead.person.completed_by(claim.person)
            lead = replace(lead, person=person, record=lead.record or claim.record)
    return Conflict(lead, rivals[0]) if rivals else lead


def leading_claim(answer: Claim | Conflict | None) -> Claim | None:
    return answer.claim if isinstance(answer, Conflict) else answer


def person_in(tags: Tags) -> Person:
    return Person(tags.patient, tags.name, tags.birth_date, tags.sex, tags.issuer)


def _claims(evidence: Evidence) -> list[Claim]:
    """Strongest first."""
    name, seat, word, day = evidence.name, evidence.seat, evidence.word, evidence.day
    place = evidence.place
    named = [Claim(Source.NAME, Person(name.patient), day, place)] if name.patient else []
    if word and word.person:
        # Whoever settled it had all the rest before them, but not a name that it was given later.
        local = word.person.id in (name.patient, seat and seat.person.id)
        said = Claim(Source.WORD, word.person, word.day, place if local else "")
        return [said, *(named if evidence.former_id is not None else [])]
    claims = []
    if tagged := _tagged(evidence):
        claims.append(tagged)
    if seat:
        claims.append(Claim(Source.SEAT, seat.person, seat.day, place, record=seat.record))
    claims += named
    if evidence.former_id and not (tagged and tagged.person.id):
        claims.append(Claim(Source.FORMER_NAME, Person(evidence.former_id), day))
    return claims


def _tagged(evidence: Evidence) -> Claim | None:
    """Tags without an id can still name someone, and so speak against another source."""
    tags = evidence.tags
    if not (tags.patient or tags.name):
        return None
    person = person_in(tags)
    # An id of zeros is a camera's default. It holds a study together if nothing better is known.
    last_resort = tags.patient.isdigit() and not (evidence.seat or evidence.name.patient)
    if is_stand_in(tags.patient) and not last_resort:
        if not real_name(person):
            return None
        person = replace(person, id="", issuer="")
    return Claim(Source.TAGS, person, evidence.day, evidence.place, tags.study_uid)
