"""Test photographs made from the CC0 sample, so that no patient's picture is ever needed."""

import io
from pathlib import Path

import cv2
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

from fundusdesk.folders import SAMPLE
from fundusdesk.imaging.picture import Pixels
from fundusdesk.imaging.reading import decode, encode_jpeg, shrink


def retina(side: int = 700, degrees: float = 0) -> Pixels:
    """A healthy left eye. A few degrees make it another photograph."""
    pixels = shrink(decode(SAMPLE.read_bytes(), side).pixels, side)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), degrees, 1)
    return np.asarray(cv2.warpAffine(pixels, turn, (side, side), flags=cv2.INTER_CUBIC), np.uint8)


def with_lesions(pixels: Pixels, seed: int = 0) -> Pixels:
    """Drawn haemorrhages and exudates."""
    side, random = len(pixels), np.random.default_rng(seed)
    drawn = pixels.astype(np.float32)
    for count, largest, gains in ((45, 0.012, (0.72, 0.4, 0.45)), (40, 0.006, (1.2, 2.1, 1.3))):
        spots = np.zeros((side, side), np.float32)
        for x, y in random.uniform(0.25, 0.78, (count, 2)) * side:
            radii = np.maximum(1, random.uniform(0.3, 1, 2) * largest * side).astype(int).tolist()
            cv2.ellipse(spots, (int(x), int(y)), radii, random.uniform(0, 180), 0, 360, 1, -1)
        soft = cv2.GaussianBlur(spots, (0, 0), side / 700)[..., None]
        drawn *= 1 + soft * (np.array(gains, np.float32) - 1)
    return drawn.clip(0, 255).astype(np.uint8)


def write_classes(folder: Path, each: int, side: int = 300) -> Path:
    """A data set with the classes `normal` and `dr`."""
    for number in range(2 * each):
        pixels, name = retina(side, 360 * number / (2 * each)), ("normal", "dr")[number % 2]
        (folder / name).mkdir(parents=True, exist_ok=True)
        content = encode_jpeg(with_lesions(pixels, number) if name == "dr" else pixels, 92)
        (folder / name / f"{number}.jpg").write_bytes(content)
    return folder


def heic() -> bytes:
    """`retina(224)`. It is a stored file, since the encoders of HEIC are under the GPL."""
    return SAMPLE.with_suffix(".heic").read_bytes()


def as_dicom(pixels: Pixels, frame: bytes = b"", syntax: str = "", **tags: object) -> bytes:
    """An Ophthalmic Photography object. `frame` is the picture as JPEG or JPEG 2000, or in
    the transfer `syntax`."""
    dataset, jpeg = Dataset(), frame.startswith(b"\xff\xd8")
    dataset.file_meta = FileMetaDataset()
    compressed = uid.JPEGBaseline8Bit if jpeg else uid.JPEG2000Lossless
    usual = compressed if frame else uid.ExplicitVRLittleEndian
    dataset.file_meta.TransferSyntaxUID = uid.UID(syntax or usual)
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
    dataset.SOPInstanceUID = uid.generate_uid(prefix=None)
    dataset.Modality = "OP"
    dataset.Rows, dataset.Columns = pixels.shape[:2]
    dataset.SamplesPerPixel, dataset.PlanarConfiguration, dataset.PixelRepresentation = 3, 0, 0
    dataset.PhotometricInterpretation = "YBR_FULL_422" if jpeg else "RGB"
    dataset.BitsAllocated = dataset.BitsStored = 8 * pixels.itemsize
    dataset.HighBit = dataset.BitsStored - 1
    dataset.PixelData = encapsulate([frame]) if frame else pixels.tobytes()
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()
