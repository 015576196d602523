"""An exam is one patient on one day. Its result is that of the worse eye."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import median

from fundusdesk.analysis.verdict import REFERABLE_GRADE, Result
from fundusdesk.clinic.eye_notes import EyeNote, Obstacle
from fundusdesk.clinic.flags import Flag, FlagCode
from fundusdesk.clinic.follow_up import Closure, Decision, FollowUp, Outcome, days_after
from fundusdesk.clinic.opinions import Role, Standing
from fundusdesk.clinic.patients import Patient, Person, is_described
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.programme import Programme
from fundusdesk.clinic.reviews import Review
from fundusdesk.models.card import ACUTE_FINDINGS

EYES = ("R", "L")

_COUNTER_DIGITS = 4
_MOST_SHOTS_OF_AN_EYE = 4  # more under an id that was guessed, and it may be a camera's or a site's
_UNEVEN_CUPS = 0.2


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
    notes: Mapping[str, EyeNote] = field(default_factory=dict)
    decisions: Mapping[Role, Decision] = field(default_factory=dict)
    closure: Closure | None = None
    programme: Programme = field(default_factory=Programme)
    superseded: bool = False
    """The patient has a later exam."""

    @property
    def person(self) -> Person:
        return self.patient.person

    def note(self, eye: str) -> EyeNote:
        return self.notes.get(eye, EyeNote())

    @property
    def has_obstacle(self) -> bool:
        """An eye could not be photographed. That makes an exam, even of no photographs."""
        return any(note.obstacle for note in self.notes.values())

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

    def fields(self, eye: str) -> list[Photograph]:
        """The shots that the eye is graded on, whatever its grade: all but the poor ones, unless
        no good one shows the macula. The macula's come first."""
        shots = sorted(self.of_eye(eye), key=lambda p: (p.analysis.verdict.disc_only, p.id))
        shots = [shot for shot in shots if shot.analysis.verdict.result is not Result.ERROR]
        good = [shot for shot in shots if _is_field(shot)]
        return good if any(not shot.analysis.verdict.disc_only for shot in good) else shots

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

    def cup_to_disc(self, eye: str) -> float | None:
        """The median over the eye's fields. A grader's corrected cup outranks the model's."""
        measured = [p for p in self.fields(eye) if p.outlines.cup_to_disc is not None]
        trusted = [p for p in measured if p.corrections.cup] or measured
        return median(p.outlines.cup_to_disc or 0 for p in trusted) if trusted else None

    @property
    def expected_eyes(self) -> list[str]:
        """An eye that is missing or artificial needs no photograph."""
        lacking = [eye for eye in EYES if self.note(eye).obstacle is Obstacle.NO_EYE]
        judged = [eye for eye in lacking if any(shot.judged for shot in self.of_eye(eye))]
        return [eye for eye in EYES if eye in judged or eye not in lacking] or list(EYES)

    @cached_property
    def result(self) -> Result:
        """That of the worse eye, unless a grader has chosen another outcome."""
        chosen = self.outcome is not self.proposed
        return self.outcome.result if chosen else self._result_of_eyes

    @property
    def urgent(self) -> bool:
        return self.outcome.is_urgent

    @cached_property
    def proposed(self) -> Outcome:
        """The outcome that the grades give, or the model's results where there are none."""
        if urgent := [shot.verdict for shot in self.shots if shot.verdict.urgent]:
            acute = any(name in ACUTE_FINDINGS for one in urgent for name in one.findings)
            return Outcome.EMERGENCY if acute else Outcome.URGENT
        if self._result_of_eyes is Result.UNGRADABLE:
            unseen = (e for e in self.expected_eyes if self.eye_result(e) is Result.UNGRADABLE)
            obstacles = [self.note(eye).obstacle for eye in unseen]
            hopeless = any(obstacle and not obstacle.worth_retaking for obstacle in obstacles)
            # The retake would answer this exam, and a grader's finding would go with it.
            found = any(
                shot.review.findings or (shot.judged and shot.verdict.findings)
                for shot in self.shots
                if shot.review.decided
            )
            return Outcome.CHECK if hopeless or found else Outcome.RETAKE
        if self._result_of_eyes is Result.CHECK:
            only_treated = not any(map(self.findings, (*EYES, "")))
            return Outcome.EARLY if only_treated else Outcome.CHECK
        return Outcome(self._result_of_eyes)

    @property
    def signs(self) -> tuple[str, ...]:
        """All that speaks against a routine recall, as codes. A grade includes those below it."""
        unseen = (eye for eye in self.expected_eyes if self.eye_result(eye) is Result.UNGRADABLE)
        signs = {f"{eye} unseen" for eye in unseen}
        for shot in (shot for eye in (*EYES, "") for shot in self.counted(eye)):
            grades = range(REFERABLE_GRADE, (shot.verdict.grade or 0) + 1)
            own = (*grades, *shot.verdict.findings, *["maculopathy"] * shot.review.maculopathy)
            signs |= {f"{shot.eye} {sign}" for sign in own}
        return tuple(sorted(signs))

    @property
    def outcome(self) -> Outcome:
        return self._decision.outcome if self._decision else self.proposed

    @cached_property
    def follow_up(self) -> FollowUp:
        decision, closure = self._decision, self.closure
        own = decision.days if decision else None
        days = self.programme.days(self.outcome) if own is None else own
        if closure and not closure.answers(self.outcome):
            closure = None
        due = days_after(self.day, days)
        if closure and closure.outcome is self.outcome:  # a later change of intervals is no matter
            due = closure.due
        return FollowUp(self.outcome, days, due, decision, closure)

    @property
    def owed(self) -> Outcome | None:
        """A later exam answers a recall or a retake. Only a person ends a referral."""
        outcome, _ = self.follow_up.owed or (None, "")
        return outcome if outcome and (outcome.is_referral or not self.superseded) else None

    @cached_property
    def standing(self) -> Standing:
        """Of its second opinion."""
        own = {photograph.opinions.standing for photograph in self._retinas}
        return next((standing for standing in Standing if standing in own), Standing.NOT_ASKED)

    @property
    def confirmed(self) -> bool:
        """A grader has decided every photograph that a result rests on."""
        if not self.graders:
            return False
        sides = ((self.deciding(eye), self.fields(eye)) for eye in (*EYES, ""))
        deciding = [
            photograph for photograph, fields in sides if photograph and photograph in fields
        ]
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
            FlagCode.MAYBE_A_COUNTER: bool(guessed) and _may_be_a_counter(self.person),
            FlagCode.LOST_PHOTOGRAPH: self.lost_photograph,
        }
        flags = [flag for photograph in self.photographs for flag in photograph.flags]
        cups = [round(cup, 2) for cup in map(self.cup_to_disc, EYES) if cup is not None]
        if cups and round(max(cups) - min(cups), 2) >= _UNEVEN_CUPS:
            flags.append(Flag(FlagCode.UNEVEN_CUPS, tuple(f"{cup:.2f}" for cup in cups)))
        return list(dict.fromkeys([*flags, *(Flag(code) for code, up in own.items() if up)]))

    @property
    def priority(self) -> float:
        within = min((photograph.priority % 1 for photograph in self.shots), default=0.5)
        return (-1 if self.urgent else self.result.rank) + within

    def without_reviews(self) -> "Exam":
        unreviewed = (photograph.with_only(Review()) for photograph in self.photographs)
        return replace(self, photographs=tuple(unreviewed), decisions={})

    def as_seen_by(self, role: Role) -> "Exam":
        """As it would be if only the grader in that role had spoken."""
        own = tuple(p.with_only(p.review_by(role)) for p in self.photographs)
        decision = self.decisions.get(role)
        return replace(self, photographs=own, decisions={Role.FIRST: decision} if decision else {})

    @cached_property
    def _result_of_eyes(self) -> Result:
        """Disease in a photograph of an unknown eye counts for the patient all the same."""
        unsided = (shot for shot in self.of_eye("") if shot.judged or shot.verdict.disc_only)
        eyes = map(self.eye_result, self.expected_eyes)
        return worst([*eyes, *(shot.weight for shot in unsided)])

    @cached_property
    def _decision(self) -> Decision | None:
        """Until a disagreement is settled, the most pressing outcome stands."""
        if not self.decisions:
            return None
        if self.standing in (Standing.NOT_ASKED, Standing.SETTLED):
            role = Role.SETTLEMENT if self.standing is Standing.SETTLED else Role.FIRST
            decision = self.decisions.get(role)
            return decision.under(self.proposed, self.signs) if decision else None
        roles = list(Role) if self.standing is Standing.DISPUTED else [Role.FIRST, Role.SECOND]
        first, *others = map(self.as_seen_by, roles)
        given = (view.follow_up for view in (first, *(o for o in others if o.confirmed)))
        decision = min(given, key=lambda f: (f.outcome.rank, f.days, not f.decision)).decision
        return decision.under(self.proposed) if decision else None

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


def _is_field(shot: Photograph) -> bool:
    model, opinions = shot.analysis.verdict, shot.opinions
    graded = any(r.grade is not None for r in (opinions.first, opinions.second))
    return graded or model.gradable or model.disc_only or model.result is Result.REFER


def _precedence(photograph: Photograph) -> tuple[bool, float, bool, bool]:
    return (
        not photograph.review.decided,
        photograph.priority,
        not photograph.may_clear,
        photograph.looks_like_other_eye,
    )


def _may_be_a_counter(person: Person | None) -> bool:
    """Cameras number their files so, which matters once the id is that of someone known."""
    if person is None or not is_described(person):
        return False
    return person.id.isdigit() and len(person.id) <= _COUNTER_DIGITS
