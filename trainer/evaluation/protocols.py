"""Protocols: the ways of splitting a data set into trials."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fundusdesk.errors import UserError
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.data.splits import LEFT_OUT, Splits, deal, make_splits

Protocol = Literal["runs", "folds", "cross", "sources"]
PROTOCOL_TITLES: dict[Protocol, str] = {
    "runs": "Seeded runs on one split",
    "folds": "Cross-validation",
    "cross": "Train on one data set, test on another",
    "sources": "Leave one source out",
}


@dataclass(frozen=True)
class Trial:
    name: str
    splits: Splits
    seed: int = 0
    row: str = ""
    """Trials with the same row are averaged."""


def by_photograph(dataset: Dataset) -> Dataset:
    """As the papers split: patients and copies fall where they may."""
    samples = [replace(sample, split="") for sample in dataset.samples]
    return replace(dataset, samples=samples, groups=np.arange(len(dataset)))


def plan_trials(
    dataset: Dataset, protocol: Protocol, count: int, shares: tuple[float, float, float], seed: int
) -> Iterator[Trial]:
    names, groups = dataset.labels.names(), dataset.groups

    def holding_out(test: NDArray[np.bool_], train: NDArray[np.bool_]) -> Splits:
        """The test set stays whole, so what it shares with the rest leaves the training side."""
        splits = np.where(test, "test", LEFT_OUT).astype("U5")
        rows = np.flatnonzero(train & ~np.isin(groups, groups[test]))
        parts = deal([names[row] for row in rows], groups[rows], (1 - shares[1], shares[1]), seed)
        splits[rows] = np.array(["train", "val"])[parts]
        return splits

    if protocol == "runs":
        splits = make_splits(names, groups, [s.split for s in dataset.samples], shares, seed)
        yield from (Trial(f"run {n + 1}", splits, seed + n) for n in range(count))
    elif protocol == "folds":
        if count < 2:
            raise UserError("Cross-validation needs at least two folds.")
        folds = deal(names, groups, [1] * count, seed)
        yield from (
            Trial(f"fold {n + 1}", holding_out(folds == n, folds != n), seed) for n in range(count)
        )
    elif protocol == "sources":
        sources = dataset.sources
        if len(set(sources)) < 2:
            raise UserError("Leaving a source out needs photographs from at least two.")
        for source in sorted(set(sources.tolist())):
            row = f"tested on {source}"
            yield Trial(row, holding_out(sources == source, sources != source), seed, row)
    else:
        origins = dataset.origins
        sets = np.unique(origins).tolist()
        if len(sets) < 2:
            raise UserError("Testing across data sets needs at least two DATA.")
        # A photograph or patient that several sets hold stays in the first of them alone.
        first_holder = np.full(groups.max() + 1, max(sets))
        np.minimum.at(first_holder, groups, origins)
        own = origins == first_holder[groups]
        for train, test in ((a, b) for a in sets for b in sets if a != b):
            row = f"data {train + 1} to data {test + 1}"
            yield Trial(
                row, holding_out(own & (origins == test), own & (origins == train)), seed, row
            )
