"""Fit outputs on a frozen encoder's pooled features."""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.features import Features

_PENALTY = 100
_BALANCE = 0.5  # at 1, every source's eyes with and without the finding weigh the same


@torch.no_grad()
def fit_outputs(layer: nn.Linear, names: Sequence[str], train: Dataset, features: Features) -> None:
    """Replace those rows of `layer`, which has one for each of the labels' outputs."""
    mean, spread = features.mean(axis=0), features.std(axis=0).mean()
    for row in map(train.labels.outputs.index, names):
        known = ~np.isnan(train.labels.targets[:, row])
        targets = train.labels.targets[known, row]
        strata = np.char.add(train.sources[known], targets.astype(str))
        _, stratum, counts = np.unique(strata, return_inverse=True, return_counts=True)
        weights = counts[stratum] ** -_BALANCE
        fit = LogisticRegression(alpha=_PENALTY, max_iter=300)
        fit.fit((features[known] - mean) / spread, targets, weights / weights.mean())
        layer.weight[row] = torch.tensor(fit.coef_[0] / spread)
        layer.bias[row] = float(fit.intercept_[0] - mean @ fit.coef_[0] / spread)
