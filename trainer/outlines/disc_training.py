"""Teach a network the disc, the cup, and whether the disc looks glaucomatous."""

from collections.abc import Generator, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from fundusdesk.analysis.disc import SIZE
from fundusdesk.models.unet import UNet
from fundusdesk.progress import Notice, Progress
from fundusdesk_trainer.outlines.disc_examples import Discs
from fundusdesk_trainer.outlines.fitting import fit, logits_of, overlap_loss
from fundusdesk_trainer.outlines.patches import through_a_camera
from fundusdesk_trainer.training.recipes import Augmentation

_CAMERA = Augmentation(
    brightness=0.35,
    gamma=0.4,
    colour=0.2,
    tint=0.25,
    saturation=0.3,
    shading=0.25,
    haze=0.2,
    noise=0.01,
    low_resolution_chance=0.4,
)
_GLAUCOMA = 0.3  # its weight beside the outlines


def fit_disc(
    network: UNet, examples: Sequence[Discs], seconds: float, batch: int, title: str
) -> Generator[Progress | Notice]:
    total = sum(one.share for one in examples)

    def next_loss(gone: float) -> Tensor:
        drawn = [one.draw(max(1, round(batch * one.share / total))) for one in examples]
        views, masks, outlined, glaucoma = (torch.cat(part) for part in zip(*drawn, strict=True))
        logits = logits_of(network, through_a_camera(views, _CAMERA), SIZE)
        known = outlined[:, None, None, None]
        entropy = functional.binary_cross_entropy_with_logits
        outlines = entropy(logits[:, :2], masks, known)
        outlines = outlines + overlap_loss(logits[:, :2], masks, known, (2, 3)).mean()
        whole = entropy(logits[:, 2, 0, 0], glaucoma.nan_to_num(), (~glaucoma.isnan()).float())
        return outlines / outlined.mean() + _GLAUCOMA * whole

    yield from fit(network, next_loss, seconds, title)
