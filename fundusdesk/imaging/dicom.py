"""Read DICOM photographs: what kind a file is, whose it is, and its frames."""

import io
from dataclasses import replace
from typing import IO

import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import encapsulate, get_frame
from pydicom.pixels.utils import get_expected_length

from fundusdesk.imaging.dicom_pixels import in_colour, picture_of
from fundusdesk.imaging.dicom_tags import read_dataset, tags_of
from fundusdesk.imaging.picture import Picture, RuledOut, UnreadableError, require_few, room_for

_PHOTOGRAPHS = {
    uid.OphthalmicPhotography8BitImageStorage,
    uid.OphthalmicPhotography16BitImageStorage,
    uid.VLPhotographicImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
}
_NO_PICTURE = np.zeros((1, 1, 3), np.uint8)
_OF_ALL_FRAMES = (
    *("PixelData", "ExtendedOffsetTable", "ExtendedOffsetTableLengths"),
    *("PerFrameFunctionalGroupsSequence", "IconImageSequence"),
)


def decode_dicom(content: bytes, at_least: int | None) -> Picture:
    """Its first frame."""
    dataset = read_dataset(file := io.BytesIO(content))
    tags = tags_of(dataset)
    if ruled_out := _ruled_out(dataset):
        return Picture(_NO_PICTURE, tags=tags, not_fundus=ruled_out)
    if "PixelData" not in dataset:
        raise UnreadableError("The DICOM file holds no picture: it may be cut short.")
    with room_for(dataset.Columns, dataset.Rows):
        picture = picture_of(dataset, _frame(dataset, file, 0, content), at_least)
    return replace(picture, tags=tags).followed_by(_photographs_in(dataset) - 1)


def count_frames(file: IO[bytes]) -> int:
    return _photographs_in(read_dataset(file, stop_before_pixels=True))


def frame_as_file(file: IO[bytes], index: int) -> bytes:
    """A DICOM file of that frame alone, with the same tags. A frame's own eye is the file's."""
    dataset = read_dataset(file)
    frame = bytes(_frame(dataset, file, index))
    for group in dataset.get("PerFrameFunctionalGroupsSequence", [])[index : index + 1]:
        for anatomy in group.get("FrameAnatomySequence", []):
            dataset.ImageLaterality = anatomy.get("FrameLaterality", "")
    for keyword in _OF_ALL_FRAMES:
        if keyword in dataset:
            del dataset[keyword]
    compressed = dataset.file_meta.TransferSyntaxUID.is_encapsulated
    dataset.NumberOfFrames = 1
    kind = "OB" if compressed or dataset.BitsAllocated <= 8 else "OW"
    dataset.add_new("PixelData", kind, encapsulate([frame]) if compressed else frame)
    dataset.preamble = bytes(128)
    dataset.save_as(alone := io.BytesIO())
    return alone.getvalue()


def _ruled_out(dataset: pydicom.Dataset) -> RuledOut | None:
    kind = dataset.get("SOPClassUID") or dataset.file_meta.MediaStorageSOPClassUID
    modality = dataset.get("Modality")
    if kind == uid.OphthalmicTomographyImageStorage and modality == "OP" and in_colour(dataset):
        return None  # converters from OCT scanners' formats file the photograph as a scan too
    if modality == "OPT" or kind == uid.OphthalmicTomographyImageStorage:
        return RuledOut("oct_scan")
    return None if kind in _PHOTOGRAPHS else RuledOut("other_dicom", (kind.name,))


def _photographs_in(dataset: pydicom.Dataset) -> int:
    """A series of grey frames, such as an angiogram, counts as one, which is then refused."""
    count = _frames_in(dataset) if in_colour(dataset) and not _ruled_out(dataset) else 1
    require_few(count)
    return count


def _frames_in(dataset: pydicom.Dataset) -> int:
    return max(1, int(dataset.get("NumberOfFrames") or 1))


def _frame(
    dataset: pydicom.Dataset, file: IO[bytes], index: int, content: bytes = b""
) -> bytes | memoryview:
    """Read from the file itself, so that no other frame is. In `content` it is not even copied."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax.is_deflated:
        file, start, content = io.BytesIO(dataset.PixelData), 0, b""
    else:
        start = dataset.get_item("PixelData", keep_deferred=True).value_tell  # type: ignore[attr-defined]
    if syntax.is_encapsulated:
        file.seek(start)
        return get_frame(file, index, number_of_frames=_frames_in(dataset))
    if dataset.PhotometricInterpretation == "RGB":
        dataset.SamplesPerPixel = 3  # the same converters say 1
    size = get_expected_length(dataset) // _frames_in(dataset)
    file.seek(start := start + index * size)
    frame = memoryview(content)[start : start + size] if content else file.read(size)
    if len(frame) < size:
        raise UnreadableError("The DICOM file is cut short, or its tags do not fit its picture.")
    return frame
