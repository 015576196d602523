"""Turn the fundus-trained starting weights into networks."""

from pathlib import Path

from safetensors.torch import load_file

from fundusdesk.models.card import (
    DR_LEVELS,
    FINDINGS,
    GRADABLE,
    RIGHT_EYE,
    Architecture,
    Card,
    Output,
)
from fundusdesk.models.network import Encoder, Network

OUTPUTS = (*DR_LEVELS, *FINDINGS, GRADABLE, RIGHT_EYE)
ENCODERS = {"eff": "efficientnet_b0", "den": "densenet121"}

_SIZE = 448


def warm_network(
    name: str, folder: Path, member_weights: tuple[float, ...] | None = None
) -> tuple[Card, Network]:
    """`eff`, `den` or their logit fusion, uncalibrated.

    Each file in `folder` holds a timm encoder's state and a linear layer named `outputs`.
    """
    names = [ENCODERS[member] for member in name.split("+")]
    encoders = [Encoder(encoder, _SIZE) for encoder in names]
    architecture = Architecture(
        encoders=tuple(names),
        widths=tuple(encoder.width for encoder in encoders),
        fusion="logit" if len(names) > 1 else "feature",
        member_weights=member_weights,
    )
    outputs = tuple(Output(name=output) for output in OUTPUTS)
    card = Card(name=name, architecture=architecture, outputs=outputs)
    network = Network(card, encoders)
    layers = network.head.output_layers()
    for encoder_name, encoder, layer in zip(names, encoders, layers, strict=True):
        state = load_file(folder / f"{encoder_name}.safetensors")
        layer.load_state_dict({part: state.pop(f"outputs.{part}") for part in ("weight", "bias")})
        encoder.model.load_state_dict(state)
    return card, network.eval()
