"""Decode a file's bytes into upright 8-bit RGB."""

import io
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from fundusdesk.errors import explain
from fundusdesk.imaging.files import is_dicom
from fundusdesk.imaging.picture import (
    Picture,
    Pixels,
    UnreadableError,
    refuse_oversize,
    to_eight_bits,
)
from fundusdesk.imaging.tags import Tags

OVERLAY_MARK = b"FundusDesk overlay"
MAX_FILE_BYTES = 1_250_000_000  # 150 megapixels of 16-bit RGBA

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "JPEG2000", "GIF", "PPM")
_HEADER_BYTES = 1024
_OVERLAY_REASON = "A FundusDesk overlay, not the original photograph."
_JPEG_END = b"\xff\xd9"
_JPEG_SCALES = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}
_PNG_BIT_DEPTH_OFFSET = 24

Image.MAX_IMAGE_PIXELS = None  # refuse_oversize holds the limit
# Reuse the memory of large pictures instead of faulting it in for each.
Image.core.set_blocks_max(8)  # type: ignore[attr-defined]
cv2.setNumThreads(0)  # photographs are spread over the cores, not the rows of one


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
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
        return _decode_image(content, at_least)
    except UnreadableError:
        raise
    except UnidentifiedImageError as error:
        raise UnreadableError("The file is damaged, or in a format that cannot be read.") from error
    except Exception as error:  # decoders raise all kinds of things on damaged input
        raise UnreadableError(f"The file is damaged or cut short ({explain(error)}).") from error


def spare_factor(short_side: int, at_least: int | None) -> int:
    """What a decoded picture can be reduced by, leaving room for margins. A whole factor is
    several times quicker than the exact one that the crop takes afterwards."""
    return max(1, int(short_side / (1.5 * at_least))) if at_least else 1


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


def _decode_image(content: bytes, at_least: int | None) -> Picture:
    stream = io.BytesIO(content)
    with Image.open(stream, formats=_FORMATS) as image:
        refuse_oversize(*image.size)
        # A copy that stopped early can leave zeros, which decode without complaint.
        if image.format == "JPEG" and content.rfind(_JPEG_END, stream.tell()) < 0:
            raise UnreadableError("The file is cut short.")
        longest = max(image.size)
        if at_least:
            image.draft("RGB", (at_least, at_least))
        if _is_deep(image, content):
            # Pillow keeps only the high byte of 16-bit colour, which turns 12-bit data black.
            pixels = _by_opencv(content, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
        elif image.format == "JPEG" and image.mode == "RGB":  # the usual case, and quicker there
            pixels = _by_opencv(content, _JPEG_SCALES[round(longest / max(image.size))])
        else:
            upright = _upright_rgb(image)
            factor = spare_factor(min(upright.size), at_least)
            pixels = np.asarray(upright.reduce(factor) if factor > 1 else upright)
        return Picture(
            pixels,
            reduction=longest / max(pixels.shape[:2]),
            tags=Tags(taken=_date_taken(image)),
            not_fundus=_OVERLAY_REASON if is_overlay(content) else "",
        )


def _is_deep(image: Image.Image, content: bytes) -> bool:
    if image.format == "PNG":
        return content[_PNG_BIT_DEPTH_OFFSET] > 8
    if image.format == "TIFF":
        return bool(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)) > 8)
    return False


def _by_opencv(content: bytes, flags: int) -> Pixels:
    samples = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if samples is None:
        raise UnreadableError("The file is damaged or cut short.")
    return np.asarray(cv2.cvtColor(to_eight_bits(samples), cv2.COLOR_BGR2RGB), np.uint8)


def _upright_rgb(image: Image.Image) -> Image.Image:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        srgb = ImageCms.createProfile("sRGB")
        converted = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
        return converted or image
    if image.has_transparency_data:
        black = Image.new("RGBA", image.size, "black")
        image = Image.alpha_composite(black, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _date_taken(image: Image.Image) -> str:
    stamp = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    try:
        return datetime.strptime(str(stamp)[:10], "%Y:%m:%d").date().isoformat()
    except ValueError:
        return ""
