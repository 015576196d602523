"""Read whose a DICOM file is."""

import io
import warnings
from contextlib import suppress
from datetime import datetime
from typing import IO

import pydicom
from pydicom import uid

from fundusdesk.imaging.tags import Tags

# Cameras bend the standard's rules for text, and pydicom's warnings quote patients' names.
pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE
pydicom.config.logger.disabled = True
warnings.filterwarnings("ignore", module="pydicom")

STUDY_KEYWORDS = (
    *("PatientName", "StudyDate", "StudyTime", "StudyID", "AccessionNumber"),
    *("ReferringPhysicianName", "StudyDescription"),
)


def read_dataset(file: IO[bytes], *, stop_before_pixels: bool = False) -> pydicom.Dataset:
    """Long values stay in the file until they are asked for. It may lack its preamble."""
    dataset = pydicom.dcmread(file, "4 KB", stop_before_pixels, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit = dataset.original_encoding[0]
        syntax = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def salvage_tags(content: bytes) -> Tags:
    """Of a file whose picture cannot be decoded, so that its patient is not lost with it."""
    try:
        return tags_of(read_dataset(io.BytesIO(content), stop_before_pixels=True))
    except Exception:  # pydicom raises all kinds of things on damaged input
        return Tags(dicom=True)


def tags_of(dataset: pydicom.Dataset) -> Tags:
    def text(*keywords: str) -> str:
        values = (str(dataset.get(keyword) or "").strip() for keyword in keywords)
        return next(filter(None, values), "")

    def day(*keywords: str) -> str:
        with suppress(ValueError):
            return datetime.strptime(text(*keywords)[:8], "%Y%m%d").date().isoformat()
        return ""

    groups = [group.strip("^ ") for group in text("PatientName").split("=")]
    family, _, given = next(filter(None, groups), "").partition("^")
    eye = text("ImageLaterality", "Laterality")
    sex = text("PatientSex").upper()
    return Tags(
        patient=text("PatientID"),
        name=", ".join(filter(None, [family, given.replace("^", " ").strip()])),
        birth_date=day("PatientBirthDate"),
        eye=eye if eye in ("R", "L") else "",
        taken=day("AcquisitionDateTime", "AcquisitionDate", "ContentDate", "StudyDate"),
        study_uid=text("StudyInstanceUID"),
        issuer=text("IssuerOfPatientID"),
        dicom=True,
        sex=sex if sex in ("F", "M", "O") else "",
        study={keyword: text(keyword) for keyword in STUDY_KEYWORDS},
    )
