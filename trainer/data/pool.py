"""Several sources' photographs under one task's labels, before any file is opened."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fundusdesk_trainer.data.sample import Problem, Sample
from fundusdesk_trainer.data.sources import Source, SourceSpec, read_source
from fundusdesk_trainer.data.tasks import Labels, Task, label_samples
from fundusdesk_trainer.data.vocabulary import GRADE_CLASSES

UNLABELLED = "It has no label for this task."


@dataclass(frozen=True)
class LabelledPool:
    task: Task
    sources: list[Source]
    samples: list[Sample]
    labels: Labels
    origins: NDArray[np.intp]
    """Which of the sources each photograph came from."""

    @classmethod
    def read(cls, specs: Sequence[SourceSpec], task: Task) -> Self:
        sources = [read_source(spec) for spec in specs]
        for source in sources:
            if task.sources and source.columns and source.columns.source:
                source.samples = [s for s in source.samples if s.source in task.sources]
        samples = [sample for source in sources for sample in source.samples]
        origins = np.repeat(np.arange(len(sources)), [len(source.samples) for source in sources])
        return cls(task, sources, samples, label_samples(samples, task), origins)

    def problems(self, errors: Mapping[int, str]) -> list[Problem]:
        """All that is left out. `errors` has the photographs that could not be opened, by row."""
        causes = dict.fromkeys(np.flatnonzero(~self.labels.known).tolist(), UNLABELLED) | {**errors}
        return [
            *(problem for source in self.sources for problem in source.problems),
            *(
                Problem(str(self.samples[row].path), cause, label=written_class(self.samples[row]))
                for row, cause in causes.items()
            ),
        ]


def written_class(sample: Sample) -> str:
    """Its class or grade as its source gives it, whatever the task."""
    return sample.label or ("" if sample.grade is None else GRADE_CLASSES[sample.grade])
