"""Decode JPEG strictly. Pillow and OpenCV make a picture up where the data is corrupt.

libjpeg's first complaint ends a strict decoding, so a harmless one about a camera's header would
hide what is wrong further on. It is therefore given a header with nothing to complain of.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import simplejpeg

from fundusdesk.imaging.picture import Pixels, UnreadableError

START, END = b"\xff\xd8", b"\xff\xd9"

_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd8\xff])")  # those that have a length
_JFIF, _ADOBE, _SCAN, _COMMENT = 0xE0, 0xEE, 0xDA, 0xFE
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SEQUENTIAL, _LOSSLESS = (0xC0, 0xC1, 0xC9), (0xC3, 0xCB)
_WHOLE_SPECTRUM = b"\x00\x3f\x00"
_CORRUPT = re.compile("Premature end|Corrupt JPEG data")


@dataclass
class Jpeg:
    content: bytes

    def pixels(self, at_least: int | None = None, *, as_stored: bool = False) -> Pixels:
        """With `at_least`, at a half, a quarter or an eighth, if no side falls under that.

        `as_stored` leaves YCbCr as it is.
        """
        width, height = self.size
        scales = (8, 4, 2) if at_least and self._frame[0] not in _LOSSLESS else ()
        scale = next((n for n in scales if min(height, width) // n >= (at_least or 0)), 1)
        header = self._plain_header(transformed=self.is_ycbcr is not False and not as_stored)
        for data in self._readings():
            try:
                return np.asarray(
                    simplejpeg.decode_jpeg(
                        b"".join((header, *data)),
                        min_width=-(-width // scale),
                        min_height=-(-height // scale),
                    )
                )
            except ValueError as error:
                if not _CORRUPT.search(str(error)):
                    raise
        raise UnreadableError("The file is damaged: part of its picture is corrupt. Copy it again.")

    @property
    def bits(self) -> int:
        return self._frame[1][0]

    @property
    def size(self) -> tuple[int, int]:
        frame = self._frame[1]
        return int.from_bytes(frame[3:5]), int.from_bytes(frame[1:3])

    @cached_property
    def is_ycbcr(self) -> bool | None:
        """None where the file does not say."""
        kind, frame = self._frame
        stated = {(marker, body[:4]): body for marker, body in self._header[0]}
        if kind in _LOSSLESS:
            return None
        if (_JFIF, b"JFIF") in stated and frame[5] == 3:
            return True
        if transform := stated.get((_ADOBE, b"Adob"), b"")[11:12]:
            return transform != b"\0"
        if frame[6::3] == b"RGB":
            return False
        return True if len(set(frame[7::3])) > 1 else None  # only chroma is ever subsampled

    @cached_property
    def _header(self) -> tuple[list[tuple[int, bytes]], int]:
        """Its segments, past any stray bytes, and where the picture's data starts."""
        segments: list[tuple[int, bytes]] = []
        place = 0
        while found := _MARKER.search(self.content, place):
            start = found.end()
            place = start + int.from_bytes(self.content[start : start + 2])
            segments.append((found[1][0], self.content[start + 2 : place]))
            if found[1][0] == _SCAN:
                return segments, place
        raise UnreadableError("The file is cut short.")

    @cached_property
    def _frame(self) -> tuple[int, bytes]:
        for marker, body in self._header[0]:
            if marker in _FRAMES:
                return marker, body
        raise UnreadableError("The file is damaged: its picture has no size.")

    def _plain_header(self, *, transformed: bool) -> bytes:
        """What decoding needs, under an Adobe segment that says how the colours are stored."""
        kind, frame = self._frame
        transform = {3: transformed, 4: 2 * bool(transformed and self.is_ycbcr)}.get(frame[5], 0)
        segments = [(_ADOBE, b"Adobe\0\x64\0\0\0\0" + bytes([transform]))]
        for marker, body in self._header[0]:
            if marker == _SCAN and kind in _SEQUENTIAL:  # some cameras leave these bytes zero
                body = body[:-3] + _WHOLE_SPECTRUM
            if not _JFIF <= marker <= _COMMENT:
                segments.append((marker, body))
        return START + b"".join(
            bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body for marker, body in segments
        )

    def _readings(self) -> Iterator[tuple[bytes | memoryview, ...]]:
        """The data as it is, and then without the zeros that some cameras put before its end."""
        start = self._header[1]
        # A copy that stopped early can leave zeros, which decode without complaint.
        if (end := self.content.rfind(END, start)) < 0:
            raise UnreadableError("The file is cut short.")
        yield (memoryview(self.content)[start:],)
        if len(unpadded := self.content[start:end].rstrip(b"\0")) < end - start:
            for zeros in range(3):  # the data's own last bytes may be zeros
                yield unpadded, bytes(zeros), END
