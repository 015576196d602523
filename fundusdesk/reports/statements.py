"""What stands of an eye, sorted by who said it: a grader in their role, or the model."""

from dataclasses import dataclass, field

from fundusdesk.analysis.reasons import Code
from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.levels import UNGRADABLE, level_of
from fundusdesk.clinic.opinions import Role, Standing
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.reports.wording import GRADE_NAMES, name_findings

_CAPACITIES = {
    Role.FIRST: "first grader",
    Role.SECOND: "second grader",
    Role.SETTLEMENT: "settling grader",
}


@dataclass(frozen=True)
class Grader:
    name: str
    role: Role | None
    """None where nobody else was asked."""

    def title(self, anonymous: bool = False) -> str:
        """Such as `Ann (second grader)`."""
        capacity = _CAPACITIES[self.role] if self.role else "grader"
        return f"{self.name} ({capacity})" if self.name and not anonymous else capacity.capitalize()


@dataclass
class Statement:
    author: Grader | None
    """None is the model."""
    grade: int | None = None
    ungradable: bool = False
    maculopathy: bool = False
    treated: bool = False
    findings: list[str] = field(default_factory=list)
    possible: list[str] = field(default_factory=list)
    """Findings of which the model is not sure."""

    def __str__(self) -> str:
        """In a clinician's words, such as `moderate DR (grade 2); maculopathy`."""
        grade = "" if self.grade is None else f"{GRADE_NAMES[self.grade]} (grade {self.grade})"
        parts = (
            *(grade, "treated or stable" * self.treated, "ungradable" * self.ungradable),
            "maculopathy" * self.maculopathy,
            name_findings(self.findings),
            f"possible {name_findings(self.possible)}" * bool(self.possible),
        )
        return "; ".join(filter(None, parts))


def statements_of(exam: Exam, eye: str) -> list[Statement]:
    """The graders' come first. An eye that is not cleared has findings, but no grade."""
    shots = sorted(exam.counted(eye), key=lambda shot: not shot.review.decided)
    said: dict[Grader | None, Statement] = {}

    def by(author: Grader | None) -> Statement:
        return said.setdefault(author, Statement(author))

    level = level_of(exam, eye)
    if level == UNGRADABLE:
        judge = next((shot for shot in shots if shot.review.ungradable), None)
        if judge or any(not shot.verdict.disc_only for shot in shots):
            by(_grader_of(judge) if judge else None).ungradable = True
    elif level is not None and exam.eye_result(eye) is not Result.UNGRADABLE:
        worst = next(shot for shot in shots if shot.verdict.grade == level)
        if worst.review.grade is not None:
            by(_grader_of(worst)).grade = level
        elif _reasons(worst, Code.DR_POSSIBLE) is not None:  # another disease explains it better
            by(None).possible.append("dr")
        else:
            by(None).grade = level

    named: set[str] = set()
    for shot in shots:
        review, own = shot.review, by(_grader_of(shot))
        own.maculopathy |= review.maculopathy
        own.treated |= review.treated
        seen = review.findings if review.decided else review.added_to(shot.analysis.verdict)
        own.findings += [name for name in seen or () if name not in named]
        named.update(own.findings)
    for name in exam.findings(eye):
        if name not in named:
            sure = any(name in (_reasons(shot, Code.SIGNS) or ()) for shot in shots)
            (by(None).findings if sure else by(None).possible).append(name)
    return sorted(filter(str, said.values()), key=lambda statement: statement.author is None)


def _grader_of(shot: Photograph) -> Grader:
    """Of the review that stands."""
    opinions = shot.opinions
    role = next(role for role in Role if getattr(opinions, role) is shot.review)
    return Grader(shot.review.grader, None if opinions.standing is Standing.NOT_ASKED else role)


def _reasons(shot: Photograph, code: Code) -> list[str] | None:
    """The values of the model's reasons with that code. None if it gave none."""
    given = [reason for reason in shot.analysis.verdict.reasons if reason.code is code]
    return [value for reason in given for value in reason.values] if given else None
