"""A decoded photograph, and why a file may not give one."""

import threading
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusdesk.errors import UserError
from fundusdesk.imaging.tags import Tags

Pixels = NDArray[np.uint8]
"""Height x width x RGB."""

MAX_MEGAPIXELS = 150

_GIANT_MEGAPIXELS = 50
_giants_turn = threading.RLock()


class UnreadableError(UserError):
    """The file is damaged, cut short, too large or no image."""


@dataclass(frozen=True, slots=True)
class RuledOut:
    """What a file's own metadata says it is instead of a photograph, as a reason's code."""

    code: Literal["oct_scan", "other_dicom", "overlay"]
    values: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Picture:
    pixels: Pixels
    reduction: float = 1.0
    """Pixels of the file to one of `pixels`, along a side."""
    tags: Tags = field(default_factory=Tags)
    not_fundus: RuledOut | None = None


def room_for(width: int, height: int) -> AbstractContextManager[object]:
    """To hold while decoding. Giant pictures take a gigabyte each, and so they take turns."""
    megapixels = width * height / 1e6
    if megapixels > MAX_MEGAPIXELS:
        raise UnreadableError(f"The image is over the limit of {MAX_MEGAPIXELS} megapixels.")
    return _giants_turn if megapixels > _GIANT_MEGAPIXELS else nullcontext()


def spare_factor(short_side: int, at_least: int | None) -> int:
    """What a decoded picture can be reduced by, leaving room for margins. A whole factor is
    several times quicker than the exact one that the crop takes afterwards."""
    return max(1, int(short_side / (1.5 * at_least))) if at_least else 1


def to_eight_bits(samples: NDArray[np.generic], bits: int | None = None) -> Pixels:
    """`bits` is the depth that the file declares. Without it, the least that holds the samples."""
    if samples.dtype == np.uint8:
        return samples.astype(np.uint8, copy=False)
    peak = float(samples.max())
    usual = (8, 10, 12, 14, 16) if samples.dtype.kind in "iu" else (1, 8, 16)
    full = next((2**n - 1 for n in ([bits] if bits else usual) if peak < 2**n), peak)
    return np.asarray(cv2.convertScaleAbs(samples, alpha=255 / full), np.uint8)  # type: ignore[arg-type]
