"""Put results and their reasons into words."""

from collections.abc import Mapping, Sequence

from fundusdesk.analysis.reasons import Code, Fault, Reason
from fundusdesk.analysis.verdict import Result, Verdict
from fundusdesk.models.card import title_of

GRADE_NAMES = ("no DR", "mild DR", "moderate DR", "severe DR", "proliferative DR")
LEVEL_NAMES = (*GRADE_NAMES, "ungradable")

_FAULTS = {
    Fault.TOO_SMALL: "too small",
    Fault.TOO_DARK: "too dark",
    Fault.GLARE: "glaring or over-exposed",
    Fault.CUT_OFF: "partly covered or cut off",
    Fault.BLURRED: "blurred, hazy or shadowed",
    Fault.COVERED: "partly covered",
    Fault.MACULA_HIDDEN: "blurred, shadowed or glaring at the macula",
    Fault.OFF_TARGET: "not aimed at the macula and the disc",
    Fault.FALSE_COLOURS: "in false colours",
    Fault.DAMAGED: "damaged",
}
"""Each follows "The photograph is"."""

_SENTENCES = {
    Code.DR_POSSIBLE: "Referable DR is also possible.",
    Code.MILD_DR: "Possible mild DR (grade 1), not referable.",
    Code.NO_REFERABLE_DR: "No referable DR found.",
    Code.DISC_ONLY: "A good view of the disc. The eye also needs a photograph of the macula.",
    Code.DUST_REMOVED: "The camera's dust was taken out first.",
    Code.BLANK: "A blank picture.",
    Code.COLOURLESS: "A picture without colour, such as an OCT scan, a red-free photograph or a "
    "page.",
    Code.FALSE_COLOUR: "A red-free or false-colour picture. Only colour photographs can be "
    "screened.",
    Code.SCREENSHOT: "A screenshot or a page, not the camera's own photograph.",
    Code.NO_RETINA: "Not a photograph of the retina.",
    Code.WIDEFIELD: "An ultra-widefield picture. Only standard fundus photographs can be screened.",
    Code.OCT_SCAN: "An OCT scan, not a fundus photograph.",
    Code.OVERLAY: "A FundusDesk overlay, not the original photograph.",
    Code.OTHER_DICOM: "Not a standard fundus photograph, but a DICOM {} object.",
    Code.UNREADABLE: "{}",
    Code.FAILED: "It could not be screened: {}.",
    Code.AS_WRITTEN: "{}",
}


def reason_text(verdict: Verdict) -> str:
    return reasons_text(verdict.reasons)


def reasons_text(reasons: Sequence[Reason]) -> str:
    text = ""
    for reason in reversed(reasons):
        if reason.code is Code.URGENT:
            text = f"Urgent: {_lower_first(text)}"
        else:
            text = f"{_sentence(reason)} {text}"
    return text.strip()


def name_findings(findings: Sequence[str]) -> str:
    """Findings as they read in a sentence."""
    titles = ["DR" if name == "dr" else title_of(name) for name in findings]
    words = [title if title.isupper() else _lower_first(title) for title in titles]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def tally_text(counts: Mapping[Result, int]) -> str:
    """Such as `2 refer, 14 routine`."""
    return ", ".join(f"{counts[r]:,} {r.label.lower()}" for r in Result if counts.get(r))


def _sentence(reason: Reason) -> str:
    match reason:
        case Reason(Code.DR, (grade,)):
            return f"Signs of {GRADE_NAMES[int(grade)]} (grade {grade})."
        case Reason(Code.SIGNS, findings):
            return f"Signs of {name_findings(findings)}."
        case Reason(Code.POSSIBLE, findings):
            return f"Possible {name_findings(findings)}."
        case Reason(Code.POOR | Code.RETAKE as code, faults):
            poor = f"The photograph is {' and '.join(_FAULTS[Fault(fault)] for fault in faults)}"
            return f"{poor}: retake it or refer." if code is Code.RETAKE else f"{poor}."
    return _SENTENCES[reason.code].format(*reason.values)


def _lower_first(text: str) -> str:
    return text[:1].lower() + text[1:]
