"""What has changed in an eye between two visits."""

from dataclasses import dataclass

from fundusdesk.analysis.outlines import READING_ORDER
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.reports.gp_letter import is_outlined
from fundusdesk.reports.outline_wording import LESION_NAMES
from fundusdesk.reports.statements import statements_of
from fundusdesk.reports.wording import LEVEL_NAMES

MEASURES = (
    "Grade",
    *(f"{LESION_NAMES[kind].capitalize()}s" for kind in READING_ORDER),
    *("Cup-to-disc ratio", "Acuity"),
)
UNKNOWN = "–"


@dataclass(frozen=True)
class Measures:
    """Of one eye at one visit. None is not measured, which is never taken for zero."""

    grade: int | None = None
    grade_text: str = UNKNOWN
    lesions: tuple[int | None, ...] = (None,) * len(READING_ORDER)
    cup: float | None = None
    acuity: str = ""

    def cells(self) -> list[str]:
        counts = (UNKNOWN if count is None else str(count) for count in self.lesions)
        cup = UNKNOWN if self.cup is None else f"{self.cup:.2f}"
        return [self.grade_text, *counts, cup, self.acuity or UNKNOWN]


def measures_of(exam: Exam, eye: str, shown: Photograph | None) -> Measures:
    """Lesions and the cup are those of the photograph that is shown. A poor one has none."""
    grade, text = None, UNKNOWN
    for said in statements_of(exam, eye):
        if said.grade is not None or said.ungradable:
            name = LEVEL_NAMES[-1 if said.grade is None else said.grade]
            grade = said.grade
            text = f"{name[0].upper()}{name[1:]} ({'grader' if said.author else 'model'})"
    acuity = exam.note(eye).acuity
    if not (shown and is_outlined(shown)):
        return Measures(grade, text, acuity=acuity)
    counts, cup = shown.outlines.counts or {}, shown.outlines.cup_to_disc
    lesions = tuple(map(counts.get, READING_ORDER))
    return Measures(grade, text, lesions, cup and round(cup, 2), acuity)


def change_cells(earlier: Measures, later: Measures) -> list[str]:
    """Acuity is kept as it was written, so no change is worked out for it."""
    grade = _difference(earlier.grade, later.grade)
    if (steps := grade[1:]).isdecimal():
        grade = f"{'Worse' if grade[0] == '+' else 'Better'} by {steps}"
    lesions = map(_difference, earlier.lesions, later.lesions)
    return [grade, *lesions, _difference(earlier.cup, later.cup, decimals=2), ""]


def _difference(earlier: float | None, later: float | None, decimals: int = 0) -> str:
    if earlier is None or later is None:
        return UNKNOWN
    return "Same" if later == earlier else f"{later - earlier:+.{decimals}f}".replace("-", "−")
