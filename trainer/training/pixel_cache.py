"""Decode each photograph once. Epochs then read squares straight from one file."""

import hashlib
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fundusdesk.analysis.preprocess import field_for, model_input
from fundusdesk.imaging.reading import read_bytes
from fundusdesk.models.card import Preprocessing
from fundusdesk.progress import Progress
from fundusdesk.saving import atomic_path
from fundusdesk.workers import core_count, map_ahead
from fundusdesk_trainer.data.dataset import Dataset

_SUFFIX = ".pixels"


def cached_pixels(
    dataset: Dataset, preprocessing: Preprocessing, folder: Path
) -> Generator[Progress, None, NDArray[np.uint8]]:
    """Photographs x size x size x RGB, mapped from disk."""
    ids, paths = zip(*dataset.files, strict=True)
    key = hashlib.sha256(f"{preprocessing.size} {preprocessing.crop} {ids}".encode()).hexdigest()
    path = folder / f"{key[:16]}{_SUFFIX}"

    def square(file: Path) -> bytes:
        return model_input(field_for(read_bytes(file), preprocessing), preprocessing).tobytes()

    if not path.exists():
        # Written in sequence, not through a map: a full disk is then an error, not a crash.
        squares = map_ahead(square, paths, core_count())
        with closing(squares), atomic_path(path) as scratch, scratch.open("wb") as file:
            for done, pixels in enumerate(squares, 1):
                file.write(pixels)
                yield Progress("Decoding photographs", done, len(paths))
    return np.memmap(
        path, np.uint8, "r", shape=(len(paths), preprocessing.size, preprocessing.size, 3)
    )


def drop_cached_pixels(folder: Path) -> None:
    """They are large, and they are patients' photographs."""
    for path in [*folder.glob(f"*{_SUFFIX}"), *folder.glob(".*.part")]:
        path.unlink(missing_ok=True)
