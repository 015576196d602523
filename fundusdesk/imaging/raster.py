"""Decode the ordinary picture formats: all but DICOM."""

import io
from contextlib import closing
from datetime import datetime

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageOps

from fundusdesk.imaging import jpeg
from fundusdesk.imaging.picture import (
    Picture,
    Pixels,
    UnreadableError,
    room_for,
    spare_factor,
    to_eight_bits,
)
from fundusdesk.imaging.tags import Tags

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "JPEG2000", "GIF", "PPM")
_FLIPS: dict[object, int] = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}  # OpenCV's, by orientation
_PNG_DEPTH_OFFSET = 24
_JPEG2000_START, _JPEG2000_DEPTH_OFFSET = b"\xff\x4f\xff\x51", 42

Image.MAX_IMAGE_PIXELS = None  # room_for holds the limit
# Reuse the memory of large pictures instead of faulting it in for each.
Image.core.set_blocks_max(8)  # type: ignore[attr-defined]
cv2.setNumThreads(0)  # photographs are spread over the cores, not the rows of one


def decode_raster(content: bytes, at_least: int | None = None) -> Picture:
    stream = io.BytesIO(content)
    image = Image.open(stream, formats=_FORMATS)
    with room_for(*image.size), closing(image):
        longest = max(image.size)
        # A copy that stopped early can leave zeros, which decode without complaint.
        if image.format in ("JPEG", "MPO") and content.rfind(jpeg.END, stream.tell()) < 0:
            raise UnreadableError("The file is cut short.")
        pixels = _pixels(image, content, at_least)
        return Picture(pixels, longest / max(pixels.shape[:2]), Tags(taken=_date_taken(image)))


def deep_samples(content: bytes) -> NDArray[np.generic]:
    """RGB of over 8 bits. Pillow keeps only the high byte, or wraps the brightest round to 0."""
    samples = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if samples is None:
        raise UnreadableError("The file is damaged or cut short.")
    return np.asarray(cv2.cvtColor(samples, cv2.COLOR_BGR2RGB, samples))


def _pixels(image: Image.Image, content: bytes, at_least: int | None) -> Pixels:
    if image.format == "PNG":  # decoding alone does not look at the checksums
        Image.open(io.BytesIO(content)).verify()
    if image.format in ("JPEG", "MPO"):
        if at_least:
            image.draft("RGB", (at_least, at_least))
        pixels = jpeg.strict_pixels(content, *image.size)
        if pixels is not None and image.mode == "RGB":
            return _turned(pixels, image.getexif().get(ExifTags.Base.Orientation))
    if (depth := _depth(image, content)) > 8:
        # Sixteen says nothing: cameras put fewer bits in such files.
        upright = Image.fromarray(to_eight_bits(deep_samples(content), depth % 16 or None))
    else:
        upright = _upright_rgb(image)
    factor = spare_factor(min(upright.size), at_least)
    return np.asarray(upright.reduce(factor) if factor > 1 else upright)


def _depth(image: Image.Image, content: bytes) -> int:
    match image.format:
        case "PNG":
            return content[_PNG_DEPTH_OFFSET]
        case "TIFF":  # OpenCV widens 10 to 14 bits to 16
            bits = int(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)))
            return 16 if bits > 8 else bits
        case "JPEG2000":
            return 1 + content[content.index(_JPEG2000_START) + _JPEG2000_DEPTH_OFFSET] % 128
    return 8


def _turned(pixels: Pixels, orientation: object) -> Pixels:
    """As an EXIF orientation says. Through Pillow it would cost two more copies."""
    turned = cv2.transpose(pixels) if orientation in (5, 6, 7, 8) else pixels
    flip = _FLIPS.get(orientation)
    return np.asarray(turned if flip is None else cv2.flip(turned, flip), np.uint8)


def _upright_rgb(image: Image.Image) -> Image.Image:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        srgb = ImageCms.createProfile("sRGB")
        converted = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
        return converted or image
    if image.has_transparency_data:
        clear = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", image.size, "black")
        image.paste(clear, mask=clear)
    return image if image.mode == "RGB" else image.convert("RGB")


def _date_taken(image: Image.Image) -> str:
    stamp = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    try:
        return datetime.strptime(str(stamp)[:10], "%Y:%m:%d").date().isoformat()
    except ValueError:
        return ""
