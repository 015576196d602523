"""Decode a file's bytes into upright 8-bit sRGB."""

import io
from dataclasses import replace

import cv2
import numpy as np
from PIL import Image

from fundusdesk.imaging.files import is_dicom, is_tiff
from fundusdesk.imaging.parts import read_bytes as read_bytes
from fundusdesk.imaging.picture import Picture, Pixels, RuledOut, UnreadableError, as_unreadable
from fundusdesk.imaging.raster import decode_raster

OVERLAY_MARK = b"FundusDesk overlay"

_HEADER_BYTES = 1024


def decode(content: bytes, at_least: int | None = None) -> Picture:
    """Decode a picture. With `at_least`, it may come reduced, to no side under that."""
    if not content:
        raise UnreadableError("The file is empty.")
    with as_unreadable():
        if is_dicom(content):
            from fundusdesk.imaging.dicom import decode_dicom  # pydicom is slow to import

            return decode_dicom(content, at_least)
        if is_tiff(content):
            from fundusdesk.imaging.tiff import decode_tiff

            return decode_tiff(content, at_least)
        picture = decode_raster(content, at_least)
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
