"""The letter to the patient: the result in plain words, what to do, and by when."""

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.clinic.eye_notes import Obstacle
from fundusdesk.clinic.follow_up import Outcome, days_after
from fundusdesk.clinic.levels import level_of
from fundusdesk.clinic.opinions import Standing
from fundusdesk.reports.follow_up_wording import time_frame_text
from fundusdesk.reports.letter import Block, Callout, Case, Grid, Letter, Paragraph, Row
from fundusdesk.reports.plain_words import signs_text
from fundusdesk.reports.statements import statements_of

_DAYS_TO_HEAR = 28
_EYES = {"R": "right eye", "L": "left eye"}
_HEADINGS = {
    Outcome.EMERGENCY: "You need to see an eye doctor at once",
    Outcome.URGENT: "You need to see an eye doctor urgently",
    Outcome.REFER: "You need to see an eye doctor",
    Outcome.RETAKE: "We need to take your photographs again",
    Outcome.CHECK: "You need an eye examination",
    Outcome.EARLY: "We want to see you again sooner than usual",
    Outcome.ROUTINE: "Please come to your next screening",
}
_STEPS = {
    Outcome.EMERGENCY: "Go to an emergency eye service or a hospital's emergency department today. "
    "Take this letter with you.",
    Outcome.URGENT: "Contact your own doctor (GP) today, so that an eye doctor sees you {}.",
    Outcome.REFER: "Contact your own doctor (GP) now, so that an eye doctor sees you {}.",
    Outcome.RETAKE: "Contact us to have new photographs taken {}.",
    Outcome.CHECK: "Ask an optometrist or your own doctor (GP) to have your eyes examined {}.",
    Outcome.EARLY: "Come for your next screening {}.",
    Outcome.ROUTINE: "Come for your next screening {}.",
}
_READERS = {
    Standing.NOT_ASKED: "a trained person (a grader) checked them.",
    Standing.AGREED: "two trained people (graders) checked them, and agreed.",
    Standing.SETTLED: "trained people (graders) checked them. Where they differed, the "
    "photographs were looked at again to decide.",
    Standing.AWAITED: "a trained person (a grader) checked them. A second grader has yet to look, "
    "so the result may change.",
    Standing.DISPUTED: "two trained people (graders) checked them. They do not yet agree, so the "
    "result may change. Until then we go by the more cautious view.",
}
_WARNING = (
    "Do not wait for an appointment if your sight suddenly gets worse, or if you get flashes, new "
    "floaters, a shadow over your sight or a painful eye. Get medical help the same day."
)
_SMALL_PRINT = (
    "Screening cannot find every eye problem, and does not replace your usual eye tests. "
    "The computer program is a screening aid for research use, not a certified medical device."
)


def patient_letter(case: Case) -> Letter:
    exam = case.exam
    eyes = {eye: f"Your {name}" for eye, name in _EYES.items()} | {"": "One of your eyes"}
    rows = (Row(title, (text,)) for eye, title in eyes.items() if (text := _eye_text(exam, eye)))
    blocks: list[Block] = [
        Paragraph("Thank you for coming to your eye screening. This is your result."),
        Callout(*_headline(exam), _what_to_do(case)),
        *[Paragraph(advice) for advice in [_advice(case)] if advice],
        Grid((), tuple(rows)),
        *[Paragraph(text, "Who read your photographs") for text in [_readers(exam)] if text],
        Paragraph(_WARNING, "If your sight changes"),
    ]
    if case.clinic.contact:
        blocks.append(Paragraph("If you have questions, our details are at the top of this page."))
    to = f"Dear {'patient' if case.pseudonym else _greeted(exam.person.name)},"
    title = "Your eye screening result"
    return Letter(case, title, to, tuple(blocks), _SMALL_PRINT, large_print=True)


def _greeted(name: str) -> str:
    """`Doe, Jane` is Jane Doe."""
    family, _, given = name.partition(", ")
    return f"{given} {family}".strip() or "patient"


def _unseen(exam: Exam) -> list[str]:
    return [eye for eye in exam.expected_eyes if exam.eye_result(eye) is Result.UNGRADABLE]


def _is_open(exam: Exam) -> bool:
    """Something that is still to be decided could make the result worse."""
    return exam.standing.is_open or any(photograph.in_doubt for photograph in exam.photographs)


def _may_reassure(exam: Exam) -> bool:
    """A grader may choose a routine recall although an eye is diseased or was not seen."""
    return exam.outcome is exam.proposed is Outcome.ROUTINE and not _is_open(exam)


def _headline(exam: Exam) -> tuple[str, str]:
    """Its tone and its words."""
    outcome = exam.outcome
    if _may_reassure(exam):
        if not exam.confirmed:
            return "muted", "Provisional: the computer program found no need for an eye doctor"
        if any(level_of(exam, eye) == 1 for eye in (*EYES, "")):
            return outcome.result, "There are early changes, but you do not need an eye doctor now"
        return outcome.result, "You do not need to see an eye doctor now"
    if outcome.kind == "recall" and (unseen := _unseen(exam)):
        which = "eyes" if unseen[1:] else _EYES[unseen[0]]
        return Result.UNGRADABLE, f"We could not check your {which}"
    if outcome.kind == "recall" and _is_open(exam):
        return "muted", "Your result is not final yet"
    if outcome.is_referral and (closure := exam.follow_up.closure) and closure.seen:
        return "muted", "We asked you to have your eyes looked at"
    if outcome is Outcome.RETAKE and not exam.shots:
        return outcome.result, "We still need to photograph your eyes"
    return "muted" if outcome is Outcome.ROUTINE else outcome.result, _HEADINGS[outcome]


def _what_to_do(case: Case) -> str:
    exam, follow_up = case.exam, case.exam.follow_up
    outcome = follow_up.outcome
    if closure := follow_up.closure:
        ended = "you were seen" if closure.seen else "this was closed without a visit"
        again = f" Come for your next screening{case.dated('by', closure.recall)}."
        known = f"Our records show that {ended}{case.dated('on', closure.day)}."
        return f"{known} If that is wrong, contact us now.{again * bool(closure.recall)}"
    if not exam.owed:
        return "You have been screened again since. Please go by your newer letter."
    if case.pseudonym:
        when = time_frame_text(outcome, follow_up.days)
    elif follow_up.due < case.today:
        when = f"as soon as possible: this was due{case.dated('by', follow_up.due)}"
    else:
        when = case.dated("by", follow_up.due).strip()
    steps = [_STEPS[outcome].format(when)]
    if outcome.is_referral:
        steps.append("Do this even if your sight seems fine.")
    elif outcome.kind == "recall" and _unseen(exam):
        steps.append("Before then, ask us or an optometrist about an eye examination.")
    if _is_open(exam) and outcome.kind == "recall":
        heard = case.dated("by", days_after(case.today, _DAYS_TO_HEAR)) or " within 4 weeks"
        waiting = f"Contact us if you have not had your final result{heard}."
        steps[0] = f"{waiting} Unless we tell you otherwise, {steps[0][0].lower()}{steps[0][1:]}"
    return " ".join(steps)


def _advice(case: Case) -> str:
    """The clinic's own words, where they are true of this exam."""
    exam = case.exam
    usual = exam.outcome is exam.proposed and exam.result is exam.outcome.result
    fitting = usual and exam.outcome is not Outcome.EARLY
    if not (fitting and exam.owed) or exam.follow_up.closure:
        return ""
    if exam.outcome is Outcome.ROUTINE and not _may_reassure(exam):
        return ""
    return case.clinic.advice_for("urgent" if exam.urgent else exam.result)


def _eye_text(exam: Exam, eye: str) -> str:
    statements = statements_of(exam, eye)
    grader = "A grader" if exam.standing is not Standing.NOT_ASKED else "The grader"
    signs = " ".join(filter(None, (signs_text(statement, grader) for statement in statements)))
    if not eye:
        return signs
    if eye not in exam.expected_eyes:
        return "This eye does not need screening."
    if eye in _unseen(exam):
        return f"We could not check this eye. {_why_unseen(exam, eye)} {signs}".strip()
    if signs:
        return signs
    if _is_open(exam):
        return "The result for this eye is not final yet."
    if _unseen(exam) or exam.outcome.rank < exam.proposed.rank or _unsided_signs(exam):
        return "This eye was checked. You still need to take the step above."
    graded = any(statement.author for statement in statements)
    who = f"{grader} saw" if graded else "The computer program found"
    return f"{who} no signs of the diseases that we screen for."


def _unsided_signs(exam: Exam) -> bool:
    """They could be in either eye."""
    return bool(_eye_text(exam, ""))


def _why_unseen(exam: Exam, eye: str) -> str:
    shots, obstacle = exam.of_eye(eye), exam.note(eye).obstacle
    if any(shot.judged for shot in shots):
        return "We are still making sure that its photograph is yours."
    if obstacle and obstacle is not Obstacle.OTHER:
        return f"{obstacle.label}."
    return "The photographs did not show enough of it." if shots else "We have no photograph of it."


def _readers(exam: Exam) -> str:
    if not exam.shots:
        return ""
    if exam.confirmed or exam.standing.is_open:
        return f"A computer program read your photographs, and {_READERS[exam.standing]}"
    which = "all of them" if exam.graders else "them"
    return (
        f"A computer program read your photographs. A trained person (a grader) has not yet "
        f"checked {which}, so this result is provisional and may change."
    )
