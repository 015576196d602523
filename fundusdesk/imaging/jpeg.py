"""Decode JPEG strictly. Pillow and OpenCV make a picture up where the data is corrupt."""

import re
from collections.abc import Iterator

import numpy as np
import simplejpeg

from fundusdesk.imaging.picture import Pixels, UnreadableError

END = b"\xff\xd9"

# libjpeg's complaints about the picture's data. Stray bytes before a header's marker are harmless.
_CORRUPT = re.compile(
    r"Premature end|Corrupt JPEG data: (?!\d+ extraneous bytes before marker 0x(e.|db|c[012]|fe))"
)


def strict_pixels(content: bytes, width: int, height: int) -> Pixels | None:
    """At no less than that size. None for a sound file with a quirk that only others can read."""
    complaint = ""
    for attempt in _readings(content):
        try:
            return np.asarray(simplejpeg.decode_jpeg(attempt, min_width=width, min_height=height))
        except ValueError as error:
            complaint = complaint or str(error)
            if not _CORRUPT.search(complaint):
                return None
    raise UnreadableError("The file is damaged: part of its picture is corrupt. Copy it again.")


def _readings(content: bytes) -> Iterator[bytes]:
    """As it is, and then without the zeros that some cameras put before the end marker."""
    yield content
    data = content[: content.rfind(END)]
    if len(unpadded := data.rstrip(b"\0")) < len(data):
        for zeros in range(3):  # the data's own last bytes may be zeros
            yield unpadded + bytes(zeros) + END
