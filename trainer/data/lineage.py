"""The photographs that a model and its ancestors have seen, kept in its file as fingerprints."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fundusdesk.imaging.identity import Fingerprints, as_rows
from fundusdesk.models.model_file import ModelFile, Tensors
from fundusdesk_trainer.data.copies import among, fingerprints_of
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.data.splits import Splits

_PREFIX = "fingerprints."


@dataclass(frozen=True)
class Lineage:
    train: Fingerprints
    val: Fingerprints
    """Those that chose its epoch, calibration and thresholds."""

    @classmethod
    def of(cls, models: Iterable[ModelFile]) -> "Lineage":
        kept = [model.tensors(_PREFIX) for model in models]
        train, val = (
            np.concatenate([as_rows([]), *(tensors[part] for tensors in kept if part in tensors)])
            for part in ("train", "val")
        )
        return cls(_distinct(train), _distinct(val))

    def with_run(self, dataset: Dataset, splits: Splits) -> "Lineage":
        train, val = (
            _distinct(
                np.concatenate([earlier, fingerprints_of(dataset.select(splits == part).surveys)])
            )
            for part, earlier in (("train", self.train), ("val", self.val))
        )
        return Lineage(train, val)

    def learned(self, dataset: Dataset) -> NDArray[np.bool_]:
        return among(dataset.surveys, self.train)

    def tuned_on(self, dataset: Dataset) -> NDArray[np.bool_]:
        return among(dataset.surveys, self.val)

    def tensors(self) -> Tensors:
        return {f"{_PREFIX}train": self.train, f"{_PREFIX}val": self.val}


def _distinct(rows: NDArray[np.generic]) -> Fingerprints:
    return np.asarray(np.unique(rows, axis=0), np.uint8)
