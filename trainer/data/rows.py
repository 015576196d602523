"""One row of a label table, as a photograph with its labels or as the reason why it is none."""

from fundusdesk.intake.naming import NamingRule
from fundusdesk.intake.naming_words import eye_of_word
from fundusdesk.models.card import RIGHT_EYE
from fundusdesk_trainer.data.columns import Columns
from fundusdesk_trainer.data.image_index import ImageIndex
from fundusdesk_trainer.data.sample import Problem, Sample
from fundusdesk_trainer.data.tables import Row
from fundusdesk_trainer.data.vocabulary import (
    GRADE_CLASSES,
    ODIR_CLASSES,
    as_answer,
    as_grade,
    as_split,
    finding_of,
    is_unknown,
    slug,
)


def read_row(row: Row, columns: Columns, index: ImageIndex, source: str) -> Sample | Problem:
    def cell(column: str) -> str:
        return "" if is_unknown(text := row.get(column, "")) else text

    name = cell(columns.image)
    expected = [
        (columns.grade, as_grade, "a grade from 0 to 4"),
        *((column, as_answer, "yes or no") for column in columns.findings),
        (columns.split, as_split, "train, val or test"),
    ]
    for column, reading, wanted in expected:
        if cell(column) and reading(cell(column)) is None:
            cause = f"{cell(column)!r} under {column!r} is not {wanted}."
            return Problem(name, cause, cause, unread=True)

    label, grade = cell(columns.label) if columns.label else None, as_grade(cell(columns.grade))
    if label and slug(columns.label) == "odir_class":
        label = ODIR_CLASSES.get(label.upper(), label)
    files = index.candidates(name) if name else []
    if len(files) != 1:
        its_class = label or ("" if grade is None else GRADE_CLASSES[grade])
        if not files:
            return Problem(name, "the file is missing.", "The file is missing.", its_class)
        cause = f"the name fits both {files[0]} and {files[1]}."
        return Problem(name, cause, "The name fits several files.", its_class)

    answers = {finding_of(column): as_answer(cell(column)) for column in columns.findings}
    answers[RIGHT_EYE] = {"R": 1, "L": 0}.get(eye_of_word(slug(cell(columns.eye))))
    return Sample(
        path=files[0],
        source=cell(columns.source) or source,
        patient=slug(cell(columns.patient)) or NamingRule().read(files[0], files[0].parent).patient,
        split=as_split(cell(columns.split)) or "",
        label=label,
        grade=grade,
        findings={finding: answer for finding, answer in answers.items() if answer is not None},
    )
