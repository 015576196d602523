"""An exam is one patient on one day. Its result is that of the worse eye."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.flags import Flag, FlagCode
from fundusdesk.clinic.patients import Patient, Person, is_described
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.reviews import Review

EYES = ("R", "L")

_MOST_SHOTS_OF_AN_EYE = 4  # more under an id that was guessed, and it may be a camera's or a site's


@dataclass(frozen=True)
class Exam:
    id: int
    patient: Patient
    day: str
    photographs: tuple[Photograph, ...]
    has_namesake: bool = False
    """Another patient with this id has an exam on this day."""
    lost_photograph: bool = False
    """One was renamed to another patient, and nobody has confirmed that yet."""

    @property
    def person(self) -> Person:
        return self.patient.person

    @cached_property
    def shots(self) -> list[Photograph]:
        """Each shot once, however many files hold it: the graded file, or else the worst."""
        shots: dict[int, Photograph] = {}
        for photograph in sorted(self._retinas, key=_precedence):
            shots.setdefault(photograph.shot, photograph)
        # A picture that is labelled as both eyes speaks for one: the worse, or the one it looks.
        eyes: dict[int | None, str] = {}
        for shot in sorted(shots.values(), key=lambda p: (p.priority // 1, p.looks_like_other_eye)):
            doubled = shot.picture in self._pictures_of_both_eyes
            if doubled and shot.eye and eyes.setdefault(shot.picture, shot.eye) != shot.eye:
                del shots[shot.shot]
        return sorted(shots.values(), key=lambda photograph: photograph.priority)

    def of_eye(self, eye: str) -> list[Photograph]:
        """Worst first."""
        return [photograph for photograph in self.shots if photograph.eye == eye]

    def counted(self, eye: str) -> list[Photograph]:
        """The shots whose findings are the eye's. A gradable retake clears a poor shot."""
        shots = self.of_eye(eye)
        if not any(shot.judged for shot in shots):
            return shots
        return [shot for shot in shots if shot.judged or shot.verdict.disc_only]

    def deciding(self, eye: str) -> Photograph | None:
        """The photograph that gives the eye its result."""
        shots = self.of_eye(eye)
        if self.eye_result(eye) is Result.UNGRADABLE:
            return next(iter(shots), None)
        return min(self.counted(eye), key=lambda shot: (shot.weight.rank, not shot.judged))

    def eye_result(self, eye: str) -> Result:
        counted = self.counted(eye)
        weights = [shot.weight for shot in counted]
        cleared = any(shot.may_clear for shot in counted)
        return worst(weights) if cleared or Result.REFER in weights else Result.UNGRADABLE

    def findings(self, eye: str) -> list[str]:
        found = (name for shot in self.counted(eye) for name in shot.verdict.findings)
        return list(dict.fromkeys(found))

    @cached_property
    def result(self) -> Result:
        """Disease in a photograph of an unknown eye counts for the patient all the same."""
        unsided = (shot for shot in self.of_eye("") if shot.judged or shot.verdict.disc_only)
        return worst([*map(self.eye_result, EYES), *(shot.weight for shot in unsided)])

    @property
    def urgent(self) -> bool:
        return any(photograph.verdict.urgent for photograph in self.shots)

    @property
    def confirmed(self) -> bool:
        """A grader has decided every photograph that a result rests on."""
        if not self.graders:
            return False
        deciding = [photograph for eye in (*EYES, "") if (photograph := self.deciding(eye))]
        rested_on = [*deciding, *(s for s in self.shots if s.judged or s.verdict.disc_only)]
        return all(photograph.review.decided for photograph in rested_on)

    @property
    def graders(self) -> list[str]:
        return sorted({p.review.grader for p in self.shots if p.review.decided})

    @property
    def flags(self) -> list[Flag]:
        named = [p for p in self._retinas if p.rests_on_name and not p.twin_of]
        guessed = Counter(shot.eye for shot in named if not shot.evidence.name.ruled)
        places = {shot.evidence.place for shot in named}
        own = {
            FlagCode.NAMESAKE: self.has_namesake,
            FlagCode.BOTH_EYES: bool(self._pictures_of_both_eyes),
            FlagCode.SCATTERED: max(len(places), len(self._unvouched_studies)) > 1,
            FlagCode.CROWDED: max(guessed.values(), default=0) > _MOST_SHOTS_OF_AN_EYE,
            FlagCode.LOST_PHOTOGRAPH: self.lost_photograph,
        }
        flags = [flag for photograph in self.photographs for flag in photograph.flags]
        return list(dict.fromkeys([*flags, *(Flag(code) for code, up in own.items() if up)]))

    @property
    def priority(self) -> float:
        within = min((photograph.priority % 1 for photograph in self.shots), default=0.5)
        return (-1 if self.urgent else self.result.rank) + within

    def without_reviews(self) -> "Exam":
        unreviewed = (replace(photograph, review=Review()) for photograph in self.photographs)
        return replace(self, photographs=tuple(unreviewed))

    @property
    def _retinas(self) -> list[Photograph]:
        return [p for p in self.photographs if p.verdict.result is not Result.NOT_FUNDUS]

    @property
    def _unvouched_studies(self) -> set[str]:
        """Those in which no name or birth date bears the id out."""
        claims = (photograph.claim for photograph in self.photographs)
        return {c.study for c in claims if c and c.study and not is_described(c.person)}

    @cached_property
    def _pictures_of_both_eyes(self) -> set[int | None]:
        right, left = ({p.picture for p in self._retinas if p.eye == eye} for eye in EYES)
        return (right & left) - {None}


def worst(results: Iterable[Result]) -> Result:
    return min(results, key=lambda result: result.rank)


def _precedence(photograph: Photograph) -> tuple[bool, float, bool, bool]:
    return (
        not photograph.review.decided,
        photograph.priority,
        not photograph.may_clear,
        photograph.looks_like_other_eye,
    )
