"""Layers over a photograph. Heat maps share one scale, so a healthy eye stays nearly clear."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusdesk.imaging.field import Square
from fundusdesk.imaging.picture import Pixels
from fundusdesk.imaging.reading import OVERLAY_MARK, encode_jpeg, shrink

STEPS_PER_LOGIT = 1.5
OVERLAY_WIDTH = 1024
DEFAULT_STRENGTH = 0.6

_FAINT, _SOLID, _PEAK = 5, 45, 150  # in logits
_TINT_SIDE = 224
_RAMP = np.interp(np.arange(_TINT_SIDE), [0, 6, _TINT_SIDE - 7, _TINT_SIDE - 1], [0, 1, 1, 0])
_FEATHER = np.outer(_RAMP, _RAMP).astype(np.float32)  # no hard edge where the square ends
# A retina has little blue, and its lesions show in red and green. So blue light can be added
# without hiding any, and colour-blind eyes tell it from orange.
_LIGHT = {_FAINT: (0, 0, 0), _SOLID: (0, 10, 200), _PEAK: (0, 50, 255)}
_PALETTE = np.stack(
    [
        np.interp(np.arange(256) / STEPS_PER_LOGIT, list(_LIGHT), channel)
        for channel in zip(*_LIGHT.values(), strict=True)
    ],
    axis=-1,
)


class Layer(Protocol):
    def draw(self, pixels: Pixels, shows: Square, weight: float) -> None:
        """On `pixels`, which show that part of the frame. A thin line is `weight` pixels wide."""


@dataclass(frozen=True, slots=True)
class HeatMap:
    levels: NDArray[np.uint8]
    """Each patch's evidence for the finding, in steps."""
    square: Square

    @classmethod
    def from_logits(cls, logits: NDArray[np.floating], square: Square) -> "HeatMap":
        return cls(np.clip(logits * STEPS_PER_LOGIT + 0.5, 0, 255).astype(np.uint8), square)


@dataclass(frozen=True, slots=True)
class Tint:
    """Light that is added over a square of the frame."""

    light: Pixels
    square: Square

    def within(self, crop: Square) -> "Tint":
        its = self.square
        place = (its.left - crop.left, its.top - crop.top, its.width, its.height)
        return Tint(self.light, Square(*(length / crop.width for length in place)))

    def draw(self, pixels: Pixels, shows: Square, weight: float) -> None:
        height, width = pixels.shape[:2]
        unit, square = width / shows.width, self.square
        across, down = (side * unit / _TINT_SIDE for side in (square.width, square.height))
        left, top = (square.left - shows.left) * unit, (square.top - shows.top) * unit
        place = np.array([[across, 0, left + (across - 1) / 2], [0, down, top + (down - 1) / 2]])
        cv2.add(pixels, cv2.warpAffine(self.light, place, (width, height)), pixels)


def heat_layers(heat: HeatMap | None, strength: float = DEFAULT_STRENGTH) -> list[Layer]:
    """One smooth layer, or none for a map too faint to see."""
    if heat is None or heat.levels.max() <= _FAINT * STEPS_PER_LOGIT:
        return []
    smooth = cv2.resize(heat.levels, (_TINT_SIDE, _TINT_SIDE), interpolation=cv2.INTER_CUBIC)
    palette = (_PALETTE * strength).round().astype(np.uint8)
    return [Tint(np.take(palette, (smooth * _FEATHER).astype(np.uint8), axis=0), heat.square)]


def draw_overlay(
    pixels: Pixels,
    layers: Iterable[Layer],
    longest: int = OVERLAY_WIDTH,
    shows: Square | None = None,
    weight: float = 1,
) -> Pixels:
    """`shows` is the part of the frame that `pixels` show, where that is not all of it."""
    drawn = shrink(pixels, longest).copy()
    for layer in layers:
        layer.draw(drawn, shows or Square(0, 0, 1, drawn.shape[0] / drawn.shape[1]), weight)
    return drawn


def overlay_jpeg(pixels: Pixels, layers: Iterable[Layer], title: str) -> bytes:
    """Marked in its comment, so that it is never screened as a photograph."""
    return encode_jpeg(draw_overlay(pixels, layers), comment=OVERLAY_MARK + f": {title}".encode())
