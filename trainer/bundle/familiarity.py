"""What the default model's features look like for a retina, so that it can tell what is none."""

import numpy as np
import torch

from fundusdesk.analysis.screener import feature_distance
from fundusdesk.models.card import Familiarity
from fundusdesk.models.model_file import Tensors
from fundusdesk_trainer.features import Features

_UNUSUAL, _FOREIGN = 2.1, 2.3  # times the median distance on val


def fit_familiarity(train: Features, val: Features) -> tuple[Tensors, Familiarity]:
    variances, directions = np.linalg.eigh(np.cov(train.T))
    whitening = (directions / np.sqrt(variances + 1e-3 * variances.mean())).astype(np.float16)
    mean = train.mean(axis=0)
    distances = feature_distance(*(torch.tensor(a).float() for a in (val, mean, whitening)))
    usual = float(distances.median())
    limits = Familiarity(unusual=round(_UNUSUAL * usual, 3), foreign=round(_FOREIGN * usual, 3))
    return {"familiarity.mean": mean, "familiarity.whitening": whitening}, limits
