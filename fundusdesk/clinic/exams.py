"""An exam is one patient on one day. Its result is that of the worse eye."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from fundusdesk.analysis.verdict import Result, name_findings
from fundusdesk.clinic.photographs import EYE_NAMES, Person, Photograph, Review

EYES = ("R", "L")


@dataclass(frozen=True)
class Exam:
    id: int
    person: Person
    day: str
    photographs: tuple[Photograph, ...]
    study_uid: str = ""
    has_namesake: bool = False
    """Another exam has this id on this day, and was not merged with it."""

    @cached_property
    def shots(self) -> list[Photograph]:
        """Each shot once, however many files hold it: the graded file, or else the worst."""
        shots: dict[int, Photograph] = {}
        for photograph in sorted(
            self.photographs, key=lambda p: (not p.review.decided, p.priority)
        ):
            if photograph.verdict.result is not Result.NOT_FUNDUS:
                shots.setdefault(photograph.twin_of or photograph.id, photograph)
        return sorted(shots.values(), key=lambda photograph: photograph.priority)

    def of_eye(self, eye: str) -> list[Photograph]:
        return [photograph for photograph in self.shots if photograph.eye == eye]

    def deciding(self, eye: str) -> Photograph | None:
        """The photograph that gives the eye its result. A gradable retake clears a poor shot."""
        shots = self.of_eye(eye)
        return next(
            iter([photograph for photograph in shots if _is_judged(photograph)] or shots), None
        )

    def eye_result(self, eye: str) -> Result:
        photograph = self.deciding(eye)
        return (
            photograph.verdict.result
            if photograph and _is_judged(photograph)
            else Result.UNGRADABLE
        )

    def findings(self, eye: str) -> list[str]:
        """From every photograph that counts, not only the one that decides."""
        shots = self.of_eye(eye)
        counted = list(filter(_is_judged, shots)) or shots
        return list(dict.fromkeys(name for shot in counted for name in shot.verdict.findings))

    def without_reviews(self) -> "Exam":
        return replace(
            self, photographs=tuple(replace(p, review=Review()) for p in self.photographs)
        )

    @cached_property
    def result(self) -> Result:
        """Disease in a photograph of an unknown eye counts for the patient all the same."""
        unsided = [
            photograph.verdict.result for photograph in self.of_eye("") if _is_judged(photograph)
        ]
        return worst([*map(self.eye_result, EYES), *unsided])

    @property
    def urgent(self) -> bool:
        return any(photograph.verdict.urgent for photograph in self.shots)

    @property
    def confirmed(self) -> bool:
        """A grader has decided every photograph that a result rests on."""
        deciding = [photograph for eye in (*EYES, "") if (photograph := self.deciding(eye))]
        counted = [*deciding, *filter(_is_judged, self.shots)]
        return bool(counted) and all(photograph.review.decided for photograph in counted)

    @property
    def graders(self) -> list[str]:
        return sorted({p.review.grader for p in self.shots if p.review.decided})

    def eye_reason(self, eye: str) -> str:
        photograph = self.deciding(eye)
        if photograph is None:
            return "No photograph."
        verdict = photograph.verdict
        more = [name for name in self.findings(eye) if name not in verdict.findings]
        return verdict.reason + (
            f" Another photograph shows {name_findings(more)}." if more else ""
        )

    def eye_text(self, eye: str) -> str:
        photograph = self.deciding(eye)
        return photograph.eye_text if photograph else EYE_NAMES[eye]

    @property
    def reason(self) -> str:
        eyes = [*EYES, *([""] if self.of_eye("") else [])]
        return " ".join(f"{self.eye_text(eye)}: {self.eye_reason(eye)}" for eye in eyes)

    @property
    def flags(self) -> list[str]:
        flags = [flag for photograph in self.photographs for flag in photograph.flags]
        if self.has_namesake:
            flags.append("Another exam has this id on this day. They were not merged.")
        return list(dict.fromkeys(flags))

    @property
    def priority(self) -> float:
        within = min((photograph.priority % 1 for photograph in self.shots), default=0.5)
        return (-1 if self.urgent else self.result.rank) + within


def worst(results: Iterable[Result]) -> Result:
    return min(results, key=lambda result: result.rank)


def _is_judged(photograph: Photograph) -> bool:
    return photograph.verdict.result in (Result.REFER, Result.CHECK, Result.ROUTINE)
