"""A photograph on record: the model's word, the grader's, and which of them stands."""

from dataclasses import dataclass
from pathlib import Path

from fundusdesk.analysis.outcome import Outcome
from fundusdesk.analysis.verdict import (
    GRADE_NAMES,
    REFERABLE_GRADE,
    Result,
    Verdict,
    name_findings,
)
from fundusdesk.models.card import RIGHT_EYE

EYE_NAMES = {"R": "Right eye", "L": "Left eye", "": "Eye unknown"}

_SURE_TO_FILL = 0.9
_SURE_TO_CONTRADICT = 0.98


@dataclass(frozen=True, slots=True)
class Person:
    patient: str
    """The clinic's id. Always text."""
    name: str = ""
    birth_date: str = ""

    def __str__(self) -> str:
        return " · ".join(filter(None, [self.patient, self.name]))


@dataclass(frozen=True, slots=True)
class Review:
    grade: int | None = None
    ungradable: bool = False
    maculopathy: bool = False
    findings: tuple[str, ...] | None = None
    """None until the grader changes them: the model's then stand."""
    note: str = ""
    grader: str = ""
    at: str = ""

    @property
    def decided(self) -> bool:
        return self.grade is not None or self.ungradable or self.maculopathy

    def outranking(self, model: Verdict) -> Verdict:
        findings = model.findings if self.findings is None else self.findings
        signs = [f"Signs of {name_findings(findings)}."] if findings else []
        if not self.decided:
            # Without a grade, a finding can raise a result but nothing can lower it.
            added = [name for name in findings if name not in model.findings]
            if not added:
                return model
            result: Result = Result.CHECK if model.result is Result.ROUTINE else model.result
            reason = f"{model.reason} The grader adds {name_findings(added)}."
            return Verdict(result, reason, model.grade, (*model.findings, *added), model.gradable)
        said = [
            *([] if self.grade is None else [f"{GRADE_NAMES[self.grade]} (grade {self.grade})"]),
            *(["maculopathy"] if self.maculopathy else []),
            *(["ungradable, retake it or refer"] if self.ungradable else []),
        ]
        if self.maculopathy or (self.grade or 0) >= REFERABLE_GRADE:
            result = Result.REFER
        elif self.ungradable:
            result = Result.UNGRADABLE
        else:
            result = Result.CHECK if findings else Result.ROUTINE
        reason = " ".join([f"Grader: {'; '.join(said)}.", *signs])
        # Maculopathy by itself says nothing of the grade, so an urgent one stands.
        grade = (
            model.grade
            if self.grade is None and model.urgent and not self.ungradable
            else self.grade
        )
        return Verdict(result, reason, grade, findings, not self.ungradable)


@dataclass(frozen=True, slots=True)
class Photograph:
    id: int
    content_id: str
    path: Path
    day: str
    outcome: Outcome
    review: Review = Review()
    exam_id: int | None = None
    person: Person | None = None
    labelled_eye: str = ""
    """From its tags, its name or a person."""
    twin_of: int | None = None
    """The photograph of which this is the same shot in another file."""
    under_two_patients: bool = False

    @property
    def verdict(self) -> Verdict:
        return self.review.outranking(self.outcome.verdict)

    @property
    def eye(self) -> str:
        return self.labelled_eye or self._estimated_eye(_SURE_TO_FILL)

    @property
    def eye_text(self) -> str:
        return EYE_NAMES[self.eye] + (" (estimated)" if self.eye != self.labelled_eye else "")

    @property
    def flags(self) -> list[str]:
        """What someone should look into."""
        flags = []
        if self.under_two_patients:
            flags.append("The same photograph is filed under another patient.")
        seen = self._estimated_eye(_SURE_TO_CONTRADICT)
        if seen and self.labelled_eye not in ("", seen):
            said, looks = (EYE_NAMES[eye].lower() for eye in (self.labelled_eye, seen))
            flags.append(f"Labelled as a {said}, but it looks like a {looks}.")
        return flags

    @property
    def priority(self) -> float:
        """Lowest first: urgent, then by result, then by the odds of referable DR."""
        verdict = self.verdict
        rank = -1 if verdict.urgent else verdict.result.rank
        return rank + (1 - self.outcome.probabilities.get("referable", 0)) / 2

    def _estimated_eye(self, sure: float) -> str:
        if not self.outcome.verdict.gradable:
            return ""
        right = self.outcome.probabilities.get(RIGHT_EYE, 0.5)
        return "R" if right >= sure else "L" if right <= 1 - sure else ""
