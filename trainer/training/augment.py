"""Augment a whole batch at once, on whichever device it is on."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from fundusdesk_trainer.training.recipes import Augmentation


def augment(images: Tensor, how: Augmentation) -> tuple[Tensor, Tensor]:
    """Takes and returns RGB in 0-1. Also returns which pictures were mirrored."""
    count = len(images)

    def between(low: float, high: float, channels: int = 1) -> Tensor:
        return torch.empty(count, channels, 1, 1, device=images.device).uniform_(low, high)

    def around_one(spread: float, channels: int = 1) -> Tensor:
        return between(1 - spread, 1 + spread, channels)

    def chance(share: float) -> Tensor:
        return between(0, 1) < share

    mirrored, flipped = chance(0.5 * how.mirror), chance(0.5 * how.flip)
    angle = between(-how.degrees, how.degrees) * (math.pi / 180)
    zoom = between(how.zoom_out, how.zoom_in)
    across = torch.where(mirrored, -1, 1) * around_one(how.stretch) / zoom
    down = torch.where(flipped, -1, 1) / zoom
    shift_x, shift_y = (between(-2 * how.shift, 2 * how.shift) for _ in range(2))
    cos, sin = angle.cos(), angle.sin()
    matrix = torch.cat(
        [across * cos, -down * sin, shift_x, across * sin, down * cos, shift_y], dim=1
    )
    grid = functional.affine_grid(matrix.view(count, 2, 3), list(images.shape), align_corners=False)
    images = functional.grid_sample(images, grid, align_corners=False)

    if how.low_resolution_chance and (coarse := chance(how.low_resolution_chance).view(-1)).any():
        scale = float(between(0.4, 0.7)[0])
        small = functional.interpolate(images[coarse], scale_factor=scale, mode="area")
        images[coarse] = functional.interpolate(small, images.shape[2:], mode="bilinear")
    if how.bands_chance:  # many cameras cut the field off above and below
        rows = torch.linspace(-1, 1, images.shape[2], device=images.device).abs().view(1, 1, -1, 1)
        images *= ~(chance(how.bands_chance) & (rows > between(0.7, 0.95)))
    if how.gamma:
        images = images.pow(between(-how.gamma, how.gamma).exp())
    images *= around_one(how.brightness) * around_one(how.colour, channels=3)
    if how.contrast:
        images = images.mean(dim=(1, 2, 3), keepdim=True).lerp(images, around_one(how.contrast))
    if how.saturation:
        images = images.mean(dim=1, keepdim=True).lerp(images, around_one(how.saturation))
    if how.noise:
        images += torch.randn_like(images[:, :1]) * between(0, how.noise)
    return images.clamp_(0, 1), mirrored.view(-1)
