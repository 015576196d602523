"""Correct a disc or a cup by moving one of its sides. The cup is never the larger."""

from itertools import product
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fundusdesk.analysis.results import Outline, Point

_NARROWEST = 0.05  # of the disc
_FIRST_CUP = 0.3


class Handle(NamedTuple):
    of: Literal["cup", "disc"]
    axis: int
    side: int
    """-1 for the left or the top, and 1 for the right or the bottom."""


def to_correct(disc: Outline, cup: Outline) -> tuple[Outline, Outline]:
    """To start from. A disc that has no cup gets a small one."""
    points = np.array(disc)
    middle = points.mean(axis=0)
    return disc, cup or _outline(middle + (points - middle) * _FIRST_CUP)


def handles_of(disc: Outline, cup: Outline) -> dict[Handle, Point]:
    """The cup's come first, to be the ones that are caught where both meet."""
    handles = {}
    for handle in map(Handle._make, product(("cup", "disc"), (0, 1), (-1, 1))):
        points = np.array(cup if handle.of == "cup" else disc)
        reach = points[:, handle.axis] * handle.side
        place = points[reach > reach.max() - 0.02 * np.ptp(reach)].mean(axis=0)
        place[handle.axis] = reach.max() * handle.side
        handles[handle] = Point(*place.tolist())
    return handles


def reshaped(
    disc: Outline, cup: Outline, handle: Handle, to: tuple[float, float]
) -> tuple[Outline, Outline]:
    """The side follows `to`, and the opposite one stays."""
    axis, side = handle.axis, handle.side
    outer, inner = np.array(disc), np.array(cup)
    moved = inner if handle.of == "cup" else outer
    reach, rim, hollow = (points[:, axis] * side for points in (moved, outer, inner))
    if handle.of == "cup":
        edge = min(max(to[axis] * side, reach.min() + _NARROWEST * np.ptp(rim)), rim.max())
    else:
        edge = max(to[axis] * side, min(hollow.max(), rim.max()))
    stretch = (edge - reach.min()) / (np.ptp(reach) or 1)
    moved[:, axis] = (reach.min() + (reach - reach.min()) * stretch) * side
    return _outline(outer), _outline(inner)


def _outline(points: NDArray[np.float64]) -> Outline:
    return tuple(Point(x, y) for x, y in points.round(5).tolist())
