"""Patients, and when two descriptions are of one person. Equal ids alone never are."""

import re
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from datetime import date

from fundusdesk.clinic.spelling import folded
from fundusdesk.errors import UserError

MAX_NAME = 120

_STAND_IN = re.compile(
    r"""anon(?:ym(?:ous|i[sz]ed)?)?|unknown|unnamed|none|null|nil|n[/.]?a\.?|no[-_ ]?(?:id|name)
    |(?:new[-_ ]?)?patient(?:[-_ ]?id)?|default|x+|0+|[-?*._]*""",
    re.IGNORECASE | re.VERBOSE,
)
_NO_NAME = re.compile(r"new|no|name|first|last|firstname|lastname|test|demo|emergency|\d+")
_NO_BIRTH_DATES = ("0001-01-01", "1899-12-30", "1900-01-01")  # the zeros of common date types


@dataclass(frozen=True, slots=True)
class Person:
    """Someone as a file, a nurse or a record describes them. Blank means unknown."""

    id: str
    """The clinic's id. Always text, and unique only with its issuer."""
    name: str = ""
    birth_date: str = ""
    sex: str = ""
    issuer: str = ""

    def __str__(self) -> str:
        return " · ".join(filter(None, [self.id, self.name]))

    def completed_by(self, other: "Person") -> "Person":
        if other == self:
            return self
        pairs = zip(astuple(self), astuple(other), strict=True)
        completed = Person(*(own or theirs for own, theirs in pairs))
        fuller = real_name(self) < real_name(other)
        return replace(completed, name=other.name) if fuller else completed


@dataclass(frozen=True, slots=True)
class Patient:
    """A person on record. Two records may bear one id."""

    record: int
    person: Person

    def is_same(self, other: "Patient | None") -> bool:
        """Even if one was read before a correction."""
        return other is not None and other.record == self.record


@dataclass(frozen=True, slots=True)
class Contacts:
    gp: str = ""
    """The family doctor, with their practice and address where the clinic keeps those."""
    phone: str = ""

    def updated_by(self, newer: "Contacts") -> "Contacts":
        return Contacts(newer.gp or self.gp, newer.phone or self.phone)


def is_stand_in(text: str) -> bool:
    """Blank, or what a camera writes where nobody typed an id."""
    return bool(_STAND_IN.fullmatch(text.strip()))


def real_name(person: Person) -> frozenset[str]:
    """Its words, without order, case or accents. Empty for a stand-in such as `Anonymous`."""
    if person.name in ("", person.id):
        return frozenset()
    words = frozenset(re.split(r"[\s,.^_\u2010-\u2015-]+", folded(person.name))) - {""}
    unnamed = all(is_stand_in(word) or _NO_NAME.fullmatch(word) for word in words)
    return frozenset() if unnamed else words


def contradict(one: Person, other: Person) -> bool:
    """Something that is known of both differs. A name may only be fuller than the other."""
    known = (
        (one.id, other.id),
        (one.issuer, other.issuer),
        (one.birth_date, other.birth_date),
        (one.sex, other.sex),
    )
    shorter, longer = sorted((real_name(one), real_name(other)), key=len)
    return not shorter <= longer or any(a and b and a != b for a, b in known)


def same_person(one: Person, other: Person) -> bool:
    """The id agrees, a name or a birth date bears it out, and nothing speaks against it."""
    if one.id != other.id or contradict(one, other):
        return False
    shorter, longer = sorted((real_name(one), real_name(other)), key=len)
    if len(shorter) > 1 or (shorter and shorter == longer):
        return True
    # Whatever blanked the name or the id may have made up the birth date too.
    blanked = is_stand_in(one.id) or any(p.name and not real_name(p) for p in (one, other))
    born = one.birth_date == other.birth_date and one.birth_date not in ("", *_NO_BIRTH_DATES)
    return born and not blanked


def is_described(person: Person) -> bool:
    """More is known of them than an id, so that they can be recognised anywhere."""
    return same_person(person, person)


def recognise(
    person: Person, namesakes: Iterable[Patient], neighbours: Iterable[Patient]
) -> Patient | None:
    """The one record that is this person's. None if there is none, or if it could be either of two.

    `namesakes` bear the id. `neighbours` got it in the same study or folder, where it is one
    person's even if nothing else is known of them.
    """
    near = {patient for patient in neighbours if not contradict(person, patient.person)}
    known = {patient for patient in namesakes if same_person(person, patient.person)}
    exact = {patient for patient in known if patient.person == person}
    fitting = (known & near) or exact or known or near
    return fitting.pop() if len(fitting) == 1 else None


def check_person(person: Person, day: str) -> None:
    """Refuse what someone has mistyped. `day` is that of the exam."""
    if not person.id:
        raise UserError("A patient needs an id.")
    if max(len(person.id), len(person.name), len(person.issuer)) > MAX_NAME:
        raise UserError(f"An id or a name can have at most {MAX_NAME} characters.")
    for title, text in (("birth date", person.birth_date or day), ("day of the exam", day)):
        try:
            valid = date.fromisoformat(text).isoformat() == text
        except ValueError:
            valid = False
        if not valid:
            raise UserError(f"Write the {title} as year-month-day, such as 1961-04-27.")
    if person.birth_date > day:
        raise UserError("The birth date is after the day of the exam.")
