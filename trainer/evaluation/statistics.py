"""Estimates with 95% intervals."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.stats import binomtest

from fundusdesk.models.probabilities import Floats

Weighted = Callable[[Floats], float]
"""A statistic, given how many times each photograph counts."""

_RESAMPLES = 400
_CALIBRATION_BINS = 10


class Estimate(BaseModel):
    value: float
    low: float | None = None
    high: float | None = None

    def text(self, style: str = ".3f") -> str:
        interval = "" if self.low is None else f" ({self.low:{style}} to {self.high:{style}})"
        return f"{self.value:{style}}{interval}"


def proportion(hits: NDArray[np.bool_]) -> Estimate | None:
    """With Wilson's interval."""
    if not len(hits):
        return None
    interval = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return Estimate(value=float(hits.mean()), low=interval.low, high=interval.high)


def bootstrap(statistic: Weighted, groups: NDArray[np.intp]) -> Estimate | None:
    """Resamples whole groups, since a patient's two eyes are not independent."""
    value = statistic(np.ones(len(groups)))
    if np.isnan(value):
        return None
    names, group_of = np.unique(groups, return_inverse=True)
    random = np.random.default_rng(0)
    draws = (random.integers(len(names), size=len(names)) for _ in range(_RESAMPLES))
    values = [statistic(np.bincount(d, minlength=len(names))[group_of] * 1.0) for d in draws]
    low, high = np.nanpercentile([value, *values], [2.5, 97.5])
    return Estimate(value=value, low=low, high=high)


def weighted_auroc(scores: Floats, targets: Floats) -> Weighted:
    """Sorts once, so that each resample is cheap. NaN without both classes."""
    levels, level_of = np.unique(scores, return_inverse=True)

    def statistic(weights: Floats) -> float:
        positives, negatives = (
            np.bincount(level_of, weights * (targets == side), len(levels)) for side in (1, 0)
        )
        pairs = positives.sum() * negatives.sum()
        return (
            float((positives * (negatives.cumsum() - negatives / 2)).sum() / pairs)
            if pairs
            else np.nan
        )

    return statistic


def auroc(scores: Floats, targets: Floats) -> float | None:
    value = weighted_auroc(scores, targets)(np.ones(len(scores)))
    return None if np.isnan(value) else value


def reliability(probabilities: Floats, targets: Floats) -> list[tuple[float, float, int]]:
    """Mean probability, observed rate and count, for each tenth of the scale that is used."""
    bins = np.minimum((probabilities * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    members = (bins == number for number in np.unique(bins))
    return [
        (float(probabilities[m].mean()), float(targets[m].mean()), int(m.sum())) for m in members
    ]
