"""Read one data source: a folder of classes, a table, or a public set's label file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from fundusdesk.errors import UserError
from fundusdesk.imaging.files import list_images
from fundusdesk.intake.naming import NamingRule
from fundusdesk.models.card import RIGHT_EYE
from fundusdesk.tables import TABLE_SUFFIXES
from fundusdesk_trainer.data import native
from fundusdesk_trainer.data.columns import Columns, guess_columns
from fundusdesk_trainer.data.image_index import ImageIndex
from fundusdesk_trainer.data.sample import Problem, Sample
from fundusdesk_trainer.data.tables import LabelTable, read_label_table
from fundusdesk_trainer.data.vocabulary import (
    ODIR_CLASSES,
    as_answer,
    as_grade,
    as_split,
    canonical,
    is_unknown,
    slug,
)

_RIGHT = {"r": 1, "right": 1, "od": 1, "l": 0, "left": 0, "os": 0}


class SourceSpec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    path: Path
    """A folder or a label file."""
    images: Path | None = None
    """Where a table's photographs are, if not in or beside its own folder."""
    columns: Columns | None = None
    """Guessed if not given."""


@dataclass
class Source:
    name: str
    kind: str
    """What it was read as, in words."""
    samples: list[Sample] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    table: LabelTable | None = None
    columns: Columns | None = None
    """`table` and `columns` are set where the columns are open to correction."""


def read_source(spec: SourceSpec) -> Source:
    path = spec.path.resolve()
    if path.is_file():
        return _read_table(path, spec)
    if not path.is_dir():
        raise UserError(f"There is no folder or label file {spec.path}.")
    tables = sorted(file for file in path.glob("[!.~]*") if file.suffix.lower() in TABLE_SUFFIXES)
    labelled: dict[str, Source] = {}
    failures = []
    for table in tables:
        try:
            source = _read_table(table, spec.model_copy(update={"images": spec.images or path}))
        except UserError as error:
            failures += [] if table.suffix.lower() == ".txt" else [error]  # most are notes
        else:
            labelled |= {table.name: source} if source.samples else {}
    if len(labelled) > 1:
        raise UserError(f"{path} has several label files. Choose among {', '.join(labelled)}.")
    if labelled:
        return labelled.popitem()[1]
    classes = _read_class_folders(path)
    if failures and len({sample.label for sample in classes.samples}) < 2:
        raise failures[0]
    classes.problems += [Problem(str(path), f"A table was passed over. {e}") for e in failures]
    return classes


def _read_class_folders(folder: Path) -> Source:
    source = Source(folder.name, "a folder for each class")
    listing = list_images([folder])
    source.problems += [
        Problem(str(f), "The folder cannot be read.") for f in listing.unreadable_folders
    ]
    for file in listing.images:
        parts = file.path.parent.relative_to(folder).parts
        split = next(filter(None, map(as_split, parts[:2])), "")
        classes = [part for part in parts if not as_split(part)]
        if classes:
            patient = NamingRule().read(file.path, folder).patient
            source.samples.append(Sample(file.path, source.name, patient, split, classes[0]))
        else:
            source.problems.append(Problem(str(file.path), "It is in no class folder."))
    return source


def _read_table(path: Path, spec: SourceSpec) -> Source:
    table = read_label_table(path)
    if spec.columns is None and "p_referable" in table.header:
        raise UserError(f"{path} holds a model's results, not labels.")
    index = ImageIndex(spec.images or path.parent, path.name)
    first_cells = [cell for row in list(table.rows.values())[:50] for cell in row.values() if cell]
    if spec.images is None and not any(map(index.candidates, first_cells)):
        # As in IDRiD, whose labels and images have a folder each.
        beside = [f for f in path.parent.parent.glob("*[Ii]mages*") if f.is_dir()]
        index = ImageIndex(beside[0], path.name) if len(beside) == 1 else index

    rows: Iterable[tuple[int, dict[str, str]]] = table.rows.items()
    if spec.columns is None and (known := native.recognise(table)):
        source = Source(known.name, f"the label file of {known.credit}")
        columns = native.COLUMNS.model_copy(update={"label": "label" * (known.name == "odir")})
        rows = native.translated_rows(table, known)
    else:
        columns = spec.columns or guess_columns(table, lambda cell: bool(index.candidates(cell)))
        if absent := [name for name in columns.named() if name not in table.header]:
            raise UserError(
                f"{path} has no column {absent[0]!r}. It has: {', '.join(table.header)}."
            )
        if index.candidates(columns.image):
            raise UserError(f"{path} has no header row. Add one that names the columns.")
        source = Source(f"{path.parent.name}/{path.stem}", "a table", table=table, columns=columns)

    for number, row in rows:
        try:
            source.samples.append(_sample(row, columns, index, source.name))
        except UserError as error:
            name = row.get(columns.image, "")
            source.problems.append(Problem(name, f"Row {number} of {path.name}: {error}"))
    return source


def _sample(row: dict[str, str], columns: Columns, index: ImageIndex, source: str) -> Sample:
    def cell(column: str) -> str:
        return "" if is_unknown(text := row.get(column, "")) else text

    def read(column: str, reading: Callable[[str], object], expected: str) -> str:
        if cell(column) and reading(cell(column)) is None:
            raise UserError(f"{cell(column)!r} under {column!r} is not {expected}.")
        return cell(column)

    files = index.candidates(cell(columns.image)) if cell(columns.image) else []
    if not files:
        raise UserError("the file is missing.")
    if len(files) > 1:
        raise UserError(f"the name fits both {files[0]} and {files[1]}.")
    answers = {canonical(n): as_answer(read(n, as_answer, "yes or no")) for n in columns.findings}
    answers[RIGHT_EYE] = _RIGHT.get(slug(cell(columns.eye)))
    label = cell(columns.label) if columns.label else None
    if label and slug(columns.label) == "odir_class":
        label = ODIR_CLASSES.get(label.upper(), label)
    return Sample(
        path=files[0],
        source=cell(columns.source) or source,
        patient=slug(cell(columns.patient)) or NamingRule().read(files[0], files[0].parent).patient,
        split=as_split(read(columns.split, as_split, "train, val or test")) or "",
        label=label,
        grade=as_grade(read(columns.grade, as_grade, "a grade from 0 to 4")),
        findings={name: answer for name, answer in answers.items() if answer is not None},
    )
