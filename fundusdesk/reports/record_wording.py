"""Put what is on record into words: the verdict that stands, flags, eyes and history."""

from collections.abc import Iterable
from dataclasses import replace

from fundusdesk.analysis.reasons import Code, Reason
from fundusdesk.analysis.verdict import Result, Verdict
from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.clinic.flags import Flag, FlagCode
from fundusdesk.clinic.history import Action, Change, State
from fundusdesk.clinic.opinions import Role
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.reviews import Review
from fundusdesk.clinic.whose import Source
from fundusdesk.reports.follow_up_wording import (
    OUTCOME_NAMES,
    ROLE_NAMES,
    STANDING_NAMES,
    closure_text,
    decision_text,
)
from fundusdesk.reports.outline_wording import disc_text, lesions_text
from fundusdesk.reports.wording import GRADE_NAMES, name_findings, reason_text, reasons_text
from fundusdesk.storage.listing import Tray

EYE_NAMES = {"R": "Right eye", "L": "Left eye", "": "Eye unknown"}

_SOURCES = {
    Source.WORD: "it was given to {}",
    Source.TAGS: "its DICOM tags say {}",
    Source.SEAT: "{} was seated",
    Source.NAME: "its name says {}",
    Source.FORMER_NAME: "an earlier name said {}",
}
_FLAGS = {
    FlagCode.REPLACED: "Another photograph was saved over its file.",
    FlagCode.UNDER_TWO_PATIENTS: "The same photograph is filed under another patient.",
    FlagCode.EYE_AGAINST_NAME: "Tagged as a {}, but named as a {}.",
    FlagCode.EYE_AGAINST_LOOK: "Labelled as a {}, but it looks like a {}.",
    FlagCode.NAMESAKE: "Another exam has this id on this day. They were not merged.",
    FlagCode.BOTH_EYES: "One photograph is labelled as both eyes. It counts for one.",
    FlagCode.SCATTERED: "Only the id joins its photographs, from different folders or studies.",
    FlagCode.MAYBE_A_COUNTER: "This id was guessed from a file's name, where it could be the "
    "camera's counter. Are these this patient's eyes?",
    FlagCode.CROWDED: "Many shots share an id guessed from their names. Is it one patient's?",
    FlagCode.LOST_PHOTOGRAPH: "One of its photographs was renamed to another patient.",
    FlagCode.UNEVEN_CUPS: "The eyes' cups differ, which can be a sign of glaucoma: "
    "the cup-to-disc ratio is {} on the right and {} on the left.",
}
_ACTIONS = {
    Action.EYE_SET: "set the eye",
    Action.REPLACED: "found the file replaced",
    Action.SETTINGS_CHANGED: "changed the clinic's settings",
    Action.OUTLINES_CORRECTED: "corrected the outlines",
    Action.SECOND_OPINION: "second opinion",
    Action.DECIDED: "chose the outcome",
    Action.FOLLOWED_UP: "followed up",
    Action.RESTORED: "restored a backup",
}


def photograph_reason(photograph: Photograph) -> str:
    """Why it has the result that stands: the grader's word if there is one, else the model's."""
    review, model, verdict = photograph.review, photograph.analysis.verdict, photograph.verdict
    if not review.decided:
        added = _added(review, model)
        return reason_text(model) + (f" The grader adds {name_findings(added)}." if added else "")
    said = [
        *([] if review.grade is None else [f"{GRADE_NAMES[review.grade]} (grade {review.grade})"]),
        *["maculopathy"] * review.maculopathy,
        *["treated or stable"] * review.treated,
        *["ungradable, retake it or refer"] * review.ungradable,
    ]
    sentences = [f"Grader: {'; '.join(said)}."]
    if verdict.findings:
        signs = [Reason(Code.SIGNS, verdict.findings)]
        if review.findings is None:  # the grader has left the model's as they were
            own = [reason for reason in model.reasons if reason.code in (Code.SIGNS, Code.POSSIBLE)]
            text = reasons_text(own or signs)
            sentences.append(f"Model: {text[0].lower()}{text[1:]}")
        else:
            sentences.append(reasons_text(signs))
    if verdict.disc_only and not photograph.judged:
        sentences.append(reasons_text([Reason(Code.DISC_ONLY)]))
    return " ".join(sentences)


def eye_text(photograph: Photograph) -> str:
    estimated = photograph.eye != photograph.labelled_eye
    return EYE_NAMES[photograph.eye] + " (estimated)" * estimated


def exam_eye_text(exam: Exam, eye: str) -> str:
    photograph = exam.deciding(eye)
    return eye_text(photograph) if photograph else EYE_NAMES[eye]


def eye_reason(exam: Exam, eye: str) -> str:
    photograph = exam.deciding(eye)
    if photograph is None:
        obstacle = exam.note(eye).obstacle
        return f"Not photographed. {obstacle.label}." if obstacle else "No photograph."
    verdict, sentences = photograph.verdict, [photograph_reason(photograph)]
    cleared = exam.eye_result(eye) is not Result.UNGRADABLE
    if photograph.judged and not cleared:
        sentences.insert(0, "It cannot clear the eye until someone confirms whose it is.")
    elif cleared and not photograph.judged:
        sentences = [f"A view of the disc shows {name_findings(verdict.findings)}."]
    if more := [name for name in exam.findings(eye) if name not in verdict.findings]:
        sentences.append(f"Another photograph shows {name_findings(more)}.")
    return " ".join(sentences)


def exam_reason(exam: Exam) -> str:
    eyes = [*EYES, *([""] if exam.of_eye("") else [])]
    sentences = [f"{exam_eye_text(exam, eye)}: {eye_reason(exam, eye)}" for eye in eyes]
    if exam.outcome is not exam.proposed:
        sentences.append(f"A grader chose the outcome: {OUTCOME_NAMES[exam.outcome].lower()}.")
    return " ".join(sentences)


def flag_texts(flags: Iterable[Flag], *, anonymous: bool = False) -> list[str]:
    """A sentence for each. `anonymous` leaves out whom a conflict is between."""
    return list(dict.fromkeys(_flag_text(flag, anonymous) for flag in flags))


def tray_text(tray: Tray) -> str:
    """Such as `Photographs without a patient: 3. The worst is urgent.` Blank for an empty tray."""
    if tray.worst is None:
        return ""
    counts = (("without a patient", tray.unfiled), ("whose patient is in doubt", tray.in_doubt))
    sentences = [f"Photographs {which}: {count:,}." for which, count in counts if count]
    worst = "urgent" if tray.urgent else tray.worst.label.lower()
    return " ".join([*sentences, f"The worst result among them is {worst}."])


def change_texts(change: Change, photograph: Photograph | None) -> tuple[str, str, str]:
    """What was done, and the state before and after."""
    before, after = (
        _state_text(change.action, state, photograph) for state in (change.before, change.after)
    )
    role = change.after.role
    capacity = f" ({ROLE_NAMES[role].lower()})" * (role is not Role.FIRST)
    return _ACTIONS.get(change.action, change.action) + capacity, before, after


def _added(review: Review, model: Verdict) -> list[str]:
    return [*["maculopathy"] * review.maculopathy, *review.added_to(model)]


def _flag_text(flag: Flag, anonymous: bool) -> str:
    if flag.code is not FlagCode.CONFLICT:
        return _FLAGS[flag.code].format(*(EYE_NAMES.get(one, one).lower() for one in flag.values))
    if anonymous:
        return "It is in doubt whose photograph this is."
    sides = zip(flag.values[::2], flag.values[1::2], strict=True)
    claim, rival = (_SOURCES[Source(source)].format(whom or "nobody") for source, whom in sides)
    return f"Conflict: {claim}, but {rival}."


def _state_text(action: Action, state: State, photograph: Photograph | None) -> str:
    if state.text:
        return state.text
    if state.standing:
        return STANDING_NAMES[state.standing]
    if action is Action.DECIDED:
        return decision_text(state.decision) if state.decision else "As the grades give."
    if action is Action.FOLLOWED_UP:
        return (
            f"{closure_text(state.closure)} {state.closure.note}".strip()
            if state.closure
            else "Open."
        )
    if photograph and state.review:
        graded = state.review.decided or _added(state.review, photograph.analysis.verdict)
        then = photograph.with_only(state.review)
        judged = photograph_reason(then) if graded else "Not graded."
        return f"{judged} Note: {state.review.note}" if state.review.note else judged
    if photograph and state.corrections is not None:
        outlines = replace(photograph, corrections=state.corrections).outlines
        return f"{lesions_text(outlines)} {disc_text(outlines)}".strip()
    if action is Action.EYE_SET:
        return EYE_NAMES[state.eye]
    if action not in (Action.ASSIGNED, Action.REFILED, Action.CORRECTED):
        return reasons_text(state.reasons)
    whom = "a patient who was deleted" if state.erased else "nobody"
    if state.patient:
        whom = f"{state.patient.person} {state.patient.person.birth_date}".strip()
    return ", ".join(filter(None, [whom, state.day, state.eye and EYE_NAMES[state.eye].lower()]))
