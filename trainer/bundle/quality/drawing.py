"""Random shapes and textures, on a square of the gate's size. Pictures are floats, 0 to 255."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusdesk.analysis.gate_network import SIZE
from fundusdesk.imaging.picture import Pixels

type Random = np.random.Generator
type Plane = NDArray[Any]
type Canvas = NDArray[Any]

DOWN, ACROSS = (np.mgrid[:SIZE, :SIZE].astype(np.float32) + 0.5) / SIZE
MIDDLE = np.array([0.5, 0.5], np.float32)


def as_pixels(canvas: Canvas) -> Pixels:
    return np.asarray(canvas.clip(0, 255), np.uint8)


def spread(random: Random, low: float, high: float) -> float:
    """Between the two, each doubling as likely as the next."""
    return float(low * (high / low) ** random.random())


def distance_from(place: Plane) -> Plane:
    return cv2.magnitude(ACROSS - float(place[0]), DOWN - float(place[1]))


def slope(angle: float) -> Plane:
    """The distance past the middle, in that direction."""
    return (ACROSS - 0.5) * float(np.cos(angle)) + (DOWN - 0.5) * float(np.sin(angle))


def clouds(random: Random, cells: int) -> Plane:
    """Smooth noise of about unit spread."""
    coarse = random.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)


def blurred(canvas: Canvas, deviation: float) -> Canvas:
    return cv2.GaussianBlur(canvas, (int(deviation * 4) | 1,) * 2, deviation)


def blend(canvas: Canvas, other: Canvas, share: Plane) -> Canvas:
    """`other` is a picture or a colour."""
    if other.ndim == 1:
        other = cv2.merge([np.full((SIZE, SIZE), level, np.float32) for level in other])
    share = share.astype(np.float32)
    return cv2.blendLinear(canvas, other, 1 - share, share)


def shaded(canvas: Canvas, gain: Plane) -> Canvas:
    return canvas * cv2.merge([gain.astype(np.float32)] * 3)


def skin(random: Random) -> Plane:
    green = random.uniform(0.55, 0.88)
    return np.array([1, green, green * random.uniform(0.7, 1)]) * random.uniform(110, 255)


def field_stop(random: Random) -> Plane:
    """Round, cut above and below, or a frame with little or nothing of its corners dark."""
    radius, half_height = 0.5, float(random.choice([0.5, random.uniform(0.36, 0.48)]))
    if random.random() < 0.25:
        radius, half_height = random.uniform(0.52, 0.7), random.uniform(0.33, 0.5)
    upright = np.pi / 2 if random.random() < 0.85 else random.uniform(0, np.pi)
    return (distance_from(MIDDLE) < radius) & (np.abs(slope(upright)) < half_height)


def frame(random: Random, widest: float) -> Plane:
    """An oblong picture's part of the square."""
    return np.abs((DOWN if random.random() < 0.85 else ACROSS) - 0.5) < 0.5 / spread(
        random, 1, widest
    )
