"""Refit a warm start's rarer findings so that no source and no class outweighs another.

In the pool, glaucoma is several times commoner under one camera than under the other, and a head
that learns this is misled by a new camera.
"""

from collections import Counter

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

from fundusdesk.models.card import FINDINGS
from fundusdesk.models.probabilities import Floats
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.evaluation.statistics import auroc
from fundusdesk_trainer.features import Features

_INVERSE_PENALTY = 0.01
_WORTHWHILE_GAIN = 0.003  # in AUROC on val


@torch.no_grad()
def refit_findings(
    layer: nn.Linear, train: Dataset, on_train: Features, val: Dataset, on_val: Features
) -> list[str]:
    """Average a finding's row with a balanced fit where `val` is better for it. Returns those."""
    mean, spread = on_train.mean(axis=0), on_train.std(axis=0).mean()
    refitted = []
    for name in FINDINGS:
        column = train.labels.outputs.index(name)
        known = ~np.isnan(train.labels.targets[:, column])
        targets = train.labels.targets[known, column]
        strata = list(zip(train.sources[known].tolist(), targets.tolist(), strict=True))
        counts = Counter(strata)
        weights = np.array([len(strata) / len(counts) / counts[stratum] for stratum in strata])
        fit = LogisticRegression(C=_INVERSE_PENALTY, max_iter=500)
        fit.fit((on_train[known] - mean) / spread, targets, weights)
        balanced = fit.coef_[0] / spread
        warm = layer.weight[column].numpy()
        before, after = (
            auroc_within_sources(on_val @ row, val, column) for row in (warm, warm + balanced)
        )
        if after > before + _WORTHWHILE_GAIN:
            layer.weight[column] = torch.tensor((warm + balanced) / 2)
            layer.bias[column] = (
                layer.bias[column] + float(fit.intercept_[0] - mean @ balanced)
            ) / 2
            refitted.append(name)
    return refitted


def auroc_within_sources(scores: Floats, dataset: Dataset, column: int) -> float:
    """The mean over sources, which telling the cameras apart cannot raise."""
    sources, targets = dataset.sources, dataset.labels.targets[:, column]
    values = (auroc(scores[sources == name], targets[sources == name]) for name in set(sources))
    return float(np.mean([value for value in values if value is not None]))
