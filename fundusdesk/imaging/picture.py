"""A decoded photograph, and why a file may not give one."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import UnidentifiedImageError

from fundusdesk.errors import UserError, explain
from fundusdesk.imaging.tags import Tags

Pixels = NDArray[np.uint8]
"""Height x width x RGB."""

MAX_MEGAPIXELS = 150
MAX_PICTURES = 100
"""In one TIFF or DICOM file."""

_MARGINS = 1.25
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
    others: int = 0
    """How many more photographs its file holds. `imaging.parts` gives each a path of its own."""

    def followed_by(self, others: int) -> "Picture":
        return replace(self, others=others)


def room_for(width: int, height: int) -> AbstractContextManager[object]:
    """To hold while decoding. Giant pictures take a gigabyte each, and so they take turns."""
    megapixels = width * height / 1e6
    if megapixels > MAX_MEGAPIXELS:
        raise UnreadableError(f"The image is over the limit of {MAX_MEGAPIXELS} megapixels.")
    return _giants_turn if megapixels > _GIANT_MEGAPIXELS else nullcontext()


def require_few(pictures: int, limit: int = MAX_PICTURES) -> None:
    if pictures > limit:
        raise UnreadableError(f"The file holds over {MAX_PICTURES} pictures. Export them singly.")


def reduced(pixels: Pixels, at_least: int | None) -> Pixels:
    """Halved while that leaves room for margins: no other reduction is nearly as quick."""
    while at_least and min(pixels.shape[:2]) / 2 >= _MARGINS * at_least:
        half = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        pixels = np.asarray(half, np.uint8)
    return pixels


@contextmanager
def as_unreadable() -> Iterator[None]:
    """Decoders raise all kinds of things on damaged input."""
    try:
        yield
    except UnreadableError:
        raise
    except MemoryError as error:
        raise UnreadableError("There is not enough memory for a picture of this size.") from error
    except UnidentifiedImageError as error:
        raise UnreadableError("The file is damaged, or in a format that cannot be read.") from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise UnreadableError(f"The file cannot be read: {explain(error)}.") from error
        raise UnreadableError(f"The file is damaged or cut short ({explain(error)}).") from error
