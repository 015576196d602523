"""Thin lines over a photograph, laid out afresh for each zoom so that none covers a lesion."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusdesk.imaging.field import Square
from fundusdesk.imaging.picture import Pixels

type Colour = tuple[int, int, int]
type Path = NDArray[np.float64]
"""Points, as rows of x and y."""

# In lines' weights.
_GAP = 3.5
_DOUBLE_GAP = 3
_SMALLEST_HOLE = 12
_EDGE_DOUBT = 0.001  # in frame widths: a lesion may reach this far beyond its outline
_DARK = 105  # of 255, in luma
_LUMA = (0.3, 0.59, 0.11)
_SHIFT = 4  # bits of a pixel in OpenCV's coordinates
_DIAMOND = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)]) * np.sqrt(2)


@dataclass(frozen=True, slots=True)
class Pen:
    colour: Colour
    course: Literal["along", "around", "twice around", "diamond", "open"] = "along"
    """`along` and `open` follow the points, closed or not. The others stand off from them."""
    dashes: tuple[int, int] | None = None
    """The lengths of a dash and a space, in lines' weights."""
    on_dark: Colour | None = None
    """A paler colour, for where a dark one would be lost."""

    @property
    def stands_off(self) -> bool:
        return self.course not in ("along", "open")


class Lines:
    """A layer. Whatever a pen stands off from is kept clear of every pen's lines."""

    def __init__(self, shapes: Mapping[Pen, Iterable[Sequence[tuple[float, float]]]]) -> None:
        """In frame widths, lowest first."""
        self.shapes = {
            pen: paths
            for pen, its in shapes.items()
            if (paths := [np.array(shape, float) for shape in its if len(shape)])
        }
        self._boxes = {
            pen: np.array([(path.min(axis=0), path.max(axis=0)) for path in paths])
            for pen, paths in self.shapes.items()
        }

    def draw(self, pixels: Pixels, shows: Square, weight: float) -> None:
        size = (pixels.shape[1], pixels.shape[0])
        unit, origin = size[0] / shows.width, np.array([shows.left, shows.top])
        doubt = _EDGE_DOUBT * unit
        gap = doubt + _GAP * weight
        before, spared = pixels.copy(), np.zeros(pixels.shape[:2], np.uint8)
        for pen, shapes in self.shapes.items():
            low, high = np.swapaxes((self._boxes[pen] - origin) * unit, 0, 1)
            reach = 2 * gap + (high - low).max(axis=1, keepdims=True) / 2
            in_view = np.flatnonzero(((high + reach > 0) & (low - reach < size)).all(axis=1))
            paths = [(shapes[place] - origin) * unit - 0.5 for place in in_view]
            if paths and pen.stands_off:
                _fill(spared, paths, doubt + weight)
                paths = list(_standing_off(paths, pen, size, gap, weight))
            if pen.on_dark:
                dark = [_is_dark(before, path) for path in paths]
                _stroke(pixels, list(compress(paths, dark)), pen, pen.on_dark, weight)
                paths = [path for path, is_dark in zip(paths, dark, strict=True) if not is_dark]
            _stroke(pixels, paths, pen, pen.colour, weight)
        cv2.copyTo(before, spared, pixels)


def circle(x: float, y: float, radius: float) -> list[tuple[float, float]]:
    turns = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    return list(zip(x + radius * np.cos(turns), y + radius * np.sin(turns), strict=True))


def _standing_off(
    paths: list[Path], pen: Pen, size: tuple[int, int], gap: float, weight: float
) -> Iterator[Path]:
    """Neighbours that are too close for a line between them share one."""
    if pen.course == "diamond":
        for path in paths:
            centre, radius = cv2.minEnclosingCircle(path.astype(np.float32))
            yield centre + _DIAMOND * (radius + gap - weight / 2)
        return
    margin = round(4 * weight)  # the line that closes a cut-off shape must fall out of sight
    grown = np.zeros((size[1] + 2 * margin, size[0] + 2 * margin), np.uint8)
    for by in [gap, gap + _DOUBLE_GAP * weight][: 1 + (pen.course == "twice around")]:
        _fill(grown, [path + margin for path in paths], by)
        for edge in cv2.findContours(grown, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
            if not 0 <= cv2.contourArea(edge, oriented=True) < (_SMALLEST_HOLE * weight) ** 2:
                steps = edge[:, 0] - float(margin)
                ring = np.concatenate([steps[-1:], steps, steps[:1]])
                yield (ring[:-2] + steps + ring[2:]) / 3  # smooths the pixels' staircase


def _fill(mask: NDArray[np.uint8], paths: list[Path], grown_by: float) -> None:
    shapes = [_fixed(path) for path in paths]
    for shape in shapes:  # one at a time, or overlaps would cancel out
        cv2.fillPoly(mask, [shape], 1, shift=_SHIFT)
    cv2.polylines(mask, shapes, True, 1, round(2 * grown_by), shift=_SHIFT)


def _is_dark(pixels: Pixels, path: Path) -> bool:
    x, y = path.astype(int).T
    under = pixels[y.clip(0, pixels.shape[0] - 1), x.clip(0, pixels.shape[1] - 1)]
    return bool(under.mean(axis=0) @ _LUMA < _DARK)


def _stroke(pixels: Pixels, paths: list[Path], pen: Pen, colour: Colour, weight: float) -> None:
    closed = pen.course != "open"
    lines = [_fixed(path) for path in paths]
    if pen.dashes:
        dash, space = (length * weight for length in pen.dashes)
        lines = [piece for path in paths for piece in _fixed(_dashes(path, dash, space))]
        closed = False
    thin = max(1, int(weight))  # OpenCV's smoothing adds half a pixel
    cv2.polylines(pixels, lines, closed, colour, thin, cv2.LINE_AA, _SHIFT)


def _dashes(path: Path, dash: float, space: float) -> Path:
    """Each as its two ends. They are spread evenly around the closed path."""
    ring = np.concatenate([path, path[:1]])
    along = np.concatenate([[0], np.hypot(*np.diff(ring, axis=0).T).cumsum()])
    count = max(3, round(along[-1] / (dash + space)))
    ends = (np.arange(count)[:, None] + [0, dash / (dash + space)]) * along[-1] / count
    return np.stack([np.interp(ends, along, axis) for axis in ring.T], axis=-1)


def _fixed(path: Path) -> NDArray[np.int32]:
    return np.rint(path * (1 << _SHIFT)).astype(np.int32)
