"""Find the lit field in a frame, and crop it to the square that the models read."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusdesk.imaging.picture import Picture, Pixels
from fundusdesk.imaging.reading import decode, resize

_SEARCH_SIDE = 448  # the field is looked for on a copy of about this size
_WHITE = 246
_CLUTTER_LEVEL = 28  # green above a camera's black, and above a retina too dim to be found
_ALREADY_CROPPED = 0.975
_SHARP_ENOUGH = 0.8  # of the size that is asked for; such a field is enlarged, not decoded again
_TEXT_STROKE = 0.016  # of the frame's short side; thinner marks are not part of the field


@dataclass(frozen=True, slots=True)
class Square:
    """Where the cropped square lies in the frame, in frame widths. It may overhang."""

    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True, slots=True)
class Field:
    picture: Picture
    pixels: Pixels
    """The field alone, centred on a black square."""
    square: Square
    outline: NDArray[np.float32]
    """The field's convex outline, in sides of the square. Empty where nothing is lit."""
    diameter: float
    """The field's longer side, in pixels of the file."""
    clutter: float
    """Share of the frame that is lit but outside the field: toolbars, panels, text."""
    box: tuple[int, int, int, int]
    """Left, top, right and bottom of the part of `picture` that the square shows."""
    source: Callable[[], bytes] = bytes
    """Gives the file's bytes again, or none if it has gone since."""

    def sharper(self, size: int) -> "Field":
        """The same square and outline at `size` px, from as much of the file as that needs.

        It is cut from the picture anew, so any dust that was taken off `pixels` is back.
        """
        picture, box = self.picture, self.box
        enough = _SHARP_ENOUGH * size
        if _is_too_reduced(self, enough) and (content := self.source()):
            picture = decode(content, _short_side_for(self, enough))
            scale = picture.pixels.shape[1] / self.picture.pixels.shape[1]
            left, top, right, bottom = (round(edge * scale) for edge in box)
            box = left, top, right, bottom
        pixels = _blacked_out(_on_square(picture.pixels, box, size)[0], self.outline)
        return replace(self, picture=picture, pixels=pixels, box=box)


def load_field(content: bytes, size: int) -> Field:
    """Decode no more of a file than a `size` px field needs, and crop it."""
    field = crop_field(decode(content, at_least=size), size)
    if _is_too_reduced(field, size):  # wide margins
        field = crop_field(decode(content, _short_side_for(field, size)), size)
    return replace(field, source=lambda: content)


def crop_field(picture: Picture, size: int) -> Field:
    height, width = picture.pixels.shape[:2]
    outline, clutter = _find_outline(picture.pixels)
    left, top, right, bottom = 0, 0, width, height
    if len(outline):
        left, top = np.floor(outline.min(axis=0)).astype(int).tolist()
        right, bottom = np.ceil(outline.max(axis=0)).astype(int).tolist()
    if width == height and max(right - left, bottom - top) > _ALREADY_CROPPED * width:
        left, top, right, bottom = 0, 0, width, height  # resampling again would only blur it
    box, side = (left, top, right, bottom), max(right - left, bottom - top)
    pixels, origin = _on_square(picture.pixels, box, size)
    outline = ((outline - origin) / side).astype(np.float32)
    square = Square(origin[0] / width, origin[1] / width, side / width, side / width)
    diameter = side * picture.reduction
    return Field(picture, _blacked_out(pixels, outline), square, outline, diameter, clutter, box)


def _is_too_reduced(field: Field, size: float) -> bool:
    return field.picture.reduction > 1 and field.diameter / field.picture.reduction < size


def _short_side_for(field: Field, size: float) -> int:
    """The frame's, when the field is `size` px across."""
    in_the_file = min(field.picture.pixels.shape[:2]) * field.picture.reduction
    return int(in_the_file * size / field.diameter) + 1


def _on_square(
    frame: Pixels, box: tuple[int, int, int, int], size: int
) -> tuple[Pixels, tuple[float, float]]:
    """The box centred on a black square, and where that square's corner lies in the frame."""
    left, top, right, bottom = box
    scale = size / max(right - left, bottom - top)
    width, height = (max(1, round(length * scale)) for length in (right - left, bottom - top))
    x, y = (size - width) // 2, (size - height) // 2
    pixels = np.zeros((size, size, 3), np.uint8)
    pixels[y : y + height, x : x + width] = resize(frame[top:bottom, left:right], width, height)
    return pixels, (left - x / scale, top - y / scale)


def _blacked_out(pixels: Pixels, outline: NDArray[np.float32]) -> Pixels:
    """White margins and burnt-in text become black."""
    if not len(outline):
        return pixels
    return np.asarray(cv2.copyTo(pixels, outline_mask(outline, len(pixels))), np.uint8)


def outline_mask(outline: NDArray[np.float32], size: int) -> NDArray[np.uint8]:
    mask = np.zeros((size, size), np.uint8)
    cv2.fillConvexPoly(mask, np.round(outline * size - 0.5).astype(np.int32), 255)
    return mask


def _find_outline(pixels: Pixels) -> tuple[NDArray[np.float32], float]:
    """The field's outline in pixels, and the clutter around it."""
    height, width = pixels.shape[:2]
    step = max(1.0, max(height, width) / _SEARCH_SIDE)
    shape = (max(1, round(width / step)), max(1, round(height / step)))
    small = np.asarray(cv2.resize(pixels, shape, interpolation=cv2.INTER_LINEAR), np.uint8)
    lit = _lit_mask(small)
    stroke = int(min(shape) * _TEXT_STROKE) | 1
    solid = cv2.morphologyEx(lit, cv2.MORPH_OPEN, np.ones((stroke, stroke), np.uint8))
    patches, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not patches:
        return np.empty((0, 2), np.float32), 0.0
    # A shadow can cut a field in two. A logo is far smaller than either part, and a toolbar square.
    largest, *rest = sorted(patches, key=cv2.contourArea, reverse=True)
    least = cv2.contourArea(largest) / 5
    parts = [
        largest,
        *(p for p in rest if least <= cv2.contourArea(p) < 0.88 * np.prod(cv2.boundingRect(p)[2:])),
    ]
    cells = cv2.convexHull(np.concatenate(parts)).reshape(-1, 1, 2)
    corners = (cells + np.array([[0, 0], [0, 1], [1, 0], [1, 1]])).reshape(-1, 2)
    hull = cv2.convexHull(corners.astype(np.int32)).reshape(-1, 2)
    scaled = np.minimum(hull * [width / shape[0], height / shape[1]], [width, height])
    cv2.fillConvexPoly(lit, hull, 0)
    clutter = np.count_nonzero(lit & (small[..., 1] > _CLUTTER_LEVEL)) / lit.size
    return np.asarray(scaled, np.float32), float(clutter)


def _lit_mask(small: Pixels) -> NDArray[np.uint8]:
    red, green, blue = cv2.split(small)
    brightest = cv2.max(cv2.max(red, green), blue)
    margin = _white_margin(np.asarray(cv2.min(cv2.min(red, green), blue), np.uint8))
    sample = brightest[::4, ::4] if margin is None else brightest[::4, ::4][~margin[::4, ::4]]
    if not sample.size:
        return np.zeros(small.shape[:2], np.uint8)
    ordered = np.sort(sample, axis=None, kind="stable")  # far quicker on bytes than percentile
    darkest, bright = np.interp([0.02, 0.98], np.linspace(0, 1, len(ordered)), ordered)
    # Some cameras' black is a dark grey. Anything brighter is a retina that fills the frame.
    black = darkest if darkest < min(40, bright / 3) else 0
    lit = brightest > black + np.clip((bright - black) * 0.06, 3, 10)
    return np.asarray(lit if margin is None else lit & ~margin, np.uint8)


def _white_margin(dimmest: NDArray[np.uint8]) -> NDArray[np.bool_] | None:
    """White that reaches the frame's corners, as on a print or an exported page."""
    corners = ([0, 0, -1, -1], [0, -1, 0, -1])
    if np.count_nonzero(dimmest[corners] >= _WHITE) < 2:
        return None
    _, regions = cv2.connectedComponents((dimmest >= _WHITE).astype(np.uint8), connectivity=4)
    margin = np.isin(regions, [region for region in regions[corners] if region])
    # Grown, to take the blend between the white and the field with it.
    return np.asarray(cv2.dilate(margin.astype(np.uint8), np.ones((5, 5), np.uint8)), np.bool_)
