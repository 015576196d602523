"""Each way of storing a picture gives that picture."""

import io
import struct
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from helpers import encoded
from PIL import ExifTags, Image, ImageCms
from pydicom import uid
from pydicom.data import get_testdata_file
from pydicom.pixels import convert_color_space

from fundusdesk.checks import specimens
from fundusdesk.checks.specimens import as_dicom
from fundusdesk.imaging.colour import adobe_rgb
from fundusdesk.imaging.files import starts_like_image
from fundusdesk.imaging.picture import UnreadableError
from fundusdesk.imaging.reading import decode

EYE = np.ascontiguousarray(specimens.retina(240)[20:220])
DEEP = EYE.astype(np.uint16) * 257
YBR = convert_color_space(EYE, "RGB", "YBR_FULL")
WIDE = imagecodecs.cms_transform(EYE, imagecodecs.cms_profile("srgb"), adobe_rgb())


def tiff(samples, **options):
    tifffile.imwrite(file := io.BytesIO(), samples, **{"photometric": "rgb"} | options)
    return file.getvalue()


def planes(samples):
    return np.ascontiguousarray(samples.transpose(2, 0, 1))


def dicom(frame, syntax, colours="RGB", like=EYE, **tags):
    return as_dicom(like, bytes(frame), syntax, PhotometricInterpretation=colours, **tags)


def without_preamble(implicit):
    dataset = pydicom.dcmread(io.BytesIO(as_dicom(EYE)))
    del dataset.file_meta
    dataset.preamble = None
    dataset.save_as(file := io.BytesIO(), implicit_vr=implicit, little_endian=True)
    return file.getvalue()


def without_jfif(content):
    return content[:2] + content[4 + int.from_bytes(content[4:6]) :]


def named_adobe_rgb():
    exif = Image.Exif()
    shot = exif.get_ifd(ExifTags.IFD.Exif)
    shot[ExifTags.Base.ColorSpace] = 0xFFFF
    shot[ExifTags.IFD.Interop] = {ExifTags.Interop.InteropIndex: "R03"}
    return encoded(WIDE, exif=exif, subsampling=0)


def lossless_jpeg(samples):
    return imagecodecs.jpeg8_encode(samples, lossless=True, colorspace="RGB", outcolorspace="RGB")


SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
EXACT = {
    "planar TIFF": lambda: tiff(planes(DEEP), planarconfig="separate"),
    "big-endian TIFF": lambda: tiff(DEEP, byteorder=">"),
    "tiled BigTIFF": lambda: tiff(EYE, bigtiff=True, tile=(64, 64), compression="zlib"),
    "LZW TIFF": lambda: encoded(EYE, "TIFF", compression="tiff_lzw"),
    "floating TIFF": lambda: tiff(EYE.astype(np.float32) / 255),
    "TIFF with a spare channel": lambda: tiff(np.dstack([EYE, EYE[..., 0] * 0]), extrasamples=[0]),
    "TIFF that states 12 bits": lambda: tiff(
        (EYE * (4095 / 255)).round().astype(np.uint16), extratags=[(281, "H", 3, [4095] * 3)]
    ),
    "widened bytes": lambda: imagecodecs.png_encode(EYE.astype(np.uint16)),
    "sRGB profile": lambda: encoded(EYE, "PNG", icc_profile=SRGB),
    "damaged profile": lambda: encoded(EYE, "PNG", icc_profile=SRGB[:90]),
    "JPEG-LS DICOM": lambda: dicom(imagecodecs.jpegls_encode(EYE), uid.JPEGLSLossless),
    "HTJ2K DICOM": lambda: dicom(
        imagecodecs.htj2k_encode(EYE, reversible=True), uid.HTJ2KLossless, "YBR_RCT"
    ),
    "lossless DICOM": lambda: dicom(lossless_jpeg(EYE), uid.JPEGLosslessSV1),
    "deep lossless DICOM": lambda: dicom(
        imagecodecs.jpeg8_encode(
            DEEP, lossless=True, bitspersample=16, colorspace="RGB", outcolorspace="RGB"
        ),
        uid.JPEGLosslessSV1,
        like=DEEP,
    ),
    "planar DICOM": lambda: as_dicom(EYE, PlanarConfiguration=1, PixelData=planes(EYE).tobytes()),
    "deflated DICOM": lambda: as_dicom(EYE, syntax=uid.DeflatedExplicitVRLittleEndian),
    "implicit DICOM without preamble": lambda: without_preamble(True),
    "explicit DICOM without preamble": lambda: without_preamble(False),
    "RGB called YBR": lambda: as_dicom(EYE, PhotometricInterpretation="YBR_FULL"),
    "a converter's DICOM": lambda: as_dicom(
        EYE.astype(np.uint16), SOPClassUID=uid.OphthalmicTomographyImageStorage, SamplesPerPixel=1
    ),
}
CLOSE = {
    "AVIF": lambda: encoded(EYE, "AVIF", quality=95, speed=10),
    "palette TIFF": lambda: encoded(Image.fromarray(EYE).quantize(), "TIFF"),
    "palette PNG": lambda: encoded(Image.fromarray(EYE).quantize(), "PNG"),
    "CMYK TIFF": lambda: encoded(Image.fromarray(EYE).convert("CMYK"), "TIFF"),
    "JPEG in TIFF": lambda: tiff(EYE, compression="jpeg"),
    "YCbCr TIFF": lambda: tiff(YBR, photometric="ycbcr"),
    "Adobe RGB JPEG": lambda: encoded(WIDE, icc_profile=adobe_rgb(), subsampling=0),
    "Adobe RGB by its name": named_adobe_rgb,
    "Adobe RGB PNG": lambda: encoded(WIDE, "PNG", icc_profile=adobe_rgb()),
    "Adobe RGB TIFF": lambda: tiff(WIDE, iccprofile=adobe_rgb()),
    "Adobe RGB DICOM": lambda: as_dicom(WIDE, ICCProfile=adobe_rgb()),
    "progressive DICOM": lambda: dicom(
        encoded(EYE, progressive=True), uid.UID("1.2.840.10008.1.2.4.55"), "YBR_FULL_422"
    ),
    "lossless YBR DICOM": lambda: dicom(lossless_jpeg(YBR), uid.JPEGLosslessSV1, "YBR_FULL"),
    "YBR called RGB": lambda: as_dicom(YBR),
    "YBR JPEG called RGB": lambda: dicom(
        without_jfif(encoded(EYE, subsampling=0)), uid.JPEGBaseline8Bit
    ),
    "RGB JPEG called planar": lambda: dicom(
        encoded(EYE, keep_rgb=True), uid.JPEGBaseline8Bit, PlanarConfiguration=1
    ),
}


@pytest.mark.parametrize("form", EXACT)
def test_a_lossless_form_gives_the_very_pixels(form):
    content = EXACT[form]()
    assert starts_like_image(content[:132])
    assert np.array_equal(decode(content).pixels, EYE)


@pytest.mark.parametrize("form", CLOSE)
def test_any_other_form_gives_the_same_colours(form):
    assert cv2.absdiff(WIDE, EYE).mean() > 6
    assert cv2.absdiff(decode(CLOSE[form]()).pixels, EYE).mean() < 3


def test_heic_is_read():
    assert cv2.absdiff(decode(specimens.heic()).pixels, specimens.retina(224)).mean() < 3


@pytest.mark.parametrize(
    "name",
    [
        *("SC_rgb_rle", "SC_rgb_rle_16bit", "SC_ybr_full_422_uncompressed", "SC_rgb_jpeg_gdcm"),
        *("SC_rgb_dcmtk_+eb+cr", "SC_rgb_dcmtk_+eb+cy+np", "SC_rgb_jls_lossy_line"),
    ],
)
def test_other_programs_dicom_keeps_its_colours(name):
    bars = decode(Path(get_testdata_file(f"{name}.dcm", download=False)).read_bytes()).pixels
    assert np.allclose(bars[5:50:20, 50], np.eye(3) * 255, atol=6)


def test_a_scan_is_not_taken_for_a_converters_photograph():
    scan = as_dicom(EYE, SOPClassUID=uid.OphthalmicTomographyImageStorage, Modality="OPT")
    assert decode(scan).not_fundus.code == "oct_scan"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: dicom(b"film", uid.MPEG2MPML), "compressed as MPEG2"),
        (lambda: as_dicom(EYE, Rows=999), "tags do not fit"),
        (lambda: tiff(DEEP[..., 0], photometric="cfa"), "stored as CFA"),
    ],
)
def test_what_cannot_be_read_is_named(content, cause):
    with pytest.raises(UnreadableError, match=cause):
        decode(content())


def test_a_png_is_turned_by_a_tag_at_its_end():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    content = encoded(np.rot90(EYE), "PNG", exif=exif)
    start = content.index(b"eXIf") - 4
    chunk = content[start : start + 12 + struct.unpack_from(">I", content, start)[0]]
    moved = content.replace(chunk, b"")
    assert np.array_equal(decode(moved[:-12] + chunk + moved[-12:]).pixels, EYE)
