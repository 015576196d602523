"""What is to happen after an exam, and by when."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from enum import StrEnum, auto

from fundusdesk.analysis.verdict import Result

MAX_DAYS = 3650


class Outcome(StrEnum):
    """Most pressing first. These are stored, so none is ever renamed."""

    EMERGENCY = auto()
    URGENT = auto()
    REFER = auto()
    RETAKE = auto()
    CHECK = auto()
    """An eye examination, for what the screening is not about or could not see."""
    EARLY = auto()
    """Screening again, sooner than usual."""
    ROUTINE = auto()

    @property
    def rank(self) -> int:
        return list(Outcome).index(self)

    @property
    def is_referral(self) -> bool:
        """Someone else sees the patient. Otherwise they come back to the camera."""
        return self not in (Outcome.RETAKE, Outcome.EARLY, Outcome.ROUTINE)

    @property
    def kind(self) -> str:
        return "referral" if self.is_referral else "retake" if self is Outcome.RETAKE else "recall"

    @property
    def is_urgent(self) -> bool:
        return self in (Outcome.EMERGENCY, Outcome.URGENT)

    @property
    def result(self) -> Result:
        return _RESULTS.get(self, Result.REFER)


_RESULTS = {
    Outcome.RETAKE: Result.UNGRADABLE,
    Outcome.CHECK: Result.CHECK,
    Outcome.EARLY: Result.CHECK,
    Outcome.ROUTINE: Result.ROUTINE,
}
DEFAULT_DAYS = {
    Outcome.EMERGENCY: 1,
    Outcome.URGENT: 14,
    Outcome.REFER: 91,
    Outcome.RETAKE: 28,
    Outcome.CHECK: 91,
    Outcome.EARLY: 182,
    Outcome.ROUTINE: 365,
}


@dataclass(frozen=True, slots=True)
class Decision:
    """Where a grader departs from the outcome that the grades give, or from its time frame."""

    outcome: Outcome
    instead_of: Outcome
    """What the grades gave then."""
    days: int | None = None
    """None for the clinic's interval."""
    remark: str = ""
    """For the GP. It is printed, unlike a note."""
    grader: str = ""
    at: str = ""
    despite: tuple[str, ...] = ()
    """The exam's `signs` at the time."""

    def under(self, proposed: Outcome, signs: Iterable[str] = ()) -> "Decision | None":
        """What is left of it if the grades now give that. A choice lapses once they call for more
        than was known or chosen, and a time frame lapses with the outcome that it was for."""
        chosen = self.outcome is not self.instead_of
        unforeseen = proposed.rank < self.outcome.rank and not set(signs) <= set(self.despite)
        outrun = proposed.rank < min(self.outcome.rank, self.instead_of.rank)
        if not unforeseen and (proposed is self.instead_of or (chosen and not outrun)):
            return self
        left = replace(self, outcome=proposed, instead_of=proposed, days=None)
        return left if self.remark else None


@dataclass(frozen=True, slots=True)
class Closure:
    """The end of a referral, a retake or a recall."""

    seen: bool
    """Otherwise it was closed without a visit."""
    day: str
    outcome: Outcome
    due: str
    """What was closed, and when it had been due."""
    recall: str = ""
    """The day on which the patient is due for screening again, if they are."""
    note: str = ""
    who: str = ""

    def answers(self, outcome: Outcome) -> bool:
        """If the outcome has changed since, only a lesser referral stays closed."""
        referrals = outcome.is_referral and self.outcome.is_referral
        return outcome is self.outcome or (referrals and outcome.rank > self.outcome.rank)


@dataclass(frozen=True, slots=True)
class FollowUp:
    outcome: Outcome
    days: int
    due: str
    """A referral's deadline, or the day of a recall or a retake."""
    decision: Decision | None = None
    """None where it follows from the grades, or from the model's results, alone."""
    closure: Closure | None = None

    @property
    def owed(self) -> tuple[Outcome, str] | None:
        """What is left to do, and by when."""
        if not self.closure:
            return self.outcome, self.due
        return (Outcome.ROUTINE, self.closure.recall) if self.closure.recall else None


def days_after(day: str, days: int) -> str:
    start = date.fromisoformat(day)
    return (start + min(timedelta(days), date.max - start)).isoformat()


def days_between(earlier: str, later: str) -> int:
    return (date.fromisoformat(later) - date.fromisoformat(earlier)).days
