"""Train the tail of `eff`, from the warm start, on the trunk's maps of every view."""

import hashlib
import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fundusdesk.models.card import FINDINGS
from fundusdesk.models.network import Network
from fundusdesk.progress import Progress
from fundusdesk.saving import atomic_path
from fundusdesk_trainer.bundle.linear_outputs import fit_outputs
from fundusdesk_trainer.bundle.starts import NEW_OUTPUTS
from fundusdesk_trainer.bundle.targets import targets_of
from fundusdesk_trainer.bundle.trunk import Trunk, TrunkMaps, tail_of
from fundusdesk_trainer.bundle.views import Kind, Views, balanced_odds, drawn_views, plain_views
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.features import Features, head_logits
from fundusdesk_trainer.training.depthwise import quicken_depthwise
from fundusdesk_trainer.training.memory import reusing_memory

_BATCH = 16
_CACHED_PIECE = 4  # more maps at once would not stay in a processor's cache
_WARM_UP_STEPS = 40
_SAVE_EVERY = 50


@dataclass(frozen=True)
class Plan:
    views: dict[Kind, int] = field(
        default_factory=lambda: {"camera": 5400, "acute": 1600, "damaged": 1000, "disc": 1600}
    )
    """How many of each kind are drawn."""
    passes: float = 1
    """Over those."""
    plain_share: float = 0.3
    """Of what is trained on."""
    rate: float = 3e-4


PLAN = Plan()


def fine_tune(
    network: Network, train: Dataset, trunk: Trunk, plan: Plan, runs: Path, device: str
) -> Generator[Progress]:
    """In place. It goes on from what `runs` holds."""
    tail = tail_of(network).to(device).to(memory_format=torch.channels_last)
    every = [(yield from plain_views(train, trunk))]
    for kind, count in plan.views.items():
        every.append((yield from drawn_views(kind, count, train, trunk)))

    photographs = f"{trunk.key} {[known_as for known_as, _ in train.files]}".encode()
    pooled = runs / f"warm start's features {hashlib.sha256(photographs).hexdigest()[:16]}.npy"
    if not pooled.exists():
        features = yield from pooled_by(tail, every[0].maps)
        with atomic_path(pooled) as scratch, scratch.open("wb") as file:
            np.save(file, features)
    features = np.load(pooled)
    teacher = head_logits(network.head.cpu(), features)
    # Rows that start blank would first pull the tail away from what it knows.
    yield Progress("Starting the new outputs")
    fit_outputs(network.head.output_layers()[0], NEW_OUTPUTS, train, features)

    parts = [targets_of(views, train.labels.targets, teacher) for views in every]
    targets, weights = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    order = _order(every, train, plan)
    recipe = photographs + repr(plan).encode() + train.labels.targets.tobytes() + weights.tobytes()
    checkpoint = runs / f"tail {hashlib.sha256(recipe).hexdigest()[:16]}.pt"
    maps = [one for views in every for one in views.maps]
    with reusing_memory():
        wanted = torch.tensor(np.stack([targets, weights], axis=1))
        yield from _train(tail.to(device), maps, wanted, order, plan.rate, checkpoint)
    network.cpu()


def pooled_by(tail: nn.Sequential, maps: TrunkMaps) -> Generator[Progress, None, Features]:
    """What its head is given for each map."""
    rows: list[Tensor] = []
    with reusing_memory():
        for piece in batched(maps, _CACHED_PIECE):
            with torch.no_grad():
                rows += tail[:-1](_as_batch(piece, tail)).cpu()
            yield Progress("Asking the warm start", len(rows), len(maps))
    return np.asarray(torch.stack(rows))


def _order(every: Sequence[Views], train: Dataset, plan: Plan) -> list[int]:
    """Indices over all the views, of which the plain ones come first."""
    random = np.random.default_rng(0)
    drawn = np.arange(len(train), sum(len(views.rows) for views in every))
    drawn = np.resize(random.permutation(drawn), round(plan.passes * len(drawn)))
    count = round(len(drawn) * plan.plain_share / (1 - plan.plain_share))
    plain = random.choice(len(train), count, p=balanced_odds(train, ("referable", *FINDINGS), 0.3))
    return list(random.permutation(np.concatenate([plain, drawn])).tolist())


def _train(
    tail: nn.Sequential,
    maps: TrunkMaps,
    wanted: Tensor,
    order: list[int],
    rate: float,
    checkpoint: Path,
) -> Generator[Progress]:
    """`wanted` is views x (targets, weights) x outputs. Batch norm keeps its statistics."""
    device = next(tail.parameters()).device
    if device.type == "cpu":
        quicken_depthwise(tail)
    optimiser = torch.optim.AdamW(tail.parameters(), rate, weight_decay=0, fused=True)
    batches, done = list(batched(order, _BATCH)), 0
    if checkpoint.exists():
        weights, moments, done = torch.load(checkpoint, device, weights_only=True)
        tail.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    for step, batch in enumerate(batches[done:], done + 1):
        cosine = (1 + math.cos(math.pi * (step - 1) / len(batches))) / 2
        optimiser.param_groups[0]["lr"] = rate * min(1, step / _WARM_UP_STEPS) * cosine
        optimiser.zero_grad()
        for piece in batched(batch, _CACHED_PIECE if device.type == "cpu" else _BATCH):
            logits = tail(_as_batch([maps[index] for index in piece], tail))
            targets, weights = wanted[list(piece)].to(device).unbind(1)
            loss = functional.binary_cross_entropy_with_logits(logits, targets, weights)
            (loss * len(piece) / _BATCH).backward()
        nn.utils.clip_grad_norm_(tail.parameters(), 1)
        optimiser.step()
        if step % _SAVE_EVERY == 0 or step == len(batches):
            with atomic_path(checkpoint) as scratch, scratch.open("wb") as file:
                torch.save((tail.state_dict(), optimiser.state_dict(), step), file)
        yield Progress("Training eff", step, len(batches))


def _as_batch(maps: Sequence[np.ndarray], tail: nn.Module) -> Tensor:
    device = next(tail.parameters()).device
    return torch.tensor(np.array(maps)).to(device, torch.float32, memory_format=torch.channels_last)
