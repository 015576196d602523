"""What the quality gate's network is shown, and how its answer is read, in training as in use.

It is an ordinary model file, but its linear layer is applied to each cell of the feature map.
"""

from enum import StrEnum, auto
from importlib import import_module
from typing import Any

import cv2
import numpy as np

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


type Array = Any
"""NumPy's in use, and torch's in training. Only what both can do is asked of it."""


class Cells:
    """The outputs for a batch. Places are (x, y) in sides of the field, the disc's first."""

    def __init__(self, maps: Array, weight: Array, bias: Array) -> None:
        self._library = library = np if isinstance(maps, np.ndarray) else import_module("torch")
        count, channels, side, _ = maps.shape
        cells = maps.reshape(count, channels, -1)
        outputs = library.einsum("oc,ncp->nop", weight, cells) + bias[:, None]
        self.nearness, self.spoilt, self._signs = outputs[:, :2], outputs[:, 6:7], outputs[:, 7:]
        self._numbers = library.arange(side * side, device=maps.device)
        self.centres = (library.stack([self._numbers % side, self._numbers // side]) + 0.5) / side
        self.votes = self.centres + outputs[:, 2:6].reshape(count, 2, 2, -1) / 4
        """Where each cell puts each landmark, which may be outside the picture."""
        odds = library.exp(self.nearness - library.amax(self.nearness, -1)[..., None])
        self._shares = odds / odds.sum(-1)[..., None]

    def places(self) -> Array:
        """The mean of the votes that agree with the surest cell's."""
        shares = self._agreeing()
        return (self.votes * shares[:, :, None]).sum(-1) / shares.sum(-1)[..., None]

    def sureness(self) -> Array:
        """The share of the votes that agree on each landmark."""
        return self._agreeing().sum(-1)

    def sign_logits(self) -> Array:
        """The macula is judged by the cells around the fovea, and the rest by all cells alike."""
        near_fovea = self._shares[:, 1:]
        if self._library is not np:  # learning a sign must not move the fovea
            near_fovea = near_fovea.detach()
        at_fovea = (self._signs[:, -1:] * near_fovea).sum(-1)
        return self._library.hstack([self._signs[:, :-1].mean(-1), at_fovea])

    def _agreeing(self) -> Array:
        is_surest = self._numbers == self.nearness.argmax(-1)[..., None, None]
        surest = (self.votes * is_surest).sum(-1)[..., None]
        return self._shares * (((self.votes - surest) ** 2).sum(2) < _AGREEING**2)
