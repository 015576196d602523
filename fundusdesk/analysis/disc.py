"""Outline the disc and its cup: once in a wide view to find its size, and again close up."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusdesk.imaging.picture import Pixels
from fundusdesk.imaging.tracing import Corners, regions_of

type Look = Callable[[Pixels], NDArray[np.float32]]
"""From a view to its maps: the disc, the cup, and glaucoma's logit throughout."""

SIZE = 128
CLOSE_VIEW = 1.9
"""In disc widths."""

_DOUBTFUL = 1.5  # the logits within which a pixel might be inside or out
_SMOOTHING = 1.2  # cells; a ripple in the edge would add to the height
_MOST_DOUBT = 0.25
_MOST_WAVERING = 0.1
_LEAST_SOLID = 0.97
_MOST_OVAL = 1.5


@dataclass(frozen=True, slots=True)
class DiscView:
    """What one view shows, in pixels of the picture that it was cut from."""

    disc: Corners
    cup: Corners
    glaucoma: float
    doubt: float
    """The area that may or may not be disc, as a share of the disc's."""

    @property
    def cup_to_disc(self) -> float:
        heights = [np.ptp(part[:, 1]) if len(part) else 0 for part in (self.cup, self.disc)]
        return min(float(heights[0] / heights[1]), 1)


def square_around(pixels: Pixels, centre: tuple[float, float], side: float, size: int) -> Pixels:
    """Black where it overhangs."""
    step = side / size
    left, top = (place - side / 2 + (step - 1) / 2 for place in centre)
    matrix = np.array([[step, 0, left], [0, step, top]])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(pixels, matrix, (size, size), flags=flags), np.uint8)


def view_twice(
    look: Look, pixels: Pixels, centre: tuple[float, float], side: float
) -> tuple[DiscView, DiscView] | None:
    """The wide view and the close one. None where either shows no disc."""
    wide = _view(look, pixels, centre, side)
    if wide is None:
        return None
    low, high = wide.disc.min(axis=0), wide.disc.max(axis=0)
    x, y = ((low + high) / 2).tolist()
    close = _view(look, pixels, (x, y), CLOSE_VIEW * float((high - low).max()))
    return (wide, close) if close else None


def is_sure(wide: DiscView, close: DiscView) -> bool:
    """Atrophy beside a disc gives it two edges, and then the views waver or the shape is odd."""
    width, height = np.ptp(close.disc, axis=0)
    areas = [cv2.contourArea(part) for part in (wide.disc, close.disc, cv2.convexHull(close.disc))]
    return bool(
        len(close.cup)
        and close.doubt < _MOST_DOUBT
        and abs(wide.cup_to_disc - close.cup_to_disc) < _MOST_WAVERING
        and abs(areas[0] / areas[1] - 1) < 2 * _MOST_WAVERING
        and areas[1] / areas[2] > _LEAST_SOLID
        and 1 / _MOST_OVAL < height / width < _MOST_OVAL
    )


def _view(look: Look, pixels: Pixels, centre: tuple[float, float], side: float) -> DiscView | None:
    disc, cup, glaucoma = look(square_around(pixels, centre, side, SIZE))

    def largest(levels: NDArray[np.float32]) -> Corners:
        smooth = np.asarray(cv2.GaussianBlur(levels, (0, 0), _SMOOTHING), np.float32)
        shapes = [region.corners for region in regions_of(smooth)]
        corners = max(shapes, key=cv2.contourArea, default=np.empty((0, 2)))
        return np.asarray((corners - 0.5) * side + centre, np.float32)

    outline = largest(disc)
    if not len(outline):
        return None
    doubt = np.count_nonzero(np.abs(disc) < _DOUBTFUL) / np.count_nonzero(disc > 0)
    return DiscView(outline, largest(np.minimum(cup, disc)), float(glaucoma[0, 0]), float(doubt))
