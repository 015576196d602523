"""The letter to the GP: what is asked and by when, each eye's findings, and the pictures."""

from collections.abc import Callable, Iterator

from fundusdesk import NOTICE, __version__
from fundusdesk.analysis.reasons import Code
from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.clinic.grades import opinions_of
from fundusdesk.clinic.opinions import Standing
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.reports.follow_up_wording import OUTCOME_NAMES, review_text, time_frame_text
from fundusdesk.reports.letter import Block, Callout, Case, Grid, Letter, Paragraph, Pictures, Row
from fundusdesk.reports.model_names import model_title
from fundusdesk.reports.outline_wording import lesions_text
from fundusdesk.reports.record_wording import exam_eye_text, flag_texts
from fundusdesk.reports.statements import Grader, statements_of
from fundusdesk.reports.wording import name_findings, reasons_text

_REQUESTS = {
    Outcome.EMERGENCY: "Please have the patient seen by an emergency eye service",
    Outcome.URGENT: "Please have the patient seen urgently by an ophthalmologist",
    Outcome.REFER: "Please have the patient seen by an ophthalmologist",
    Outcome.CHECK: "Please arrange an eye examination",
    Outcome.RETAKE: "The patient is asked to come back for new photographs",
    Outcome.EARLY: "The patient is due for screening again, sooner than usual,",
    Outcome.ROUTINE: "The patient is due for screening again",
}
_STANDINGS = {
    Standing.AWAITED: "PROVISIONAL: it awaits a second opinion.",
    Standing.DISPUTED: "PROVISIONAL: the graders disagree. Until that is settled, the worse grade "
    "stands.",
    Standing.SETTLED: "The graders disagreed, and that has been settled.",
    Standing.AGREED: "Two graders agree.",
    Standing.NOT_ASKED: "Confirmed by a grader.",
}


def gp_letter(case: Case) -> Letter:
    exam = case.exam
    eyes = [*EYES, *[""] * bool(exam.of_eye(""))]
    header = tuple(exam_eye_text(exam, eye) for eye in eyes)
    blocks: list[Block] = [_outcome(case), *_remarks(case), Grid(header, tuple(_rows(case, eyes)))]
    if pictured(exam):
        blocks.append(Pictures(tuple(zip(header, map(exam.deciding, eyes), strict=True))))
    used = (photograph.analysis.model for photograph in exam.photographs)
    models = ", ".join(sorted({f"{model_title(one.name)} {one.digest[:8]}" for one in used}))
    made = f"Model: {models}. " * bool(models) + f"FundusDesk {__version__}."
    scale = "DR is diabetic retinopathy, graded 0 to 4 on the ICDR scale."
    if any(is_outlined(shown) and shown.outlines.fovea for shown in pictured(exam)):
        scale += " The dashed ring lies one disc width from the fovea."
    to = "" if case.pseudonym else f"To {case.gp or 'the patient’s GP'}"
    return Letter(case, "Retinal screening report", to, tuple(blocks), f"{scale} {made} {NOTICE}")


def pictured(exam: Exam) -> list[Photograph]:
    """Those that the letter shows."""
    return list(filter(None, map(exam.deciding, (*EYES, ""))))


def is_outlined(photograph: Photograph) -> bool:
    """What the model outlines on an ungradable photograph is no evidence, and is not printed."""
    return photograph.judged or photograph.verdict.disc_only


def _outcome(case: Case) -> Callout:
    exam, follow_up = case.exam, case.exam.follow_up
    outcome, closure = follow_up.outcome, follow_up.closure
    heading = f"{OUTCOME_NAMES[outcome]} {time_frame_text(outcome, follow_up.days)}"
    if closure:
        ended = "The patient was seen" if closure.seen else "This was closed without a visit"
        again = f" Screening is due again{case.dated('by', closure.recall)}." * bool(closure.recall)
        request = f"{ended}{case.dated('on', closure.day)}.{again}"
    elif not exam.owed:
        request = "The patient has been screened again since."
    else:
        request = f"{_REQUESTS[outcome]}{case.dated('by', follow_up.due)}".rstrip(",") + "."
    unseen = [eye for eye in exam.expected_eyes if exam.eye_result(eye) is Result.UNGRADABLE]
    sentences = [request, "Not every eye could be assessed." * bool(unseen), _basis(case)]
    final = exam.confirmed and not (unseen or exam.standing.is_open)
    tone = "muted" if outcome is Outcome.ROUTINE and not final else outcome.result
    return Callout(tone, heading, " ".join(filter(None, sentences)))


def _basis(case: Case) -> str:
    """Whose the outcome is."""
    exam, decision = case.exam, case.exam.follow_up.decision
    sentences = []
    if decision and (decision.outcome is not decision.instead_of or decision.days is not None):
        chosen = "time frame" if decision.outcome is decision.instead_of else "outcome"
        who = decision.grader if decision.grader and not case.pseudonym else "A grader"
        sentences.append(f"{who} chose this {chosen}.")
    if exam.confirmed or exam.standing.is_open:
        sentences.append(_STANDINGS[exam.standing])
    elif exam.shots:
        whose = "in part the model's" if exam.graders else "the model's"
        sentences.append(f"PROVISIONAL: the result is {whose}, not yet confirmed by a grader.")
    return " ".join(sentences)


def _remarks(case: Case) -> Iterator[Paragraph]:
    exam = case.exam
    if flags := flag_texts(exam.flags, anonymous=True):  # a conflict names another patient
        yield Paragraph(" ".join(flags), "Please note")
    decision = exam.follow_up.decision
    if decision and decision.remark and not case.pseudonym:
        yield Paragraph(decision.remark, f"From {decision.grader or 'the grader'}")


def _rows(case: Case, eyes: list[str]) -> Iterator[Row]:
    exam, anonymous = case.exam, bool(case.pseudonym)

    def row(title: str, text: Callable[[str], str]) -> list[Row]:
        cells = tuple(map(text, eyes))
        return [Row(title, tuple(cell or "–" for cell in cells))] * any(cells)

    results, tones = zip(*(_result(exam, eye) for eye in eyes), strict=True)
    yield Row("Result", results, tones)
    yield from row("Grade and findings", lambda eye: _findings(exam, eye, anonymous))
    yield from row("Visual acuity", lambda eye: _acuity(case, eye))
    if len(opinions := opinions_of(exam)) > 1:
        for opinion in opinions[:2]:
            title = Grader(" and ".join(opinion.graders), opinion.role).title(anonymous)
            words = {eye: _sentence(review_text(own)) for eye, own in opinion.eyes.items()}
            yield from row(title, (dict.fromkeys(eyes, "") | words).__getitem__)
    model = exam.without_reviews()
    yield from row("The model's reading", lambda eye: _model_said(model.deciding(eye)))
    yield from row("Outlined by the model", lambda eye: _outlined(exam.deciding(eye)))
    yield from row("Vertical cup-to-disc ratio", lambda eye: _cup(exam, eye))
    if earlier := case.earlier:
        title = "Last exam" if anonymous else f"Last exam, {spelled(earlier.day)}"
        yield from row(title, lambda eye: _findings(earlier, eye, anonymous))


def _result(exam: Exam, eye: str) -> tuple[str, str]:
    """Its words and its tone."""
    if not exam.of_eye(eye):
        return ("Not photographed", "ungradable") if eye in exam.expected_eyes else ("–", "muted")
    urgent, result = any(s.verdict.urgent for s in exam.of_eye(eye)), exam.eye_result(eye)
    return "Refer urgently" if urgent else result.label, result


def _findings(exam: Exam, eye: str, anonymous: bool) -> str:
    lines = [
        f"{said.author.title(anonymous) if said.author else 'Model'}: {said}."
        for said in statements_of(exam, eye)
    ]
    counted = exam.counted(eye)
    if exam.eye_result(eye) is Result.UNGRADABLE:
        if obstacle := exam.note(eye).obstacle:
            lines.append(f"{obstacle.label}.")
        if any(shot.judged for shot in counted):
            lines.append("Not cleared until someone confirms whose photograph this is.")
        elif counted and all(shot.verdict.disc_only for shot in counted):
            lines.append("Only the disc was photographed.")
    return "\n".join(lines)


def _acuity(case: Case, eye: str) -> str:
    """One that was not measured at this exam says so."""
    if eye not in case.exam.expected_eyes:
        return ""
    acuity, day = case.acuities[eye]
    if not acuity or day == case.exam.day:
        return acuity or "Not recorded"
    return f"{acuity}, measured{case.dated('on', day) or ' before this exam'}"


def _model_said(photograph: Photograph | None) -> str:
    """With the chance of the disease that the result rests on, whichever that is."""
    if photograph is None:
        return ""
    model = photograph.analysis.verdict
    said = reasons_text([one for one in model.reasons if one.code is not Code.DUST_REMOVED])
    if model.result is Result.ERROR:  # the decoder's message may name the file
        return "The file could not be read."
    odds = photograph.analysis.probabilities.get(model.focus)
    if odds is None or model.result not in (Result.REFER, Result.CHECK):
        return said
    chance = f"Chance of {name_findings([model.focus])}: {min(0.99, max(0.01, odds)):.0%}."
    return f"{said} {chance}"


def _outlined(photograph: Photograph | None) -> str:
    if not (photograph and photograph.outlines.counts and is_outlined(photograph)):
        return ""
    dismissed = len(photograph.corrections.dismissed)
    left_out = f" A grader dismissed {dismissed}, not counted or drawn." * bool(dismissed)
    return (lesions_text(photograph.outlines) or "No lesion was outlined.") + left_out


def _cup(exam: Exam, eye: str) -> str:
    if (ratio := exam.cup_to_disc(eye)) is None or not any(map(is_outlined, exam.fields(eye))):
        return ""
    corrected = any(photograph.corrections.cup for photograph in exam.fields(eye))
    return f"{ratio:.2f}, {'as corrected by a grader' if corrected else 'measured by the model'}"


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."
