"""Each grader's word on an exam, eye by eye, and where two of them disagree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.clinic.opinions import Role, Standing
from fundusdesk.clinic.reviews import Review

SIDES = (*EYES, "")
"""A photograph of an unknown eye is graded too."""


@dataclass(frozen=True)
class Opinion:
    role: Role
    eyes: dict[str, Review]
    """Only those that were graded in this role."""
    outcome: Outcome

    @property
    def graders(self) -> list[str]:
        return sorted({review.grader for review in self.eyes.values()})


def eye_review(exam: Exam, eye: str) -> Review:
    """The reviews of the eye's fields as one. For one grader's, pass `exam.as_seen_by(role)`."""
    return joined([field.review for field in exam.fields(eye)])


def joined(reviews: Sequence[Review]) -> Review:
    """The worst of them, with all their findings and notes. Undecided until each is decided."""
    if not reviews:
        return Review()
    worst = max(reviews, key=lambda r: (-1 if r.grade is None else r.grade, r.decided))
    if not all(review.decided for review in reviews):
        worst = replace(worst, grade=None, ungradable=False, complete_without_grade=False)
    named = [review.findings for review in reviews if review.findings is not None]
    return replace(
        worst,
        maculopathy=any(review.maculopathy for review in reviews),
        findings=tuple(dict.fromkeys(name for own in named for name in own)) if named else None,
        note=" ".join(dict.fromkeys(review.note for review in reviews if review.note)),
    )


def opinions_of(exam: Exam) -> list[Opinion]:
    """Those that have been given, the first one first. One still in the making is left out."""
    given = {
        Role.FIRST: set(Standing),
        Role.SECOND: {Standing.DISPUTED, Standing.SETTLED, Standing.AGREED},
        Role.SETTLEMENT: {Standing.SETTLED},
    }
    opinions = []
    for role, standings in given.items():
        sides = [e for e in SIDES if any(p.opinions.standing in standings for p in exam.fields(e))]
        if sides:
            seen = exam.as_seen_by(role)
            eyes = {eye: review for eye in sides if (review := eye_review(seen, eye)).decided}
            opinions += [Opinion(role, eyes, seen.outcome)] * bool(eyes)
    return opinions


def disagree(exam: Exam) -> bool:
    """In the outcome, or in an eye's grade, maculopathy or result; or each has a finding that
    the other lacks, so that neither's word could stand for both."""
    first, second = exam.as_seen_by(Role.FIRST), exam.as_seen_by(Role.SECOND)
    return first.outcome is not second.outcome or any(
        _gist(first, eye) != _gist(second, eye) or _cross(first.findings(eye), second.findings(eye))
        for eye in SIDES
    )


def _cross(one: list[str], other: list[str]) -> bool:
    return not (set(one) <= set(other) or set(other) <= set(one))


def _gist(exam: Exam, eye: str) -> tuple[object, ...]:
    review = eye_review(exam, eye)
    return review.grade, review.ungradable, review.maculopathy, exam.eye_result(eye)
