"""The pictures that the tail trains on: each photograph, and copies as other cameras would give."""

import hashlib
from collections.abc import Generator
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from fundusdesk.analysis.preprocess import FIELD_SIZE
from fundusdesk.imaging.disc import find_disc
from fundusdesk.imaging.field import load_field
from fundusdesk.imaging.picture import Pixels
from fundusdesk.imaging.reading import read_bytes, resize
from fundusdesk.models.card import ACUTE_FINDINGS, FINDINGS
from fundusdesk.progress import Progress
from fundusdesk_trainer.bundle.altered import altered
from fundusdesk_trainer.bundle.trunk import Trunk, TrunkMaps
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.training.recipes import RECIPES

Kind = Literal["plain", "camera", "acute", "damaged", "disc"]

_CAMERA = RECIPES["steady"].augment.model_copy(
    # Nothing that could take a lesion out of view. Mirroring is done here, to be known afterwards.
    update={"mirror": False, "narrow_chance": 0, "zoom_in": 1.1, "dust_chance": 0.3}
)
_AUGMENTATIONS = {
    "camera": _CAMERA,
    "acute": _CAMERA.model_copy(update={"degrees": 45}),
    "damaged": _CAMERA.model_copy(update={"damage_chance": 1, "haze": 0, "dust_chance": 0}),
    "disc": _CAMERA.model_copy(update={"low_resolution_chance": 0.5, "dust_chance": 0}),
}
_DISC_FIELDS = (0.55, 0.8)  # of the field's side: 25 to 36 degrees


@dataclass(frozen=True)
class Views:
    kind: Kind
    rows: NDArray[np.intp]
    """The photograph that each shows."""
    mirrored: NDArray[np.bool_]
    maps: TrunkMaps


def plain_views(dataset: Dataset, trunk: Trunk) -> Generator[Progress, None, Views]:
    keys = [known_as for known_as, _ in dataset.files]
    maps = yield from trunk.maps("Reading photographs", keys, lambda row: _field(dataset, row))
    return Views("plain", np.arange(len(keys)), np.zeros(len(keys), bool), maps)


def drawn_views(
    kind: Kind, count: int, dataset: Dataset, trunk: Trunk
) -> Generator[Progress, None, Views]:
    """A larger count begins with the views of a smaller, so they are not drawn again."""
    how, files = _AUGMENTATIONS[kind], dataset.files
    odds = _odds(kind, dataset)
    rows = np.random.default_rng(list(kind.encode())).choice(len(dataset), count, p=odds)
    mirrored = np.arange(count) % 4 > 0  # the plain view has the other side
    design = hashlib.sha256(how.model_dump_json().encode()).hexdigest()

    def draw(index: int) -> Pixels:
        pixels = _field(dataset, int(rows[index]))
        if kind == "disc":
            pixels = _around_the_disc(pixels, np.random.default_rng(index))
        return altered(pixels[:, ::-1].copy() if mirrored[index] else pixels, how, index)

    keys = [f"{design} {index} {files[row][0]}" for index, row in enumerate(rows)]
    with torch.random.fork_rng([]):
        maps = yield from trunk.maps(f"Drawing {kind} views", keys, draw)
    return Views(kind, rows, mirrored, maps)


def balanced_odds(dataset: Dataset, outputs: tuple[str, ...], power: float) -> NDArray[np.floating]:
    """At power 1, each source's eyes with each rarest finding are drawn equally often."""
    labels = dataset.labels
    present = labels.targets[:, [labels.outputs.index(name) for name in outputs]] == 1
    rarest = np.where(present, present.sum(axis=0), len(dataset)).min(axis=1)
    _, strata, counts = np.unique(
        np.char.add(dataset.sources, rarest.astype(str)), return_inverse=True, return_counts=True
    )
    odds = counts[strata].astype(float) ** -power
    return np.asarray(odds / odds.sum())


def _odds(kind: Kind, dataset: Dataset) -> NDArray[np.floating]:
    match kind:
        case "camera":
            return balanced_odds(dataset, ("referable", *FINDINGS), 0.5)
        case "acute":
            return _acute_odds(dataset)
        case "disc":
            return _glaucoma_odds(dataset)
    return np.full(len(dataset), 1 / len(dataset))


def _acute_odds(dataset: Dataset) -> NDArray[np.floating]:
    """From the one source with detachments, its other eyes too, or its camera would be learned."""
    detached = dataset.labels.targets[:, dataset.labels.outputs.index("detachment")] == 1
    its_source = np.isin(dataset.sources, dataset.sources[detached])
    odds = balanced_odds(dataset, (*ACUTE_FINDINGS, "macular"), 0.75) * its_source
    return np.asarray(odds / odds.sum())


def _glaucoma_odds(dataset: Dataset) -> NDArray[np.floating]:
    known = ~np.isnan(dataset.labels.targets[:, dataset.labels.outputs.index("glaucoma")])
    # The glaucoma of AIROGS is from the cameras of EyePACS, which has the eyes without it.
    odds = balanced_odds(dataset, ("glaucoma",), 0.7) * (known | (dataset.sources == "eyepacs"))
    return np.asarray(odds / odds.sum())


def _field(dataset: Dataset, row: int) -> Pixels:
    return load_field(read_bytes(dataset.samples[row].path), FIELD_SIZE).pixels


def _around_the_disc(field: Pixels, random: np.random.Generator) -> Pixels:
    """As a glaucoma clinic's camera takes it. Where the disc is near the rim, so is the view."""
    size, share = len(field), random.uniform(*_DISC_FIELDS)
    offset = np.array(find_disc(field)) - 0.5 + random.normal(0, 0.03, 2)
    furthest = (1 - share) / 2 + 0.1
    centre = 0.5 + offset * min(1, furthest / (np.hypot(*offset) + 1e-6))
    side = round(share * size)
    shift = np.column_stack([np.eye(2), np.round(side / 2 - centre * size)])
    cut = resize(np.asarray(cv2.warpAffine(field, shift, (side, side)), np.uint8), size, size)
    stop = cv2.circle(np.zeros((size, size), np.uint8), (size // 2,) * 2, size // 2, 1, -1)
    return np.asarray(cut * stop[..., None], np.uint8)
