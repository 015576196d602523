"""Which column of a table holds what: guessed, and open to correction."""

import re
from collections.abc import Callable, Iterator

from pydantic import BaseModel, ConfigDict

from fundusdesk.models.card import GRADABLE
from fundusdesk_trainer.data.image_index import has_image_suffix
from fundusdesk_trainer.data.tables import UNNAMED, LabelTable
from fundusdesk_trainer.data.vocabulary import (
    DISEASES,
    as_answer,
    as_grade,
    finding_of,
    is_unknown,
    slug,
)

ROLE_TITLES = {
    "image": "File name",
    "label": "Class",
    "grade": "DR grade",
    "patient": "Patient",
    "eye": "Eye",
    "split": "Split",
    "source": "Source",
}

_DR = r"(dr|(diabetic_)?retinopathy)"
_GRADE = r"(grade|grading|level|stage|severity)"
_NAMES = {
    "image": r"(image|img|file|photo(graph)?|picture)_?(name|id|path|file)?|path|id_code|name|id",
    "grade": rf"(.+_)?icdr(_.+)?|((final|adjudicated)_)?({_DR}_?)?{_GRADE}",
    "label": r"(odir_)?class(_name)?|label|labels|diagnosis|disease|category|condition|target",
    "patient": r"(patient|subject|person|case)_?(id|no|number)?|mrn",
    "split": r"split|set|subset|partition",
    "source": r"source|data_?set|site|camera",
    "eye": r"(exam_)?eye|side|laterality",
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

    def roles(self) -> dict[str, str]:
        """By column: a key of ROLE_TITLES, or a finding's name."""
        named = {getattr(self, role): role for role in _NAMES if getattr(self, role)}
        return named | {name: finding_of(name) for name in self.findings}


def guess_columns(table: LabelTable, names_a_file: Callable[[str], bool]) -> Columns:
    values = {name: set(_known(table, name)) for name in table.header}

    def by_name(role: str) -> list[str]:
        names = [name for name in table.header if _is_named_as(role, name)]
        return sorted(names, key=lambda name: "icdr" not in slug(name))

    files = {name: sum(map(names_a_file, sorted(values[name])[:300])) for name in table.header}

    def likeness_to_files(name: str) -> tuple[bool, bool, bool, int, bool]:
        """Patients' or rows' numbers fit files called `1.jpg` too, and may fit a few more."""
        named = name in by_name("image")
        return (
            2 * files[name] >= max(files.values()),
            named and slug(name) not in ("id", "name"),
            any(map(has_image_suffix, values[name])),
            files[name],
            named,
        )

    roles = {role: next(iter(by_name(role)), "") for role in _NAMES}
    roles["image"] = max(table.header, key=likeness_to_files)
    roles = {
        r: "" if r != "image" and name == roles["image"] else name for r, name in roles.items()
    }
    rest = [name for name in table.header if name not in roles.values() and values[name]]
    answers = [name for name in rest if _mostly(table, name, as_answer)]
    if not roles["grade"]:  # a column called DR may hold grades, of which 0 and 1 are the most
        graded = (n for n in rest if finding_of(n) == "dr" and _holds_grades(table, n))
        roles["grade"] = next(graded, "")
    findings = [name for name in answers if _is_finding(name) and name != roles["grade"]]
    if not (roles["grade"] or roles["label"] or set(map(finding_of, findings)) - {GRADABLE}):
        findings = [name for name in answers if not name.startswith(UNNAMED)]
        rest = [name for name in rest if name not in findings]
        if not set(map(finding_of, findings)) - {GRADABLE} and rest:
            roles["label"] = min(rest, key=lambda name: len(values[name]))
    return Columns(**roles, findings=tuple(findings))


def doubts_about(guessed: Columns, table: LabelTable) -> Iterator[str]:
    """Where a guess rests on nothing that names a disease, or passes over what does."""
    if unknown := [name for name in guessed.findings if not _is_finding(name)]:
        yield f"No column names a known disease, so it would learn {_listed(unknown)}."
    passed_over = [
        name
        for name in table.header
        if name not in guessed.roles()
        and (_is_finding(name) or (not guessed.grade and _may_be_grades(table, name)))
        and _known(table, name)
    ]
    if passed_over:
        yield f"{_listed(passed_over)} may hold labels, but would not be used."


def holds_unexplained_numbers(guessed: Columns, table: LabelTable) -> bool:
    """Whether the class is a column of numbers that was taken for want of any other."""
    label = guessed.label
    return bool(label) and not _is_named_as("label", label) and _mostly(table, label, _as_number)


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names))


def _is_named_as(role: str, name: str) -> bool:
    return bool(re.fullmatch(_NAMES[role], slug(name)))


def _is_finding(name: str) -> bool:
    return finding_of(name) in (*DISEASES, GRADABLE)


def _may_be_grades(table: LabelTable, name: str) -> bool:
    named = re.search(rf"(^|_)({_DR}|{_GRADE}|grader\d*)(_|$)", slug(name))
    return bool(named) and _holds_grades(table, name)


def _holds_grades(table: LabelTable, name: str) -> bool:
    beyond_yes_and_no = any(as_answer(c) is None and as_grade(c) for c in _known(table, name))
    return beyond_yes_and_no and _mostly(table, name, as_grade)


def _known(table: LabelTable, name: str) -> list[str]:
    return [cell for cell in table.column(name) if not is_unknown(cell)]


def _mostly(table: LabelTable, name: str, reading: Callable[[str], int | None]) -> bool:
    cells = _known(table, name)
    return sum(reading(cell) is not None for cell in cells) > 0.8 * len(cells)


def _as_number(cell: str) -> int | None:
    return int(slug(cell)) if slug(cell).isdecimal() else None
