"""The real photographs that the gate learns from, and is measured on."""

import csv
from collections.abc import Generator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fundusdesk.imaging.field import Field
from fundusdesk.imaging.measures import detail_of, measure
from fundusdesk.imaging.picture import Pixels
from fundusdesk.progress import Progress
from fundusdesk_trainer.outlines.marked import Row, field_of

type Places = NDArray[np.float32]
"""The disc's (x, y) and the fovea's, in sides of the field. NaN where it is not known."""

MARKED = Path("outlines", "landmarks")
"""Within the data's folder."""
SIDE = 320
_SHARP, _LIT = 0.011, 45  # the least detail and brightness of an unlabelled photograph that is good
_OF_THE_MACULA = ("amd", "macular", "myopia", "dme", "occlusion")


@dataclass(frozen=True, slots=True)
class Photograph:
    source: str
    pixels: Pixels
    places: Places
    good: bool | None
    """Its graders' word; without that, true if it is sharp and well lit, and else unknown."""
    diseased_macula: bool

    @property
    def located(self) -> bool:
        return not np.isnan(self.places).any()


def read_rows(folder: Path, split: str | None, each: int) -> list[Row]:
    """At most `each` from a source, those with a quality label or a diseased macula first."""
    with (folder / "labels.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row.get("split") == split]
    random = np.random.default_rng(0)
    rows.sort(key=lambda row: (row["source"], random.random() * _ordinariness(row)))
    return [row for _, own in groupby(rows, itemgetter("source")) for row in list(own)[:each]]


def read_photographs(folder: Path, rows: list[Row]) -> Generator[Progress, None, list[Photograph]]:
    photographs = []
    for done, row in enumerate(rows):
        yield Progress(f"Reading {folder.name}", done, len(rows))
        field = field_of(folder, row, SIDE)
        places = places_in(row)
        good = is_good(row, field)
        photographs.append(Photograph(row["source"], field.pixels, places, good, _diseased(row)))
    return photographs


def places_in(row: Row) -> Places:
    marked = [[row.get(f"{part}_{axis}") or "nan" for axis in "xy"] for part in ("disc", "fovea")]
    return np.array(marked, np.float32)


def is_good(row: Row, field: Field) -> bool | None:
    if row.get("gradable"):
        return row["gradable"] == "1"
    pixels = measure(field)
    sharp = pixels and detail_of(field) > _SHARP and pixels.brightness > _LIT
    return True if sharp and row.get("cataract") != "1" else None


def _diseased(row: Row) -> bool:
    return any(row.get(finding) == "1" for finding in _OF_THE_MACULA)


def _ordinariness(row: Row) -> float:
    if row.get("gradable"):
        return 0
    return 0.3 if _diseased(row) or row.get("cataract") == "1" else 1
