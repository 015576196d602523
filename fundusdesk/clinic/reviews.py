"""A grader's word on a photograph, and how it outranks the model's."""

from dataclasses import dataclass, replace

from fundusdesk.analysis.reasons import Code
from fundusdesk.analysis.verdict import REFERABLE_GRADE, URGENT_GRADE, Result, Verdict
from fundusdesk.models.card import ACUTE_FINDINGS, FINDINGS, REFERRED_FINDINGS

MAX_NOTE = 2000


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
    offered: tuple[str, ...] = FINDINGS
    """The findings that the grader could choose from. Of any other they have said nothing."""
    complete_without_grade: bool = False
    """Version 1 took maculopathy alone for a grader's whole answer, and those reviews stand."""
    treated: bool = False
    """The DR has been treated or is known, and is stable. It is watched rather than referred."""

    @property
    def decided(self) -> bool:
        closed = self.maculopathy and self.complete_without_grade
        return self.grade is not None or self.ungradable or closed

    @property
    def is_blank(self) -> bool:
        return not (self.decided or self.maculopathy or self.treated or self.findings or self.note)

    def added_to(self, model: Verdict) -> tuple[str, ...]:
        return tuple(name for name in self.findings or () if name not in model.findings)

    def outranking(self, model: Verdict) -> Verdict:
        """The verdict that stands. Its `reasons` are still the model's: the review is its own."""
        if self.decided:
            return self._graded(model)
        added = self.added_to(model)
        return self._raised(model, added) if added or self.maculopathy else model

    def _raised(self, model: Verdict, added: tuple[str, ...]) -> Verdict:
        """Without a grade, a finding can raise a result but nothing can lower it."""
        if self.maculopathy or _any(added, REFERRED_FINDINGS):
            result = Result.REFER
        else:
            result = Result.CHECK if model.result is Result.ROUTINE else model.result
        urgent = model.urgent or _any(added, ACUTE_FINDINGS)
        return replace(model, result=result, findings=(*model.findings, *added), urgent=urgent)

    def _graded(self, model: Verdict) -> Verdict:
        """A grade speaks only of DR."""
        findings = model.findings if self.findings is None else self.findings
        sure = _referred_by(model) if self.findings is None else findings
        # Maculopathy by itself says nothing of the grade, so an urgent one stands.
        stands = self.grade is None and not self.ungradable and model.grade == URGENT_GRADE
        grade = model.grade if stands else self.grade
        gradable = not (self.ungradable or model.disc_only)
        referable = (grade or 0) >= REFERABLE_GRADE
        if self.maculopathy or (referable and not self.treated) or _any(sure, REFERRED_FINDINGS):
            result = Result.REFER
        elif gradable:
            result = Result.CHECK if findings or self.treated else Result.ROUTINE
        else:
            result = Result.CHECK if findings and not self.ungradable else Result.UNGRADABLE
        return replace(
            model,
            result=result,
            grade=grade,
            findings=findings,
            gradable=gradable,
            urgent=(grade == URGENT_GRADE and not self.treated) or _any(sure, ACUTE_FINDINGS),
            disc_only=model.disc_only and not self.ungradable,
        )


UNREVIEWED = Review()


def signed(earlier: Review, changed: Review, grader: str, at: str) -> Review:
    """The grader of record is whoever last changed the judgement, not whoever added a note."""
    if replace(changed, note=earlier.note) == earlier:
        return changed
    offered = earlier.offered if changed.findings == earlier.findings else FINDINGS
    return replace(changed, grader=grader, at=at, offered=offered)


def _referred_by(model: Verdict) -> tuple[str, ...]:
    """The findings that the model was sure of. One that it only thought possible is a check."""
    return tuple(name for r in model.reasons if r.code is Code.SIGNS for name in r.values)


def _any(findings: tuple[str, ...], among: tuple[str, ...]) -> bool:
    return not set(findings).isdisjoint(among)
