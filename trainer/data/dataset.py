"""Several sources pooled into one labelled data set."""

from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fundusdesk.errors import UserError
from fundusdesk.models.card import DataSource
from fundusdesk.progress import Progress
from fundusdesk_trainer.data.copies import Indices, copy_groups, join_groups, links_between
from fundusdesk_trainer.data.native import CREDITS
from fundusdesk_trainer.data.sample import Problem, Sample
from fundusdesk_trainer.data.sources import SourceSpec, read_source
from fundusdesk_trainer.data.survey import Survey, survey_files
from fundusdesk_trainer.data.tasks import Labels, Task, label_samples


@dataclass(frozen=True)
class Dataset:
    """Every sequence has one entry for each photograph, but for `problems`."""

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
        )

    def credits(self) -> tuple[DataSource, ...]:
        counts = Counter(sample.source for sample in self.samples)
        credits = {name: CREDITS.get(name, ("", "")) for name in counts}
        return tuple(
            DataSource(name=name, photographs=counts[name], credit=credit, terms=terms)
            for name, (credit, terms) in credits.items()
        )


def load_dataset(specs: Sequence[SourceSpec], task: Task) -> Generator[Progress, None, Dataset]:
    yield Progress("Reading labels")
    sources = [read_source(spec) for spec in specs]
    for source in sources:
        if task.sources and source.columns and source.columns.source:
            source.samples = [sample for sample in source.samples if sample.source in task.sources]
    samples = [sample for source in sources for sample in source.samples]
    origins = np.repeat(np.arange(len(sources)), [len(source.samples) for source in sources])
    problems = [problem for source in sources for problem in source.problems]
    labels = label_samples(samples, task)
    known = labels.known
    unlabelled = (samples[row].path for row in np.flatnonzero(~known))
    problems += [Problem(str(path), "It has no label for this task.") for path in unlabelled]

    rows = np.flatnonzero(known)
    surveys = yield from survey_files([samples[row].path for row in rows])
    surveyed = list(zip(rows, surveys, strict=True))
    problems += [Problem(str(samples[row].path), s.error) for row, s in surveyed if s.error]
    rows = rows[[not survey.error for survey in surveys]] if surveys else rows
    if not len(rows):
        first = f" For one, {problems[0].file}: {problems[0].cause}" if problems else ""
        raise UserError(f"The data holds no labelled photograph that can be read.{first}")
    samples = [samples[row] for row in rows]
    surveys = [survey for survey in surveys if not survey.error]

    yield Progress("Looking for copies")
    copies = copy_groups(surveys)
    patients = [(s.source, s.patient) if s.patient else None for s in samples]
    groups = join_groups(len(samples), [links_between(copies.tolist()), links_between(patients)])
    return Dataset(samples, surveys, labels.select(rows), origins[rows], copies, groups, problems)
