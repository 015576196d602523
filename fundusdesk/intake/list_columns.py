"""Which column of a clinic's list holds what, going by the headings that clinics use."""

import re
from collections.abc import Mapping, Sequence

from fundusdesk.clinic.spelling import run_together

ROLES = {
    "id": "Patient id",
    "name": "Name, or family name",
    "given": "Given name",
    "birth_date": "Birth date",
    "sex": "Sex",
    "gp": "GP",
    "practice": "GP's practice",
    "phone": "Phone",
    "acuity_right": "Right acuity",
    "acuity_left": "Left acuity",
}

type Columns = Mapping[str, int]
"""By role, the column's place."""

_NUMBER = "(id|identifier|number|num|no|nr|nummer|ref|reference|code)"
_ACUITY = "(best|corrected)?(va|bcva|(visual)?acuity|vision|visus|av|acuite|agudeza)"
_RIGHT, _LEFT = "(r|re|od|rt|right(eye)?|rechts)", "(l|le|os|oi|og|lt|left(eye)?|links)"
_GP = "(gp|generalpractitioner|(family|referring)?(doctor|physician)|pcp|hausarzt|huisarts)"
# Of two columns that fit a role, the one that fits an earlier pattern is taken.
_HEADINGS = {
    "id": (
        f"(patient(en)?|pat|pt|hospital|clinic|(medical)?record|chart){_NUMBER}|mrn|pid|ipp|nhc"
        f"|{_NUMBER}(de|do)?(patient|paciente|paziente)",
        "id|identifier|identifiant",
        f"(nhs|chi|national|file|case|unit){_NUMBER}|nhs|chi",
        "patient",
    ),
    "name": (
        "(patients?)?(surname|(family|last)name)|nachname|familienname|nomdefamille|apellidos?"
        "|sobrenome|cognome|achternaam",
        "(patients?|pt)?(full)?name|nameofpatient|nom(bre|e)?(complet[oa]?)?|naam",
        "patient|paciente",
    ),
    "given": (
        "(patients?)?((given|first|fore|christian)names?)|vorname|prenoms?|voornaam",
        "name|nombre|nome",
    ),
    "birth_date": (
        "(patients?)?(dob|dateofbirth|birth(date|day)?|born)|geburtsdatum|geboortedatum|geboren"
        "|(date|fecha|data)?(de|di)?(naissance|nacimiento|nascimento|nascita)",
    ),
    "sex": ("(patients?)?(sex[eo]?|sesso|geschlecht|geslacht)|mf", "gender|genre|genero"),
    "gp": (f"(registered|usual)?{_GP}s?(name)?|medecin(traitant)?|medico",),
    "practice": (f"{_GP}?s?(practice|surgery)(name)?", f"{_GP}s?address"),
    "phone": (
        "(mobile|cell)(phone)?(number|no)?",
        "(home|contact)?(tel|(tele)?phone|telefono?)(number|no)?",
    ),
    "acuity_right": (f"{_ACUITY}{_RIGHT}|{_RIGHT}{_ACUITY}",),
    "acuity_left": (f"{_ACUITY}{_LEFT}|{_LEFT}{_ACUITY}",),
}
_ASIDE = re.compile(r"\([^()]{3,}\)|\b[dmy]{1,4}([-/.][dmy]{1,4}){2}\b", re.IGNORECASE)


def propose_columns(header: Sequence[str]) -> dict[str, int]:
    """Where two columns could be the id, neither is proposed."""
    headings = [
        {run_together(text) for text in (heading, _ASIDE.sub("", heading))}
        for heading in (name[:80].replace("#", "no") for name in header)
    ]
    columns: dict[str, int] = {}
    for role, patterns in _HEADINGS.items():
        for pattern in patterns:
            places = [
                place
                for place, spellings in enumerate(headings)
                if place not in columns.values()
                and any(re.fullmatch(pattern, spelling) for spelling in spellings)
            ]
            if len(places) == 1 or (places and role != "id"):
                columns[role] = places[0]
            if places:
                break
    return columns
