"""From probabilities and quality to a result: a pure function of data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from fundusdesk.models.card import DR_LEVELS, Card, Output, title_of

GRADE_NAMES = ("no DR", "mild DR", "moderate DR", "severe DR", "proliferative DR")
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


def tally_text(counts: Mapping[Result, int]) -> str:
    """Such as `2 refer, 14 routine`."""
    return ", ".join(f"{counts[r]:,} {r.label.lower()}" for r in Result if counts.get(r))


@dataclass(frozen=True, slots=True)
class Verdict:
    result: Result
    reason: str
    grade: int | None = None
    findings: tuple[str, ...] = ()
    """The outputs, other than the DR grade's, that call for attention."""
    gradable: bool = False

    @property
    def urgent(self) -> bool:
        return self.grade == URGENT_GRADE

    @property
    def focus(self) -> str:
        """The output whose heat map explains the result."""
        if self.result is Result.REFER:
            return "referable"
        return self.findings[0] if self.findings else "dr" if self.grade else "referable"


@dataclass(frozen=True)
class Rules:
    outputs: Mapping[str, Output]
    findings: tuple[str, ...]
    """Which outputs are findings."""
    exclusive: bool = False
    """The findings are classes, of which the likeliest is taken."""

    @classmethod
    def of(cls, card: Card) -> "Rules":
        outputs = {output.name: output for output in card.outputs}
        return cls(outputs, tuple(card.findings), exclusive=card.activation == "softmax")

    def threshold(self, name: str) -> float:
        threshold = self.outputs[name].threshold
        return 0.5 if threshold is None else threshold


def decide(probabilities: Mapping[str, float], faults: Sequence[str], rules: Rules) -> Verdict:
    """Poor quality never hides a finding, and nothing that cannot be judged is routine."""
    grade = grade_of(probabilities, rules)
    findings = _findings(probabilities, rules)
    signs = f"Signs of {name_findings(findings)}." if findings else ""
    poor = f"The photograph is {' and '.join(faults)}" if faults else ""

    if grade >= REFERABLE_GRADE:
        result = Result.REFER
        urgency = "Urgent: signs" if grade == URGENT_GRADE else "Signs"
        sentences = [
            f"{urgency} of {GRADE_NAMES[grade]} (grade {grade}).",
            signs,
            poor and f"{poor}.",
        ]
    elif faults:
        result = Result.UNGRADABLE
        sentences = [f"{poor}: retake it or refer.", signs]
    else:
        result = Result.CHECK if findings else Result.ROUTINE
        dr = "Possible mild DR (grade 1), not referable." if grade else "No referable DR found."
        sentences = [signs, dr]
    return Verdict(result, " ".join(filter(None, sentences)), grade, findings, not faults)


def name_findings(findings: Sequence[str]) -> str:
    """Findings as they read in a sentence."""
    titles = ["DR" if name == "dr" else title_of(name) for name in findings]
    words = [title if title.isupper() else title[:1].lower() + title[1:] for title in titles]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def grade_of(probabilities: Mapping[str, float], rules: Rules) -> int:
    """The referral threshold alone decides between grades 0-1 and 2-4."""
    dr, referable, severe, proliferative = (
        name in probabilities and probabilities[name] >= rules.threshold(name) for name in DR_LEVELS
    )
    if referable:
        return 4 if proliferative else 3 if severe else 2
    return int(dr)


def _findings(probabilities: Mapping[str, float], rules: Rules) -> tuple[str, ...]:
    likeliest_first = sorted(rules.findings, key=lambda name: -probabilities[name])
    if rules.exclusive:
        return tuple(name for name in likeliest_first[:1] if not rules.outputs[name].healthy)
    return tuple(
        name
        for name in likeliest_first
        if probabilities[name] >= rules.threshold(name) and not rules.outputs[name].experimental
    )
