"""Teach a network the four lesions, and that dust, drusen and reflexes are none of them."""

from collections.abc import Generator, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from fundusdesk.analysis.results import LesionKind
from fundusdesk.models.unet import UNet
from fundusdesk.progress import Notice, Progress
from fundusdesk_trainer.outlines.fitting import fit, logits_of, overlap_loss, resized
from fundusdesk_trainer.outlines.lesion_examples import Examples
from fundusdesk_trainer.outlines.patches import through_a_camera
from fundusdesk_trainer.training.random_draws import RandomDraws
from fundusdesk_trainer.training.recipes import Augmentation

_CAMERA = Augmentation(
    brightness=0.35,
    gamma=0.35,
    colour=0.2,
    tint=0.2,
    saturation=0.25,
    shading=0.25,
    haze=0.2,
    sharpness=0.8,
    auto_exposure=True,
    noise=0.008,
)
_SIDES = (128, 192)  # small patches teach fastest, and larger ones what the surroundings mean
_WIDENED_AT = 0.55
_MINED_AT = (0.1, 0.35, 0.65)
_MINED_A_PATCH = 3  # healthy eyes of each set that are searched, for each patch of a batch
_FALSE_ALARM = 0.25  # the weight of a healthy patch's surest pixel, which Dice all but ignores
_SPOTS = 3
_PLAQUES = 0.025
_PLAQUE_GAINS = ((1.15, 1.5), (1.6, 2.3), (0.8, 1.6))
_HARD_EXUDATE = list(LesionKind).index(LesionKind.HARD_EXUDATE)


def fit_lesions(
    network: UNet, examples: Sequence[Examples], seconds: float, batch: int, title: str
) -> Generator[Progress | Notice]:
    """`batch` counts the smallest patches."""
    mined = _MINED_A_PATCH * batch
    sets = list(examples)
    shares = torch.tensor([one.share for one in sets])
    due = list(_MINED_AT)

    def next_loss(gone: float) -> Tensor:
        if due and gone > due[0]:
            del due[0]
            sets[:] = [one.mined_by(network, mined) for one in sets]
            network.train()
        side = _SIDES[gone > _WIDENED_AT]
        ends = shares.cumsum(0) / shares.sum() * batch * (_SIDES[0] / side) ** 2 + torch.rand(())
        counts = ends.int().diff(prepend=torch.zeros(1).int()).tolist()
        drawn = [one.draw(count, side) for one, count in zip(sets, counts, strict=True) if count]
        patches, masks, known = (torch.cat(part) for part in zip(*drawn, strict=True))
        patches, masks = _with_plaque(patches, masks)
        shown = through_a_camera(_with_spots(patches), _CAMERA)
        return _loss(logits_of(network, shown, side), masks, known, min(2 * gone, 1))

    yield from fit(network, next_loss, seconds, title)


def _loss(logits: Tensor, masks: Tensor, known: Tensor, wariness: float) -> Tensor:
    """Wariness of false alarms grows from 0: at first it would silence the faintest lesions."""
    weights = known[..., None, None]
    entropy = functional.binary_cross_entropy_with_logits(logits, masks, weights)
    clear = (masks.amax(dim=(1, 2, 3)) < 0.05)[:, None] * known
    alarms = (functional.softplus(logits.amax(dim=(2, 3))) * clear).sum() / (clear.sum() + 1)
    return (
        overlap_loss(logits, masks, weights, (0, 2, 3)).mean()
        + 8 * entropy
        + wariness * _FALSE_ALARM * alarms
    )


def _with_plaque(patches: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """Hardly any marked eye has an exudate as wide as the disc, so it would be taken for that."""
    draws, side = RandomDraws(patches), patches.shape[-1]

    def ripples(count: int) -> Tensor:
        return resized(patches.new_empty(len(patches), 1, count, count).normal_(), side, "bicubic")

    depth = 1 - draws.radius(off_centre=0.6) / (draws.between(25, 95) * 2 / side)
    depth += 0.16 * ripples(5) + 0.05 * ripples(14) + 0.02 * ripples(40)
    plaque = (depth * draws.between(15, 50)).sigmoid_() * draws.chance(_PLAQUES)
    plaque *= patches.sum(dim=1, keepdim=True) > 0.1
    gains = torch.cat([draws.between(*between) for between in _PLAQUE_GAINS], dim=1)
    around = patches.mean(dim=(2, 3), keepdim=True) / (patches[:, :1] > 0.03).float().mean(
        dim=(2, 3), keepdim=True
    ).clamp(min=0.05)
    colour = around * (1 + (gains - 1) * (0.8 + 0.4 * depth.clamp(0, 1) + 0.1 * ripples(12)))
    masks = masks * (1 - plaque)
    masks[:, _HARD_EXUDATE] += plaque[:, 0]
    return patches.lerp(colour.clamp_(0, 1), plaque), masks


def _with_spots(patches: Tensor) -> Tensor:
    """Dust takes as much of each colour, where blood takes green. A reflex adds white or blue."""
    draws, pixel = RandomDraws(patches), 2 / patches.shape[-1]

    def spot(smallest: float, largest: float, chance: float) -> Tensor:
        radius = pixel * smallest * (largest / smallest) ** draws.between(0, 1)
        edge = (1 - draws.radius(off_centre=0.95) / radius) * draws.between(2, 6)
        return edge.sigmoid_() * draws.chance(chance)

    light = torch.stack([1 - spot(3, 22, 0.3) * draws.between(0.03, 0.2) for _ in range(_SPOTS)])
    tint = torch.cat([draws.between(0.3, 0.9), draws.between(0.7, 1), draws.between(0.9, 1.3)], 1)
    lit = patches.sum(dim=1, keepdim=True) > 0.02
    reflex = spot(3, 40, 0.2) * draws.between(0.03, 0.3) * lit
    return (patches * light.prod(dim=0) + reflex * tint).clamp_(max=1)
