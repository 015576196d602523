"""From a folder of photographs and masks to a model file: the teacher, then the small network."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from torch import nn

from fundusdesk.analysis import disc, lesions
from fundusdesk.analysis.results import LesionKind
from fundusdesk.errors import UserError
from fundusdesk.models.card import Architecture, Card, Output, Preprocessing
from fundusdesk.models.model_file import ModelFile, save_model
from fundusdesk.models.network import Encoder
from fundusdesk.progress import Notice, Progress
from fundusdesk_trainer.architectures import imagenet_encoder
from fundusdesk_trainer.outlines.disc_examples import marked_discs, pool_discs
from fundusdesk_trainer.outlines.disc_training import fit_disc
from fundusdesk_trainer.outlines.lesion_examples import marked_examples, pool_examples
from fundusdesk_trainer.outlines.lesion_training import fit_lesions
from fundusdesk_trainer.outlines.teacher import TEACHER, Teacher

type Subject = Literal["lesions", "disc"]
type Work[Result] = Generator[Progress | Notice, None, Result]

_TEACHERS_SHARE = 0.45  # of the time


@dataclass(frozen=True, slots=True)
class Effort:
    seconds: float
    batch: int
    """Of the small network. The teacher's is half of it."""
    each: int
    """The most photographs that are taken from each part of the pool."""
    weights: Path | None = None
    """A folder that holds the teacher's ImageNet weights, for a PC that is offline."""
    teacher: str = TEACHER

    @classmethod
    def on(cls, device: str, minutes: float | None, weights: Path | None = None) -> "Effort":
        usual, batch, each = (60, 24, 400) if device == "cpu" else (4, 384, 8000)
        return cls(60 * (minutes or usual), batch, each, weights)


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
        [Output(name=kind, threshold=0.6, confident=0.9) for kind in LesionKind],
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
    student = Encoder(card.architecture.encoders[0], card.preprocessing.size)
    pretrained = imagenet_encoder(effort.teacher, card.preprocessing.size, effort.weights)
    teacher = Teacher(student.model.design, pretrained.model, 2 if subject == "disc" else 1)
    for network in (teacher, student):
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    read, read_pool, fit = _PARTS[subject]
    examples = yield from read(marked, device)
    if pool:
        examples += yield from read_pool(pool, device, effort.each)
    seconds = effort.seconds * _TEACHERS_SHARE
    yield from fit(teacher, examples, seconds, effort.batch // 2, "Training the teacher")
    yield Progress("The teacher labels the other photographs")
    examples = [one.labelled_by(teacher) for one in examples]
    yield from fit(student.model, examples, effort.seconds - seconds, effort.batch, "Training")
    return student.cpu()


def subject_of(model: ModelFile) -> Subject:
    for subject, card in UNTRAINED.items():
        if model.card.architecture == card.architecture:
            return subject
    raise UserError(f"{model.path} draws no outlines. `fundusdesk evaluate` scores a classifier.")


def save_network(path: Path, card: Card, network: Encoder) -> ModelFile:
    """A model file with one encoder and no head."""
    return save_model(path, card, nn.ModuleDict({"encoders": nn.ModuleList([network])}), {})


_PARTS: dict[Subject, tuple[Callable[..., Any], ...]] = {
    "lesions": (marked_examples, pool_examples, fit_lesions),
    "disc": (marked_discs, pool_discs, fit_disc),
}
