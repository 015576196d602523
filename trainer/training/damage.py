"""Spoil photographs past grading, as a clinic does. Few real ones are labelled ungradable."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from fundusdesk_trainer.training.random_draws import RandomDraws

_SIDE = 448  # at which blurs are given


def blur(images: Tensor, across: float, down: float) -> Tensor:
    """Gaussian, with these deviations in pixels of a 448 px picture."""
    images = images.contiguous(memory_format=torch.channels_last)
    for shape, deviation in (((1, -1), across), ((-1, 1), down)):
        pixels = deviation * images.shape[-1] / _SIDE
        reach = math.ceil(2.5 * pixels)
        steps = torch.arange(-reach, reach + 1, device=images.device)
        kernel = (-0.5 * (steps / pixels).square()).softmax(0).view(shape)
        margins = (reach, reach, 0, 0) if shape[0] == 1 else (0, 0, reach, reach)
        padded = functional.pad(images, margins, mode="replicate")
        images = functional.conv2d(padded, kernel.expand(3, 1, -1, -1), groups=3)
    return images.contiguous()


def damage(images: Tensor, lit: Tensor) -> Tensor:
    """One fault, at random. The field stop stays as sharp and black as a camera leaves it."""
    faults = (_out_of_focus, _moved, _hazy, _dark, _over_exposed, _shadowed, _flared)
    usual = images.sum(dim=(2, 3), keepdim=True) / lit.sum(dim=(2, 3), keepdim=True).clamp(min=1)
    fault = faults[int(torch.randint(len(faults), ()))]
    return fault(usual.lerp(images, lit), RandomDraws(images)) * lit


def _out_of_focus(images: Tensor, draws: RandomDraws) -> Tensor:
    deviation = 2.2 * 3 ** float(draws.between(0, 1)[0])
    return blur(images, deviation, deviation)


def _moved(images: Tensor, draws: RandomDraws) -> Tensor:
    along, athwart = float(draws.between(3.5, 9)[0]), float(draws.between(0.3, 1.5)[0])
    return blur(images, *((along, athwart) if draws.chance(0.6)[0] else (athwart, along)))


def _hazy(images: Tensor, draws: RandomDraws) -> Tensor:
    own = images.mean(dim=(2, 3), keepdim=True)
    return images.lerp(
        own.lerp(_light(draws) * 0.6, draws.between(0, 1)), draws.between(0.72, 0.92)
    )


def _dark(images: Tensor, draws: RandomDraws) -> Tensor:
    level = images.mean(dim=(1, 2, 3), keepdim=True) + 1e-3
    return images * draws.between(0.025, 0.065) / level


def _over_exposed(images: Tensor, draws: RandomDraws) -> Tensor:
    green = images[:, 1:2].mean(dim=(2, 3), keepdim=True) + 1e-3
    return (images * draws.between(0.72, 1) / green + draws.between(0, 0.15)).clamp(max=1)


def _shadowed(images: Tensor, draws: RandomDraws) -> Tensor:
    return images * (1 - draws.between(0.85, 1) * _cover(draws))


def _flared(images: Tensor, draws: RandomDraws) -> Tensor:
    return images.lerp(_light(draws), draws.between(0.85, 1) * _cover(draws))


def _light(draws: RandomDraws) -> Tensor:
    warmth = torch.arange(3, device=draws.down.device).view(1, 3, 1, 1) * draws.between(-0.02, 0.22)
    return draws.between(0.75, 1) * (1 - warmth)


def _cover(draws: RandomDraws) -> Tensor:
    """The macula, as through a small pupil, or about half the field, as by a lid."""
    middle = draws.between(0.45, 0.8) - draws.radius(off_centre=0.2)
    side = draws.slope() - draws.between(-0.35, 0.15)
    return (torch.where(draws.chance(0.5), middle, side) * draws.between(5, 16)).sigmoid()
