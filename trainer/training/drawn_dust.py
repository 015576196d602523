"""Draw the soft grey blobs that dust on a camera's lenses leaves.

Sharp specks are not drawn. They look like microaneurysms, so a model that learns to pass over them
misses DR; screening divides them out instead.
"""

import torch
from torch import Tensor

from fundusdesk_trainer.training.random_draws import RandomDraws

_MOST_BLOBS = 14
_RADII = (0.009, 0.05)  # of the field's radius
_DEPTHS = (0.03, 0.16)


def draw_dust(images: Tensor) -> Tensor:
    draws = RandomDraws(images)
    light = torch.ones_like(images[:, :1])
    for _ in range(int(torch.randint(2, _MOST_BLOBS, ()))):
        radius = _RADII[0] * (_RADII[1] / _RADII[0]) ** draws.between(0, 1).square()
        edge = (1 - draws.radius(off_centre=0.75) / radius) * draws.between(2, 6)
        light *= 1 - draws.between(*_DEPTHS) * edge.clamp_(min=-20).sigmoid_()
    return images * light
