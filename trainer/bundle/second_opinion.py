"""`den`, which gains the new outputs on its released encoder, and its fusion with `eff`."""

from collections.abc import Generator, Sequence

import numpy as np

from fundusdesk.models.card import Architecture, Card
from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.network import Network
from fundusdesk.models.runners.encoders import encoders_of
from fundusdesk.progress import Notice, Progress
from fundusdesk_trainer.bundle.linear_outputs import fit_outputs
from fundusdesk_trainer.bundle.starts import NEW_OUTPUTS, with_every_output
from fundusdesk_trainer.bundle.views import balanced_odds
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.features import pooled_features

_PHOTOGRAPHS = 1600  # DenseNet is slow on a processor, and most of the pool has none of these
_SHARES = (0.7, 0.3)


def with_new_outputs(
    released: ModelFile, train: Dataset, device: str
) -> Generator[Progress | Notice, None, tuple[Card, Network]]:
    card, (layer,) = released.card, released.head().output_layers()
    card, network = with_every_output(
        card.name,
        card.architecture.encoders[0],
        released.encoder(0),
        card.output_names,
        layer.weight,
        layer.bias,
    )
    odds, count = balanced_odds(train, NEW_OUTPUTS, 0.9), min(_PHOTOGRAPHS, len(train))
    chosen = np.random.default_rng(0).choice(len(train), count, replace=False, p=odds)
    part = train.select(np.isin(np.arange(len(train)), chosen))
    features = yield from pooled_features(encoders_of(released), part.files, device)
    fit_outputs(network.head.output_layers()[0], NEW_OUTPUTS, part, features)
    return card, network


def fusion_of(name: str, members: Sequence[ModelFile]) -> tuple[Card, Network]:
    cards = [member.card for member in members]
    architecture = Architecture(
        encoders=tuple(card.architecture.encoders[0] for card in cards),
        widths=tuple(card.architecture.widths[0] for card in cards),
        fusion="logit",
        member_weights=_SHARES,
    )
    card = Card(name=name, architecture=architecture, outputs=cards[0].outputs)
    network = Network(card, [member.encoder(0) for member in members])
    for layer, member in zip(network.head.output_layers(), members, strict=True):
        layer.load_state_dict(member.head().output_layers()[0].state_dict())
    return card, network.eval()
