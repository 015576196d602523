"""How much darker each pixel is than its surroundings, at its place on the camera's sensor.

The cropped field moves by a few pixels from shot to shot, and dust does not. So shading lies on a
grid that covers the whole frame.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusdesk.imaging.field import Field, outline_mask

Shading = NDArray[np.float32]
"""The share of the light that is missing: 0.05 is 5% darker."""

_SHORT_SIDE = 400
_LONGEST_SIDE = 1000
_SURROUNDINGS = 0.042  # of the field's side: wider than a speck, narrower than the fovea
_BLACK = 6  # keeps the noise of dark pixels from counting as shading
_DEEPEST = 0.3


def shading_of(field: Field) -> Shading:
    """Zero outside the field."""
    size = len(field.pixels)
    inside = cv2.erode(outline_mask(field.outline, size), np.ones((5, 5), np.uint8))
    grey = cv2.copyTo(cv2.cvtColor(field.pixels, cv2.COLOR_RGB2GRAY), inside)
    box = (int(size * _SURROUNDINGS) | 1,) * 2
    light, lit = (cv2.boxFilter(plane, cv2.CV_32F, box) for plane in (grey, inside))
    around = cv2.divide(light, lit + 1e-3, scale=255)
    missing = cv2.subtract(around, grey, mask=inside, dtype=cv2.CV_32F) / (around + _BLACK)
    matrix, grid = _onto_grid(field)
    return np.asarray(cv2.warpAffine(missing.clip(-_DEEPEST, _DEEPEST), matrix, grid), np.float32)


def divide_out(field: Field, shading: Shading) -> Field:
    """The field with that light given back."""
    matrix, _ = _onto_grid(field)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    missing = cv2.warpAffine(shading, matrix, field.pixels.shape[:2], flags=flags)
    rows, columns = np.divmod(np.flatnonzero(missing > 0), len(missing))
    pixels = field.pixels.copy()
    restored = pixels[rows, columns] / (1 - missing[rows, columns, None])
    pixels[rows, columns] = restored.round().clip(max=255)
    return replace(field, pixels=pixels)


def _onto_grid(field: Field) -> tuple[NDArray[np.float64], tuple[int, int]]:
    """The matrix from the field's pixels to the grid's, and the grid's width and height."""
    height, width = field.picture.pixels.shape[:2]
    shrink = min(_SHORT_SIDE / min(height, width), _LONGEST_SIDE / max(height, width))
    grid = (max(1, round(width * shrink)), max(1, round(height * shrink)))
    square = field.square
    scale = square.width * grid[0] / len(field.pixels)
    left, top = (edge * grid[0] + (scale - 1) / 2 for edge in (square.left, square.top))
    return np.array([[scale, 0, left], [0, scale, top]]), grid
