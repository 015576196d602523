"""One network for single models and fusions: timm encoders under a head."""

import math
from typing import Any, cast

import timm
import torch
from torch import Tensor, nn

from fundusdesk.errors import UserError
from fundusdesk.models.card import Card, Preprocessing
from fundusdesk.models.head import Head
from fundusdesk.models.unet import DESIGNS, UNet


class Encoder(nn.Module):
    """A timm model or a U-Net, up to its last maps: batch x channels x height x width."""

    def __init__(self, name: str, size: int, **options: Any) -> None:
        """`options` go to `timm.create_model`; without them nothing is downloaded."""
        super().__init__()
        self.model: Any = (
            UNet(DESIGNS[name]) if name in DESIGNS else _timm_model(name, size, options)
        )
        self.width = cast(int, self.model.num_features)

    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.model.forward_features(images)
        if features.ndim == 3:  # a transformer's tokens
            tokens = features[:, getattr(self.model, "num_prefix_tokens", 0) :]
            side = math.isqrt(int(tokens.shape[1]))
            return tokens.transpose(1, 2).reshape(tokens.shape[0], -1, side, side)
        if getattr(self.model, "output_fmt", None) == "NHWC":
            return features.permute(0, 3, 1, 2)
        return features


def _timm_model(name: str, size: int, options: dict[str, Any]) -> nn.Module:
    if not timm.is_model(name):
        raise UserError(f"There is no timm encoder named {name!r}.")
    defaults = timm.models.get_pretrained_cfg(name.partition(".")[0])
    if defaults is not None and defaults.fixed_input_size:
        options["img_size"] = size
    return timm.create_model(name, num_classes=0, **options)


class Normalise(nn.Module):
    """From RGB in 0-1, channels first, to what the encoders were trained on."""

    mean: Tensor
    std: Tensor

    def __init__(self, preprocessing: Preprocessing) -> None:
        super().__init__()
        for name, values in (("mean", preprocessing.mean), ("std", preprocessing.std)):
            self.register_buffer(name, torch.tensor(values).view(1, 3, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std


class _FromBytes(nn.Module):
    def forward(self, pixels: Tensor) -> Tensor:
        return pixels.permute(0, 3, 1, 2).float() / 255


def fed_with_bytes(encoder: nn.Module, preprocessing: Preprocessing) -> nn.Module:
    """For use, not training. It takes batch x height x width x RGB bytes."""
    return nn.Sequential(_FromBytes(), Normalise(preprocessing), encoder).eval()


class Network(nn.Module):
    """RGB in 0-1, batch x 3 x size x size, to uncalibrated logits."""

    def __init__(self, card: Card, encoders: list[Encoder] | None = None) -> None:
        super().__init__()
        size = card.preprocessing.size
        self.normalise = Normalise(card.preprocessing)
        self.encoders = nn.ModuleList(
            encoders or [Encoder(name, size) for name in card.architecture.encoders]
        )
        self.head = Head(card.architecture, len(card.outputs))

    def feature_maps(self, images: Tensor) -> list[Tensor]:
        normalised = self.normalise(images)
        return [encoder(normalised) for encoder in self.encoders]

    def features(self, images: Tensor) -> Tensor:
        return torch.cat([maps.mean(dim=(2, 3)) for maps in self.feature_maps(images)], dim=1)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(images))
        return logits
