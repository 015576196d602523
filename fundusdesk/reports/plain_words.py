"""Grades and findings as a patient can read them. None takes it that the patient has diabetes."""

from fundusdesk.reports.statements import Statement

_GRADES = (
    "",
    "small, early changes in the blood vessels, of the kind that diabetes can cause "
    "(mild retinopathy)",
    "damage to the small blood vessels, of the kind that diabetes can cause (moderate retinopathy)",
    "serious damage to the small blood vessels, of the kind that diabetes can cause "
    "(severe retinopathy)",
    "advanced damage to the blood vessels, of the kind that diabetes can cause "
    "(proliferative retinopathy)",
)
_FINDINGS = {
    "dr": "damage to the small blood vessels",
    "glaucoma": "changes to the nerve of the eye that can mean glaucoma",
    "cataract": "a cloudy lens (cataract)",
    "amd": "wear with age in the part of the eye that you read with (macular degeneration)",
    "hypertension": "changes that high blood pressure can cause",
    "myopia": "changes that come with strong short sight",
    "oedema": "swelling in the part of the eye that you read with",
    "occlusion": "a blocked blood vessel",
    "detachment": "the retina coming away from the back of the eye (a detachment)",
    "disc_swelling": "swelling of the nerve of the eye",
    "macular": "changes in the part of the eye that you read with",
}
_OTHER = "another change that needs a closer look"
_MACULOPATHY = "damage near the centre of your sight (maculopathy)"


def signs_text(statement: Statement, grader: str) -> str:
    """Blank if it names no disease. `grader` begins the sentence, unless it is the model's."""
    seen = [_GRADES[statement.grade or 0], _MACULOPATHY * statement.maculopathy]
    sure = _listed([*seen, *(_FINDINGS.get(name, _OTHER) for name in statement.findings)])
    possible = _listed([_FINDINGS.get(name, _OTHER) for name in statement.possible])
    who = f"{grader} saw" if statement.author else "The computer program found"
    sentences = (
        f"{who} signs of {sure}." * bool(sure),
        f"{who} possible signs of {possible}." * bool(possible),
        f"{grader} noted that this has been treated or is stable." * statement.treated,
    )
    return " ".join(filter(None, sentences))


def _listed(signs: list[str]) -> str:
    return ", and of ".join(dict.fromkeys(filter(None, signs)))
