"""Several sources pooled into one labelled data set."""

from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fundusdesk.errors import UserError
from fundusdesk.models.card import DataSource
from fundusdesk.progress import Progress
from fundusdesk_trainer.data.copies import Indices, copy_groups, join_groups, links_between
from fundusdesk_trainer.data.native import CREDITS
from fundusdesk_trainer.data.pool import LabelledPool
from fundusdesk_trainer.data.reading import Reading, describe_reading
from fundusdesk_trainer.data.sample import Problem, Sample
from fundusdesk_trainer.data.sources import SourceSpec
from fundusdesk_trainer.data.survey import Survey, survey_files
from fundusdesk_trainer.data.tasks import Labels, Task


@dataclass(frozen=True)
class Dataset:
    """Every sequence has one entry for each photograph, but for `problems` and `reading`."""

    samples: list[Sample]
    surveys: list[Survey]
    labels: Labels
    origins: Indices
    """Which of the given sources it came from."""
    copies: Indices
    """Shared by the copies of one photograph."""
    groups: Indices
    """Shared by all that must stay on one side of a split: copies, and one patient's eyes."""
    problems: list[Problem]
    reading: Reading = field(default_factory=Reading)
    """Of the whole, as it was loaded."""

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def files(self) -> list[tuple[str, Path]]:
        """Content ids and paths."""
        return [(v.content_id, s.path) for v, s in zip(self.surveys, self.samples, strict=True)]

    @property
    def sources(self) -> NDArray[np.str_]:
        return np.array([sample.source for sample in self.samples])

    def select(self, chosen: NDArray[np.bool_]) -> "Dataset":
        rows = np.flatnonzero(chosen)
        return Dataset(
            [self.samples[row] for row in rows],
            [self.surveys[row] for row in rows],
            self.labels.select(rows),
            self.origins[rows],
            self.copies[rows],
            self.groups[rows],
            self.problems,
            self.reading,
        )

    def credits(self) -> tuple[DataSource, ...]:
        return credits_of(Counter(sample.source for sample in self.samples))


def credits_of(counts: Counter[str]) -> tuple[DataSource, ...]:
    return tuple(
        DataSource(name=name, photographs=count, credit=credit, terms=terms)
        for name, count in counts.items()
        for credit, terms in [CREDITS.get(name, ("", ""))]
    )


def load_dataset(specs: Sequence[SourceSpec], task: Task) -> Generator[Progress, None, Dataset]:
    yield Progress("Reading labels")
    pool = LabelledPool.read(specs, task)
    samples, rows = pool.samples, np.flatnonzero(pool.labels.known)
    surveys = yield from survey_files([samples[row].path for row in rows])
    errors = {row: s.error for row, s in zip(rows.tolist(), surveys, strict=True) if s.error}
    problems, reading = pool.problems(errors), describe_reading(pool, errors)
    rows = rows[[not survey.error for survey in surveys]] if surveys else rows
    if not len(rows):
        first = f" For one, {problems[0].file}: {problems[0].cause}" if problems else ""
        doubts = "".join(f" {doubt}" for doubt in reading.doubts)
        raise UserError(f"The data holds no labelled photograph that can be read.{first}{doubts}")
    samples = [samples[row] for row in rows]
    surveys = [survey for survey in surveys if not survey.error]

    yield Progress("Looking for copies")
    copies = copy_groups(surveys)
    patients = [(s.source, s.patient) if s.patient else None for s in samples]
    groups = join_groups(len(samples), [links_between(copies.tolist()), links_between(patients)])
    labels, origins = pool.labels.select(rows), pool.origins[rows]
    return Dataset(samples, surveys, labels, origins, copies, groups, problems, reading)
