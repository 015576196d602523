"""Which column of a table holds what: guessed, and open to correction."""

import re
from collections.abc import Callable

from pydantic import BaseModel, ConfigDict

from fundusdesk.models.card import FINDINGS, GRADABLE
from fundusdesk_trainer.data.tables import LabelTable
from fundusdesk_trainer.data.vocabulary import as_answer, as_grade, canonical, is_unknown, slug

_KNOWN_FINDINGS = ("dr", "referable", *FINDINGS, GRADABLE)
_NAMES = {
    "image": r"(image|img|file|photo(graph)?|picture)_?(name|id|path|file)?|path|id_code|name|id",
    "grade": r"(dr_|icdr_|retinopathy_)?(grade|level|stage|severity)|icdr|adjudicated_dr_grade",
    "label": r"(odir_)?class(_name)?|label|labels|diagnosis|disease|category|condition|target",
    "patient": r"(patient|subject|person|case)_?(id|no|number)?|mrn",
    "split": r"split|set|subset|partition",
    "source": r"source|data_?set|site|camera",
    "eye": r"eye|side|laterality",
}


class Columns(BaseModel):
    """Each field names a column; blank means that the table has none."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    image: str = ""
    grade: str = ""
    label: str = ""
    findings: tuple[str, ...] = ()
    patient: str = ""
    split: str = ""
    source: str = ""
    eye: str = ""

    def named(self) -> list[str]:
        return list(filter(None, [*(getattr(self, role) for role in _NAMES), *self.findings]))


def guess_columns(table: LabelTable, names_a_file: Callable[[str], bool]) -> Columns:
    values = {
        name: {cell for cell in table.column(name) if not is_unknown(cell)} for name in table.header
    }

    def by_name(role: str) -> list[str]:
        return [name for name in table.header if re.fullmatch(_NAMES[role], slug(name))]

    def mostly(name: str, reading: Callable[[str], int | None]) -> bool:
        cells = [cell for cell in table.column(name) if not is_unknown(cell)]
        return sum(reading(cell) is not None for cell in cells) > 0.8 * len(cells)

    def likeness_to_files(name: str) -> tuple[int, bool]:
        return sum(map(names_a_file, sorted(values[name])[:300])), name in by_name("image")

    roles = {role: next(iter(by_name(role)), "") for role in _NAMES}
    roles["image"] = max(table.header, key=likeness_to_files)
    roles = {
        r: "" if r != "image" and name == roles["image"] else name for r, name in roles.items()
    }
    rest = [name for name in table.header if name not in roles.values() and values[name]]
    answers = [name for name in rest if mostly(name, as_answer)]
    findings = [name for name in answers if canonical(name) in _KNOWN_FINDINGS]
    if not roles["grade"]:  # a column called DR may hold grades
        graded = (
            n for n in rest if canonical(n) == "dr" and n not in answers and mostly(n, as_grade)
        )
        roles["grade"] = next(graded, "")
    if not (findings or roles["grade"] or roles["label"]):
        findings = answers
        if not findings and rest:
            roles["label"] = min(rest, key=lambda name: len(values[name]))
    return Columns(**roles, findings=tuple(findings))
