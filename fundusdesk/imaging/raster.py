"""Decode the formats that hold one picture. Pillow reads their headers.

libjpeg-turbo decodes JPEG, libpng PNG and OpenJPEG JPEG 2000: Pillow is half as quick at the
second, and keeps only 8 bits of both. It decodes the rest itself.
"""

import io
from contextlib import closing

import cv2
import numpy as np
from PIL import ExifTags, Image

from fundusdesk.imaging.colour import adobe_rgb, as_rgb, from_cmyk, to_eight_bits
from fundusdesk.imaging.exif import Exif
from fundusdesk.imaging.jpeg import Jpeg
from fundusdesk.imaging.picture import Picture, Pixels, room_for

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "JPEG2000", "GIF", "PPM", "AVIF")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"mif1")
_PNG_SIGNATURE_BYTES = 8
_JPEG2000_START, _JPEG2000_DEPTH_OFFSET = b"\xff\x4f\xff\x51", 42
_UNCALIBRATED, _ADOBE_RGB = 0xFFFF, "R03"

Image.MAX_IMAGE_PIXELS = None  # room_for holds the limit
cv2.setNumThreads(0)  # photographs are spread over the cores, not the rows of one


def decode_raster(content: bytes, at_least: int | None = None) -> Picture:
    image = _opened(content)
    with room_for(*image.size), closing(image):
        exif = _exif_of(image, content)
        return exif.picture_of(_pixels(image, content, at_least), at_least)


def _opened(content: bytes) -> Image.Image:
    formats: tuple[str, ...] = _FORMATS
    if content[8:12] in _HEIF_BRANDS:
        import pi_heif

        pi_heif.register_heif_opener(thumbnails=False, depth_images=False, decode_threads=1)
        formats += ("HEIF",)
    return Image.open(io.BytesIO(content), formats=formats)


def _pixels(image: Image.Image, content: bytes, at_least: int | None) -> Pixels:
    if image.format in ("JPEG", "MPO"):
        pixels = Jpeg(content).pixels(at_least)
        if image.mode != "CMYK":
            return pixels
        return from_cmyk(image, image.info.get("icc_profile"))  # now that it is known to be sound
    if image.format in ("PNG", "JPEG2000"):
        import imagecodecs

        if image.format == "PNG":
            return as_rgb(to_eight_bits(imagecodecs.png_decode(content)))
        depth = 1 + content[content.index(_JPEG2000_START) + _JPEG2000_DEPTH_OFFSET] % 128
        return as_rgb(to_eight_bits(imagecodecs.jpeg2k_decode(content), depth % 16 or None))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return as_rgb(np.asarray(image if image.mode == mode else image.convert(mode)))


def _exif_of(image: Image.Image, content: bytes) -> Exif:
    if image.format == "PNG":  # Pillow would decode the picture to look for it
        image.info.setdefault("exif", _png_chunk(content, b"eXIf"))
    tags = image.getexif()
    shot, profile = tags.get_ifd(ExifTags.IFD.Exif), image.info.get("icc_profile")
    unnamed = not profile and shot.get(ExifTags.Base.ColorSpace) == _UNCALIBRATED
    if unnamed and ExifTags.IFD.Interop in shot:
        space = tags.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex)
        profile = adobe_rgb() if space == _ADOBE_RGB else None
    orientation, taken = ExifTags.Base.Orientation, ExifTags.Base.DateTimeOriginal
    return Exif(max(image.size), tags.get(orientation), profile, shot.get(taken))


def _png_chunk(content: bytes, name: bytes) -> bytes:
    place = _PNG_SIGNATURE_BYTES
    while place < len(content) and (found := content[place + 4 : place + 8]).isalpha():
        start = place + 8
        end = start + int.from_bytes(content[place : place + 4])
        if found == name:
            return content[start:end]
        place = end + 4  # past its checksum
    return b""
