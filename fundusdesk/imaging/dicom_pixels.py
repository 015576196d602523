"""Decode one frame of a DICOM file, with the decoders that the other formats have."""

import numpy as np
import pydicom
from pydicom import uid
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder

from fundusdesk.imaging.colour import Samples, as_rgb, from_ycbcr, to_eight_bits, to_srgb
from fundusdesk.imaging.jpeg import Jpeg
from fundusdesk.imaging.picture import Picture, Pixels, UnreadableError, reduced, room_for

_PROGRESSIVE_JPEG = "1.2.840.10008.1.2.4.55"  # retired, and still written
_JPEG = (*uid.JPEGTransferSyntaxes, _PROGRESSIVE_JPEG)
_BLACK, _NEUTRAL = 40, 8  # levels


def in_colour(dataset: pydicom.Dataset) -> bool:
    return not str(dataset.get("PhotometricInterpretation", "MONO")).startswith("MONO")


def picture_of(
    dataset: pydicom.Dataset, frame: bytes | memoryview, at_least: int | None
) -> Picture:
    colours, bits = dataset.PhotometricInterpretation, dataset.BitsStored
    palette = colours == "PALETTE COLOR"
    samples, ycbcr = _samples(dataset, frame, None if palette else at_least)
    if palette:
        samples = apply_color_lut(samples if samples.ndim == 2 else samples[..., 0], dataset)
        bits = 8 * samples.itemsize
    pixels = reduced(as_rgb(to_eight_bits(samples, max(bits, 8))), at_least)
    if in_colour(dataset) and _is_ycbcr(pixels, said=ycbcr):
        pixels = from_ycbcr(pixels)
    reduction = max(dataset.Rows, dataset.Columns) / max(pixels.shape[:2])
    return Picture(to_srgb(pixels, dataset.get("ICCProfile")), max(1, reduction))


def _samples(
    dataset: pydicom.Dataset, frame: bytes | memoryview, at_least: int | None
) -> tuple[Samples, bool]:
    """As they are stored, and whether the file says that they are YCbCr."""
    syntax = dataset.file_meta.TransferSyntaxUID
    ycbcr = dataset.PhotometricInterpretation.startswith(("YBR_FULL", "YBR_PARTIAL"))
    if not syntax.is_encapsulated:
        options = as_pixel_options(dataset, number_of_frames=1)
        options.setdefault("planar_configuration", 0)
        options.update(pixel_keyword="PixelData", raw=True, view_only=True)
        return get_decoder(syntax).as_array(frame, **options)[0], ycbcr
    if syntax in _JPEG:
        jpeg = Jpeg(bytes(frame))
        ycbcr = ycbcr if jpeg.is_ycbcr is None else jpeg.is_ycbcr
        with room_for(*jpeg.size):
            if jpeg.bits == 8:
                return jpeg.pixels(at_least, as_stored=True), ycbcr
    import imagecodecs

    if syntax in _JPEG:
        stored = "RGB" if dataset.SamplesPerPixel == 3 else None  # so that nothing is converted
        return imagecodecs.jpeg8_decode(frame, colorspace=stored, outcolorspace=stored), ycbcr
    if syntax in uid.JPEGLSTransferSyntaxes:
        return imagecodecs.jpegls_decode(frame), ycbcr
    if syntax in uid.JPEG2000TransferSyntaxes:  # the decoder undoes YBR_ICT and YBR_RCT
        return imagecodecs.jpeg2k_decode(frame, keepcolorspace=True), ycbcr
    if syntax == uid.RLELossless:
        kind = np.dtype(f"u{dataset.BitsAllocated // 8}")
        samples = np.frombuffer(imagecodecs.dicomrle_decode(frame, kind), kind)
        return np.dstack(list(samples.reshape(-1, dataset.Rows, dataset.Columns))), ycbcr
    raise UnreadableError(
        f"DICOM compressed as {syntax.name} cannot be read. Export it as JPEG, JPEG-LS, "
        "JPEG 2000 or uncompressed."
    )


def _is_ycbcr(pixels: Pixels, *, said: bool) -> bool:
    """Exporters often convert the samples and not the tag, or the reverse. The frame's corners
    settle it where they are black: in RGB that is all zeros, and in YCbCr 0, 128, 128."""
    corners = np.median(pixels[[0, 0, -1, -1], [0, -1, 0, -1]], axis=0)
    if corners.max() < _BLACK:
        return False
    return said or bool(corners[0] < _BLACK and np.abs(corners[1:] - 128).max() < _NEUTRAL)
