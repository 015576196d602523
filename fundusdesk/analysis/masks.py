"""Turn outlines into a mask with a bit for each kind."""

import numpy as np
from numpy.typing import NDArray

from fundusdesk.analysis.outlines import Outlines
from fundusdesk.analysis.results import LesionKind, Outline
from fundusdesk.imaging.field import Square

LESION_BITS = {kind: 1 << place for place, kind in enumerate(LesionKind)}
DISC_BIT, CUP_BIT = 16, 32


def mask_of(
    outlines: Outlines, width: int, height: int, shows: Square | None = None
) -> NDArray[np.uint8]:
    """Of the whole frame, or of the part that it `shows`. The disc includes its cup."""
    mask = np.zeros((height, width), np.uint8)
    for kind, outline in outlines.lesions.values():
        fill_outline(mask, outline, LESION_BITS[kind], shows)
    fill_outline(mask, outlines.disc, DISC_BIT, shows)
    fill_outline(mask, outlines.cup, CUP_BIT | DISC_BIT, shows)
    return mask


def fill_outline(
    mask: NDArray[np.uint8], outline: Outline, bits: int, shows: Square | None = None
) -> None:
    """Set `bits` in each pixel whose centre lies inside.

    OpenCV also fills every pixel that an edge touches, which doubles a microaneurysm.
    """
    if not outline:
        return
    height, width = mask.shape
    origin, span = ((shows.left, shows.top), shows.width) if shows else ((0, 0), 1)
    start = (np.array(outline) - origin) * (width / span) - 0.5  # pixels' centres are now whole
    (left, top), (right, bottom) = (
        np.ceil(corner).clip(0, (width, height)).astype(int)
        for corner in (start.min(axis=0), start.max(axis=0))
    )
    (x0, y0), (x1, y1) = start.T, np.roll(start, -1, axis=0).T
    rows = np.arange(top, bottom)[:, None]
    row, edge = np.nonzero((y0 <= rows) != (y1 <= rows))
    x = x0[edge] + (top + row - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    crossings = np.zeros((bottom - top, right - left + 1), np.uint8)
    np.add.at(crossings, (row, np.ceil(x).clip(left, right).astype(int) - left), 1)
    inside = crossings.cumsum(axis=1, dtype=np.uint8)[:, :-1] & 1
    mask[top:bottom, left:right] |= inside * np.uint8(bits)
