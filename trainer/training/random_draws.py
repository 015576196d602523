"""Random values for a batch, one for each picture, shaped to broadcast over it."""

import math

import torch
from torch import Tensor


class RandomDraws:
    def __init__(self, images: Tensor) -> None:
        self._count, self._device = len(images), images.device
        height, width = images.shape[2:]
        self.down = torch.linspace(-1, 1, height, device=self._device).view(1, 1, -1, 1)
        self.across = torch.linspace(-1, 1, width, device=self._device).view(1, 1, 1, -1)

    def between(self, low: float, high: float, channels: int = 1) -> Tensor:
        return torch.empty(self._count, channels, 1, 1, device=self._device).uniform_(low, high)

    def around_one(self, spread: float, channels: int = 1) -> Tensor:
        return self.between(1 - spread, 1 + spread, channels)

    def chance(self, share: float) -> Tensor:
        return self.between(0, 1) < share

    def slope(self) -> Tensor:
        """Each pixel's place, -1 to 1, along a random direction."""
        angle = self.between(0, 2 * math.pi)
        return self.across * angle.cos() + self.down * angle.sin()

    def radius(self, off_centre: float = 0) -> Tensor:
        """Each pixel's distance from a point near the centre. The field's rim is at 1."""
        x, y = (self.between(-off_centre, off_centre) for _ in range(2))
        return ((self.across - x).square() + (self.down - y).square()).sqrt()
