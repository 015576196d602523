"""Photographs are known by their content, not by their names."""

import hashlib
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusdesk.imaging.field import Field
from fundusdesk.imaging.parts import read_bytes
from fundusdesk.imaging.picture import UnreadableError

PATTERN_BYTES = 64
FINGERPRINT_BYTES = PATTERN_BYTES + 4 * 4 * 3

Fingerprints = NDArray[np.uint8]
"""One fingerprint a row."""

# Of the pattern's 512 bits, different eyes differ in about half, and in the public sets never in
# under 120. A hazy photograph has little pattern, so its copies are told by their colours too.
_SAME_PATTERN_BITS = 105
_LIKE_PATTERN_BITS = 170
_SAME_COLOUR = 1.8

_SIDE = 64
_rows, _columns = np.mgrid[:_SIDE, :_SIDE]
_RADIUS = np.hypot(_rows - _SIDE / 2 + 0.5, _columns - _SIDE / 2 + 0.5) / (_SIDE / 2)
_WINDOW = np.clip((0.85 - _RADIUS) / 0.15, 0, 1).astype(np.float32)  # the rim is the camera's
_FREQUENCIES = np.argsort((_rows**2 + _columns**2).ravel(), kind="stable")[40:552]
_MIRROR = np.packbits(_columns.ravel()[_FREQUENCIES] % 2 == 1)


def content_id(content: bytes) -> str:
    """Equal only for equal files."""
    return hashlib.sha256(content).hexdigest()[:32]


def bytes_if_still(path: Path, known_as: str) -> bytes:
    """Cameras reuse file names, so this is empty unless the file at `path` has that content id."""
    with suppress(UnreadableError):
        if content_id(content := read_bytes(path)) == known_as:
            return content
    return b""


def fingerprint(field: Field) -> bytes:
    """The vessel pattern and a 4 x 4 thumbnail. They survive re-saving, resizing and squashing.

    Empty for a picture with no pattern, which is therefore nobody's copy.
    """
    if not len(field.outline):
        return b""
    size = len(field.pixels)
    left, top = np.clip(field.outline.min(axis=0) * size, 0, size - 1).astype(int)
    right, bottom = np.ceil(field.outline.max(axis=0) * size).astype(int)
    lit = field.pixels[top:bottom, left:right]
    middling = cv2.resize(lit, (4 * _SIDE, 4 * _SIDE), interpolation=cv2.INTER_LINEAR)
    colour = cv2.resize(middling, (_SIDE * 2, _SIDE * 2), interpolation=cv2.INTER_AREA)
    green = colour[..., 1].astype(np.float32)
    small = cv2.resize(green, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    vessels = small - cv2.GaussianBlur(small, (0, 0), 1.5)
    if np.abs(vessels * _WINDOW).mean() < 0.05:
        return b""
    # Evened out, so that the optic disc, which all eyes share, weighs no more than a vessel.
    vessels = vessels / (cv2.GaussianBlur(np.abs(vessels), (0, 0), 2) + 0.3)
    spectrum = np.asarray(cv2.dct(vessels * _WINDOW))
    thumbnail = cv2.resize(colour[20:-20, 20:-20], (4, 4), interpolation=cv2.INTER_AREA)
    return np.packbits(spectrum.ravel()[_FREQUENCIES] > 0).tobytes() + thumbnail.tobytes()


def as_rows(fingerprints: list[bytes]) -> Fingerprints:
    return np.frombuffer(b"".join(fingerprints), np.uint8).reshape(-1, FINGERPRINT_BYTES)


def mirrored(fingerprints: Fingerprints) -> Fingerprints:
    """What the same photographs would give if flipped left to right."""
    thumbnails = fingerprints[:, PATTERN_BYTES:].reshape(-1, 4, 4, 3)[:, :, ::-1]
    return np.hstack([fingerprints[:, :PATTERN_BYTES] ^ _MIRROR, thumbnails.reshape(-1, 48)])


def differing_bits(first: Fingerprints, second: Fingerprints) -> NDArray[np.integer]:
    patterns = (rows.view(np.uint64)[:, : PATTERN_BYTES // 8] for rows in (first, second))
    return np.asarray(np.bitwise_count(np.bitwise_xor(*patterns)).sum(axis=1))


def same_photograph(first: Fingerprints, second: Fingerprints) -> NDArray[np.bool_]:
    """Compare row with row; either side may be a single row."""
    differing = differing_bits(first, second)
    same = differing <= _SAME_PATTERN_BITS
    like = np.flatnonzero(~same & (differing <= _LIKE_PATTERN_BITS))
    one, other = (rows[like, PATTERN_BYTES:] for rows in np.broadcast_arrays(first, second))
    same[like] = np.abs(one.astype(np.int16) - other).mean(axis=1) <= _SAME_COLOUR
    return np.asarray(same)
