"""What a letter is made of, and what it is written from. `ui.reports` lays it out and draws it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.storage.eye_notes import latest_acuity
from fundusdesk.storage.patients import contacts_of, other_visits
from fundusdesk.storage.records import Records
from fundusdesk.storage.settings import Clinic


@dataclass(frozen=True)
class Paragraph:
    text: str
    heading: str = ""


@dataclass(frozen=True)
class Callout:
    """The one thing that the reader must not miss."""

    tone: str
    heading: str
    text: str


@dataclass(frozen=True)
class Row:
    title: str
    cells: tuple[str, ...]
    tones: tuple[str, ...] = ()
    """A result for each cell, which makes the row stand out."""


@dataclass(frozen=True)
class Grid:
    header: tuple[str, ...]
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Pictures:
    captioned: tuple[tuple[str, Photograph | None], ...]


type Block = Paragraph | Callout | Grid | Pictures


@dataclass(frozen=True)
class Case:
    """All that an exam's letters may say."""

    exam: Exam
    clinic: Clinic
    gp: str
    acuities: Mapping[str, tuple[str, str]]
    """For each eye, the latest and the day that it was measured."""
    earlier: Exam | None
    today: str
    pseudonym: str = ""
    """Stands for the patient. With one, no name, place, date or free text is printed."""

    @property
    def patient(self) -> str:
        return self.pseudonym or str(self.exam.person)

    def dated(self, words: str, day: str) -> str:
        """Such as ` by 4 Mar 2024`, to end a phrase with. Blank where dates are left out."""
        return "" if self.pseudonym or not day else f" {words} {spelled(day)}"

    def facts(self) -> tuple[tuple[str, str], ...]:
        if self.pseudonym:
            return (("Patient", self.pseudonym),)
        person = self.exam.person
        known = {
            "Name": person.name,
            f"Patient id ({person.issuer})" if person.issuer else "Patient id": person.id,
            "Born": spelled(person.birth_date),
            "Sex": person.sex,
            "Screened": spelled(self.exam.day),
        }
        return tuple((title, value) for title, value in known.items() if value)


@dataclass(frozen=True)
class Letter:
    case: Case
    title: str
    to: str
    blocks: tuple[Block, ...]
    small_print: str
    large_print: bool = False


def case_of(records: Records, clinic: Clinic, exam: Exam, pseudonym: str = "") -> Case:
    """An earlier exam whose second opinion is open has no result to quote."""
    own = (visit for visit in other_visits(records, exam) if visit.patient.is_same(exam.patient))
    earlier = next((visit for visit in own if visit.day < exam.day), None)
    case = Case(
        exam,
        clinic,
        contacts_of(records, exam.patient).gp,
        {eye: latest_acuity(records, exam.patient, exam.day, eye) for eye in EYES},
        None if earlier and earlier.standing.is_open else earlier,
        date.today().isoformat(),
    )
    return replace(case, clinic=Clinic(), gp="", pseudonym=pseudonym) if pseudonym else case
