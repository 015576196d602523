"""The discs that the disc network learns from, each in the middle of three of its widths."""

import logging
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fundusdesk.analysis.disc import CLOSE_VIEW, SIZE, square_around
from fundusdesk.analysis.preprocess import FIELD_SIZE
from fundusdesk.analysis.quality import QualityGate
from fundusdesk.errors import UserError
from fundusdesk.imaging.picture import Pixels
from fundusdesk.imaging.reading import resize
from fundusdesk.progress import Progress
from fundusdesk_trainer.outlines.fitting import opinion_of
from fundusdesk_trainer.outlines.marked import (
    Mask,
    Row,
    at_most,
    field_of,
    mask_of,
    read_each,
    rows_of,
    stacked,
)
from fundusdesk_trainer.outlines.patches import cut, random_turns

SIDE, WIDTHS = 192, 3
"""At which a disc has as many pixels as in a field that is being screened."""

_RIM, _CUP = 100, 200  # a mask's levels
_READ_AT = 640
_UNMASKED_WIDTHS = 1.3  # of a picture that was cut close, without a mask
_DISC_IN_SPANS = 0.38
_NOT_TAKEN = ("origa", "drishti", "aptos")  # among the masked ones; too small
_ASSUMED_WELL = "eyepacs"  # all from its cameras that are labelled have glaucoma, and it is rare
_MIDDLE = round(SIDE * (1 - 2 / WIDTHS) / 2)  # the margin outside two widths

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Discs:
    images: Tensor
    masks: Tensor
    """Discs x (disc, cup) x side x side, as bytes."""
    outlined: bool
    glaucoma: Tensor
    """NaN where it is not known."""
    share: float
    """Of each batch."""

    def draw(self, count: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Views as screening takes them, wide and close; their masks; 1 where those are known;
        and glaucoma."""
        wide, zoom, *jitter = torch.rand(4, count, device=self.images.device)
        rows = torch.multinomial(1 + 2 * self.glaucoma.nan_to_num(), count, replacement=True)
        widths = torch.where(wide < 0.3, 1.6 * 2.5**zoom, CLOSE_VIEW * 0.85 * 1.38**zoom)
        astray = torch.where(wide < 0.3, 0.4 * widths - 0.3, 0.25)
        centres = (0.5 + (torch.stack(jitter) - 0.5) * astray / WIDTHS).T
        turns = random_turns(widths / WIDTHS, 20, 0.08)
        views, masks = (cut(one, rows, centres, turns, SIZE) for one in (self.images, self.masks))
        return views, masks, torch.full_like(wide, self.outlined), self.glaucoma[rows]

    def labelled_by(self, network: nn.Module) -> "Discs":
        """Model-labelled where nobody gave a label, and half so for glaucoma where one did."""
        middles = self.images[..., _MIDDLE:-_MIDDLE, _MIDDLE:-_MIDDLE]
        seen = torch.cat([opinion_of(network, piece, SIZE) for piece in middles.split(64)])
        glaucoma = torch.stack([self.glaucoma, seen[:, 2, 0, 0]]).nanmean(dim=0)
        drawn = functional.pad((seen[:, :2] * 255).round().byte(), (_MIDDLE,) * 4)
        masks = self.masks if self.outlined else drawn
        return replace(self, masks=masks, outlined=True, glaucoma=glaucoma)


def read_marked(folder: Path, row: Row) -> tuple[Pixels, Mask]:
    """From a whole photograph or a part of one. The planes are the disc's and the cup's."""
    field = field_of(folder, row, _READ_AT)
    if not row.get("mask"):
        side = _READ_AT * WIDTHS / _UNMASKED_WIDTHS
        return _around(field.pixels, (_READ_AT / 2,) * 2, side), np.zeros((SIDE, SIDE, 2), np.uint8)
    mask = mask_of(folder, row, field)
    if not mask.any() or not np.isin(mask, (0, _RIM, _CUP)).all():
        raise UserError(f"{row['mask']} must be {_RIM} on the rim, {_CUP} in the cup, and else 0.")
    left, top, width, height = cv2.boundingRect(mask)
    centre, side = (left + width / 2, top + height / 2), WIDTHS * max(width, height)
    planes = np.dstack([mask > 0, mask == _CUP]).astype(np.uint8) * np.uint8(255)
    return _around(field.pixels, centre, side), _around(planes, centre, side)


def marked_discs(folder: Path, device: str) -> Generator[Progress, None, list[Discs]]:
    rows, found = rows_of(folder, "train"), []
    if not any(row.get("mask") for row in rows):
        raise UserError(f"{folder} has no mask to train on.")
    for outlined, share in ((True, 0.5), (False, 0.1)):
        if own := [row for row in rows if bool(row.get("mask")) == outlined]:
            read = yield from read_each(lambda row: read_marked(folder, row), own, "Reading discs")
            images, masks = (stacked(part, device) for part in zip(*read, strict=True))
            found.append(Discs(images, masks, outlined, _glaucoma(own).to(device), share))
    return found


def pool_discs(folder: Path, device: str, most: int) -> Generator[Progress, None, list[Discs]]:
    """Cut where the quality gate finds them."""

    def read(row: Row) -> Pixels | None:
        field = field_of(folder, row, FIELD_SIZE)
        _, layout = gate.look(field)
        if not (layout.plausible and layout.in_frame(layout.disc)):
            return None
        x, y = (place * FIELD_SIZE for place in layout.disc)
        return _around(field.pixels, (x, y), WIDTHS * _DISC_IN_SPANS * layout.span * FIELD_SIZE)

    rows = [row for row in rows_of(folder, "train") if row["source"] not in _NOT_TAKEN]
    rows = at_most(most, rows)
    with closing(QualityGate("cpu", _log.warning)) as gate:
        views = yield from read_each(read, rows, "Finding the pool's discs")
    rows = [row for row, view in zip(rows, views, strict=True) if view is not None]
    if not rows:
        return []
    images = stacked([view for view in views if view is not None], device)
    return [Discs(images, torch.zeros_like(images[:, :2]), False, _glaucoma(rows).to(device), 0.4)]


def _around(pixels: Pixels, centre: tuple[float, float], side: float) -> Pixels:
    return resize(square_around(pixels, centre, side, round(side)), SIDE, SIDE)


def _glaucoma(rows: list[Row]) -> Tensor:
    labels = {"0": 0.0, "1": 1.0}
    return torch.tensor(
        [
            labels.get(row.get("glaucoma", ""), 0 if row["source"] == _ASSUMED_WELL else np.nan)
            for row in rows
        ],
        dtype=torch.float32,
    )
