"""Black out the text that a camera has burnt into a frame, on its margin or on the retina."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusdesk.imaging.picture import Pixels
from fundusdesk.imaging.reading import shrink

_SIDE = 900  # the lengths below are pixels of a frame this long
_WIDEST_STROKE = 13
_LETTER_GAP = 19
_LOWEST_LINE, _SHORTEST_LINE = 5, 16
_MARGIN = 24  # nothing of the retina is darker
_ON_MARGIN, _ON_RETINA, _MID_RETINA = 28, 64, 110  # levels by which a stroke stands out
_EDGE = 0.25  # of the height: where captions go


def without_captions(pixels: Pixels) -> Pixels:
    """Near the top or the bottom a line goes from edge to edge, since a caption that starts on
    the black margin may run on over the retina, where it is harder to find."""
    small = shrink(pixels, _SIDE)
    height, width = small.shape[:2]
    scale = pixels.shape[1] / width
    cleaned = pixels.copy()
    lines = cv2.morphologyEx(_strokes(small), cv2.MORPH_CLOSE, np.ones((1, _LETTER_GAP), np.uint8))
    lines = cv2.morphologyEx(lines, cv2.MORPH_OPEN, np.ones((3, _SHORTEST_LINE), np.uint8))
    for left, top, wide, high, _ in cv2.connectedComponentsWithStats(lines)[2][1:].tolist():
        if high >= _LOWEST_LINE:
            at_edge = not _EDGE < (top + high / 2) / height < 1 - _EDGE
            reach, pad = width if at_edge else 3 * high, min(high, _LETTER_GAP) // 2 + 3
            box = (top - pad, top + high + pad, left - reach, left + wide + reach)
            above, below, start, end = (max(0, round(place * scale)) for place in box)
            cleaned[above:below, start:end] = 0
    return cleaned


def _strokes(small: Pixels) -> NDArray[np.uint8]:
    """Thin marks, light or dark, that are sharper than a vessel or an exudate."""
    kernel = np.ones((_WIDEST_STROKE, _WIDEST_STROKE), np.uint8)
    ground = cv2.morphologyEx(small, cv2.MORPH_OPEN, kernel)
    light = cv2.subtract(small, ground).max(axis=2)
    dark = cv2.morphologyEx(small, cv2.MORPH_BLACKHAT, kernel, borderValue=0).max(axis=2)
    height = len(small)
    middle = np.abs(np.arange(height) / height - 0.5) < 0.5 - _EDGE
    least = np.where(middle, _MID_RETINA, _ON_RETINA)[:, None]
    on_margin = (ground.max(axis=2) < _MARGIN) & (light > _ON_MARGIN)
    return np.asarray(on_margin | (light > least) | (dark > _MID_RETINA), np.uint8)
