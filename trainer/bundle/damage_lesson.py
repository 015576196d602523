"""Keep a model from seeing disease in damage.

In training a damaged picture teaches only `gradable`, and the other outputs drift on it: left so,
most healthy eyes behind a heavy haze would be referred for DR.
"""

import logging
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import Ridge
from torch import nn

from fundusdesk.imaging.field import crop_field
from fundusdesk.imaging.picture import Picture, Pixels
from fundusdesk.imaging.reading import decode, read_bytes
from fundusdesk.models.card import DR_LEVELS, FINDINGS
from fundusdesk.models.runners.devices import open_runner
from fundusdesk.models.runners.encoders import EncoderSource
from fundusdesk.progress import Progress
from fundusdesk.workers import map_ahead, worker_count
from fundusdesk_trainer.bundle.altered import DAMAGED, altered
from fundusdesk_trainer.features import Features

_DISEASES = {*DR_LEVELS, *FINDINGS} - {"cataract"}  # which is a haze
_CLEAN_WEIGHT = 3
_PENALTY = 0.01  # for each photograph, on features of unit mean variance

_log = logging.getLogger(__name__)


def damaged_features(
    encoder: EncoderSource, paths: Sequence[Path], device: str
) -> Generator[Progress, None, Features]:
    """Of a damaged copy of each photograph."""
    copies = (altered(decode(read_bytes(p)).pixels, DAMAGED, seed) for seed, p in enumerate(paths))
    with closing(open_runner(encoder, device, _log.warning)) as run:

        def pool(copy: Pixels) -> Features:
            field = crop_field(Picture(copy), encoder.preprocessing.size)
            return np.asarray(run(field.pixels).mean(axis=(1, 2)))

        rows = []
        for row in map_ahead(pool, copies, worker_count(device)):
            rows.append(row)
            yield Progress("Reading damaged copies", len(rows), len(paths))
    return np.array(rows)


@torch.no_grad()
def discount_damage(
    layer: nn.Linear, names: Sequence[str], clean: Features, originals: Features, damaged: Features
) -> None:
    """Refit the diseases, so that a `damaged` copy scores no higher than its original and `clean`
    photographs score as they did."""
    rows = [row for row, name in enumerate(names) if name in _DISEASES]
    excess = np.maximum((damaged - originals) @ layer.weight[rows].numpy().T, 0)
    fit = Ridge(_PENALTY * len(clean) * clean.var(axis=0).mean())
    fit.fit(
        np.vstack([clean, damaged], dtype=float),
        np.vstack([np.zeros((len(clean), len(rows))), -excess]),
        np.repeat([_CLEAN_WEIGHT, 1], [len(clean), len(damaged)]),
    )
    layer.weight[rows] += torch.tensor(fit.coef_).float()
    layer.bias[rows] += torch.tensor(fit.intercept_).float()
