"""The networks that the bundle starts from."""

from pathlib import Path

import torch
from safetensors.torch import load_file

from fundusdesk.models.card import DR_LEVELS, GRADABLE, RIGHT_EYE, Architecture, Card, Output
from fundusdesk.models.network import Encoder, Network
from fundusdesk_trainer.bundle.shared_data import OUTPUTS

WARM_OUTPUTS = (
    *DR_LEVELS,
    *("glaucoma", "cataract", "amd", "hypertension", "myopia", "other"),
    *(GRADABLE, RIGHT_EYE),
)

NEW_OUTPUTS = tuple(name for name in OUTPUTS if name not in WARM_OUTPUTS)

_WARM_ENCODER = "efficientnet_b0"
_WARM_FILE = f"{_WARM_ENCODER}.safetensors"
_WARM_SIZE = 448
_RARE = -5.0  # the logit at which a new output starts


def warm_start(folder: Path) -> tuple[Card, Network]:
    """Its file holds a timm encoder's state and a linear layer named `outputs`."""
    encoder, state = Encoder(_WARM_ENCODER, _WARM_SIZE), load_file(folder / _WARM_FILE)
    weight, bias = (state.pop(f"outputs.{part}").float() for part in ("weight", "bias"))
    encoder.model.load_state_dict(state)
    return with_every_output("eff", _WARM_ENCODER, encoder, list(WARM_OUTPUTS), weight, bias)


@torch.no_grad()
def with_every_output(
    name: str,
    encoder_name: str,
    encoder: Encoder,
    outputs: list[str],
    weight: torch.Tensor,
    bias: torch.Tensor,
) -> tuple[Card, Network]:
    """`weight` and `bias` have a row for each of `outputs`. The other rows start silent."""
    card = Card(
        name=name,
        architecture=Architecture(encoders=(encoder_name,), widths=(encoder.width,)),
        outputs=tuple(Output(name=output) for output in OUTPUTS),
    )
    network = Network(card, [encoder])
    (layer,) = network.head.output_layers()
    rows = [OUTPUTS.index(output) for output in outputs]
    layer.weight.zero_()[rows] = weight
    layer.bias.fill_(_RARE)[rows] = bias
    return card, network.eval()
