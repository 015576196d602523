"""Decode a file's bytes into upright 8-bit RGB."""

import io
import stat
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from fundusdesk.errors import explain
from fundusdesk.imaging.files import is_dicom
from fundusdesk.imaging.picture import (
    Picture,
    Pixels,
    RuledOut,
    UnreadableError,
)
from fundusdesk.imaging.raster import decode_raster

OVERLAY_MARK = b"FundusDesk overlay"
MAX_FILE_BYTES = 1_250_000_000  # 150 megapixels of 16-bit RGBA

_HEADER_BYTES = 1024


def read_bytes(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # reading a pipe or a device may never end
            raise UnreadableError("It is not an ordinary file.")
        if status.st_size > MAX_FILE_BYTES:
            raise UnreadableError("The file is too large to be a photograph.")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableError(f"The file cannot be read: {explain(error)}.") from error


def decode(content: bytes, at_least: int | None = None) -> Picture:
    """Decode a picture. With `at_least`, it may come reduced, to no side under that."""
    if not content:
        raise UnreadableError("The file is empty.")
    try:
        if is_dicom(content):
            from fundusdesk.imaging.dicom import decode_dicom  # pydicom is slow to import

            return decode_dicom(content, at_least)
        picture = decode_raster(content, at_least)
    except UnreadableError:
        raise
    except MemoryError as error:
        raise UnreadableError("There is not enough memory for a picture of this size.") from error
    except UnidentifiedImageError as error:
        raise UnreadableError("The file is damaged, or in a format that cannot be read.") from error
    except Exception as error:  # decoders raise all kinds of things on damaged input
        raise UnreadableError(f"The file is damaged or cut short ({explain(error)}).") from error
    return replace(picture, not_fundus=RuledOut("overlay")) if is_overlay(content) else picture


def is_overlay(content: bytes) -> bool:
    return OVERLAY_MARK in content[:_HEADER_BYTES]


def encode_jpeg(pixels: Pixels, quality: int = 88, comment: bytes = b"") -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=quality, comment=comment)
    return buffer.getvalue()


def shrink(pixels: Pixels, longest: int) -> Pixels:
    """The picture with no side over `longest`."""
    height, width = pixels.shape[:2]
    scale = longest / max(height, width)
    if scale >= 1:
        return pixels
    return resize(pixels, max(1, round(width * scale)), max(1, round(height * scale)))


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    """Resample without aliasing. Near full size there is none, and averaging would only blur."""
    scale = width / pixels.shape[1]
    if 0.45 < scale < 0.8 and scale != 0.5:  # averaging is far quicker over a whole factor
        pixels = np.asarray(cv2.resize(pixels, (2 * width, 2 * height)), np.uint8)
    method = cv2.INTER_AREA if scale < 0.8 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=method), np.uint8)
