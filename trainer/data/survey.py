"""Open every photograph once: is it readable, which one is it, and what does its file give away?"""

import json
import os
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fundusdesk.analysis.preprocess import FIELD_SIZE
from fundusdesk.analysis.reasons import Code, Reason
from fundusdesk.imaging.field import Field, load_field
from fundusdesk.imaging.files import stamp_of
from fundusdesk.imaging.identity import content_id, fingerprint
from fundusdesk.imaging.picture import UnreadableError
from fundusdesk.imaging.reading import read_bytes
from fundusdesk.progress import Progress
from fundusdesk.reports.wording import reasons_text
from fundusdesk_trainer.cache import cached_map

_JPEG_TABLE = b"\xff\xdb"


@dataclass(frozen=True, slots=True)
class Survey:
    error: str = ""
    content_id: str = ""
    fingerprint: bytes = b""
    traits: tuple[float, ...] = ()
    """As named in TRAITS."""


TRAITS = (
    "frame width",
    "frame height",
    "JPEG quality",
    "field width",
    "field height",
    "field shape",
    "field position",
    "background level",
)
"""What a camera or an export sets, and no disease does. Colour and file size are left out."""


def survey_files(paths: Sequence[Path]) -> Generator[Progress, None, list[Survey]]:
    files = [(_version_of(path), path) for path in paths]
    return (yield from cached_map("survey-2", "Checking photographs", _survey, files, parse=_parse))


def _parse(row: bytes) -> Survey:
    error, known_as, pattern, traits = json.loads(row)
    return Survey(error, known_as, bytes.fromhex(pattern), tuple(traits))


def _version_of(path: Path) -> str:
    """A digest, so that the cache holds no file names."""
    return content_id(os.fsencode(path) + stamp_of(path).encode())


def _survey(path: Path) -> bytes:
    try:
        content = read_bytes(path)
        field = load_field(content, FIELD_SIZE)
        if ruled_out := field.picture.not_fundus:
            raise UnreadableError(reasons_text([Reason(Code(ruled_out.code), ruled_out.values)]))
        row = ["", content_id(content), fingerprint(field).hex(), _traits(content, field)]
    except UnreadableError as error:
        row = [str(error), "", "", []]
    return json.dumps(row).encode()


def _traits(content: bytes, field: Field) -> list[float]:
    pixels = field.picture.pixels
    height, width = np.array(pixels.shape[:2]) * field.picture.reduction
    table = content.find(_JPEG_TABLE) + 5 if content.startswith(b"\xff\xd8") else len(content)
    outline = field.outline if len(field.outline) else np.eye(2)
    extent = np.ptp(outline, axis=0)
    x, y = outline.T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    traits = (
        width,
        height,
        sum(content[table : table + 64]),
        extent[0] * field.diameter / width,
        extent[1] * field.diameter / height,
        area / (extent[0] * extent[1]),
        field.square.left + field.square.width / 2,
        pixels[[0, 0, -1, -1], [0, -1, 0, -1]].mean(),
    )
    return [round(float(trait), 2) for trait in traits]
