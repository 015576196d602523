"""The small networks that draw outlines: a photograph in, maps of logits at half its size out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

_CELL, _CELLS_AROUND = 16, 5  # the local mean is over 80 px: wider than all but the largest lesions


def _lit(images: Tensor) -> Tensor:
    return (images[:, :1] * 24).clamp(0, 1)


def local_contrast(images: Tensor) -> Tensor:
    """Each pixel against its surroundings, which takes out most of what tells cameras apart."""
    sample = images[..., 1::4, 2::4]  # ONNX Runtime is slow to pool so few channels
    light, weight = (
        functional.avg_pool2d(
            functional.avg_pool2d(planes, _CELL // 4), _CELLS_AROUND, 1, _CELLS_AROUND // 2
        )
        for planes in (sample, _lit(sample))
    )
    mean = light / (weight + 1e-4)
    # A dark channel is mostly noise, so it is not raised as far as the others.
    gain = 6 / (mean + 0.3 * mean.mean(dim=1, keepdim=True) + 0.02)
    mean = functional.interpolate(mean, scale_factor=_CELL, mode="bilinear")
    return (images - mean) * functional.interpolate(gain, scale_factor=_CELL) * _lit(images)


def overall_contrast(images: Tensor) -> Tensor:
    """Without the camera's tint, exposure and contrast."""
    lit = _lit(images)
    share = lit.mean(dim=(2, 3), keepdim=True) + 1e-4
    centred = (images - images.mean(dim=(2, 3), keepdim=True) / share) * lit
    spread = (centred.square().mean(dim=(1, 2, 3), keepdim=True) / share).sqrt()
    return centred / (spread + 0.015)


@dataclass(frozen=True)
class Design:
    even: Callable[[Tensor], Tensor]
    widths: tuple[int, ...]
    """Channels at a half, a quarter and so on of the picture's size."""
    blocks: tuple[int, ...]
    maps: int
    prior: float
    """The maps' logit before training."""
    wholes: int = 0
    """Outputs about the whole picture. Each fills a map of its own, after the others."""


DESIGNS = {
    "lesion_unet": Design(local_contrast, (16, 32, 48, 64, 96), (0, 1, 1, 2, 3), maps=4, prior=-5),
    "disc_unet": Design(overall_contrast, (16, 24, 48, 80, 128), (0, 1, 2, 2, 2), 2, 0, wholes=1),
}


class UNet(nn.Module):
    """Plain convolutions and ReLU, which processors run nearest to their peak."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design, self.num_features = design, design.maps + design.wholes
        widths = design.widths
        self.down = nn.ModuleList(
            nn.Sequential(_layer(given, width, 4 if given == 3 else 3, 2), *_blocks(width, count))
            for (given, width), count in zip(pairwise((3, *widths)), design.blocks, strict=True)
        )
        self.narrow = nn.ModuleList(_layer(wide, width, 1) for width, wide in pairwise(widths))
        self.up = nn.ModuleList(_layer(width, width, 3) for width in widths[:-1])
        self.maps = nn.Conv2d(widths[0], design.maps, 1)
        nn.init.constant_(self.maps.get_parameter("bias"), design.prior)
        self.wholes = nn.Conv2d(widths[-1], design.wholes, 1) if design.wholes else None

    def forward(self, images: Tensor) -> Tensor:
        """RGB in 0-1, with sides that are multiples of 32."""
        levels = self.encode(self.design.even(images))
        flow = levels[-1]
        for index in reversed(range(len(self.up))):
            wider = functional.interpolate(self.narrow[index](flow), scale_factor=2)
            flow = self.up[index](wider + levels[index])
        maps: Tensor = self.maps(flow)
        if self.wholes is None:
            return maps
        wholes = self.wholes(functional.adaptive_avg_pool2d(levels[-1], 1))
        return torch.cat([maps, wholes.expand(-1, -1, *maps.shape[2:])], dim=1)

    def forward_features(self, images: Tensor) -> Tensor:
        """As timm's encoders are called."""
        return self.forward(images)

    def encode(self, flow: Tensor) -> Sequence[Tensor]:
        return [flow := level(flow) for level in self.down]


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = _layer(width, width, 3)[:-1]

    def forward(self, flow: Tensor) -> Tensor:
        return functional.relu(flow + self.change(flow))


def _blocks(width: int, count: int) -> list[nn.Module]:
    return [_Residual(width) for _ in range(count)]


def _layer(given: int, width: int, size: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(given, width, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True))
