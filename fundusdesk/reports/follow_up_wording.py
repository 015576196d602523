"""Put outcomes, time frames and second opinions into the words that staff read."""

from fundusdesk.clinic.follow_up import Closure, Decision, FollowUp, Outcome, days_between
from fundusdesk.clinic.opinions import Role, Standing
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
    """Such as `Refer within 3 months, by 2024-05-31`."""
    outcome = follow_up.outcome
    return (
        f"{OUTCOME_NAMES[outcome]} {time_frame_text(outcome, follow_up.days)}, by {follow_up.due}"
    )


def lateness_text(due: str, today: str) -> str:
    late = days_between(due, today)
    days = f"{abs(late):,} day{'s' * (abs(late) > 1)}"
    return f"{days} overdue" if late > 0 else f"{days} left" if late else "Due today"


def closure_text(closure: Closure) -> str:
    recall = f" Screening again by {closure.recall}." * bool(closure.recall)
    return f"{'Seen' if closure.seen else 'Closed'} on {closure.day}.{recall}"


def decision_text(decision: Decision) -> str:
    frame = "" if decision.days is None else f" {time_frame_text(decision.outcome, decision.days)}"
    remark = f" For the GP: {decision.remark}" * bool(decision.remark)
    return f"{OUTCOME_NAMES[decision.outcome]}{frame}.{remark}"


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
