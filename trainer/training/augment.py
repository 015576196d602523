"""Augment a whole batch at once, on whichever device it is on."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from fundusdesk_trainer.training.damage import blur, damage
from fundusdesk_trainer.training.drawn_dust import draw_dust
from fundusdesk_trainer.training.random_draws import RandomDraws
from fundusdesk_trainer.training.recipes import Augmentation

_UNLIT = 0.03
_NARROW_ZOOMS = (1.15, 1.5)  # from a field of 45 degrees to one of 30


@dataclass(frozen=True)
class Augmented:
    images: Tensor
    mirrored: Tensor
    damaged: Tensor
    """Which pictures were spoiled past grading."""


def augment(images: Tensor, how: Augmentation) -> Augmented:
    """Takes and gives RGB in 0-1."""
    draws = RandomDraws(images)
    mirrored = draws.chance(0.5 * how.mirror)
    images = _aim(images, mirrored, how, draws)
    lit = (images.amax(dim=1, keepdim=True) / _UNLIT - 0.5).clamp_(0, 1)
    images = _develop(_focus(images, lit, how, draws), lit, how, draws)
    if how.dust_chance:
        for row in draws.chance(how.dust_chance).view(-1).nonzero().tolist():
            images[row] = draw_dust(images[row])
    damaged = draws.chance(how.damage_chance).view(-1)
    if how.damage_chance:
        for row in damaged.nonzero().tolist():
            images[row] = damage(images[row], lit[row])
    if how.noise:
        images += torch.randn_like(lit) * draws.between(0, how.noise)
    return Augmented(images.clamp_(0, 1), mirrored.view(-1), damaged)


def _aim(images: Tensor, mirrored: Tensor, how: Augmentation, draws: RandomDraws) -> Tensor:
    """What the camera takes in."""
    angle = draws.between(-how.degrees, how.degrees) * (math.pi / 180)
    narrow = draws.chance(how.narrow_chance)
    zoom = torch.where(
        narrow, draws.between(*_NARROW_ZOOMS), draws.between(how.zoom_out, how.zoom_in)
    )
    across = torch.where(mirrored, -1, 1) * draws.around_one(how.stretch) / zoom
    down = torch.where(draws.chance(0.5 * how.flip), -1, 1) / zoom
    shift_x = draws.between(-1, 1) * torch.where(narrow, 1 - 1 / zoom, 2 * how.shift)
    shift_y = draws.between(-2 * how.shift, 2 * how.shift)
    cos, sin = angle.cos(), angle.sin()
    matrix = torch.cat(
        [across * cos, -down * sin, shift_x, across * sin, down * cos, shift_y], dim=1
    )
    grid = functional.affine_grid(matrix.view(-1, 2, 3), list(images.shape), align_corners=False)
    images = functional.grid_sample(images, grid, align_corners=False)
    if how.narrow_chance:
        images *= ~(narrow & (draws.radius() > 1))
    if how.bands_chance:  # many cameras cut the field off above and below
        images *= ~(draws.chance(how.bands_chance) & (draws.down.abs() > draws.between(0.7, 0.95)))
    return images


def _focus(images: Tensor, lit: Tensor, how: Augmentation, draws: RandomDraws) -> Tensor:
    if how.sharpness:  # from a soft lens to a camera's own sharpening
        amount = draws.between(-0.7 * how.sharpness, 1.5 * how.sharpness)
        images = images.lerp(blur(images, 1.2, 1.2), -amount * lit).clamp_(min=0)
    if how.low_resolution_chance and (coarse := draws.chance(how.low_resolution_chance)).any():
        rows, scale = coarse.view(-1), float(draws.between(0.4, 0.7)[0])
        small = functional.interpolate(images[rows], scale_factor=scale, mode="area")
        images[rows] = functional.interpolate(small, images.shape[2:], mode="bilinear")
    return images


def _develop(images: Tensor, lit: Tensor, how: Augmentation, draws: RandomDraws) -> Tensor:
    """The camera's light, tone and colour."""
    if how.shading:
        falloff = (
            draws.between(-0.5, 1) * draws.radius().square() + draws.between(0, 1) * draws.slope()
        )
        images *= (-how.shading * falloff).exp()
    if how.gamma or how.tint:
        gamma = draws.between(-how.gamma, how.gamma) + draws.between(
            -how.tint, how.tint, channels=3
        )
        images = images.pow(gamma.exp())
    images *= draws.around_one(how.brightness) * draws.around_one(how.colour, channels=3)
    if how.haze:
        grey = images.mean(dim=(1, 2, 3), keepdim=True) * draws.between(1, 2) * lit
        images = images.lerp(grey, draws.between(-how.haze, how.haze).clamp(min=0))
    if how.contrast:
        mean = images.mean(dim=(1, 2, 3), keepdim=True)
        images = mean.lerp(images, draws.around_one(how.contrast))
    if how.saturation:
        images = images.mean(dim=1, keepdim=True).lerp(images, draws.around_one(how.saturation))
    if how.auto_exposure:
        brightest = functional.adaptive_avg_pool2d(images, 8).amax(dim=(1, 2, 3), keepdim=True)
        images /= brightest.clamp(min=1)
    return images
