"""Fit the gate's network, and let it place the landmarks of unmarked photographs."""

from collections import Counter
from collections.abc import Generator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fundusdesk.analysis.gate_network import SIZE, Cells, Sign, gate_input
from fundusdesk.imaging.picture import Pixels
from fundusdesk.models.network import Network
from fundusdesk.progress import Progress
from fundusdesk_trainer.bundle.quality.cameras import span_of
from fundusdesk_trainer.bundle.quality.drawing import distance_from
from fundusdesk_trainer.bundle.quality.examples import Example, make_example, random_sign
from fundusdesk_trainer.bundle.quality.photographs import Photograph
from fundusdesk_trainer.training.depthwise import quicken_depthwise

_BATCH = 32
_RATE = 1.5e-3
_NEAR = 0.13  # in sides of the field: the cells this near to a landmark learn to point at it
_AGREEMENT = 0.035
_SPANS = (0.24, 0.62)  # from the disc to the fovea, in fields of 60 down to 25 degrees
_SHADOWED = 0.6  # of the field's brightness


def fit(
    network: Network, photographs: list[Photograph], steps: int, *, spoil: bool, title: str
) -> Generator[Progress]:
    """Without `spoil` it learns the landmarks alone.

    Small sources, and the few photographs that graders rejected, are drawn more often.
    """
    random = np.random.default_rng(steps)
    sizes = Counter(photograph.source for photograph in photographs)
    odds = np.array([sizes[photograph.source] ** -0.5 for photograph in photographs])
    odds *= [3 if photograph.good is False else 1 for photograph in photographs]
    quicken_depthwise(network)
    network.train()
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=0.02, fused=True)
    for step in range(steps):
        yield Progress(title, step, steps)
        optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 40, 1, 1.4 * (1 - step / steps))
        examples = [
            make_example(photographs[index], random_sign(random) if spoil else None, random)
            for index in random.choice(len(photographs), _BATCH, p=odds / odds.sum())
        ]
        cells = _cells(network, [example.pixels for example in examples])
        loss = _landmark_loss(cells, examples)
        if spoil:
            loss = loss + _sign_loss(cells, examples)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimiser.step()
    network.eval()


def with_landmarks(
    network: Network, photographs: list[Photograph]
) -> Generator[Progress, None, list[Photograph]]:
    """Model-labelled, where a photograph and two mirror images of it agree on a likely layout."""
    labelled = []
    for start in range(0, len(photographs), _BATCH):
        yield Progress("Placing landmarks", start, len(photographs))
        batch = photographs[start : start + _BATCH]
        shown = [gate_input(photograph.pixels) for photograph in batch]
        mirrored = [*shown, *(each[:, ::-1] for each in shown), *(each[::-1] for each in shown)]
        with torch.inference_mode():
            opinions = _cells(network, mirrored).places().cpu().numpy().reshape(3, -1, 2, 2)
        for axis in range(2):
            opinions[axis + 1, ..., axis] = 1 - opinions[axis + 1, ..., axis]
        means = opinions.mean(axis=0)
        doubts = np.linalg.norm(opinions - means, axis=-1).max(axis=(0, 2))
        for photograph, pixels, places, doubt in zip(batch, shown, means, doubts, strict=True):
            across, down = np.abs(places[0] - places[1])
            likely = _SPANS[0] < span_of(places) < _SPANS[1] and down < 0.5 * across
            if doubt > _AGREEMENT or not likely:
                labelled.append(photograph)
                continue
            # Sharpness does not tell a small pupil's shadow, which must not be taught as good.
            brightest = pixels.max(axis=2)
            macula = brightest[(distance_from(places[1]) < 0.1) & (brightest > 0)]
            shadowed = macula.sum() < _SHADOWED * np.median(brightest[brightest > 0]) * macula.size
            good = None if photograph.good and shadowed else photograph.good
            labelled.append(replace(photograph, places=places, good=good))
    return labelled


def _cells(network: Network, pictures: list[Pixels]) -> Cells:
    layer = network.head.output_layers()[0]
    images = torch.from_numpy(np.stack(pictures)).to(layer.weight.device).permute(0, 3, 1, 2) / 255
    return Cells(network.feature_maps(images)[0], layer.weight, layer.bias)


def _landmark_loss(cells: Cells, examples: list[Example]) -> Tensor:
    places = cells.votes.new_tensor(np.stack([example.places for example in examples]))[..., None]
    known, places = ~places.isnan().any(dim=2)[..., 0], places.nan_to_num()
    wanted = (-(places - cells.centres).square().sum(dim=2) / (2 * _NEAR**2)).softmax(dim=-1)
    choosing = -(wanted * cells.nearness.log_softmax(dim=-1)).sum(dim=-1)
    pointing = (wanted * (cells.votes - places).abs().sum(dim=2)).sum(dim=-1)
    missing = (cells.places() - places[..., 0]).abs().sum(dim=-1)
    return torch.mean((0.5 * choosing + 4 * pointing + 4 * missing) * known)


def _sign_loss(cells: Cells, examples: list[Example]) -> Tensor:
    truths = np.array([[each.truth.get(sign) for sign in Sign] for each in examples], np.float32)
    unknown = np.full((SIZE, SIZE), np.nan, np.float32)
    lost = np.stack([unknown if each.spoilt is None else each.spoilt for each in examples])
    side = round(cells.spoilt.shape[-1] ** 0.5)
    in_cells = functional.adaptive_avg_pool2d(cells.votes.new_tensor(lost), side).flatten(1)
    signs = _entropy(cells.sign_logits(), cells.votes.new_tensor(truths))
    return len(Sign) * signs + 4 * _entropy(cells.spoilt[:, 0], in_cells)


def _entropy(logits: Tensor, truths: Tensor) -> Tensor:
    known = (~truths.isnan()).float()
    return functional.binary_cross_entropy_with_logits(logits, truths.nan_to_num(), known)
