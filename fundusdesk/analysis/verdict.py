"""From probabilities and quality to a result: a pure function of data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from fundusdesk.analysis.reasons import Code, Fault, Reason
from fundusdesk.analysis.rules import Rules
from fundusdesk.models.card import ACUTE_FINDINGS, DR_LEVELS, REFERRED_FINDINGS

REFERABLE_GRADE = 2
URGENT_GRADE = 4


class Result(StrEnum):
    """Most pressing first."""

    REFER = "refer"
    UNGRADABLE = "ungradable"
    CHECK = "check"
    ERROR = "error"
    NOT_FUNDUS = "not_fundus"
    ROUTINE = "routine"

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize()

    @property
    def rank(self) -> int:
        return list(Result).index(self)


@dataclass(frozen=True, slots=True)
class Verdict:
    result: Result
    reasons: tuple[Reason, ...]
    grade: int | None = None
    findings: tuple[str, ...] = ()
    """The outputs, other than the DR grade's, that call for attention."""
    gradable: bool = False
    """It could have cleared the eye."""
    urgent: bool = False
    focus: str = "referable"
    """The output whose heat map explains the result."""
    disc_only: bool = False
    """A good view of the disc without the macula: no retake, but it cannot clear the eye."""


def decide(
    probabilities: Mapping[str, float],
    faults: Sequence[Fault],
    rules: Rules,
    *,
    disc_only: bool = False,
    dust_removed: bool = False,
) -> Verdict:
    """Poor quality never hides a finding, and nothing that cannot be judged is routine."""
    grade = grade_of(probabilities, rules)
    findings = _findings(probabilities, rules)
    serious = [name for name in findings if name in REFERRED_FINDINGS]
    referred = [name for name in serious if probabilities[name] >= rules.confident(name)]
    acute = [name for name in referred if name in ACUTE_FINDINGS]
    urgent = grade == URGENT_GRADE or bool(acute)
    disc_only = disc_only and not faults

    named = list(_name_findings(findings, serious, referred))
    if grade >= REFERABLE_GRADE or referred:
        result = Result.REFER
        focus, disease = _name_disease(probabilities, grade, serious, acute or referred, named)
        reasons = [*[Reason(Code.URGENT)] * urgent, *disease]
        reasons += [Reason(Code.POOR, tuple(faults))] * bool(faults)
    else:
        focus = (serious or findings or ["dr" if grade else "referable"])[0]
        if faults or disc_only:
            result = Result.CHECK if disc_only and findings else Result.UNGRADABLE
            reasons = [Reason(Code.RETAKE if faults else Code.DISC_ONLY, tuple(faults)), *named]
        else:
            result = Result.CHECK if findings else Result.ROUTINE
            reasons = [*named, Reason(Code.MILD_DR if grade else Code.NO_REFERABLE_DR)]
    reasons += [Reason(Code.DUST_REMOVED)] * dust_removed
    gradable = not (faults or disc_only)
    return Verdict(result, tuple(reasons), grade, findings, gradable, urgent, focus, disc_only)


def grade_of(probabilities: Mapping[str, float], rules: Rules) -> int:
    """The referral threshold alone decides between grades 0-1 and 2-4."""
    dr, referable, severe, proliferative = (
        name in probabilities and probabilities[name] >= rules.threshold(name) for name in DR_LEVELS
    )
    if referable:
        return 4 if proliferative else 3 if severe else 2
    return int(dr)


def _findings(probabilities: Mapping[str, float], rules: Rules) -> tuple[str, ...]:
    """Likeliest first."""
    found = [name for name in rules.findings if probabilities[name] >= rules.threshold(name)]
    if rules.classes:
        likeliest = max(rules.classes, key=probabilities.__getitem__)
        passed_over = 1 - sum(probabilities[name] for name in rules.classes)
        if probabilities[likeliest] >= passed_over and not rules.outputs[likeliest].healthy:
            found.append(likeliest)
    trusted = (name for name in found if not rules.outputs[name].experimental)
    return tuple(sorted(trusted, key=lambda name: -probabilities[name]))


def _name_findings(
    findings: Sequence[str], serious: Sequence[str], referred: Sequence[str]
) -> Iterator[Reason]:
    """What needs an eye doctor comes first, and of that what is acute."""
    groups = (
        (Code.SIGNS, sorted(referred, key=lambda name: name not in ACUTE_FINDINGS)),
        (Code.POSSIBLE, [name for name in serious if name not in referred]),
        (Code.SIGNS, [name for name in findings if name not in serious]),
    )
    return (Reason(code, tuple(names)) for code, names in groups if names)


def _name_disease(
    probabilities: Mapping[str, float],
    grade: int,
    serious: Sequence[str],
    gravest: Sequence[str],
    named: list[Reason],
) -> tuple[str, list[Reason]]:
    """The output that explains a referral, and the reasons with that disease at their head.

    Bleeding and pallor look like advanced DR whatever their cause, so a grade is named only
    where no acute finding is likelier.
    """
    if grade < REFERABLE_GRADE:
        return gravest[0], [*named, *[Reason(Code.MILD_DR)] * grade]
    dr, odds = Reason(Code.DR, (str(grade),)), probabilities[DR_LEVELS[grade - 1]]
    acute = [name for name in serious if name in ACUTE_FINDINGS]
    if acute and probabilities[acute[0]] > odds:
        return acute[0], [*named, Reason(Code.DR_POSSIBLE)]
    if grade < URGENT_GRADE and set(acute) & set(gravest):  # it is what makes the eye urgent
        return gravest[0], [named[0], dr, *named[1:]]
    return "referable", [dr, *named]
