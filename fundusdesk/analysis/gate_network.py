"""What the quality gate's network is shown, and how its answer is read, in training as in use.

It is an ordinary model file, but its linear layer is applied to each cell of the feature map.
"""

from enum import StrEnum, auto

import cv2
import numpy as np
import torch
from torch import Tensor

from fundusdesk.imaging.picture import Pixels
from fundusdesk.imaging.reading import resize

SIZE = 160
_LEVEL = 150  # of the strongest channel's mean, once the exposure is evened
_MOST_GAIN = 5
_SHARPENING = 1.5
_AGREEING = 0.15  # in sides of the field


class Sign(StrEnum):
    """What the network can see in a picture."""

    FOREIGN = auto()
    WIDEFIELD = auto()
    MONOCHROME = auto()
    FALSE_COLOURS = auto()
    TORN = auto()
    """Part of the picture is shifted or tinted, as in a damaged file."""
    UNCLEAR = auto()
    OFF_TARGET = auto()
    """It shows the periphery, or too narrow a part of the retina."""
    OBSCURED = auto()
    """The disc, the middle or much of the field is covered."""
    MACULA_HIDDEN = auto()


NOT_FUNDUS_SIGNS = (Sign.FOREIGN, Sign.WIDEFIELD, Sign.MONOCHROME)
OUTPUTS = ("disc", "fovea", "disc_x", "disc_y", "fovea_x", "fovea_y", "spoilt", *Sign)
"""For each cell: how near each landmark is, the way to it, whether it is spoilt, and the signs."""


def gate_input(field: Pixels) -> Pixels:
    """Small, evenly exposed, and with its fine vessels strengthened."""
    if 2 * SIZE < len(field) < 4 * SIZE:  # averaging is far quicker over a whole factor
        field = np.asarray(cv2.resize(field, (2 * SIZE, 2 * SIZE)), np.uint8)
    small = resize(field, SIZE, SIZE)
    lit = cv2.bitwise_not(cv2.inRange(small, (0, 0, 0), (2, 2, 2)))
    gain = min(_MOST_GAIN, _LEVEL / (max(cv2.mean(small, lit)) + 1))
    soft = cv2.blur(small, (7, 7))
    even = cv2.addWeighted(small, gain * (1 + _SHARPENING), soft, -gain * _SHARPENING, 0)
    return np.asarray(even, np.uint8)


class Cells:
    """The outputs for a batch. Places are (x, y) in sides of the field, the disc's first."""

    def __init__(self, maps: Tensor, weight: Tensor, bias: Tensor) -> None:
        outputs = weight @ maps.flatten(2) + bias[:, None]
        nearness, ways, spoilt, signs = torch.split(outputs, [2, 4, 1, len(Sign)], dim=1)
        self.nearness, self.spoilt, self._signs = nearness, spoilt, signs
        steps = (torch.arange(maps.shape[-1], device=maps.device) + 0.5) / maps.shape[-1]
        self.centres = torch.stack(torch.meshgrid(steps, steps, indexing="xy")).flatten(1)
        self.votes: Tensor = self.centres + ways.unflatten(1, (2, 2)) / 4
        """Where each cell puts each landmark, which may be outside the picture."""
        self._shares = self.nearness.softmax(dim=-1)

    def places(self) -> Tensor:
        """The mean of the votes that agree with the surest cell's."""
        shares = self._agreeing()
        return (self.votes * shares[:, :, None]).sum(dim=-1) / shares.sum(dim=-1, keepdim=True)

    def sureness(self) -> Tensor:
        """The share of the votes that agree on each landmark."""
        return self._agreeing().sum(dim=-1)

    def sign_logits(self) -> Tensor:
        """The macula is judged by the cells around the fovea, and the rest by all cells alike."""
        at_fovea = (self._signs[:, -1:] * self._shares[:, 1:].detach()).sum(dim=-1)
        return torch.cat([self._signs[:, :-1].mean(dim=-1), at_fovea], dim=1)

    def _agreeing(self) -> Tensor:
        surest = self.votes.take_along_dim(self.nearness.argmax(dim=-1)[..., None, None], dim=-1)
        return self._shares * ((self.votes - surest).square().sum(dim=2) < _AGREEING**2)
