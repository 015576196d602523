"""Put outcomes, time frames and second opinions into the words that staff read."""

from fundusdesk.analysis.reasons import Code
from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.follow_up import Closure, Decision, FollowUp, Outcome, days_between
from fundusdesk.clinic.grades import opinions_of
from fundusdesk.clinic.opinions import Role, Standing
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.reviews import Review
from fundusdesk.reports.wording import GRADE_NAMES, name_findings

OUTCOME_NAMES = {
    Outcome.EMERGENCY: "Refer at once",
    Outcome.URGENT: "Refer urgently",
    Outcome.REFER: "Refer",
    Outcome.RETAKE: "Retake",
    Outcome.CHECK: "Eye examination",
    Outcome.EARLY: "Early recall",
    Outcome.ROUTINE: "Routine recall",
}
ROLE_NAMES = {Role.FIRST: "First grade", Role.SECOND: "Second opinion", Role.SETTLEMENT: "Settled"}
STANDING_NAMES = {
    Standing.AWAITED: "Awaits a second opinion",
    Standing.DISPUTED: "The graders disagree",
    Standing.SETTLED: "A disagreement was settled",
    Standing.AGREED: "Two graders agree",
    Standing.NOT_ASKED: "No second opinion",
}

_SIDES = (("Right", "R"), ("Left", "L"), ("Eye unknown", ""))
_UNITS = (("year", 365), ("month", 365 / 12), ("week", 7), ("day", 1))


def span_text(days: int) -> str:
    """In the largest unit that is right to the day, such as `6 months` for 182."""
    for unit, length in _UNITS:
        if (count := round(days / length)) and abs(count * length - days) < 1:
            return f"{count} {unit}{'s' * (count > 1)}"
    return "0 days"


def time_frame_text(outcome: Outcome, days: int) -> str:
    if not days:
        return "the same day"
    recall = outcome in (Outcome.EARLY, Outcome.ROUTINE)
    return f"{'in' if recall else 'within'} {span_text(days)}"


def follow_up_text(follow_up: FollowUp) -> str:
    """Such as `Refer within 3 months, by 31 May 2024`."""
    outcome = follow_up.outcome
    span = time_frame_text(outcome, follow_up.days)
    return f"{OUTCOME_NAMES[outcome]} {span}, by {spelled(follow_up.due)}"


def follow_up_state_text(exam: Exam, today: str) -> str:
    """Blank while it is open and in time."""
    follow_up = exam.follow_up
    if follow_up.closure:
        return closure_text(follow_up.closure)
    if exam.superseded and not follow_up.outcome.is_referral:
        return "The patient has been back since."
    return f"{lateness_text(follow_up.due, today)}." * (follow_up.due <= today)


def lateness_text(due: str, today: str) -> str:
    late = days_between(due, today)
    days = f"{abs(late):,} day{'s' * (abs(late) > 1)}"
    return f"{days} overdue" if late > 0 else f"{days} left" if late else "Due today"


def closure_text(closure: Closure) -> str:
    recall = f" Screening again by {spelled(closure.recall)}." * bool(closure.recall)
    return f"{_ending_text(closure)}.{recall}"


def _ending_text(closure: Closure, *, dated: bool = True) -> str:
    return ("Seen" if closure.seen else "Closed") + f" on {spelled(closure.day)}" * dated


def decision_text(decision: Decision) -> str:
    frame = "" if decision.days is None else f" {time_frame_text(decision.outcome, decision.days)}"
    remark = f" For the GP: {decision.remark}" * bool(decision.remark)
    return f"{OUTCOME_NAMES[decision.outcome]}{frame}.{remark}"


def opinions_text(exam: Exam) -> str:
    """How far its grading has come, and by whom."""
    if not exam.confirmed:
        return "Not yet graded" if exam.shots else "No photographs"
    given = [(" and ".join(opinion.graders), opinion.outcome) for opinion in opinions_of(exam)]
    names = [who for who, _ in given]
    match exam.standing:
        case Standing.AWAITED if names:
            return f"Graded by {names[0]}, and awaits a second opinion"
        case Standing.DISPUTED:
            sides = "; ".join(f"{who}: {OUTCOME_NAMES[outcome].lower()}" for who, outcome in given)
            return f"To settle. {sides}"
        case Standing.AGREED:
            return f"Graded by {' and by '.join(names)}, who agree"
        case Standing.SETTLED if names:
            return f"Settled by {names[-1]}"
    return f"Graded by {', '.join(exam.graders)}"


def owed_text(exam: Exam, *, anonymous: bool = False) -> str:
    """In a few words, what lies behind the follow-up that is owed."""
    if closure := exam.follow_up.closure:
        return f"{_ending_text(closure, dated=not anonymous)}."
    return _grades_text(exam)


def last_exam_text(exam: Exam) -> str:
    follow_up = exam.follow_up
    closure, outcome = follow_up.closure, follow_up.outcome
    state = f"{_ending_text(closure)}." if closure else "Still open." * outcome.is_referral
    last = f"Last exam {spelled(exam.day)}: {OUTCOME_NAMES[outcome]}."
    return " ".join(filter(None, [last, _grades_text(exam), state]))


def _grades_text(exam: Exam) -> str:
    eyes = {side: text for side, eye in _SIDES if (text := _eye_text(exam, eye))}
    if "Right" in eyes and eyes["Right"] == eyes.get("Left"):
        del eyes["Right"]
        eyes = {"Both eyes": eyes.pop("Left"), **eyes}
    return " ".join(
        [
            *["Not yet graded."] * (bool(exam.shots) and not exam.confirmed),
            *(f"{side}: {text}." for side, text in eyes.items()),
            *["A grader chose this outcome."] * (exam.outcome is not exam.proposed),
            *[f"{STANDING_NAMES[exam.standing]}."] * exam.standing.is_open,
        ]
    )


def _eye_text(exam: Exam, eye: str) -> str:
    """Blank if there is nothing to say."""
    counted, said = exam.counted(eye), []
    if eye in exam.expected_eyes and exam.eye_result(eye) is Result.UNGRADABLE:
        obstacle = exam.note(eye).obstacle
        said.append(
            obstacle.label.lower() if obstacle else "ungradable" if counted else "not taken"
        )
    elif grade := max((shot.verdict.grade or 0 for shot in counted if shot.judged), default=0):
        unnamed = any(r.code is Code.DR_POSSIBLE for s in counted for r in s.verdict.reasons)
        said.append("possible DR" if unnamed and not exam.confirmed else GRADE_NAMES[grade])
    said += ["maculopathy"] * any(shot.review.maculopathy for shot in counted)
    return ", ".join([*said, *(_finding_text(counted, name) for name in exam.findings(eye))])


def _finding_text(shots: list[Photograph], name: str) -> str:
    """One that no grader has named must not read as theirs, nor as surer than it is."""
    text = name_findings([name])
    if any(name in (shot.review.findings or ()) for shot in shots):
        return text
    reasons = (reason for shot in shots for reason in shot.verdict.reasons)
    sure = any(reason.code is Code.SIGNS and name in reason.values for reason in reasons)
    graded = any(shot.review.decided for shot in shots)
    return "possible " * (not sure) + text + " (model)" * graded


def review_text(review: Review) -> str:
    """Only what the grader said, such as `moderate DR (grade 2); maculopathy`."""
    return "; ".join(
        [
            *(
                []
                if review.grade is None
                else [f"{GRADE_NAMES[review.grade]} (grade {review.grade})"]
            ),
            *["ungradable"] * review.ungradable,
            *["maculopathy"] * review.maculopathy,
            *["treated or stable"] * review.treated,
            *([name_findings(review.findings)] if review.findings else []),
        ]
    )
