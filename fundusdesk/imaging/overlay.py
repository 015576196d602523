"""Layers over a photograph. Heat maps share one scale, so a healthy eye stays nearly clear."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusdesk.imaging.field import Square
from fundusdesk.imaging.picture import Pixels
from fundusdesk.imaging.reading import OVERLAY_MARK, encode_jpeg, shrink

STEPS_PER_LOGIT = 1.5
OVERLAY_WIDTH = 1024
DEFAULT_OPACITY = 0.6

_FAINT, _SOLID, _PEAK = 5, 45, 150  # in logits
_RING_SIDE, _RING_GAP = 64, 0.005
_LAYER_SIDE = 224
_RAMP = np.interp(np.arange(_LAYER_SIDE), [0, 6, _LAYER_SIDE - 7, _LAYER_SIDE - 1], [0, 1, 1, 0])
_FEATHER = np.outer(_RAMP, _RAMP).astype(np.float32)  # no hard edge where the square ends
# Blue to pale cyan: it rises in lightness, and colour-blind eyes tell it from orange.
_COLOURS = {_FAINT: (30, 70, 255), _SOLID: (0, 170, 255), _PEAK: (120, 255, 255)}


@dataclass(frozen=True, slots=True)
class Layer:
    pixels: NDArray[np.uint8]
    """RGBA, to be stretched over the square."""
    square: Square
    opacity: float = 1.0

    def within(self, crop: Square) -> "Layer":
        """As it lies on a crop of the frame."""
        its = self.square
        place = (its.left - crop.left, its.top - crop.top, its.width, its.height)
        return replace(self, square=Square(*(length / crop.width for length in place)))


@dataclass(frozen=True, slots=True)
class HeatMap:
    levels: NDArray[np.uint8]
    """Each patch's evidence for the finding, in steps."""
    square: Square

    @classmethod
    def from_logits(cls, logits: NDArray[np.floating], square: Square) -> "HeatMap":
        return cls(np.clip(logits * STEPS_PER_LOGIT + 0.5, 0, 255).astype(np.uint8), square)


def _palette() -> NDArray[np.uint8]:
    logits = np.arange(256) / STEPS_PER_LOGIT
    colours = np.array(list(_COLOURS.values()))
    channels = [np.interp(logits, list(_COLOURS), channel) for channel in colours.T]
    alpha = np.interp(logits, [_FAINT, _SOLID], [0, 255])
    return np.stack([*channels, alpha], axis=-1).round().astype(np.uint8)


PALETTE = _palette()
"""RGBA for each level."""


def heat_layers(heat: HeatMap | None, opacity: float = DEFAULT_OPACITY) -> list[Layer]:
    """One smooth layer, or none for a map too faint to see."""
    if heat is None or heat.levels.max() <= _FAINT * STEPS_PER_LOGIT:
        return []
    smooth = cv2.resize(heat.levels, (_LAYER_SIDE, _LAYER_SIDE), interpolation=cv2.INTER_CUBIC)
    pixels = np.take(PALETTE, (smooth * _FEATHER).astype(np.uint8), axis=0)
    return [Layer(pixels, heat.square, opacity)]


def ring_layer(x: float, y: float, radius: float) -> Layer:
    """A ring that leaves the spot itself in view. In frame widths."""
    pixels = np.full((_RING_SIDE, _RING_SIDE, 4), (255, 255, 255, 0), np.uint8)
    middle = _RING_SIDE // 2
    cv2.circle(pixels, (middle, middle), middle - 5, (255, 255, 255, 255), 6, cv2.LINE_AA)
    reach = radius + _RING_GAP
    return Layer(pixels, Square(x - reach, y - reach, 2 * reach, 2 * reach))


def draw_overlay(pixels: Pixels, layers: Iterable[Layer], longest: int = OVERLAY_WIDTH) -> Pixels:
    """The whole frame, with each layer laid back through its crop."""
    frame = shrink(pixels, longest).copy()
    height, width = frame.shape[:2]
    for layer in layers:
        square = layer.square
        left, top = round(square.left * width), round(square.top * width)
        size = (max(1, round(square.width * width)), max(1, round(square.height * width)))
        over = cv2.resize(layer.pixels, size, interpolation=cv2.INTER_LINEAR)
        over = over[max(0, -top) : max(0, height - top), max(0, -left) : max(0, width - left)]
        if over.size:
            under = frame[max(0, top) :, max(0, left) :][: over.shape[0], : over.shape[1]]
            alpha = over[..., 3] * np.float32(layer.opacity / 255)
            colours = cv2.cvtColor(over, cv2.COLOR_RGBA2RGB)
            under[:] = cv2.blendLinear(colours, under, alpha, 1 - alpha)
    return frame


def overlay_jpeg(pixels: Pixels, layers: Iterable[Layer], title: str) -> bytes:
    """Marked in its comment, so that it is never screened as a photograph."""
    return encode_jpeg(draw_overlay(pixels, layers), comment=OVERLAY_MARK + f": {title}".encode())
