"""What a grader can do to an exam. Each act gives the exam as it is afterwards."""

import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.follow_up import MAX_DAYS, Decision, Outcome
from fundusdesk.clinic.grades import SIDES, disagree, eye_review
from fundusdesk.clinic.opinions import Opinions, Role, Standing
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.reviews import MAX_NOTE, Review, signed
from fundusdesk.errors import UserError

CLOSED = (Standing.AGREED, Standing.SETTLED)
"""Such grades change only once the exam has been opened again."""


class Signature(NamedTuple):
    who: str
    at: str


def grade(exam: Exam, ids: Collection[int], changes: Mapping[str, Any], by: Signature) -> Exam:
    """Change those fields of these photographs' reviews, in whichever role falls to the grader."""
    chosen = [p for p in exam.photographs if p.id in ids]
    if any(p.analysis.verdict.result is Result.ERROR for p in chosen):
        raise UserError("A file that cannot be read cannot be graded.")
    if len(changes.get("note", "")) > MAX_NOTE:
        raise UserError(f"A note can have at most {MAX_NOTE} characters.")
    open_ids = {p.id for p in chosen if p.opinions.standing not in CLOSED}
    if not open_ids:
        raise UserError("Two graders have finished with this exam. Reopen it to change a grade.")
    if any(p.opinions.role_of(by.who) is Role.SECOND for p in chosen):
        exam = _begin_second(exam, by.who)

    def changed(photograph: Photograph) -> Opinions:
        role = photograph.opinions.role_of(by.who)
        before = photograph.review_by(role)
        return photograph.opinions.with_review(
            role, signed(before, replace(before, **changes), *by)
        )

    exam = _each(exam, changed, lambda photograph: photograph.id in open_ids)
    return exam if changes.keys() == {"note"} else _sent_if_wanted(exam)


def graded_with(exam: Exam, eye: str, changes: Mapping[str, Any]) -> list[int]:
    """The photographs that take an eye's grade: its fields. Ungradable holds for poor shots too."""
    readable = (p for p in exam.of_eye(eye) if p.analysis.verdict.result is not Result.ERROR)
    return [p.id for p in (readable if changes.get("ungradable") else exam.fields(eye))]


def annotate(exam: Exam, ids: Collection[int], note: str) -> Exam:
    """Change the note on the grades that are in sight. It is no judgement, so anyone may."""

    def noted(photograph: Photograph) -> Opinions:
        opinions = photograph.opinions
        review = opinions.first if opinions.standing is Standing.AWAITED else photograph.review
        role = next(role for role in Role if getattr(opinions, role) is review)
        return opinions.with_review(role, replace(review, note=note[:MAX_NOTE]))

    return _each(exam, noted, lambda photograph: photograph.id in ids)


def decide(exam: Exam, outcome: Outcome, days: int | None, remark: str, by: Signature) -> Exam:
    """`days` is None for the clinic's interval."""
    if days is not None and not 0 <= days <= MAX_DAYS:
        raise UserError(f"A time frame can be at most {MAX_DAYS:,} days.")
    role = _deciding_role(exam, by.who)
    if role is Role.SECOND:
        exam = _begin_second(exam, by.who)
    seen = exam.as_seen_by(role)
    if role is Role.FIRST and outcome.rank > seen.outcome.rank:
        _check_may_lower(seen, outcome, by.who)
    decisions = {other: one for other, one in exam.decisions.items() if other is not role}
    if outcome is not seen.proposed or days is not None or remark:
        decisions[role] = Decision(outcome, seen.proposed, days, remark[:MAX_NOTE], *by, seen.signs)
    return _sent_if_wanted(replace(exam, decisions=decisions))


def ask_for_second(exam: Exam) -> Exam:
    if not exam.confirmed:
        raise UserError("Grade both eyes before you ask for a second opinion.")
    return _sent(exam, tuple(exam.graders), "")


def finish_second(exam: Exam, by: Signature) -> Exam:
    """Only now does the second grader see the first grade, and they can no longer change theirs."""
    awaited = [p for eye in SIDES for p in exam.fields(eye) if _is(Standing.AWAITED)(p)]
    if not all(p.opinions.role_of(by.who) is Role.SECOND for p in awaited):
        raise UserError("A second opinion has to be someone else's.")
    if not (awaited and all(photograph.opinions.second.decided for photograph in awaited)):
        raise UserError("Grade both eyes before you finish the second opinion.")
    agreed = _moved_on(exam, Standing.AGREED, _is(Standing.AWAITED))
    # One's finding can make the other's choice lapse, and leave an outcome that neither chose.
    if disagree(exam) or agreed.outcome is not exam.as_seen_by(Role.SECOND).outcome:
        return _moved_on(exam, Standing.DISPUTED, _is(Standing.AWAITED))
    return agreed


def settle(exam: Exam, by: Signature) -> Exam:
    """On the grades as they lie before whoever settles, which become theirs."""

    def settled(photograph: Photograph) -> Opinions:
        review = replace(photograph.review_by(Role.SETTLEMENT), grader=by.who, at=by.at)
        return replace(photograph.opinions, settlement=review, standing=Standing.SETTLED)

    decisions = dict(exam.decisions)
    if decision := decisions.get(Role.SETTLEMENT):
        decisions[Role.SETTLEMENT] = replace(decision, grader=by.who, at=by.at)
    return replace(_each(exam, settled, _is(Standing.DISPUTED)), decisions=decisions)


def reopen(exam: Exam) -> Exam:
    return _moved_on(exam, Standing.DISPUTED, _is(*CLOSED))


def withdraw_second(exam: Exam) -> Exam:
    """Unless someone has begun it."""
    if _second_begun(exam):
        return exam
    return _each(exam, lambda p: Opinions(p.opinions.first), _is(Standing.AWAITED))


def _check_may_lower(seen: Exam, outcome: Outcome, who: str) -> None:
    if outcome.rank > seen.proposed.rank and any(
        seen.fields(eye) and not eye_review(seen, eye).decided for eye in SIDES
    ):
        raise UserError("Grade both eyes before you choose a less pressing outcome.")
    if (graders := list(filter(None, seen.graders))) and who not in graders:
        raise UserError(
            f"{graders[0]} graded this exam. To choose a less pressing outcome, grade it "
            "yourself: that is a second opinion."
        )


def _deciding_role(exam: Exam, who: str) -> Role:
    if exam.standing in CLOSED:
        raise UserError("Two graders have finished with this exam. Reopen it to change it.")
    asked = filter(_is(exam.standing), exam.photographs) if exam.standing.is_open else ()
    return next((photograph.opinions.role_of(who) for photograph in asked), Role.FIRST)


def _sent_if_wanted(exam: Exam) -> Exam:
    """Every referral, and a share of the rest that no grader can foresee or alter."""
    programme = exam.programme
    if not (programme.second_opinions and exam.id and exam.confirmed) or _second_begun(exam):
        return exam
    lot = zlib.crc32(min(p.content_id for p in exam.photographs).encode()) % 100
    wanted = exam.outcome.is_referral or lot < programme.second_share
    return ask_for_second(exam) if wanted else withdraw_second(exam)


def _second_begun(exam: Exam) -> bool:
    return any(photograph.opinions.second.grader for photograph in exam.photographs)


def _begin_second(exam: Exam, who: str) -> Exam:
    begun_by = {photograph.opinions.second.grader for photograph in exam.photographs}
    asked = exam.standing is Standing.AWAITED
    if asked and who not in begun_by and not exam.programme.may_give_second(who):
        graders = " or ".join(exam.programme.second_graders)
        raise UserError(f"This exam awaits a second opinion from {graders}.")
    firsts = {p.opinions.first.grader for p in exam.photographs if p.opinions.first.decided}
    return _sent(exam, tuple(sorted(firsts - {who})), who)


def _sent(exam: Exam, first_graders: tuple[str, ...], second_grader: str) -> Exam:
    """A second grader sees none of the model's findings, so none can stand in their review."""
    ungraded = {p.id for eye in SIDES for p in exam.fields(eye) if not p.review.decided}

    def sent(photograph: Photograph) -> Opinions:
        opinions = photograph.opinions
        second = opinions.second
        if not second.grader:
            second = Review(findings=(), grader=second_grader)
        return Opinions(opinions.first, second, Review(), Standing.AWAITED, first_graders)

    def is_wanted(photograph: Photograph) -> bool:
        own = (
            photograph.opinions.first.decided and photograph.opinions.first.grader == second_grader
        )
        unasked = _is(Standing.NOT_ASKED)(photograph) and not (own and second_grader)
        return _is(Standing.AWAITED)(photograph) or (unasked and photograph.id not in ungraded)

    return _each(exam, sent, is_wanted)


def _moved_on(exam: Exam, standing: Standing, which: Callable[[Photograph], bool]) -> Exam:
    """A settlement starts from the outcome that stands."""
    exam = _each(exam, lambda p: replace(p.opinions, standing=standing), which)
    if standing is Standing.DISPUTED and (decision := exam.follow_up.decision):
        exam = replace(exam, decisions={Role.SETTLEMENT: decision, **exam.decisions})
    return exam


def _is(*standings: Standing) -> Callable[[Photograph], bool]:
    return lambda photograph: photograph.opinions.standing in standings


def _each(
    exam: Exam, change: Callable[[Photograph], Opinions], which: Callable[[Photograph], bool]
) -> Exam:
    """Opinions belong to a file's content, so copies of one file change together."""
    changed = {p.content_id: change(p) for p in exam.photographs if which(p)}
    photographs = (
        replace(p, opinions=changed.get(p.content_id, p.opinions)) for p in exam.photographs
    )
    return replace(exam, photographs=tuple(photographs))
