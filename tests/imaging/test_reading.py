import struct
import zlib

import cv2
import numpy as np
import pytest
from helpers import encoded, screened, write
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from pydicom import uid

from fundusdesk.checks.specimens import as_dicom
from fundusdesk.imaging.files import list_images
from fundusdesk.imaging.picture import UnreadableError
from fundusdesk.imaging.reading import decode


def turned(pixels, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(np.rot90(pixels), kind, exif=exif)


def deep(pixels, suffix, bits):
    samples = (pixels[..., ::-1] * ((2**bits - 1) / 255)).astype(np.uint16)
    return cv2.imencode(suffix, samples)[1].tobytes()


def padded(pixels, rows, columns, level=0):
    return np.pad(pixels, ((rows, rows), (columns, columns), (0, 0)), constant_values=level)


def on_white(pixels):
    return padded(
        np.where(pixels.max(axis=2, keepdims=True) > 40, pixels, 255).astype(np.uint8), 40, 300, 255
    )


def with_text(pixels):
    image = Image.fromarray(padded(pixels, 0, 150))
    ImageDraw.Draw(image).text((8, 8), "ID 0071 OS\n2024-03-01 10:41", fill="white", font_size=26)
    return image


def clear_corners(pixels):
    lit = pixels.max(axis=2, keepdims=True) > 10
    return np.dstack([np.where(lit, pixels, 255), lit * 255]).astype(np.uint8)


FORMS = {
    **{kind: lambda p, kind=kind: encoded(p, kind) for kind in ("JPEG", "PNG", "TIFF", "WEBP")},
    "progressive": lambda p: encoded(p, progressive=True),
    "EXIF rotation": lambda p: turned(p, "JPEG"),
    "TIFF rotation": lambda p: turned(p, "TIFF"),
    "CMYK": lambda p: encoded(Image.fromarray(p).convert("CMYK")),
    "alpha": lambda p: encoded(clear_corners(p), "PNG"),
    "16-bit PNG": lambda p: deep(p, ".png", 16),
    "16-bit TIFF": lambda p: deep(p, ".tif", 16),
    "12 bits in 16": lambda p: deep(p, ".tif", 12),
    "portrait": lambda p: encoded(padded(p, 400, 0)),
    "wide black margins": lambda p: encoded(padded(p, 700, 1100)),
    "grey black": lambda p: encoded(np.maximum(padded(p, 20, 200), 14)),
    "white margins": lambda p: encoded(padded(p, 200, 400, 255)),
    "white surround": lambda p: encoded(on_white(p)),
    "burnt-in text": lambda p: encoded(with_text(p)),
    "DICOM": as_dicom,
    "DICOM, 16 bits": lambda p: as_dicom(
        p.astype(np.uint16) * 16,
        BitsStored=12,
        HighBit=11,
        SOPClassUID=uid.OphthalmicPhotography16BitImageStorage,
    ),
    "DICOM, YBR": lambda p: as_dicom(
        np.asarray(Image.fromarray(p).convert("YCbCr")), PhotometricInterpretation="YBR_FULL"
    ),
    "DICOM, JPEG": lambda p: as_dicom(p, encoded(p), SOPClassUID=uid.VLPhotographicImageStorage),
    "DICOM, JPEG 2000": lambda p: as_dicom(
        p, encoded(p, "JPEG2000", no_jp2=True), SOPClassUID=uid.SecondaryCaptureImageStorage
    ),
    "DICOM, deep JPEG 2000": lambda p: as_dicom(p.astype(np.uint16), deep(p, ".jp2", 16)),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_gives_the_result_of_a_clean_one(
    form, screener, healthy, diseased
):
    for pixels, result in ((healthy, "routine"), (diseased, "refer")):
        clean, saved = screened(screener, pixels), screened(screener, FORMS[form](pixels))
        assert saved.verdict.result == clean.verdict.result == result
        for output in ("referable", "right_eye"):
            assert saved.probabilities[output] == pytest.approx(
                clean.probabilities[output], abs=0.1
            )


def test_a_deep_file_is_turned_as_its_tag_says(healthy):
    exif = Image.Exif()
    exif[0x0112] = 6
    wide = Image.fromarray(healthy[:300, :, 0].astype(np.uint16) * 257)
    for kind in ("TIFF", "PNG"):
        assert decode(encoded(wide, kind, exif=exif)).pixels.shape == (900, 300, 3)


@pytest.mark.parametrize(
    "form", ["JPEG", "progressive", "PNG", "TIFF", "WEBP", "16-bit PNG", "DICOM", "DICOM, JPEG"]
)
def test_a_truncated_file_is_unreadable(form, healthy):
    content = FORMS[form](healthy)
    with pytest.raises(UnreadableError):
        decode(content[: len(content) * 3 // 4], 448)


def test_a_jpeg_whose_end_is_reserved_zeros_is_unreadable(healthy):
    content = encoded(healthy)
    with pytest.raises(UnreadableError, match="cut short"):
        decode(content[:20_000].ljust(len(content), b"\0"))


def test_an_oversize_picture_is_refused_from_its_header():
    png = bytearray(encoded(np.zeros((4, 4, 3), np.uint8), "PNG"))
    png[16:24] = struct.pack(">II", 13_000, 12_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(UnreadableError, match="150 megapixels"):
        decode(bytes(png))


@given(
    st.sampled_from([b"", b"\xff\xd8\xff", b"BM", b"\x89PNG\r\n\x1a\n", bytes(128) + b"DICM"]),
    st.binary(),
)
def test_junk_is_unreadable_and_nothing_worse(start, rest):
    with pytest.raises(UnreadableError):
        decode(start + rest)


def test_dicom_tags_are_read(healthy):
    tags = decode(
        as_dicom(
            healthy,
            PatientID="007",
            PatientName="山田^花子",
            PatientBirthDate="19610427",
            ImageLaterality="L",
            StudyDate="20240301",
        )
    ).tags
    assert (tags.patient, tags.name, tags.eye) == ("007", "山田, 花子", "L")
    assert (tags.birth_date, tags.taken) == ("1961-04-27", "2024-03-01")


def test_listing_passes_over_hidden_files_and_counts_the_rest(tmp_path):
    for name in (
        "10.JPG",
        "2.jpeg",
        "глаз/1.TIF",
        ".hidden/3.jpg",
        "._2.jpg",
        "Thumbs.db",
        "notes.txt",
    ):
        write(tmp_path / name, b"x")
    write(tmp_path / "IM0001", bytes(128) + b"DICM")
    (tmp_path / "глаз" / "up").symlink_to(tmp_path)
    listing = list_images([tmp_path, tmp_path / "2.jpeg"])
    assert [file.path.name for file in listing.images] == ["2.jpeg", "10.JPG", "IM0001", "1.TIF"]
    assert listing.other_files == 1
