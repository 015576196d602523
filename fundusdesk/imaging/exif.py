"""What a picture file says of its picture: which way is up, its colours, and its day."""

from dataclasses import dataclass
from datetime import datetime

import cv2
import numpy as np

from fundusdesk.imaging.colour import to_srgb
from fundusdesk.imaging.picture import Picture, Pixels, reduced
from fundusdesk.imaging.tags import Tags

_FLIPS: dict[object, int] = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}  # OpenCV's, by orientation


@dataclass(frozen=True, slots=True)
class Exif:
    longest: int
    """The picture's longer side in the file."""
    orientation: object = None
    profile: bytes | None = None
    taken: object = None

    def picture_of(self, pixels: Pixels, at_least: int | None) -> Picture:
        """It is reduced first, since that makes the rest many times quicker."""
        pixels = _upright(to_srgb(reduced(pixels, at_least), self.profile), self.orientation)
        return Picture(pixels, self.longest / max(pixels.shape[:2]), Tags(taken=_day(self.taken)))


def _upright(pixels: Pixels, orientation: object) -> Pixels:
    turned = cv2.transpose(pixels) if orientation in (5, 6, 7, 8) else pixels
    flip = _FLIPS.get(orientation)
    return np.asarray(turned if flip is None else cv2.flip(turned, flip), np.uint8)


def _day(stamp: object) -> str:
    try:
        return datetime.strptime(str(stamp)[:10], "%Y:%m:%d").date().isoformat()
    except ValueError:
        return ""
