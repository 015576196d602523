"""A large network that learns the masks first, and then labels other cameras' photographs.

There are too few masks for a small network to learn from alone, and no time to run a large one.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from torch import Tensor, nn
from torch.nn import functional

from fundusdesk.models.unet import Design, UNet

TEACHER = "convnext_tiny.fb_in22k_ft_in1k"
_WIDTHS = (32, 64, 96, 128, 192)


class Teacher(UNet):
    """A wider U-Net, with a pretrained encoder's features added to its own."""

    def __init__(self, design: Design, pretrained: Any, enlarge: int = 1) -> None:
        """`pretrained` is a timm model of four stages, from a quarter of the size down. It sees
        the picture `enlarge` times as large."""
        super().__init__(replace(design, widths=_WIDTHS, blocks=(1, 1, 1, 1, 1)))
        self.pretrained, self._enlarge = pretrained, enlarge
        stages = [stage["num_chs"] for stage in pretrained.feature_info][-4:]
        self.fitted = nn.ModuleList(
            nn.Sequential(nn.BatchNorm2d(given), nn.Conv2d(given, width, 1))
            for given, width in zip(stages, _WIDTHS[1:], strict=True)
        )

    def encode(self, flow: Tensor) -> Sequence[Tensor]:
        first, *rest = super().encode(flow)
        if self._enlarge > 1:
            flow = functional.interpolate(flow, scale_factor=self._enlarge, mode="bilinear")
        stages = self.pretrained.forward_intermediates(flow, indices=4, intermediates_only=True)
        added = (
            own + functional.avg_pool2d(fit(stage), self._enlarge)
            for own, fit, stage in zip(rest, self.fitted, stages, strict=True)
        )
        return [first, *added]
