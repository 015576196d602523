"""Decode TIFF, whose pages may be photographs, or previews of them."""

import io
from itertools import islice
from typing import IO, Any

import numpy as np
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

from fundusdesk.imaging.colour import Samples, as_rgb, from_cmyk, from_ycbcr, to_eight_bits
from fundusdesk.imaging.exif import Exif
from fundusdesk.imaging.jpeg import END, START, Jpeg
from fundusdesk.imaging.picture import (
    MAX_PICTURES,
    Picture,
    Pixels,
    UnreadableError,
    require_few,
    room_for,
)

type _Page = Any

_THUMBNAIL = 320  # px; a larger page is a preview only if it says so
_MOST_PAGES = 8 * MAX_PICTURES  # with their previews
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)


def decode_tiff(content: bytes, at_least: int | None) -> Picture:
    """Its first full picture."""
    # Closed, or tifffile's circular references would keep the content until the next collection.
    with io.BytesIO(content) as file, TiffFile(file) as tiff:
        first, *others = _full_pages(tiff)
        return _picture(first, at_least, content).followed_by(len(others))


def count_pages(file: IO[bytes]) -> int:
    with TiffFile(file) as tiff:
        return len(_full_pages(tiff))


def page_as_file(file: IO[bytes], index: int) -> bytes:
    """A PPM file, which is only the pixels: its bytes are the same whatever library writes it."""
    with TiffFile(file) as tiff:
        pixels = _picture(_full_pages(tiff)[index], None).pixels
    return b"P6 %d %d 255\n" % pixels.shape[1::-1] + pixels.tobytes()


def _full_pages(tiff: TiffFile) -> list[_Page]:
    chain: list[_Page] = list(islice(tiff.pages, _MOST_PAGES + 1))
    require_few(len(chain), _MOST_PAGES)
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if any(tiff.filehandle.read(tiff.tiff.offsetsize)):  # it names a page that is not there
        raise UnreadableError("The file is cut short.")
    pages = [p for page in chain for p in (page, *(page.pages or ())) if not p.is_mask]
    largest = max(map(_longest, pages))
    full = [
        page
        for page in pages
        if _longest(page) == largest or not (page.is_reduced or _longest(page) <= _THUMBNAIL)
    ]
    require_few(len(full))
    return full


def _longest(page: _Page) -> int:
    return int(max(page.imagewidth, page.imagelength))


def _picture(page: _Page, at_least: int | None, content: bytes = b"") -> Picture:
    taken = (page.tags.valueof("ExifTag") or {}).get("DateTimeOriginal")
    exif = Exif(_longest(page), page.tags.valueof("Orientation"), page.iccprofile, taken)
    channels = -(-page.samplesperpixel * page.imagedepth // 5)  # a stack counts as its pictures
    with room_for(page.imagewidth, page.imagelength * channels):
        return exif.picture_of(_pixels(page, _samples(page, content)), at_least)


def _samples(page: _Page, content: bytes) -> Samples:
    if content and page.is_final:  # they lie in the file as they would in memory
        kind = page.dtype.newbyteorder(page.parent.byteorder)
        samples = np.frombuffer(content, kind, page.size, page.dataoffsets[0]).reshape(page.shape)
    else:
        if page.compression == COMPRESSION.JPEG and page.bitspersample == 8:
            _require_sound_jpeg(page)
        samples = page.asarray(maxworkers=1)
    return np.asarray(np.dstack(list(samples)) if page.axes == "SYX" else samples)


def _require_sound_jpeg(page: _Page) -> None:
    """tifffile's decoder makes a picture up where the data is corrupt."""
    tables = (page.jpegtables or START).removesuffix(END)
    for strip, _ in page.parent.filehandle.read_segments(page.dataoffsets, page.databytecounts):
        if strip:
            jpeg = Jpeg(tables + strip.removeprefix(START))
            with room_for(*jpeg.size):
                jpeg.pixels(at_least=1, as_stored=True)


def _pixels(page: _Page, samples: Samples) -> Pixels:
    colours = page.photometric
    if colours == PHOTOMETRIC.PALETTE:
        return to_eight_bits(page.colormap.T, 16)[samples.astype(np.uint16, copy=False)]
    samples = to_eight_bits(samples, _declared_bits(page))
    if colours == PHOTOMETRIC.SEPARATED:
        image = Image.frombytes("CMYK", samples.shape[1::-1], samples[..., :4].tobytes())
        return from_cmyk(image, page.iccprofile)
    if colours == PHOTOMETRIC.YCBCR:
        return samples if page.compression in _JPEG else from_ycbcr(samples)
    if colours not in (PHOTOMETRIC.RGB, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE):
        name = getattr(colours, "name", colours)
        raise UnreadableError(f"Its colours are stored as {name}. Export it as RGB.")
    has_alpha = tuple(page.extrasamples) == (EXTRASAMPLE.UNASSALPHA,)
    return as_rgb(samples if has_alpha or samples.ndim == 2 else samples[..., :3])


def _declared_bits(page: _Page) -> int | None:
    if page.dtype.kind == "f":
        return None
    brightest = int(np.max(page.tags.valueof("MaxSampleValue", 0)))
    if page.bitspersample == 16 and brightest in (2**n - 1 for n in range(9, 16)):
        return brightest.bit_length()
    return None if page.bitspersample == 16 else int(np.max(page.bitspersample))
