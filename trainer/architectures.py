"""The published architectures by name, and the encoders that training starts from."""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import timm

from fundusdesk.errors import UserError, explain
from fundusdesk.models.card import Preprocessing
from fundusdesk.models.model_file import Tensors
from fundusdesk.models.network import Encoder
from fundusdesk.models.runners.encoders import EncoderSource

ENCODERS = {
    "res": "resnet50.a1_in1k",
    "eff": "efficientnet_b0.ra_in1k",
    "den": "densenet121.ra_in1k",
    "effb3": "efficientnet_b3.ra2_in1k",
}
ALIASES = {"reseffb3": "effb3+res"}
FUSION_WIDTHS = {frozenset({"efficientnet_b0", "densenet121"}): 1536}
"""Where the DR paper's parameter count needs another width than half the joined features."""


def encoder_names(arch: str) -> list[str]:
    """`eff+den`, `reseffb3` or any timm names joined by `+`, as timm names."""
    names = [
        ENCODERS.get(part.strip(), part.strip()) for part in ALIASES.get(arch, arch).split("+")
    ]
    for name in names:
        if not timm.is_model(name):
            choices = ", ".join([*ENCODERS, *ALIASES])
            raise UserError(f"{name!r} is neither a timm encoder nor one of {choices}.")
    return names


def imagenet_encoder(name: str, size: int, folder: Path | None = None, **options: Any) -> Encoder:
    """With weights from Hugging Face, or from `folder`/`name`.safetensors on an offline PC."""
    overlay = None
    if folder is not None:
        places = [folder / f"{name}.safetensors", folder / name / "model.safetensors"]
        file = next(filter(Path.is_file, places), None)
        if file is None:
            raise UserError(f"There are no weights for {name}: looked for {places[0]}.")
        overlay = {"file": str(file)}
    try:
        return Encoder(name, size, pretrained=True, pretrained_cfg_overlay=overlay, **options)
    except (UserError, TypeError):
        raise
    except Exception as error:  # the hub's client raises its own kinds and those of its transport
        raise UserError(
            f"Could not get ImageNet weights for {name} ({explain(error)}). On an offline PC, save "
            f"model.safetensors from huggingface.co/timm/{name} as {name}.safetensors in a "
            "folder, and choose that as the weights folder."
        ) from error


def imagenet_sources(
    names: Sequence[str], preprocessing: Preprocessing, folder: Path | None = None
) -> list[EncoderSource]:
    def source(name: str) -> EncoderSource:
        identity = f"imagenet {name} {folder or ''} {preprocessing.model_dump_json()}"
        key = hashlib.sha256(identity.encode()).hexdigest()[:24]
        load = partial(imagenet_encoder, name, preprocessing.size, folder)

        def weights() -> Tensors:
            return {part: values.numpy() for part, values in load().state_dict().items()}

        return EncoderSource(key, name, preprocessing, load, weights)

    return [source(name) for name in names]
