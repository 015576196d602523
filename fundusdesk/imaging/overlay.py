"""Draw heat maps on one fixed scale, so that a healthy eye stays nearly clear."""

from dataclasses import dataclass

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
_LAYER_SIDE = 224
_RAMP = np.interp(np.arange(_LAYER_SIDE), [0, 6, _LAYER_SIDE - 7, _LAYER_SIDE - 1], [0, 1, 1, 0])
_FEATHER = np.outer(_RAMP, _RAMP).astype(np.float32)  # no hard edge where the square ends
# Blue to pale cyan: it rises in lightness, and colour-blind eyes tell it from orange.
_COLOURS = {_FAINT: (30, 70, 255), _SOLID: (0, 170, 255), _PEAK: (120, 255, 255)}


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


def heat_layer(heat: HeatMap) -> NDArray[np.uint8]:
    """A smooth RGBA picture, to be stretched over `heat.square`."""
    smooth = cv2.resize(heat.levels, (_LAYER_SIDE, _LAYER_SIDE), interpolation=cv2.INTER_CUBIC)
    return np.take(PALETTE, (smooth * _FEATHER).astype(np.uint8), axis=0)


def draw_overlay(pixels: Pixels, heat: HeatMap | None, longest: int = OVERLAY_WIDTH) -> Pixels:
    """The whole frame, with the heat map laid back through the crop."""
    frame = shrink(pixels, longest)
    if heat is None or heat.levels.max() <= _FAINT * STEPS_PER_LOGIT:
        return frame
    height, width = frame.shape[:2]
    square = heat.square
    left, top = round(square.left * width), round(square.top * width)
    size = (max(1, round(square.width * width)), max(1, round(square.height * width)))
    layer = cv2.resize(heat_layer(heat), size, interpolation=cv2.INTER_LINEAR)
    layer = layer[max(0, -top) : height - top, max(0, -left) : width - left]
    frame = frame.copy()
    under = frame[max(0, top) :, max(0, left) :][: layer.shape[0], : layer.shape[1]]
    alpha = layer[..., 3] * np.float32(DEFAULT_OPACITY / 255)
    under[:] = cv2.blendLinear(cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB), under, alpha, 1 - alpha)
    return frame


def overlay_jpeg(pixels: Pixels, heat: HeatMap | None, title: str) -> bytes:
    """Marked in its comment, so that it is never screened as a photograph."""
    return encode_jpeg(draw_overlay(pixels, heat), comment=OVERLAY_MARK + f": {title}".encode())
