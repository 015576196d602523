"""A clinic's work between two days, in figures. All of it goes by the day of the exam."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum, auto

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.agreement import Agreement
from fundusdesk.clinic.follow_up import Outcome, days_after, days_between
from fundusdesk.clinic.opinions import Role, Standing
from fundusdesk.clinic.patients import Patient
from fundusdesk.errors import UserError

FIRST_DAY, LAST_DAY = date.min.isoformat(), date.max.isoformat()

_MOST_DAYS, _MOST_MONTHS = 62, 48  # bars in a plot


@dataclass(frozen=True)
class Period:
    """Both days are in it."""

    first: str = FIRST_DAY
    last: str = LAST_DAY

    def __post_init__(self) -> None:
        if self.last < self.first:
            raise UserError(f"The period ends on {self.last}, before it starts on {self.first}.")


class Fate(StrEnum):
    """What became of a referral."""

    IN_TIME = auto()
    LATE = auto()
    CLOSED = auto()
    """Without a visit."""
    OVERDUE = auto()
    OPEN = auto()
    """There is still time."""


class Between(StrEnum):
    """Whom a grader is compared with."""

    GRADERS = auto()
    MODEL = auto()


@dataclass
class Volume:
    """A result of None is withheld, because the exam awaits its second opinion."""

    exams: Counter[Result | None] = field(default_factory=Counter)
    photographs: Counter[Result | None] = field(default_factory=Counter)
    poor: int = 0
    """Ungradable photographs, but for good views of the disc."""

    def add(self, other: "Volume") -> None:
        self.exams.update(other.exams)
        self.photographs.update(other.photographs)
        self.poor += other.poor

    @property
    def retinas(self) -> int:
        """The photographs that could have been poor."""
        others = (None, Result.ERROR, Result.NOT_FUNDUS)
        return self.photographs.total() - sum(self.photographs[result] for result in others)

    @property
    def poor_share(self) -> float | None:
        return share(self.poor, self.retinas)

    @property
    def ungradable_share(self) -> float | None:
        """Of exams, after any retakes."""
        return share(self.exams[Result.UNGRADABLE], self.exams.total() - self.exams[None])


@dataclass(frozen=True)
class Word:
    """One grader's, on one eye."""

    grader: str
    level: int | None
    maculopathy: bool
    outcome: Outcome | None


@dataclass(frozen=True)
class Disagreement:
    exam_id: int | None
    patient: Patient | None
    day: str
    eye: str
    standing: Standing
    result: Result
    model_level: int | None
    model_result: Result
    words: Mapping[Role, Word]


@dataclass(frozen=True)
class Audit:
    period: Period
    today: str
    patients: int
    volumes: Mapping[str, Volume]
    """By day, month or year, in order."""
    referrals: Mapping[Outcome, Counter[Fate]]
    agreements: Mapping[Between, Mapping[str, Agreement]]
    """By grader, whose own level comes first. Each pair of graders is under both names."""
    results: Counter[tuple[Result, Result]]
    """Graded eyes, by the model's result and the one that stands."""

    @property
    def volume(self) -> Volume:
        whole = Volume()
        for volume in self.volumes.values():
            whole.add(volume)
        return whole

    @property
    def fates(self) -> Counter[Fate]:
        return sum(self.referrals.values(), Counter())

    def agreement(self, between: Between) -> Agreement:
        """Of all graders together. An eye that two of them read counts once for each."""
        whole = Agreement()
        for own in self.agreements[between].values():
            whole.update(own)
        return whole


def share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def decided(fates: Counter[Fate]) -> int:
    """The referrals of which it is known whether they were seen in time."""
    return fates.total() - fates[Fate.OPEN]


def in_steps(days: Mapping[str, Volume]) -> dict[str, Volume]:
    """By day, month or year, as the span allows. Quiet ones are there too."""
    if not days:
        return {}
    steps = {name: Volume() for name in _step_names(min(days), max(days))}
    length = len(next(iter(steps)))
    for day, volume in days.items():
        steps[day[:length]].add(volume)
    return steps


def _step_names(first: str, last: str) -> Iterable[str]:
    if (span := days_between(first, last)) < _MOST_DAYS:
        return (days_after(first, n) for n in range(span + 1))
    start, end = (12 * int(day[:4]) + int(day[5:7]) - 1 for day in (first, last))
    if end - start < _MOST_MONTHS:
        return (f"{month // 12:04}-{month % 12 + 1:02}" for month in range(start, end + 1))
    return (f"{year:04}" for year in range(start // 12, end // 12 + 1))
