"""Give photographs to a patient, or set their eye, as acts that can be undone."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.patients import Patient, Person
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.register import Entry
from fundusdesk.services import edits, register, upkeep
from fundusdesk.services.moving import Earlier
from fundusdesk.ui import acting
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets import asking

type Owner = Exam | Patient | Person | None
"""A Person gets a new record."""

_SEXES = {"F": "Female", "M": "Male", "O": "Other sex"}


def details_of(person: Person) -> str:
    """All that is known but the id and the name."""
    born = person.birth_date and f"Born {spelled(person.birth_date)}"
    issuer = person.issuer and f"Id from {person.issuer}"
    return " · ".join(filter(None, [born, _SEXES.get(person.sex), issuer]))


def person_of(owner: Exam | Patient | Person) -> Person:
    return owner if isinstance(owner, Person) else owner.person


def files_text(photographs: Sequence[Photograph]) -> str:
    several = f"{len(photographs):,} photographs"
    return photographs[0].path.name if len(photographs) == 1 else several


def give(desk: Desk, photographs: Sequence[Photograph], to: Owner, day: str | None = None) -> None:
    before = edits.assign(desk.store, photographs, to, desk.settings.who, day)
    whom = str(person_of(to)) if to else "nobody"
    exam = f", exam of {to.day}" if isinstance(to, Exam) else ""
    announce(desk, f"gave {files_text(photographs)} to {whom}{exam}", before)


def leave_in_place(desk: Desk, photographs: Sequence[Photograph]) -> None:
    before = edits.confirm(desk.store, photographs, desk.settings.who)
    announce(desk, f"confirmed {files_text(photographs)} for {photographs[0].person}", before)


def announce(desk: Desk, act: str, before: Earlier) -> None:
    acting.announce(desk, act, partial(edits.put_back, desk.store, before, desk.settings.who))


def save_entry(desk: Desk, patient: Patient | None, entry: Entry) -> Patient:
    who = desk.settings.who
    saved = register.save_entry(desk.store, patient, entry, who)
    act = f"{'updated' if patient else 'registered'} {entry.person}"
    acting.announce(desk, act, partial(register.take_back, desk.store, [saved], who))
    return saved.patient


def erase_after_asking(
    parent: QWidget,
    desk: Desk,
    photographs: Sequence[Photograph],
    what: str,
    *,
    exams: Sequence[Exam] = (),
    patients: Sequence[Patient] = (),
) -> bool:
    detail = (
        f"{what}\n\nResults, grades, history and viewing copies are erased, from the backups too. "
        "The camera's own files and anything exported are not touched."
    )
    if not asking.ask(parent, "Delete for good?", detail, "Delete for good"):
        return False
    job = desk.jobs.in_thread(
        upkeep.erase, desk.store, photographs, desk.settings.who, exams, patients
    )
    job.on(done=lambda _: desk.say("Deleted for good."), ended=lambda _: desk.acted_for_good())
    return True
