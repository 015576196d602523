"""Grade, decide and follow up. `clinic.grading` has the acts; here they are saved, with history.

Each takes the exam as the user saw it, and refuses to write over what someone else saved since.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from typing import Any

from fundusdesk.clinic import grading
from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.follow_up import MAX_DAYS, Closure, Outcome, days_after
from fundusdesk.clinic.grading import Signature
from fundusdesk.clinic.history import Action, State
from fundusdesk.clinic.opinions import Role
from fundusdesk.clinic.patients import Patient, Person
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.programme import Programme
from fundusdesk.clinic.reviews import MAX_NOTE
from fundusdesk.errors import UserError
from fundusdesk.storage import codec, grades
from fundusdesk.storage import photographs as rows
from fundusdesk.storage.due import follow_intervals
from fundusdesk.storage.history import log
from fundusdesk.storage.programme import read_programme, write_programme
from fundusdesk.storage.records import Records, now

_CHANGED = "This exam was changed in another window. Look at it again."


def signature(who: str) -> Signature:
    return Signature(who, now())


def exam_of(records: Records, photograph: Photograph) -> Exam:
    """With the photograph as it is given. One that has no patient is an exam of its own, id 0."""
    exam = records.exam(photograph.exam_id or 0)
    if exam is None:
        return Exam(0, Patient(0, Person("")), photograph.day, (photograph,))
    own = (photograph if other.id == photograph.id else other for other in exam.photographs)
    return replace(exam, photographs=tuple(own))


def grade_eye(records: Records, exam: Exam, eye: str, who: str, **changes: Any) -> Exam:
    """`changes` are fields of `Review`."""
    ids = grading.graded_with(exam, eye, changes)
    return save(records, exam, grading.grade(exam, ids, changes, signature(who)), who)


def close(
    records: Records, exam: Exam, who: str, day: str, *, seen: bool, recall: bool, note: str = ""
) -> Exam:
    """End what the exam is owed. With `recall`, the routine interval runs from that day."""
    if not exam.day <= day <= max(exam.day, date.today().isoformat()):
        raise UserError(f"The day has to lie between the exam, on {spelled(exam.day)}, and today.")
    follow_up = exam.follow_up
    again = days_after(day, exam.programme.days(Outcome.ROUTINE)) if recall else ""
    closure = Closure(seen, day, follow_up.outcome, follow_up.due, again, note[:MAX_NOTE], who)
    if earlier := follow_up.closure:  # it is the recall after a referral that ends
        notes = " ".join(filter(None, [earlier.note, note]))
        closure = replace(earlier, recall=again, note=notes[:MAX_NOTE])
    return save(records, exam, replace(exam, closure=closure), who)


def save_programme(records: Records, programme: Programme, who: str) -> None:
    """Open follow-ups take the new intervals. Turning second opinions off empties their list."""
    if not all(0 <= days <= MAX_DAYS for days in programme.intervals.values()):
        raise UserError(f"An interval can be at most {MAX_DAYS:,} days.")
    with records.transaction():
        if programme == (earlier := read_programme(records.database)):
            return
        write_programme(records.database, programme)
        follow_intervals(records, programme)
        if earlier.second_opinions and not programme.second_opinions:
            for exam in list(records.exams(grades.awaiting_second(records))):
                save(records, exam, grading.withdraw_second(exam), who)
        before, after = (State(text=codec.PROGRAMME.text(one)) for one in (earlier, programme))
        log(records, who, Action.SETTINGS_CHANGED, None, before, after)


def save(records: Records, seen: Exam, wanted: Exam, who: str) -> Exam:
    """Write what differs between the two. Swap them to undo it. Returns the exam as it now is."""
    with records.transaction():
        current = reread(records, seen)
        on_record = {photograph.id: photograph for photograph in current.photographs}
        touched = []
        for old, new in zip(seen.photographs, wanted.photographs, strict=True):
            if old.opinions != new.opinions:
                found = on_record.get(old.id)
                if not found or (found.content_id, found.opinions) != (
                    old.content_id,
                    old.opinions,
                ):
                    raise UserError(_CHANGED)
                grades.save_opinions(records, new.content_id, new.opinions)
                touched += rows.with_content(records, new.content_id, -1)
                for action, before, after in _changes(old, new):
                    log(records, who, action, new, before, after)
        _save_follow_up(records, current, seen, wanted, who)
        rows.refresh(records, touched, [current.id])
        return reread(records, current)


def reread(records: Records, exam: Exam) -> Exam:
    """An exam that was emptied and filled again has another number, so its photographs lead."""
    found = records.exam(exam.id)
    if found is None and exam.photographs:
        photograph = records.photograph(exam.photographs[0].id)
        found = exam_of(records, photograph) if photograph else None
    if found is None:
        raise UserError(_CHANGED)
    return found


def _changes(old: Photograph, new: Photograph) -> Iterable[tuple[Action, State, State]]:
    for role in Role:
        before, after = (getattr(photograph.opinions, role) for photograph in (old, new))
        if before != after and not (before.is_blank and after.is_blank):
            yield Action.REVIEWED, State(review=before, role=role), State(review=after, role=role)
    if old.opinions.standing is not new.opinions.standing:
        first, then = (State(standing=p.opinions.standing) for p in (old, new))
        yield Action.SECOND_OPINION, first, then


def _save_follow_up(records: Records, current: Exam, seen: Exam, wanted: Exam, who: str) -> None:
    for role in Role:
        now_on, old, new = (exam.decisions.get(role) for exam in (current, seen, wanted))
        if old != new:
            if now_on != old:
                raise UserError(_CHANGED)
            grades.save_decision(records, current.id, role, new)
            before, after = (State(decision=one, role=role) for one in (old, new))
            log(records, who, Action.DECIDED, None, before, after, exam=current)
    if seen.closure != wanted.closure:
        if current.closure != seen.closure:
            raise UserError(_CHANGED)
        grades.save_closure(records, current.id, wanted.closure)
        before, after = (State(closure=exam.closure) for exam in (seen, wanted))
        log(records, who, Action.FOLLOWED_UP, None, before, after, exam=current)
