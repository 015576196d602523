"""How a clinic runs its screening: its intervals, and which exams get a second opinion."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fundusdesk.clinic.follow_up import DEFAULT_DAYS, Outcome


@dataclass(frozen=True, slots=True)
class Programme:
    intervals: Mapping[Outcome, int] = field(default_factory=dict)
    """In days from the exam, where they differ from `DEFAULT_DAYS`."""
    second_opinions: bool = False
    second_share: int = 10
    """The percentage of the exams that are not referred. All referrals are sent."""
    second_graders: tuple[str, ...] = ()
    """Empty means anyone but the first grader."""

    def days(self, outcome: Outcome) -> int:
        return self.intervals.get(outcome, DEFAULT_DAYS[outcome])

    def may_give_second(self, who: str) -> bool:
        return not self.second_graders or who.casefold() in map(str.casefold, self.second_graders)
