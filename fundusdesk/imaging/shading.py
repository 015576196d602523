"""How much darker each pixel is than its surroundings, at its place on the camera's sensor.

The cropped field moves by a few pixels from shot to shot, and dust does not. So shading lies on a
grid that covers the whole frame.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusdesk.imaging.field import Field, outline_mask

Shading = NDArray[np.uint8]
"""EVEN where no light is missing, and higher by STEPS if all of it were."""

EVEN, STEPS = 100, 500

_SHORT_SIDE = 400
_LONGEST_SIDE = 1000
_COARSE = 112  # the side at which the surroundings are averaged
_SURROUNDINGS = (5, 5)  # wider than a speck, narrower than the fovea
_RIM = np.ones((5, 5), np.uint8)  # the field fades there in every frame
_BLACK = 6  # keeps the noise of dark pixels from counting as shading


def shading_of(field: Field) -> Shading:
    """Even outside the field and along its rim."""
    size, coarse = field.pixels.shape[:2], (_COARSE, _COARSE)
    grey = cv2.cvtColor(field.pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey += _BLACK
    inside = cv2.erode(
        outline_mask(field.outline, _COARSE), np.ones((3, 3), np.uint8), borderValue=0
    )
    lit = (inside > 0).astype(np.float32)
    light = cv2.resize(grey, coarse, interpolation=cv2.INTER_AREA) * lit
    per_level = cv2.blur(lit, _SURROUNDINGS) / (cv2.blur(light, _SURROUNDINGS) + 1e-3)
    brightness = cv2.multiply(grey, cv2.resize(per_level, size), dst=grey)
    shading = cv2.addWeighted(brightness, -STEPS, brightness, 0, EVEN + STEPS, dtype=cv2.CV_8U)
    mask = cv2.resize(cv2.erode(inside, _RIM), size, interpolation=cv2.INTER_NEAREST)
    within = cv2.copyTo(shading, mask, np.full(size, EVEN, np.uint8))
    matrix, grid = _onto_grid(field)
    return np.asarray(cv2.warpAffine(within, matrix, grid, borderValue=EVEN), np.uint8)


def give_light_back(field: Field, most: NDArray[np.uint8]) -> Field:
    """Raise each pixel to its surroundings, by no more steps than `most` has there on the grid.

    A camera's mean shading is a little blurred, so dividing by it would leave a speck's core.
    """
    matrix, _ = _onto_grid(field)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    allowed = cv2.warpAffine(most, matrix, field.pixels.shape[:2], flags=flags)
    rows, columns = np.divmod(np.flatnonzero(allowed > 0), len(allowed))
    pixels = field.pixels.copy()
    around = cv2.medianBlur(cv2.resize(pixels, None, fx=0.5, fy=0.5), 5)[rows // 2, columns // 2]
    own = pixels[rows, columns]
    brightest = own / (1 - allowed[rows, columns, None] / STEPS)
    pixels[rows, columns] = np.clip(around, own, brightest).round()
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
