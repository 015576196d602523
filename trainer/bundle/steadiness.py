"""What screening makes of altered copies of photographs."""

from collections.abc import Generator, Iterator
from pathlib import Path

import numpy as np

from fundusdesk.analysis.preprocess import FIELD_SIZE
from fundusdesk.analysis.screener import Screener
from fundusdesk.analysis.verdict import Result
from fundusdesk.imaging.field import crop_field
from fundusdesk.imaging.picture import Picture, Pixels
from fundusdesk.imaging.reading import decode, encode_jpeg, read_bytes
from fundusdesk.models.card import Figure
from fundusdesk.progress import Progress
from fundusdesk.workers import map_ahead, worker_count
from fundusdesk_trainer.bundle.altered import DAMAGED, OTHER_CAMERA, altered
from fundusdesk_trainer.evaluation.metrics import as_figure
from fundusdesk_trainer.evaluation.statistics import proportion

_NAMES = (
    "Same result when mirrored",
    "Same result when re-saved at JPEG quality 80",
    "Same result under a simulated camera",
    "Routine when damaged",
    "Referred only when damaged",
)


def steadiness(
    screener: Screener, paths: list[Path], data: str
) -> Generator[Progress, None, list[Figure]]:
    def compare(copies: list[Pixels]) -> list[bool]:
        fields = (crop_field(Picture(copy), FIELD_SIZE) for copy in copies)
        original, *alike, damaged = (screener.screen(f).verdict.result for f in fields)
        newly_referred = damaged is Result.REFER and original is not Result.REFER
        return [
            *(other is original for other in alike),
            damaged is Result.ROUTINE,
            newly_referred,
        ]

    rows = []
    for row in map_ahead(compare, _copies(paths), worker_count(screener.device)):
        rows.append(row)
        yield Progress("Screening altered copies", len(rows), len(paths))
    estimates = zip(_NAMES, map(proportion, np.array(rows).T), strict=True)
    return [as_figure(name, found, data) for name, found in estimates if found]


def _copies(paths: list[Path]) -> Iterator[list[Pixels]]:
    """Seeded, so that every model is shown the same."""
    for number, path in enumerate(paths):
        pixels = decode(read_bytes(path)).pixels
        yield [
            pixels,
            np.ascontiguousarray(pixels[:, ::-1]),
            decode(encode_jpeg(pixels, 80)).pixels,
            *(altered(pixels, how, number) for how in (OTHER_CAMERA, DAMAGED)),
        ]
