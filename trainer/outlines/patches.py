"""Cut turned, mirrored and zoomed squares from pictures and their masks, on any device."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from fundusdesk_trainer.training.augment import augment
from fundusdesk_trainer.training.recipes import Augmentation


def random_turns(sides: Tensor, degrees: float, stretch: float) -> Tensor:
    """For each side, in sides of the picture, a matrix from the patch to the picture."""
    angle, across, mirrored, flipped = torch.rand(4, len(sides), device=sides.device) * 2 - 1
    angle = angle * math.radians(degrees)
    scales = torch.stack([(1 + across * stretch) * mirrored.sign(), flipped.sign()], dim=1)
    turns = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], dim=1)
    return turns.view(-1, 2, 2) * (scales * sides[:, None])[:, None]


def cut(
    pictures: Tensor, rows: Tensor, centres: Tensor, turns: Tensor, size: int, reach: float = 1
) -> Tensor:
    """Patches in 0-1 from those `rows` of square pictures in bytes, black beyond their edges.

    `centres` are (x, y) in sides of the picture. No patch spans more than `reach` of a side.
    """
    side = pictures.shape[-1]
    window = min(side, math.ceil(reach * side))
    corners = (centres * side - window / 2).long().clamp(0, side - window)
    windows = pictures.unfold(2, window, 1).unfold(3, window, 1)
    chosen = windows[rows, :, corners[:, 1], corners[:, 0]].float()
    shifts = (centres * side - corners) * (2 / window) - 1
    matrices = torch.cat([turns * (side / window), shifts[..., None]], dim=2)
    grid = functional.affine_grid(matrices, [len(rows), 1, size, size], align_corners=False)
    mode = "bicubic" if pictures.shape[1] == 3 else "bilinear"  # masks need no sharpness
    patches = functional.grid_sample(chosen, grid, mode, align_corners=False)
    return patches.div_(255).clamp_(0, 1)


def through_a_camera(patches: Tensor, camera: Augmentation) -> Tensor:
    """What lies outside the field stays black, as cropping leaves it."""
    return augment(patches, camera).images * (patches.sum(dim=1, keepdim=True) > 0.02)
