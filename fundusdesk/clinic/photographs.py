"""A photograph on record: the model's word, the grader's, and whose it is."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from fundusdesk.analysis.outlines import UNCORRECTED, Corrections, Outlines
from fundusdesk.analysis.results import Analysis
from fundusdesk.analysis.verdict import Result, Verdict
from fundusdesk.clinic.evidence import Evidence
from fundusdesk.clinic.flags import Flag, FlagCode
from fundusdesk.clinic.opinions import Opinions, Role
from fundusdesk.clinic.patients import Patient, Person
from fundusdesk.clinic.reviews import Review
from fundusdesk.clinic.whose import Claim, Conflict, Source, leading_claim, whose
from fundusdesk.models.card import RIGHT_EYE

_SURE_TO_FILL = 0.9
_SURE_TO_CONTRADICT = 0.98
_SETTLING = (Result.REFER, Result.CHECK, Result.ROUTINE)


@dataclass(frozen=True)
class Photograph:
    id: int
    content_id: str
    path: Path
    day: str
    """That of its exam, or else its own."""
    analysis: Analysis
    """Without heat maps, which `Store.heat` reads."""
    evidence: Evidence = field(default_factory=Evidence)
    opinions: Opinions = field(default_factory=Opinions)
    exam_id: int | None = None
    patient: Patient | None = None
    twin_of: int | None = None
    """The photograph of which this is the same shot in another file."""
    picture: int | None = None
    """Equal for a photograph and its copies, re-saved ones too."""
    under_two_patients: bool = False
    corrections: Corrections = UNCORRECTED

    @property
    def person(self) -> Person | None:
        return self.patient.person if self.patient else None

    @property
    def shot(self) -> int:
        """Equal for the files that hold one shot."""
        return self.twin_of or self.id

    @cached_property
    def review(self) -> Review:
        """The one that stands."""
        return self.opinions.prevailing(self.analysis.verdict)

    def review_by(self, role: Role) -> Review:
        return self.opinions.of(role, self.analysis.verdict)

    def with_only(self, review: Review) -> "Photograph":
        """As it would be if this were its one review."""
        return replace(self, opinions=Opinions(review))

    @cached_property
    def outlines(self) -> Outlines:
        return Outlines.of(self.analysis, self.corrections, self.eye)

    @cached_property
    def verdict(self) -> Verdict:
        return self.review.outranking(self.analysis.verdict)

    @property
    def judged(self) -> bool:
        """It settles its eye's result. A view of the disc does so only by referring."""
        settling = (Result.REFER,) if self.verdict.disc_only else _SETTLING
        return self.verdict.result in settling

    @property
    def weight(self) -> Result:
        """What it adds to its eye. A view of the disc adds its findings, and is no poor shot."""
        if self.verdict.disc_only and not self.judged:
            return Result.CHECK if self.verdict.findings else Result.ROUTINE
        return self.verdict.result

    @property
    def claim(self) -> Claim | None:
        return leading_claim(self._whose)

    @property
    def rests_on_name(self) -> bool:
        """Nothing but its path says whose it is."""
        return self.claim is not None and self.claim.source is Source.NAME

    @property
    def conflict(self) -> Conflict | None:
        return self._whose if isinstance(self._whose, Conflict) else None

    @property
    def in_doubt(self) -> bool:
        """It is in an exam, but someone has to say whether it belongs there."""
        return bool(self.patient and (self.conflict or self.evidence.replaced))

    @property
    def in_tray(self) -> bool:
        """It waits for a person."""
        return self.verdict.result is not Result.NOT_FUNDUS and (self.in_doubt or not self.patient)

    @property
    def may_clear(self) -> bool:
        """Whether the lack of disease in it says anything of the eye that it is filed under."""
        disputed = self.conflict and not self.conflict.may_clear
        return self.judged and not (disputed or self.evidence.replaced)

    @property
    def labelled_eye(self) -> str:
        """From a person, its tags or its name."""
        return self.evidence.eye

    @cached_property
    def eye(self) -> str:
        return self.labelled_eye or self._eye_seen(_SURE_TO_FILL)

    @property
    def looks_like_other_eye(self) -> bool:
        return {self.labelled_eye, self._eye_seen(_SURE_TO_CONTRADICT)} == {"R", "L"}

    @property
    def flags(self) -> list[Flag]:
        evidence, flags = self.evidence, []
        if self.conflict:
            sides = (self.conflict.claim, self.conflict.rival)
            values = (text for side in sides for text in (side.source, str(side.person)))
            flags.append(Flag(FlagCode.CONFLICT, tuple(values)))
        if evidence.replaced:
            flags.append(Flag(FlagCode.REPLACED))
        if self.under_two_patients:
            flags.append(Flag(FlagCode.UNDER_TWO_PATIENTS))
        if evidence.eye_word is None and {evidence.tags.eye, evidence.name.eye} == {"R", "L"}:
            flags.append(Flag(FlagCode.EYE_AGAINST_NAME, (evidence.tags.eye, evidence.name.eye)))
        if self.looks_like_other_eye:
            seen = self._eye_seen(_SURE_TO_CONTRADICT)
            flags.append(Flag(FlagCode.EYE_AGAINST_LOOK, (self.labelled_eye, seen)))
        return flags

    @cached_property
    def priority(self) -> float:
        """Lowest first: urgent, then by result, then by the odds of referable DR."""
        rank = -1 if self.verdict.urgent else self.verdict.result.rank
        return rank + (1 - self.analysis.probabilities.get("referable", 0)) / 2

    @cached_property
    def _whose(self) -> Claim | Conflict | None:
        return whose(self.evidence)

    def _eye_seen(self, sure: float) -> str:
        model = self.analysis.verdict
        if not (model.gradable or model.disc_only):
            return ""
        right = self.analysis.probabilities.get(RIGHT_EYE, 0.5)
        return "R" if right >= sure else "L" if right <= 1 - sure else ""
