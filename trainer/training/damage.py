"""Spoil photographs past grading, as a clinic does. Few real ones are labelled ungradable."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from fundusdesk_trainer.training.dice import Dice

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
    return fault(usual.lerp(images, lit), Dice(images)) * lit


def _out_of_focus(images: Tensor, dice: Dice) -> Tensor:
    deviation = 2.2 * 3 ** float(dice.between(0, 1)[0])
    return blur(images, deviation, deviation)


def _moved(images: Tensor, dice: Dice) -> Tensor:
    along, athwart = float(dice.between(3.5, 9)[0]), float(dice.between(0.3, 1.5)[0])
    return blur(images, *((along, athwart) if dice.chance(0.6)[0] else (athwart, along)))


def _hazy(images: Tensor, dice: Dice) -> Tensor:
    own = images.mean(dim=(2, 3), keepdim=True)
    return images.lerp(own.lerp(_light(dice) * 0.6, dice.between(0, 1)), dice.between(0.72, 0.92))


def _dark(images: Tensor, dice: Dice) -> Tensor:
    level = images.mean(dim=(1, 2, 3), keepdim=True) + 1e-3
    return images * dice.between(0.025, 0.065) / level


def _over_exposed(images: Tensor, dice: Dice) -> Tensor:
    green = images[:, 1:2].mean(dim=(2, 3), keepdim=True) + 1e-3
    return (images * dice.between(0.72, 1) / green + dice.between(0, 0.15)).clamp(max=1)


def _shadowed(images: Tensor, dice: Dice) -> Tensor:
    return images * (1 - dice.between(0.85, 1) * _cover(dice))


def _flared(images: Tensor, dice: Dice) -> Tensor:
    return images.lerp(_light(dice), dice.between(0.85, 1) * _cover(dice))


def _light(dice: Dice) -> Tensor:
    warmth = torch.arange(3, device=dice.down.device).view(1, 3, 1, 1) * dice.between(-0.02, 0.22)
    return dice.between(0.75, 1) * (1 - warmth)


def _cover(dice: Dice) -> Tensor:
    """The macula, as through a small pupil, or about half the field, as by a lid."""
    middle = dice.between(0.45, 0.8) - dice.radius(off_centre=0.2)
    side = dice.slope() - dice.between(-0.35, 0.15)
    return (torch.where(dice.chance(0.5), middle, side) * dice.between(5, 16)).sigmoid()
