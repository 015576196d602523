"""An entry of the register, and what a row of a clinic's list would do to the records."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.patients import Contacts, Patient, Person, contradict, real_name, same_person
from fundusdesk.clinic.spelling import run_together

MAX_CONTACT = 240


@dataclass(frozen=True, slots=True)
class Entry:
    person: Person
    contacts: Contacts = field(default_factory=Contacts)
    acuities: tuple[str, str] = ("", "")
    """Of the right eye and the left, from before any visit on record."""

    def updated_by(self, newer: "Entry") -> "Entry":
        """Doctors and acuities change. Who someone is does not, and a blank erases nothing."""
        right, left = (new or old for old, new in zip(self.acuities, newer.acuities, strict=True))
        person = self.person.completed_by(newer.person)
        return Entry(person, self.contacts.updated_by(newer.contacts), (right, left))


class Effect(StrEnum):
    """In the order that they are shown."""

    LEFT_OUT = "left out"
    UPDATED = "updated"
    NEW = "new"
    UNCHANGED = "unchanged"
    REPEATED = "repeated"


@dataclass(frozen=True, slots=True)
class ListRow:
    number: int
    """As a spreadsheet shows it."""
    entry: Entry
    effect: Effect = Effect.NEW
    remark: str = ""
    patient: Patient | None = None
    """The record that it is of."""

    def left_out(self, why: str) -> "ListRow":
        return replace(self, effect=Effect.LEFT_OUT, remark=why)

    def remarked(self, remark: str) -> "ListRow":
        return replace(self, remark=f"{self.remark} {remark}".strip())


def loose_id(patient_id: str) -> str:
    """Equal for ids that a spreadsheet or a typist may have made of one another."""
    return run_together(patient_id).lstrip("0")


def without_repeats(rows: Iterable[ListRow]) -> list[ListRow]:
    """Rows of one id become one. If they disagree, none is believed."""
    by_id: dict[str, list[ListRow]] = defaultdict(list)
    for row in rows:
        by_id[row.entry.person.id].append(row)
    return [row for group in by_id.values() for row in _merged(group)]


def against_records(row: ListRow, alike: Sequence[Patient], registered: set[Patient]) -> ListRow:
    """`alike` have the row's loose id. The row gets its patient, stays new, or is left out."""
    person = row.entry.person
    namesakes = [patient for patient in alike if patient.person.id == person.id]
    if not namesakes:
        return _against_lookalikes(row, alike)
    fitting = [patient for patient in namesakes if not contradict(patient.person, person)]
    known = [patient for patient in fitting if same_person(patient.person, person)]
    rivals = [patient for patient in namesakes if patient not in fitting]
    if rivals and not known:
        return row.left_out(f"This id is on record as {described(rivals[0].person)}.")
    candidates = known or fitting
    candidates = [patient for patient in candidates if patient in registered] or candidates
    if len(candidates) == 1:
        return replace(row, patient=candidates[0])
    if known or not registered.isdisjoint(candidates):
        return row.left_out(f"{len(candidates)} records could be theirs. Join those first.")
    return row.remarked(f"{len(candidates)} earlier records bear this id, and stay apart.")


def described(person: Person) -> str:
    born = person.birth_date and f"born {spelled(person.birth_date)}"
    return ", ".join(filter(None, [person.name or "someone unnamed", born, person.sex]))


def fields_of(entry: Entry) -> Mapping[str, str]:
    person, (right, left) = entry.person, entry.acuities
    return {
        "name": person.name,
        "birth date": spelled(person.birth_date),
        "sex": person.sex,
        "GP": entry.contacts.gp,
        "phone": entry.contacts.phone,
        "right acuity": right,
        "left acuity": left,
    }


def changes_text(before: Entry, after: Entry) -> str:
    old, new = fields_of(before), fields_of(after)
    changed = [name for name in old if old[name] != new[name]]
    added = ", ".join(name for name in changed if not old[name])
    replaced = [f"The {name} was {old[name]}." for name in changed if old[name]]
    return " ".join([f"Adds the {added}."] * bool(added) + replaced)


def _merged(group: list[ListRow]) -> list[ListRow]:
    first, *others = group
    entry = first.entry
    for other in others:
        broken = next((r for r in (first, other) if r.effect is Effect.LEFT_OUT), None)
        if broken or _disagree(entry, other.entry):
            why = f"Rows {first.number} and {other.number} have this id, and differ."
            return [r if r.effect is Effect.LEFT_OUT else r.left_out(why) for r in group]
        entry = entry.updated_by(other.entry)
    repeat = f"The same patient as row {first.number}."
    repeats = (replace(row, effect=Effect.REPEATED, remark=repeat) for row in others)
    return [replace(first, entry=entry) if others else first, *repeats]


def _disagree(one: Entry, other: Entry) -> bool:
    forth, back = one.updated_by(other), other.updated_by(one)
    differing = (forth.contacts, forth.acuities) != (back.contacts, back.acuities)
    return differing or contradict(one.person, other.person)


def _against_lookalikes(row: ListRow, alike: Sequence[Patient]) -> ListRow:
    """A spreadsheet drops an id's leading zeros, and must not make a second patient by it."""
    person = row.entry.person
    fitting = [p for p in alike if not contradict(replace(p.person, id=person.id), person)]
    if not fitting:
        return row
    theirs = fitting[0].person
    both = real_name(person) and real_name(theirs) and person.birth_date and theirs.birth_date
    if both and len(fitting) == 1:
        entry = replace(row.entry, person=replace(person, id=theirs.id))
        return replace(row, entry=entry, patient=fitting[0]).remarked(f"Listed as {person.id}.")
    return row.left_out(
        f"This may be {theirs}, who is on record. Write the id as it is there, zeros and all."
    )
