"""Find the optic disc in a cropped field, and show it alike whatever the camera."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusdesk.imaging.field import Field, Square
from fundusdesk.imaging.picture import Pixels
from fundusdesk.imaging.reading import resize

_VIEW_SHARE = 0.33  # of the field's side: two discs at 45 degrees, and room for one at 30
_SIDE = 56  # of the grid on which the disc is looked for
_UNLIT = 6
_RIM = 4  # cells; flare along the rim is as bright as a disc
_WIDER_THAN_A_DISC = np.ones((13, 13), np.uint8)
_OFF_LEVEL = (((np.arange(_SIDE)[:, None] + 0.5) / _SIDE - 0.5) / 0.22) ** 2
_GREY, _SPREAD = 100, 38


def find_disc(field: Pixels) -> tuple[float, float]:
    """The centre of the bright spot where upright vessels meet, in sides of the field.

    Where no disc can be seen it is still the likeliest place.
    """
    half = resize(field, 4 * _SIDE, 4 * _SIDE)
    red, green, _ = cv2.split(resize(resize(half, 2 * _SIDE, 2 * _SIDE), _SIDE, _SIDE))
    shown = (cv2.max(red, green) > _UNLIT).astype(np.uint8)
    lit = cv2.erode(shown, np.ones((3, 3), np.uint8), borderValue=0)
    if not lit.any():
        return 0.5, 0.5

    def standard_score(values: NDArray[Any], blur: float) -> NDArray[np.float32]:
        total, weight = (cv2.GaussianBlur(v * lit, (0, 0), blur) for v in (values, np.float32(1)))
        smooth = total / (weight + 1e-3)
        mean, spread = cv2.meanStdDev(smooth, mask=lit)
        return np.asarray((smooth - mean.item()) / (spread.item() + 1e-6), np.float32)

    brightness = np.where(lit, red.astype(np.float32) + green, np.float32(512))
    spots = cv2.morphologyEx(brightness, cv2.MORPH_TOPHAT, _WIDER_THAN_A_DISC)
    sharp = cv2.GaussianBlur(cv2.extractChannel(half, 1), (3, 3), 0)
    narrow = cv2.morphologyEx(sharp, cv2.MORPH_BLACKHAT, np.ones((1, 7), np.uint8))
    upright = cv2.morphologyEx(narrow, cv2.MORPH_OPEN, np.ones((5, 1), np.uint8))
    vessels = cv2.resize(upright.astype(np.float32), lit.shape, interpolation=cv2.INTER_AREA)
    inward = cv2.distanceTransform(lit, cv2.DIST_L2, 3)
    score = standard_score(spots, 1.5) + 0.6 * standard_score(vessels, 2.5) - _OFF_LEVEL
    score = np.where(lit, score + 5 * np.minimum(inward / _RIM, 1), -np.inf)
    # The peak's centre of mass, so that a slight change to the picture moves the view but slightly.
    row, column = np.unravel_index(score.argmax(), score.shape)
    top, left = max(0, int(row) - 3), max(0, int(column) - 3)
    peak = cv2.moments(np.maximum(score[top : row + 4, left : column + 4] - score.max() + 1.5, 0))
    x, y = left + peak["m10"] / peak["m00"], top + peak["m01"] / peak["m00"]
    return (x + 0.5) / _SIDE, (y + 0.5) / _SIDE


def disc_square(field: Field) -> Square:
    """The part of the frame that `disc_view` shows."""
    whole = field.square
    left, top = (whole.width * (place - _VIEW_SHARE / 2) for place in find_disc(field.pixels))
    side = whole.width * _VIEW_SHARE
    return Square(whole.left + left, whole.top + top, side, side)


def disc_view(field: Pixels, size: int) -> Pixels:
    """The square around the disc, with the camera's tint, exposure and contrast taken out."""
    side = round(_VIEW_SHARE * len(field))
    left, top = (round(place * len(field) - side / 2) for place in find_disc(field))
    shift = np.array([[1.0, 0, -left], [0, 1, -top]])
    cut = cv2.warpAffine(field, shift, (side, side), flags=cv2.INTER_NEAREST)  # it may overhang
    view = resize(np.asarray(cut, np.uint8), size, size)
    unlit = cv2.inRange(view, (0, 0, 0), (max(_UNLIT, max(cv2.mean(view)) / 5),) * 3)
    lit = cv2.bitwise_not(cv2.dilate(unlit, np.ones((7, 7), np.uint8)))
    means, spreads = cv2.meanStdDev(view, mask=lit)
    gain = _SPREAD / (np.sqrt(np.mean(spreads**2)) + 4)  # a featureless view stays featureless
    levels = (np.arange(256)[:, None] - means.ravel()) * gain + _GREY
    even = cv2.LUT(view, levels.clip(0, 255).astype(np.uint8)[None])
    return np.asarray(cv2.copyTo(even, lit, np.full_like(view, _GREY)), np.uint8)
