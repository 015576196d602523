"""One picture in the forms that cameras write, for `speed` to time."""

import io
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, JpegImagePlugin

from fundusdesk.checks import specimens
from fundusdesk.imaging.field import load_field
from fundusdesk.imaging.picture import Pixels
from fundusdesk.imaging.reading import encode_jpeg, resize

_SHARPEST = 1536


class Form(NamedTuple):
    suffix: str
    encode: Callable[[Pixels], bytes]
    target: float | None = None
    """Times the stock pipeline's speed."""


def as_if_from_camera(photograph: bytes, shot: bytes) -> bytes:
    """Its field in a frame like that of the JPEG `shot`, as large and as much compressed."""
    diameter = round(load_field(shot, _SHARPEST // 4).diameter)
    field = resize(load_field(photograph, _SHARPEST).pixels, diameter, diameter)
    with JpegImagePlugin.JpegImageFile(io.BytesIO(shot)) as camera:
        frame = Image.new("RGB", camera.size)
        left, top = ((side - diameter) // 2 for side in camera.size)
        frame.paste(Image.fromarray(field), (left, top))
        sampling = JpegImagePlugin.get_sampling(camera)
        return _saved("JPEG", np.asarray(frame), qtables=camera.quantization, subsampling=sampling)


def _saved(kind: str, pixels: Pixels, **options: object) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def _grainy(pixels: Pixels) -> bytes:
    """A sensor's noise makes a JPEG several times larger, and slower to decode."""
    noise = np.random.default_rng(0).integers(0, 9, (*pixels.shape[:2], 1), np.uint8)
    return encode_jpeg(np.asarray(cv2.add(pixels, np.repeat(noise, 3, axis=2)), np.uint8), 95)


def _enlarged(pixels: Pixels) -> bytes:
    return encode_jpeg(resize(pixels, 6720, 6720 * len(pixels) // pixels.shape[1]))


LARGE_JPEG = "JPEG of quality 95 with noise"
FORMS = {
    LARGE_JPEG: Form(".jpg", _grainy, 4.5),
    "PNG": Form(".png", partial(_saved, "PNG", compress_level=3), 2.5),
    "TIFF": Form(".tif", partial(_saved, "TIFF"), 3),
    "DICOM, uncompressed": Form(".dcm", specimens.as_dicom, 3),
    "DICOM, JPEG": Form(".dcm", lambda pixels: specimens.as_dicom(pixels, encode_jpeg(pixels))),
    "progressive JPEG": Form(".jpg", partial(_saved, "JPEG", quality=90, progressive=True)),
    "30-megapixel JPEG": Form(".jpg", _enlarged),
}
