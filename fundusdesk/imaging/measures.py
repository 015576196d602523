"""What the pixels of a field say of its exposure, colour, shape and sharpness."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusdesk.imaging.field import Field, outline_mask

_SIDE = 112
_CLIPPED = 245


@dataclass(frozen=True, slots=True)
class Measures:
    diameter: float
    """Of the field, in pixels of the file."""
    brightness: float
    """Median of each pixel's brightest channel, 0-255."""
    contrast: float
    """Spread of that channel between its 2nd and 98th percentiles."""
    colour: float
    """Median gap between each pixel's brightest and dimmest channel."""
    green: float
    """The green channel's mean."""
    glare: float
    """Share of the field that is burnt out."""
    saturated: float
    """Share of the field with any channel at its ceiling."""
    boxed: bool
    """The field is an oblong, without even its corners dark."""
    roundness: float
    """Share of the outline that lies on one circle: near 0 where a picture has no field stop."""
    coverage: float
    """Share of that circle in which something can be seen."""
    lopsided: float
    """Distance from the circle's centre to the centre of what can be seen, in radii."""
    elongation: float
    """The field's longer side over its shorter."""
    clutter: float
    """Share of the frame that is lit but outside the field."""


def measure(field: Field) -> Measures | None:
    """None where nothing in the frame is lit."""
    if not len(field.outline):
        return None
    small = _shrunk(field)[1]
    within = outline_mask(field.outline, _SIDE)
    clear_of_rim = _clear_of_rim(within)
    inside = clear_of_rim > 0
    if not inside.any():
        return None
    red, green, blue = cv2.split(small)
    brightest = cv2.max(cv2.max(red, green), blue)
    dimmest = cv2.min(cv2.min(red, green), blue)
    low, brightness, high = _quantiles(brightest[inside], 0.02, 0.5, 0.98)

    (x, y), radius = cv2.minEnclosingCircle(field.outline * _SIDE)
    visible = cv2.moments(((brightest > high * 0.18) & (within > 0)).astype(np.uint8), True)
    area = max(visible["m00"], 1)
    extent = np.ptp(field.outline, axis=0)
    return Measures(
        diameter=field.diameter,
        brightness=brightness,
        contrast=high - low,
        colour=_quantiles((brightest - dimmest)[inside], 0.5)[0],
        green=cv2.mean(green, clear_of_rim)[0],
        saturated=float(np.mean(brightest[inside] >= 252)),
        boxed=bool(cv2.contourArea(field.outline) > 0.997 * extent.prod()),
        elongation=float(extent.max() / extent.min()),
        clutter=field.clutter,
        glare=float(np.mean(green[inside] >= _CLIPPED)),
        roundness=_share_on_circle(field.outline * _SIDE - [x, y], radius),
        coverage=area / (np.pi * radius**2),
        lopsided=float(np.hypot(visible["m10"] / area - x, visible["m01"] / area - y) / radius),
    )


def detail_of(field: Field) -> float:
    """Vessel-sized contrast in the green channel, relative to its brightness."""
    half, small = _shrunk(field)
    inside = _clear_of_rim(outline_mask(field.outline, _SIDE))
    green = half[..., 1].astype(np.float32)
    fine = cv2.absdiff(cv2.GaussianBlur(green, (3, 3), 0), cv2.blur(green, (7, 7)))
    fine = cv2.resize(fine, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return cv2.mean(fine, inside)[0] / (cv2.mean(small, inside)[1] + 8)


def _shrunk(field: Field) -> tuple[NDArray[Any], NDArray[Any]]:
    """In two steps, since halving is far quicker than any other reduction."""
    half = cv2.resize(field.pixels, (2 * _SIDE, 2 * _SIDE), interpolation=cv2.INTER_AREA)
    return half, cv2.resize(half, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)


def _clear_of_rim(within: NDArray[np.uint8]) -> NDArray[Any]:
    return cv2.erode(within, np.ones((9, 9), np.uint8), borderValue=0)


def _quantiles(values: NDArray[Any], *shares: float) -> list[float]:
    at_most = np.bincount(values).cumsum()
    return [float(np.searchsorted(at_most, share * len(values))) for share in shares]


def _share_on_circle(corners: NDArray[np.floating], radius: float) -> float:
    following = np.roll(corners, -1, axis=0)
    lengths = np.linalg.norm(following - corners, axis=1)
    on_circle = np.linalg.norm((corners + following) / 2, axis=1) > 0.94 * radius
    return float(lengths[on_circle].sum() / lengths.sum())
