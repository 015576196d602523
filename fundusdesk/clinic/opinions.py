"""All the reviews of one photograph: the first, a second opinion, and their settlement."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto
from typing import Self

from fundusdesk.analysis.verdict import Result, Verdict
from fundusdesk.clinic.reviews import UNREVIEWED, Review
from fundusdesk.models.card import ACUTE_FINDINGS


class Role(StrEnum):
    """In which capacity someone grades. These are stored, so none is ever renamed."""

    FIRST = auto()
    SECOND = auto()
    SETTLEMENT = auto()


class Standing(StrEnum):
    """How far the second opinion has come, most pressing first. These are stored."""

    AWAITED = auto()
    DISPUTED = auto()
    SETTLED = auto()
    AGREED = auto()
    NOT_ASKED = auto()

    @property
    def is_open(self) -> bool:
        return self in (Standing.AWAITED, Standing.DISPUTED)


@dataclass(frozen=True, slots=True)
class Opinions:
    first: Review = UNREVIEWED
    second: Review = UNREVIEWED
    settlement: Review = UNREVIEWED
    standing: Standing = Standing.NOT_ASKED
    first_graders: tuple[str, ...] = ()
    """Those of its exam, once a second opinion is asked for. They cannot give it."""

    def prevailing(self, model: Verdict) -> Review:
        """Until a disagreement is settled, the worse grade stands."""
        if self.standing is Standing.NOT_ASKED:
            return self.first
        if self.standing is Standing.SETTLED and self.settlement.decided:
            return self.settlement
        given = [one for one in (self.first, self.second, self.settlement) if one.decided]
        return max(given, key=lambda review: _gravity(review, model), default=self.first)

    def of(self, role: Role, model: Verdict) -> Review:
        """As it lies before whoever grades in that role. A settlement starts from what stands."""
        if role is Role.FIRST or self.standing is Standing.NOT_ASKED:
            return self.first
        if role is Role.SECOND:
            return self.second
        return self.settlement if self.settlement.decided else self.prevailing(model)

    def role_of(self, who: str) -> Role:
        """Nobody writes over another's grade: theirs is a second opinion."""
        if self.standing is Standing.NOT_ASKED:
            own = not self.first.decided or self.first.grader in (who, "")
            return Role.FIRST if own else Role.SECOND
        if self.standing is Standing.AWAITED:
            return Role.FIRST if who in self.first_graders else Role.SECOND
        return Role.SETTLEMENT

    def with_review(self, role: Role, review: Review) -> Self:
        return replace(self, **{role.value: review})  # type: ignore[arg-type]


def _gravity(review: Review, model: Verdict) -> tuple[int, ...]:
    """In the order of the outcomes that they lead to, and then by grade."""
    verdict = review.outranking(model)
    acute = verdict.urgent and any(name in ACUTE_FINDINGS for name in verdict.findings)
    examined = verdict.result is Result.CHECK and bool(verdict.findings)
    outcome = (acute, verdict.urgent, -verdict.result.rank, examined)
    return *outcome, verdict.grade or 0, review.maculopathy, len(verdict.findings)
