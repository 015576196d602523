"""Decode DICOM photographs, and read whose they are."""

import io
from dataclasses import replace

import cv2
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels import apply_color_lut, get_decoder, pixel_array

from fundusdesk.imaging.dicom_tags import tags_of
from fundusdesk.imaging.jpeg import strict_pixels
from fundusdesk.imaging.picture import (
    Picture,
    Pixels,
    RuledOut,
    UnreadableError,
    room_for,
    spare_factor,
    to_eight_bits,
)
from fundusdesk.imaging.raster import decode_raster, deep_samples

_PHOTOGRAPHS = {
    uid.OphthalmicPhotography8BitImageStorage,
    uid.OphthalmicPhotography16BitImageStorage,
    uid.VLPhotographicImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
}
_NO_PICTURE = np.zeros((1, 1, 3), np.uint8)


def decode_dicom(content: bytes, at_least: int | None) -> Picture:
    dataset = pydicom.dcmread(io.BytesIO(content))
    tags = tags_of(dataset)
    kind = dataset.get("SOPClassUID") or dataset.file_meta.MediaStorageSOPClassUID
    if dataset.get("Modality") == "OPT" or kind == uid.OphthalmicTomographyImageStorage:
        return Picture(_NO_PICTURE, tags=tags, not_fundus=RuledOut("oct_scan"))
    if kind not in _PHOTOGRAPHS:
        return Picture(_NO_PICTURE, tags=tags, not_fundus=RuledOut("other_dicom", (kind.name,)))
    if "PixelData" not in dataset:
        raise UnreadableError("The DICOM file holds no picture: it may be cut short.")
    with room_for(dataset.Columns, dataset.Rows):
        return replace(_picture(dataset, at_least), tags=tags)


def _picture(dataset: pydicom.Dataset, at_least: int | None) -> Picture:
    if int(dataset.get("NumberOfFrames") or 1) > 1 and dataset.SamplesPerPixel == 3:
        raise UnreadableError("The DICOM file holds several pictures. Export them one to a file.")
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax == uid.JPEGBaseline8Bit and dataset.PhotometricInterpretation.startswith("YBR"):
        # An ordinary JPEG, which decodes faster at reduced scale.
        return decode_raster(_frame(dataset), at_least)
    if not (get_decoder(syntax).is_available or _is_lossless_colour_jpeg(dataset)):
        raise UnreadableError(
            f"DICOM compressed as {syntax.name} cannot be read. Export it as plain JPEG, "
            "JPEG 2000 or uncompressed."
        )
    pixels = _pixels(dataset)
    factor = spare_factor(min(pixels.shape[:2]), at_least)
    reduced = cv2.resize(pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return Picture(np.asarray(reduced, np.uint8), factor)


def _is_lossless_colour_jpeg(dataset: pydicom.Dataset) -> bool:
    """pydicom needs a plug-in for it, but libjpeg-turbo reads it."""
    lossless = dataset.file_meta.TransferSyntaxUID in (uid.JPEGLossless, uid.JPEGLosslessSV1)
    return lossless and dataset.PhotometricInterpretation == "RGB" and dataset.BitsStored == 8


def _pixels(dataset: pydicom.Dataset) -> Pixels:
    syntax, bits = dataset.file_meta.TransferSyntaxUID, dataset.BitsStored
    if _is_lossless_colour_jpeg(dataset):
        return decode_raster(_frame(dataset)).pixels
    if syntax in uid.JPEGTransferSyntaxes:  # pydicom's decoder would pass corrupt data
        strict_pixels(_frame(dataset), 1, 1)
    if syntax in uid.JPEG2000TransferSyntaxes and dataset.BitsAllocated > 8:
        samples = deep_samples(_frame(dataset))
    else:
        samples = pixel_array(dataset, index=0, view_only=True)  # turns YBR into RGB
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        samples, bits = apply_color_lut(samples, dataset), None
    pixels = to_eight_bits(np.ascontiguousarray(samples), bits)
    return np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels


def _frame(dataset: pydicom.Dataset) -> bytes:
    return get_frame(dataset.PixelData, 0, number_of_frames=1)
