"""Copies of a photograph as another camera, or a bad shot, would give it."""

import numpy as np
import torch

from fundusdesk.imaging.picture import Pixels
from fundusdesk_trainer.training.augment import augment
from fundusdesk_trainer.training.recipes import Augmentation

OTHER_CAMERA = Augmentation(
    brightness=0.25, gamma=0.2, tint=0.15, colour=0.15, shading=0.3, sharpness=0.7
)
DAMAGED = Augmentation(damage_chance=1, noise=0.01)


def altered(pixels: Pixels, how: Augmentation, seed: int) -> Pixels:
    """The seed is PyTorch's global one, so call this from one thread."""
    torch.manual_seed(seed)
    (image,) = augment(torch.tensor(pixels).permute(2, 0, 1)[None] / 255, how).images
    return np.ascontiguousarray((image * 255).round().byte().permute(1, 2, 0))
