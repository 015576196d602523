"""From a folder of photographs and masks to a model file."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from torch import nn

from fundusdesk.analysis import disc, lesions
from fundusdesk.analysis.results import LesionKind
from fundusdesk.errors import UserError
from fundusdesk.models.card import Architecture, Card, Output, Preprocessing
from fundusdesk.models.model_file import ModelFile, save_model
from fundusdesk.models.network import Encoder
from fundusdesk.models.probabilities import logit, sigmoid
from fundusdesk.models.unet import UNet
from fundusdesk.progress import Notice, Progress
from fundusdesk_trainer.outlines.disc_examples import marked_discs, pool_discs
from fundusdesk_trainer.outlines.disc_training import fit_disc
from fundusdesk_trainer.outlines.lesion_examples import marked_examples, pool_examples
from fundusdesk_trainer.outlines.lesion_training import fit_lesions

type Subject = Literal["lesions", "disc"]
type Work[Result] = Generator[Progress | Notice, None, Result]

_THRESHOLD, _EVIDENCE_NEEDED = 0.73, 5
_FIRST_ROUND = 0.45  # of the disc's time


@dataclass(frozen=True, slots=True)
class Effort:
    seconds: float
    batch: int
    each: int
    """The most healthy eyes that are taken from each part of the pool. Discs are cheaper."""

    @classmethod
    def on(cls, device: str, minutes: float | None) -> "Effort":
        usual, batch, each = (75, 24, 400) if device == "cpu" else (4, 384, 8000)
        return cls(60 * (minutes or usual), batch, each)


def with_evidence_needed(logits: float) -> list[Output]:
    """The lesions' outputs, where an eye shows outlines once their peaks pass the threshold by
    this much in all. A microaneurysm counts for half, since dust looks most like it."""
    needed = {kind: logits * (1 + (kind is LesionKind.MICROANEURYSM)) for kind in LesionKind}
    return [
        Output(name=kind, threshold=_THRESHOLD, confident=float(sigmoid(logit(_THRESHOLD) + own)))
        for kind, own in needed.items()
    ]


def _untrained(name: Subject, design: str, size: int, outputs: list[Output], about: str) -> Card:
    return Card(
        name=name,
        description=about,
        architecture=Architecture(encoders=(design,), widths=(len(outputs),)),
        preprocessing=Preprocessing(size=size, mean=(0, 0, 0), std=(1, 1, 1)),
        outputs=tuple(outputs),
    )


UNTRAINED: dict[Subject, Card] = {
    "lesions": _untrained(
        "lesions",
        "lesion_unet",
        lesions.SIZE,
        with_evidence_needed(_EVIDENCE_NEEDED),
        "Outlines microaneurysms, haemorrhages, and hard and soft exudates.",
    ),
    "disc": _untrained(
        "disc",
        "disc_unet",
        disc.SIZE,
        [Output(name=name) for name in ("disc", "cup", "glaucoma")],
        "Outlines the disc and its cup, and says how glaucomatous they look.",
    ),
}


def train_network(
    subject: Subject, marked: Path, pool: Path | None, device: str, effort: Effort
) -> Work[Encoder]:
    """`pool` has photographs without masks, from other cameras."""
    torch.manual_seed(0)
    card = UNTRAINED[subject]
    encoder = Encoder(card.architecture.encoders[0], card.preprocessing.size)
    encoder.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    train = _train_lesions if subject == "lesions" else _train_disc
    yield from train(encoder.model, marked, pool, device, effort)
    return encoder.cpu()


def _train_lesions(
    network: UNet, marked: Path, pool: Path | None, device: str, effort: Effort
) -> Work[None]:
    examples = yield from marked_examples(marked, device)
    if pool:
        examples += yield from pool_examples(pool, device, effort.each)
    yield from fit_lesions(network, examples, effort.seconds, effort.batch, "Learning lesions")


def _train_disc(
    network: UNet, marked: Path, pool: Path | None, device: str, effort: Effort
) -> Work[None]:
    """The masks are of two cameras, so half-way it outlines the others' discs for itself."""
    discs = yield from marked_discs(marked, device)
    if pool:
        discs += yield from pool_discs(pool, device, 8 * effort.each)
    first = effort.seconds * _FIRST_ROUND
    yield from fit_disc(network, discs, first, effort.batch, "Learning marked discs")
    yield Progress("Outlining the other discs")
    discs = [one.labelled_by(network) for one in discs]
    yield from fit_disc(network, discs, effort.seconds - first, effort.batch, "Learning all discs")


def subject_of(model: ModelFile) -> Subject:
    for subject, card in UNTRAINED.items():
        if model.card.architecture == card.architecture:
            return subject
    raise UserError(f"{model.path} draws no outlines. `fundusdesk evaluate` scores a classifier.")


def save_network(path: Path, card: Card, network: Encoder) -> ModelFile:
    """A model file with one encoder and no head."""
    return save_model(path, card, nn.ModuleDict({"encoders": nn.ModuleList([network])}), {})
