"""Files that a decoder would turn into a wrong picture, or that could stop a batch."""

import io
import os
import threading
import time

import cv2
import numpy as np
import pytest
import tifffile
from helpers import encoded, write
from PIL import Image, ImageOps
from pydicom import uid

from fundusdesk.checks.specimens import as_dicom
from fundusdesk.imaging import picture, raster
from fundusdesk.imaging.files import list_images
from fundusdesk.imaging.picture import UnreadableError
from fundusdesk.imaging.reading import decode, read_bytes
from fundusdesk.workers import map_ahead

DAMAGE = {
    "a zeroed sector": lambda c, at: c[:at] + bytes(4096) + c[at + 4096 :],
    "a lost sector": lambda c, at: c[:at] + c[at + 4096 :],
    "a repeated sector": lambda c, at: c[: at + 4096] + c[at:],
    "a zeroed end": lambda c, at: c[:at] + bytes(len(c) - at - 2) + c[-2:],
}
ENCODINGS = {
    "baseline": encoded,
    "progressive": lambda p: encoded(p, progressive=True),
    "restart markers": lambda p: encoded(p, restart_marker_rows=1),
    "CMYK": lambda p: encoded(Image.fromarray(p).convert("CMYK")),
    "PNG": lambda p: encoded(p, "PNG", compress_level=0),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_corrupt_data_gives_no_picture(encoding, damage, healthy):
    whole = ENCODINGS[encoding](healthy)
    for at_least in (None, 200):
        with pytest.raises(UnreadableError):
            decode(DAMAGE[damage](whole, len(whole) // 2), at_least)


@pytest.mark.parametrize("colours", ["YBR_FULL_422", "RGB"])
def test_a_corrupt_jpeg_in_dicom_gives_no_picture(colours, healthy):
    whole = encoded(healthy, keep_rgb=colours == "RGB")
    frame = DAMAGE["a zeroed sector"](whole, len(whole) // 2)
    assert decode(as_dicom(healthy, whole, PhotometricInterpretation=colours)).pixels.any()
    with pytest.raises(UnreadableError, match="corrupt"):
        decode(as_dicom(healthy, frame, PhotometricInterpretation=colours))


@pytest.mark.parametrize("mode", ["RGB", "YCbCr", "RGBA", "L", "tiles"])
def test_a_corrupt_jpeg_in_a_tiff_gives_no_picture(mode, healthy):
    if mode == "tiles":
        tifffile.imwrite(file := io.BytesIO(), healthy, compression="jpeg", tile=(256, 256))
    else:
        Image.fromarray(healthy).convert(mode).save(
            file := io.BytesIO(), "TIFF", compression="jpeg"
        )
    whole = file.getvalue()
    assert decode(whole).pixels.shape == healthy.shape
    middle = len(whole) // 2
    with pytest.raises(UnreadableError):
        decode(whole[:middle] + bytes(200) + whole[middle + 200 :])


QUIRKS = {
    "padding": lambda c: c[:-2] + bytes(300) + c[-2:],
    "trailer": lambda c: c + b"a maker's trailer",
    "stray bytes": lambda c: c.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1),
    "stray bytes at a table": lambda c: c.replace(b"\xff\xc4", b"\0\0\xff\xc4", 1),
    "unknown version": lambda c: c.replace(b"JFIF\0\1", b"JFIF\0\3"),
    "blank spectrum": lambda c: c.replace(b"\x03\x11\0\x3f\0", b"\x03\x11\0\0\0", 1),
}


@pytest.mark.parametrize("quirk", QUIRKS)
def test_a_cameras_harmless_quirk_changes_nothing_and_hides_no_damage(quirk, healthy):
    whole = encoded(healthy)
    quirky = QUIRKS[quirk](whole)
    assert quirky != whole
    assert np.array_equal(decode(quirky, 448).pixels, decode(whole, 448).pixels)
    with pytest.raises(UnreadableError, match="corrupt"):
        decode(DAMAGE["a zeroed sector"](quirky, len(quirky) // 2), 448)


@pytest.mark.parametrize("sampling", [0x411111, 0x121111, 0x211111, 0x111111])
def test_any_chroma_sampling_is_read(sampling, healthy):
    content = cv2.imencode(".jpg", healthy[..., ::-1], [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, sampling])
    assert cv2.absdiff(decode(content[1].tobytes()).pixels, healthy).mean() < 2


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_is_turned_as_pillow_turns_it(orientation, healthy, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = write(tmp_path / "a.jpg", encoded(healthy[300:400, 100:300], exif=exif))
    with Image.open(path) as image:
        wanted = np.asarray(ImageOps.exif_transpose(image))
    assert np.abs(decode(path.read_bytes()).pixels.astype(int) - wanted).max() <= 2


def widened(pixels, bits):
    return np.round(pixels * ((2**bits - 1) / 255)).astype(np.uint16)


@pytest.mark.parametrize("bits", [12, 16])
@pytest.mark.parametrize("suffix", [".jp2", ".png", ".tif"])
def test_a_deep_file_gives_the_plain_files_pixels(suffix, bits, healthy):
    pixels = healthy[::3, ::3].copy()
    pixels[:20] = 255
    lossless = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] * (suffix == ".jp2")
    deep = cv2.imencode(suffix, widened(pixels[..., ::-1], bits), lossless)[1].tobytes()
    for at_least in (None, 64):
        plain = decode(encoded(pixels, "PNG"), at_least)
        assert np.array_equal(decode(deep, at_least).pixels, plain.pixels)


@pytest.mark.parametrize("share", [0.01, 0.05, 0.2])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_dark_deep_file_is_never_brightened(suffix, share, healthy):
    content = cv2.imencode(suffix, widened(healthy[::3, ::3] * share, 16))[1].tobytes()
    with pytest.raises(UnreadableError, match="far too dark, or has fewer bits"):
        decode(content)


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_dark_dicom_stays_dark(bits, healthy):
    dark, kind = healthy // 20, uid.OphthalmicPhotography16BitImageStorage
    content = as_dicom(widened(dark, bits), SOPClassUID=kind, BitsStored=bits, HighBit=bits - 1)
    assert np.array_equal(decode(content).pixels, dark)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_never_opened(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    for name in ("link", "link.jpg"):
        (tmp_path / name).symlink_to(pipe)
    listing = list_images([tmp_path, pipe])
    assert ([file.path.name for file in listing.images], listing.other_files) == (["link.jpg"], 2)
    with pytest.raises(UnreadableError, match="not an ordinary file"):
        read_bytes(tmp_path / "link.jpg")


def test_giant_pictures_are_decoded_one_at_a_time(healthy, monkeypatch):
    memory, real = threading.Lock(), raster._pixels

    def with_memory_for_one(*arguments):
        if not memory.acquire(blocking=False):
            raise MemoryError
        time.sleep(0.02)  # lets another thread in, if nothing keeps it out
        memory.release()
        return real(*arguments)

    monkeypatch.setattr(raster, "_pixels", with_memory_for_one)
    monkeypatch.setattr(picture, "_GIANT_MEGAPIXELS", 0.5)
    assert len(list(map_ahead(decode, [encoded(healthy)] * 4, 4))) == 4
    with memory, pytest.raises(UnreadableError, match="not enough memory"):
        decode(encoded(healthy))
