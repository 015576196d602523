"""Trace the regions of a map in which it is above zero, finer than its cells."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from contourpy import contour_generator
from numpy.typing import NDArray

type Corners = NDArray[np.float32]
"""A polygon's (x, y), one a row."""

_OUTSIDE = -4.0
_TOLERANCE = 0.08  # cells


@dataclass(frozen=True, slots=True)
class Region:
    corners: Corners
    """In sides of the map. Holes are not traced."""
    peak: float


def regions_of(levels: NDArray[np.float32], least_peak: float = 0) -> Iterator[Region]:
    if not levels.max() > least_peak:
        return
    levels = np.pad(levels, 1, constant_values=_OUTSIDE)
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(
        (levels > 0).view(np.uint8), connectivity=4
    )
    for label in np.unique(labels[levels > max(least_peak, 0)]).astype(int).tolist():
        left, top, width, height, _ = boxes[label]
        box = np.s_[top - 1 : top + height + 1, left - 1 : left + width + 1]
        own = np.where(labels[box] == label, levels[box], -np.abs(levels[box]))
        rings = (np.asarray(ring, np.float32) for ring in contour_generator(z=own).lines(0))
        outer = cv2.approxPolyDP(max(rings, key=cv2.contourArea), _TOLERANCE, closed=True)[:, 0]
        if len(outer) > 2:
            corners = (outer + np.array([left, top]) - 1.5) / (len(levels) - 2)
            yield Region(corners.astype(np.float32), float(own.max()))
