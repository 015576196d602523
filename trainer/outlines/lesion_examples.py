"""The photographs that the lesion network learns from, and where in them it looks."""

import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fundusdesk.analysis.lesions import SIZE
from fundusdesk.analysis.results import LesionKind
from fundusdesk.errors import UserError
from fundusdesk.imaging.picture import Pixels
from fundusdesk.imaging.reading import resize
from fundusdesk.progress import Progress
from fundusdesk_trainer.outlines.fitting import logits_of, resized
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

BITS = 1 << np.arange(len(LesionKind), dtype=np.uint8)

_CELLS = 32  # along a side: the places at which a patch may be centred
_POOL_SIDE = 448
_MARKED_PARTS = {"exact": (0.44, 3), "healthy": (0.1, 1), "rough": (0.08, 1)}
"""Each one's share of a batch, and its number of coarser copies."""
_LOOSE = ("diaretdb1", "roc")  # their masks are regions around lesions, and miss many
_COARSE = ("heimed",)  # theirs are complete, but wider than the lesions
_NOT_TAKEN = ("aptos", "vietai", "idrid")  # too small; no healthy eye; holds the masked photographs
_MAY_BLEED = ("hypertension", "occlusion", "dme", "disc_swelling", "detachment", "laser", "macular")
_LOOK_ALIKES = re.compile(r"drusen|dry age|myelinated|flecks|tessellated|myopia", re.IGNORECASE)


@dataclass(frozen=True)
class Examples:
    """Photographs of one size. Copies of them may follow, in the same order."""

    images: Tensor
    masks: Tensor | None
    """Photographs x kinds x side x side, as bytes. None for eyes without lesions."""
    known: Tensor
    """Photographs x kinds: 1 where the masks hold every such lesion."""
    share: float
    """Of each batch."""
    false_alarms: Tensor | None = None
    """Photographs x cells x cells: how sure the network was of a lesion where there is none."""

    def draw(self, count: int, side: int) -> tuple[Tensor, Tensor, Tensor]:
        """Patches, their masks, and the kinds that those are complete for."""
        chance, zoom, *jitter = torch.rand(4, count, device=self.images.device)
        drawn = torch.searchsorted(self._odds, chance).clamp_(max=len(self._odds) - 1)
        rows, cells = drawn // _CELLS**2, torch.stack([drawn % _CELLS, drawn // _CELLS % _CELLS])
        centres = ((cells + 3 * torch.stack(jitter) - 1) / _CELLS).T
        turns = random_turns(side / SIZE * 0.75 * 1.7**zoom, 180, 0.06)
        originals, reach = rows % len(self.known), 1.95 * side / SIZE
        patches = cut(self.images, rows, centres, turns, side, reach)
        if self.masks is None:
            return patches, patches.new_zeros(count, len(BITS), side, side), self.known[originals]
        masks = cut(self.masks, originals, centres, turns, side, reach)
        return patches, masks, self.known[originals]

    @torch.no_grad()
    def mined_by(self, network: nn.Module, most: int) -> "Examples":
        """Eyes without lesions are then drawn where the network sees some."""
        if self.masks is not None:
            return self
        network.eval()
        alarms = torch.zeros_like(self._lit) if self.false_alarms is None else self.false_alarms
        alarms = alarms.clone()
        searched = torch.randperm(len(alarms), device=alarms.device)[:most]
        for rows in searched.split(8 if searched.is_cuda else 1):
            shown = resized(self.images[rows] / 255, SIZE, "bicubic").clamp_(0, 1)
            odds = logits_of(network, shown).amax(dim=1).sigmoid()
            # Some of the surest are lesions that the graders missed, so they weigh no more.
            alarms[rows] = _cell_peaks(odds).clamp(max=0.5)
        return replace(self, false_alarms=alarms)

    @cached_property
    def _lit(self) -> Tensor:
        step = self.images.shape[-1] // _CELLS
        return (self.images[:, 0, step // 2 :: step, step // 2 :: step] > 8).float()

    @cached_property
    def _odds(self) -> Tensor:
        """Running sums over the cells. Each kind is drawn as often, however rare it is."""
        parts = [(self._lit, 1.0)]
        if self.masks is not None:
            shown = torch.cat([_cell_peaks(piece) > 127 for piece in self.masks.split(8)])
            copies = len(self.images) // len(shown)
            parts += [(kind.repeat(copies, 1, 1), 0.75) for kind in shown.float().unbind(1)]
        if self.false_alarms is not None:
            parts.append((self.false_alarms, 2.5))
        odds = torch.stack([part * weight / (part.sum() + 1) for part, weight in parts]).sum(dim=0)
        return odds.flatten().cumsum(0) / odds.sum()


def _cell_peaks(planes: Tensor) -> Tensor:
    return functional.max_pool2d(planes.float(), planes.shape[-1] // _CELLS)


def marked_kinds(row: Row) -> Mask:
    """1 for each kind that a row's mask outlines in full."""
    try:
        marked = int(row.get("marked") or BITS.sum())
    except ValueError:
        raise UserError(f"`marked` of {row['image']} is not a sum of a mask's bits.") from None
    return ((BITS & marked % 256 > 0) & (row["source"] not in _LOOSE)).astype(np.uint8)


def read_marked(folder: Path, row: Row) -> tuple[Pixels, Mask]:
    """A field, and a plane for each kind."""
    field = field_of(folder, row, SIZE)
    planes = mask_of(folder, row, field)[..., None] & BITS > 0
    return field.pixels, planes.astype(np.uint8) * np.uint8(255)


def marked_examples(folder: Path, device: str) -> Generator[Progress, None, list[Examples]]:
    """With coarser copies: else the network would take the pool's softness for a sign of health."""
    rows = [row for row in rows_of(folder, "train") if marked_kinds(row).any()]
    read = yield from read_each(lambda row: read_marked(folder, row), rows, "Reading masks")
    parts: dict[str, list[tuple[Pixels, Mask, Mask]]] = {}
    for row, (image, planes) in zip(rows, read, strict=True):
        kinds = marked_kinds(row)
        healthy = kinds.all() and not planes.any()
        part = "healthy" if healthy else "rough" if row["source"] in _COARSE else "exact"
        parts.setdefault(part, []).append((image, planes, kinds))
    if "exact" not in parts:
        raise UserError(f"{folder} has no outlined lesion to train on.")
    found = []
    for part, own in parts.items():
        (images, masks, known), (share, copies) = zip(*own, strict=True), _MARKED_PARTS[part]
        numbered = list(enumerate(images * copies))
        coarser = yield from read_each(lambda copy: _coarser(*copy), numbered, "Making copies")
        outlines = None if part == "healthy" else stacked(masks, device)
        complete = torch.tensor(np.stack(known), device=device).float()
        found += [
            Examples(stacked(images, device), outlines, complete, share * 0.6),
            Examples(stacked(coarser, device), outlines, complete, share * 0.4),
        ]
    return found


def pool_examples(
    folder: Path, device: str, most: int
) -> Generator[Progress, None, list[Examples]]:
    """Eyes without lesions, from many cameras."""
    found = []
    for rows, share in _pool_parts(folder):
        if rows := at_most(most, rows):
            read = yield from read_each(
                lambda row: field_of(folder, row, _POOL_SIDE).pixels, rows, "Reading the pool"
            )
            known = torch.ones(len(rows), len(BITS), device=device)
            found.append(Examples(stacked(read, device), None, known, share))
    return found


def _pool_parts(folder: Path) -> Iterator[tuple[list[Row], float]]:
    rows = [row for row in rows_of(folder, "train") if row["source"] not in _NOT_TAKEN]
    well = [
        row
        for row in rows
        if row.get("dr") == "0" and not any(row.get(name) == "1" for name in _MAY_BLEED)
    ]
    plain = [row for row in well if "1" not in (row.get("amd"), row.get("other"))]
    for odir in (True, False):  # it would outweigh all other cameras
        yield [row for row in plain if (row["source"] == "odir") == odir], 0.09
    yield [row for row in well if _LOOK_ALIKES.search(row.get("diagnosis", ""))], 0.04


def _coarser(seed: int, pixels: Pixels) -> Pixels:
    """As a smaller, dimmer and more compressed file would give it."""
    random = np.random.default_rng(seed)
    side = int(random.choice([_POOL_SIDE, random.uniform(_POOL_SIDE, 0.9 * SIZE)]))
    small = cv2.convertScaleAbs(resize(pixels, side, side), alpha=random.uniform(0.6, 1.05))
    kinds = ((".webp", cv2.IMWRITE_WEBP_QUALITY), (".jpg", cv2.IMWRITE_JPEG_QUALITY))
    suffix, quality = kinds[int(random.random() < 0.3)]
    _, packed = cv2.imencode(suffix, small[..., ::-1], [quality, int(random.uniform(75, 96))])
    return resize(np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR_RGB), np.uint8), SIZE, SIZE)
