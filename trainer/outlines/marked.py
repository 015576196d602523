"""Read photographs with masks, and labelled ones without, from a folder with a `labels.csv`."""

import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from fundusdesk.errors import UserError, explain
from fundusdesk.imaging.field import Field, load_field
from fundusdesk.imaging.picture import Pixels, UnreadableError
from fundusdesk.imaging.reading import read_bytes
from fundusdesk.progress import Progress
from fundusdesk.tables import read_table
from fundusdesk.workers import map_ahead, worker_count

type Row = dict[str, str]
type Mask = NDArray[np.uint8]

TABLE = "labels.csv"


def rows_of(folder: Path, split: str | None = None) -> list[Row]:
    """A row that names no split is for training."""
    table = read_table(folder / TABLE).as_text()
    rows = [
        {name.strip().casefold(): cell.strip() for name, cell in row.items()}
        for row in table.rows.values()
    ]
    if not rows or "image" not in rows[0]:
        raise UserError(f"{folder / TABLE} needs a column named image, and a row.")
    for row in rows:
        row["split"] = row.get("split", "").casefold() or "train"
        row["source"] = row.get("source") or folder.name
    return [row for row in rows if split in (None, row["split"])]


def at_most(most: int, rows: list[Row]) -> list[Row]:
    """Evenly spread, and so from every source."""
    return rows[:: math.ceil(len(rows) / most) or 1]


def field_of(folder: Path, row: Row, side: int) -> Field:
    try:
        return load_field(read_bytes(folder / row["image"]), side)
    except UnreadableError as error:
        raise UserError(f"{folder / row['image']}: {error}") from error


def mask_of(folder: Path, row: Row, field: Field) -> Mask:
    """The mask of a whole frame, cropped as its field was."""
    path = folder / row.get("mask", "")
    try:
        with Image.open(path) as picture:
            mask = np.asarray(picture if picture.mode == "P" else picture.convert("L"))
    except OSError as error:
        raise UserError(f"The mask of {row['image']} cannot be read: {explain(error)}.") from error
    height, width = field.picture.pixels.shape[:2]
    if abs(mask.shape[0] / mask.shape[1] - height / width) > 0.01:
        raise UserError(f"{path} has another shape than its photograph.")
    side, square = len(field.pixels), field.square
    step = square.width * mask.shape[1] / side
    left, top = (edge * mask.shape[1] + (step - 1) / 2 for edge in (square.left, square.top))
    matrix, flags = np.array([[step, 0, left], [0, step, top]]), cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(mask, matrix, (side, side), flags=flags), np.uint8)


def read_each[Item, Read](
    read: Callable[[Item], Read], items: Sequence[Item], title: str
) -> Generator[Progress, None, list[Read]]:
    found: list[Read] = []
    with closing(map_ahead(read, items, worker_count("cpu"))) as reading:
        for one in reading:
            found.append(one)
            yield Progress(title, len(found), len(items))
    return found


def stacked(pictures: Sequence[Pixels], device: str) -> Tensor:
    """Pictures x channels x height x width."""
    return torch.from_numpy(np.stack(pictures)).to(device).permute(0, 3, 1, 2).contiguous()
