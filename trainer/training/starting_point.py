"""The network that a run starts from: its encoders, a fresh head, and what is frozen."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from fundusdesk.errors import UserError
from fundusdesk.models.card import Architecture, Card, Output
from fundusdesk.models.catalogue import BUNDLED_MODELS, find_model
from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.network import Encoder, Network
from fundusdesk.models.runners.encoders import EncoderSource, encoders_of
from fundusdesk_trainer.architectures import (
    FUSION_WIDTHS,
    encoder_names,
    imagenet_encoder,
    imagenet_sources,
)
from fundusdesk_trainer.data.tasks import Labels
from fundusdesk_trainer.training.recipes import Recipe
from fundusdesk_trainer.training.settings import RunSettings


@dataclass(frozen=True)
class StartingPoint:
    card: Card
    network: Network
    sources: list[EncoderSource]
    """Its encoders as they start, for caching features."""


def parents_of(settings: RunSettings) -> list[ModelFile | None]:
    """For each encoder, the model that it starts from."""
    start, names = settings.recipe.start, encoder_names(settings.arch)
    offered = [name for name in BUNDLED_MODELS if "+" not in name and start == "bundled"]
    models = map(find_model, [str(start)] if isinstance(start, Path) else offered)
    singles = {_kinds(model.card.architecture.encoders): model for model in models}
    parents = [singles.get(_kinds([name])) for name in names]
    if isinstance(start, Path) and not any(parents):
        raise UserError(f"{start} must be a model of one encoder that {settings.arch} has too.")
    return parents


def _kinds(encoders: Sequence[str]) -> tuple[str, ...]:
    return tuple(name.partition(".")[0] for name in encoders)


def ancestors_of(settings: RunSettings) -> list[ModelFile]:
    teachers = [find_model(str(teacher)) for teacher in settings.recipe.teachers]
    return [*filter(None, parents_of(settings)), *teachers]


def starting_point(settings: RunSettings, labels: Labels) -> StartingPoint:
    """`labels` are those of the training photographs."""
    recipe, names, parents = settings.recipe, encoder_names(settings.arch), parents_of(settings)
    if recipe.member_weights and len(recipe.member_weights) != len(names):
        raise UserError(f"member_weights needs one number for each of {len(names)} encoders.")
    torch.manual_seed(settings.seed)
    encoders = [
        _encoder(name, parent, settings) for name, parent in zip(names, parents, strict=True)
    ]
    sources = imagenet_sources(names, recipe.preprocessing, settings.weights)
    for index, parent in enumerate(parents):
        if parent:
            names[index] = parent.card.architecture.encoders[0]
            sources[index] = encoders_of(parent, recipe.preprocessing)[0]
    architecture = architecture_for(names, encoders, recipe)
    healthy = settings.task.healthy_classes if labels.kind == "classes" else set()
    card = Card(
        name=settings.name,
        architecture=architecture,
        preprocessing=recipe.preprocessing,
        activation=labels.activation,
        outputs=tuple(Output(name=name, healthy=name in healthy) for name in labels.outputs),
    )
    network = Network(card, encoders)
    _initialise(network, recipe, labels)
    if network.head.joint is None or len(names) == 1:
        _inherit_outputs(network, card, parents)
    for encoder in encoders:
        _freeze_lower(encoder, recipe.frozen_share)
    return StartingPoint(card, network, sources)


def architecture_for(names: list[str], encoders: list[Encoder], recipe: Recipe) -> Architecture:
    published_width = FUSION_WIDTHS.get(frozenset(name.partition(".")[0] for name in names))
    return Architecture(
        encoders=tuple(names),
        widths=tuple(encoder.width for encoder in encoders),
        fusion_width=recipe.fusion_width or published_width,
        **recipe.model_dump(include={"head", "fusion", "member_weights", "dropout"}),
    )


def _encoder(name: str, parent: ModelFile | None, settings: RunSettings) -> Encoder:
    def create(**options: float) -> Encoder:
        if parent is None:
            return imagenet_encoder(name, settings.recipe.size, settings.weights, **options)
        encoder = Encoder(name, settings.recipe.size, **options)
        encoder.load_state_dict(parent.encoder(0).state_dict())
        return encoder

    if settings.recipe.drop_path:
        with suppress(TypeError):  # not every encoder has it
            return create(drop_path_rate=settings.recipe.drop_path)
    return create()


@torch.no_grad()
def _initialise(network: Network, recipe: Recipe, labels: Labels) -> None:
    if recipe.initialise == "he":
        for layer in network.head.modules():
            if isinstance(layer, nn.Linear):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
                layer.bias.zero_()
    elif recipe.initialise == "base_rates":
        positives, negatives = ((labels.targets == side).sum(axis=0) + 1 for side in (1, 0))
        odds = positives / (positives.sum() if labels.kind == "classes" else negatives)
        for layer in network.head.output_layers():
            layer.bias.copy_(torch.tensor(np.log(odds)))


@torch.no_grad()
def _inherit_outputs(network: Network, card: Card, parents: list[ModelFile | None]) -> None:
    """An output that a parent has starts where the parent left it."""
    if card.architecture.head != "linear" or card.activation != "sigmoid":
        return
    for layer, parent in zip(network.head.output_layers(), parents, strict=True):
        if parent is None or parent.card.architecture.head != "linear":
            continue
        theirs, names = parent.head().output_layers()[0], parent.card.output_names
        for row, name in enumerate(card.output_names):
            if name in names:
                layer.weight[row] = theirs.weight[names.index(name)]
                layer.bias[row] = theirs.bias[names.index(name)]


def _freeze_lower(encoder: Encoder, share: float) -> None:
    layers = [layer for layer in encoder.modules() if list(layer.parameters(recurse=False))]
    for layer in layers[: round(share * len(layers))]:
        for parameter in layer.parameters(recurse=False):
            parameter.requires_grad_(False)
