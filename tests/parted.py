"""Files that hold several photographs."""

import io
import zipfile

import numpy as np
import tifffile
from helpers import encoded
from pydicom import uid
from pydicom.encaps import encapsulate

from fundusdesk.checks.specimens import as_dicom


def as_pages(*pictures):
    with tifffile.TiffWriter(file := io.BytesIO()) as tiff:
        for picture in pictures:
            tiff.write(picture, photometric="rgb", metadata=None)
    return file.getvalue()


def as_frames(*pictures, syntax=uid.ExplicitVRLittleEndian, **tags):
    frames = [encoded(p, "JPEG2000", no_jp2=True) for p in pictures if syntax.is_encapsulated]
    data = encapsulate(frames) if frames else np.stack(pictures).tobytes()
    return as_dicom(pictures[0], b"", syntax, NumberOfFrames=len(pictures), PixelData=data, **tags)


def zipped(members):
    """By name, or by `ZipInfo`."""
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()
