"""Teach a whole-field model's glaucoma output what models of the optic disc alone see.

Few photographs are labelled for glaucoma, and many of the positives are hazy, which a model of
the whole field learns. Disc teachers give a cupping score for every photograph of every camera,
and the lesson costs screening nothing.
"""

import torch
from sklearn.linear_model import Ridge
from torch import nn

from fundusdesk.models.probabilities import Floats
from fundusdesk_trainer.bundle.refit import auroc_within_sources
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.features import Features

_TEACHERS_SHARE = 0.7
_PENALTY = 0.01  # for each photograph, on features of unit mean variance


@torch.no_grad()
def teach_glaucoma(
    layer: nn.Linear, taught: Floats, on_train: Features, val: Dataset, on_val: Features
) -> bool:
    """Move the row towards the teachers' logits on `train`. Returns whether `val` gained by it;
    if not, the row stays."""
    column = val.labels.outputs.index("glaucoma")
    row = layer.weight[column].numpy()
    own = on_train @ row
    on_own_scale = (taught - taught.mean()) * own.std() / taught.std() + own.mean()
    fit = Ridge(_PENALTY * len(own) * on_train.var(axis=0).mean())
    fit.fit(on_train.astype(float), _TEACHERS_SHARE * (on_own_scale - own))
    before, after = (auroc_within_sources(on_val @ r, val, column) for r in (row, row + fit.coef_))
    if after > before:
        layer.weight[column] += torch.tensor(fit.coef_)
        layer.bias[column] += float(fit.intercept_)
    return after > before
