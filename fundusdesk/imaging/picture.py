"""A decoded photograph, and why a file may not give one."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusdesk.errors import UserError
from fundusdesk.imaging.tags import Tags

Pixels = NDArray[np.uint8]
"""Height x width x RGB."""

MAX_MEGAPIXELS = 150


class UnreadableError(UserError):
    """The file is damaged, cut short, too large or no image."""


@dataclass(frozen=True, slots=True)
class Picture:
    pixels: Pixels
    reduction: float = 1.0
    """Pixels of the file to one of `pixels`, along a side."""
    tags: Tags = field(default_factory=Tags)
    not_fundus: str = ""
    """Set where the file's own metadata rules it out: the reason."""


def refuse_oversize(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1_000_000:
        raise UnreadableError(f"The image is over the limit of {MAX_MEGAPIXELS} megapixels.")


def to_eight_bits(samples: NDArray[np.generic]) -> Pixels:
    """Scale deep samples by the depth in use: cameras put 10 to 14 bits in 16-bit files."""
    if samples.dtype == np.uint8:
        return samples.astype(np.uint8, copy=False)
    peak = float(samples.max())
    depths = (8, 10, 12, 14, 16) if samples.dtype.kind in "iu" else (1, 8, 16)
    full = next((2**bits - 1 for bits in depths if peak < 2**bits), peak)
    return np.asarray(cv2.convertScaleAbs(samples, alpha=255 / full), np.uint8)  # type: ignore[arg-type]
