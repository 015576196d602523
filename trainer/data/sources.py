"""Read one data source: a folder of classes, a table, or a public set's label file."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from fundusdesk.errors import UserError
from fundusdesk.imaging.files import list_images
from fundusdesk.intake.naming import NamingRule
from fundusdesk.tables import TABLE_SUFFIXES
from fundusdesk_trainer.data import native
from fundusdesk_trainer.data.columns import (
    Columns,
    doubts_about,
    guess_columns,
    holds_unexplained_numbers,
)
from fundusdesk_trainer.data.image_index import index_for
from fundusdesk_trainer.data.rows import read_row
from fundusdesk_trainer.data.sample import Problem, Sample
from fundusdesk_trainer.data.tables import Row, label_table, read_cells
from fundusdesk_trainer.data.vocabulary import as_split, slug, split_named_in, without_sort_letters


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
    roles: dict[str, str] = field(default_factory=dict)
    """Every column of a table, with what it was read as; blank if it was not."""
    columns: Columns | None = None
    """Set where they are open to correction."""
    guessed: bool = True
    doubts: list[str] = field(default_factory=list)
    unexplained: str = ""
    """A column of numbers, to which only the choice of a task gives a meaning."""
    unlisted: int = 0
    """Pictures that lie with a table's photographs, and that it does not name."""


def read_source(spec: SourceSpec) -> Source:
    path = spec.path.resolve()
    if not (path.is_file() or path.is_dir()):
        raise UserError(f"There is no folder or label file {spec.path}.")
    source = _read_table(path, spec) if path.is_file() else _read_folder(path, spec)
    if plain := without_sort_letters(sample.label for sample in source.samples if sample.label):
        source.samples = [replace(s, label=plain.get(s.label or "", "")) for s in source.samples]
    return source


def _read_folder(path: Path, spec: SourceSpec) -> Source:
    tables = sorted(file for file in path.glob("[!.~]*") if file.suffix.lower() in TABLE_SUFFIXES)
    labelled: dict[str, Source] = {}
    failures, unusable = [], []
    for table in tables:
        try:
            source = _read_table(table, spec.model_copy(update={"images": spec.images or path}))
        except UserError as error:
            failures += [] if table.suffix.lower() == ".txt" else [error]  # most are notes
        else:
            if source.samples:
                labelled[table.name] = source
            elif table.suffix.lower() != ".txt":
                unusable.append(source)
    if len(labelled) > 1:
        return _joined_splits(path, labelled)
    if labelled:
        return labelled.popitem()[1]
    classes = _read_class_folders(path)
    if len({sample.label for sample in classes.samples}) < 2:
        if failures:
            raise failures[0]
        if unusable:  # its problems say what is wrong
            return unusable[0]
    classes.problems += [Problem(str(path), f"A table was passed over. {e}") for e in failures]
    return classes


def _joined_splits(folder: Path, tables: dict[str, Source]) -> Source:
    """Several label files are one source only where each is a split, as `train.txt` is."""
    splits = [split_named_in(Path(name).stem) for name in tables]
    first, *others = parts = list(tables.values())
    if (
        not all(splits)
        or len(set(splits)) < len(splits)
        or any(o.roles != first.roles for o in others)
    ):
        raise UserError(f"{folder} has several label files. Choose among {', '.join(tables)}.")
    name = first.name if first.name in native.CREDITS else folder.name
    samples = [
        replace(s, split=s.split or split, source=name if s.source == part.name else s.source)
        for split, part in zip(splits, parts, strict=True)
        for s in part.samples
    ]
    return replace(
        first,
        name=name,
        samples=samples,
        problems=[problem for part in parts for problem in part.problems],
        unlisted=max(0, first.unlisted + len(first.samples) - len(samples)),
    )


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
    cells = read_cells(path)
    first_cells = [str(cell) for row in islice(cells.values(), 50) for cell in row if cell]
    index = index_for(path, first_cells, spec.images)

    def names_a_file(cell: str) -> bool:
        return bool(index.candidates(cell))

    table = label_table(cells, path, names_a_file)
    if spec.columns is None and "p_referable" in table.header:
        raise UserError(f"{path} holds a model's results, not labels.")
    source = Source(f"{path.parent.name}/{path.stem}", "a table", guessed=spec.columns is None)
    rows: Iterable[tuple[int, Row]] = table.rows.items()
    split = ""
    if spec.columns is None and (known := native.recognise(table)):
        if known.name:
            source.name, source.kind = known.name, f"the label file of {known.credit}"
        source.roles = {name: known.roles.get(slug(name), "") for name in table.header}
        columns = native.COLUMNS.model_copy(update={"label": "label" * (known.name == "odir")})
        rows = native.translated_rows(table, known)
        split = split_named_in(path.stem) * known.split_by_file
    else:
        columns = source.columns = spec.columns or guess_columns(table, names_a_file)
        roles = columns.roles()
        if absent := [name for name in roles if name not in table.header]:
            raise UserError(
                f"{path} has no column {absent[0]!r}. It has: {', '.join(table.header)}."
            )
        source.roles = {name: roles.get(name, "") for name in table.header}
        if source.guessed:
            source.doubts = list(doubts_about(columns, table))
            source.unexplained = columns.label * holds_unexplained_numbers(columns, table)

    for number, row in rows:
        read = read_row(row, columns, index, source.name)
        if isinstance(read, Sample):
            source.samples.append(replace(read, split=split) if split else read)
        else:
            source.problems.append(
                replace(read, cause=f"Row {number} of {path.name}: {read.cause}")
            )
    source.unlisted = max(0, len(index) - len(source.samples) - len(source.problems))
    return source
