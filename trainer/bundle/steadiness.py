"""How often a mirrored or re-saved copy of a photograph gets the same result."""

from collections.abc import Generator
from pathlib import Path

import numpy as np

from fundusdesk.imaging.field import crop_field
from fundusdesk.imaging.picture import Picture
from fundusdesk.imaging.reading import decode, encode_jpeg, read_bytes
from fundusdesk.models.card import Figure
from fundusdesk.models.model_file import ModelFile
from fundusdesk.progress import Progress
from fundusdesk.screening.screener import Screener
from fundusdesk.workers import Device, map_ahead, worker_count
from fundusdesk_trainer.evaluation.metrics import as_figure
from fundusdesk_trainer.evaluation.statistics import proportion


def steadiness(
    model: ModelFile, paths: list[Path], device: Device, data: str
) -> Generator[Progress, None, list[Figure]]:
    with Screener(model, device) as screener:

        def agrees(path: Path) -> list[bool]:
            pixels = decode(read_bytes(path)).pixels
            copies = (
                pixels,
                np.ascontiguousarray(pixels[:, ::-1]),
                decode(encode_jpeg(pixels, 80)).pixels,
            )
            fields = (crop_field(Picture(copy), model.card.preprocessing.size) for copy in copies)
            original, *others = (screener.screen(field).verdict.result for field in fields)
            return [other is original for other in others]

        rows = []
        for row in map_ahead(agrees, paths, worker_count(screener.device)):
            rows.append(row)
            yield Progress("Screening altered copies", len(rows), len(paths))
    estimates = zip(
        ("mirrored", "re-saved at JPEG quality 80"), map(proportion, np.array(rows).T), strict=True
    )
    return [as_figure(f"Same result when {how}", found, data) for how, found in estimates if found]
