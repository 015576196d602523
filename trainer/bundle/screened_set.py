"""A labelled set as the product screens it, with the groups of eyes that figures are about."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fundusdesk.analysis.screener import Screener
from fundusdesk.models.card import FINDINGS, GRADABLE
from fundusdesk.models.probabilities import Floats
from fundusdesk.progress import Progress
from fundusdesk_trainer.bundle.shared_data import OUTPUTS
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.evaluation.evaluate import screen_dataset

Mask = NDArray[np.bool_]

_NO_HEALTHY_EYES = ("vietai",)  # those without one of our findings have an opacity or a scar


@dataclass(frozen=True)
class ScreenedSet:
    dataset: Dataset
    probabilities: Floats
    """Photographs x OUTPUTS. NaN where a picture was not graded."""
    results: NDArray[np.str_]
    urgent: Mask

    def select(self, chosen: Mask) -> "ScreenedSet":
        rows = (array[chosen] for array in (self.probabilities, self.results, self.urgent))
        return ScreenedSet(self.dataset.select(chosen), *rows)  # type: ignore[arg-type]

    def of_source(self, source: str) -> "ScreenedSet":
        return self.select(self.dataset.sources == source)


def screen_set(screener: Screener, dataset: Dataset) -> Generator[Progress, None, ScreenedSet]:
    verdicts, probabilities = yield from screen_dataset(screener, dataset, OUTPUTS)
    results, urgent = ([getattr(v, part) for v in verdicts] for part in ("result", "urgent"))
    return ScreenedSet(dataset, probabilities, np.array(results), np.array(urgent))


def label(dataset: Dataset, output: str) -> Floats:
    return dataset.labels.targets[:, OUTPUTS.index(output)]


def healthy(dataset: Dataset) -> Mask:
    """Eyes that were looked at for DR or glaucoma, and have neither that nor anything else."""
    looked_at = (label(dataset, "dr") == 0) | (label(dataset, "glaucoma") == 0)
    unwell = np.any([label(dataset, name) == 1 for name in ("dr", *FINDINGS)], axis=0)
    seen = label(dataset, GRADABLE) != 0
    return np.asarray(looked_at & seen & ~unwell & ~np.isin(dataset.sources, _NO_HEALTHY_EYES))


def graded_for_dr(dataset: Dataset) -> Mask:
    """Photographs of the sources that have eyes with referable DR."""
    return np.isin(dataset.sources, dataset.sources[label(dataset, "referable") == 1])
