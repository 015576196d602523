"""Encoders as screening runs them: a cropped photograph in, a feature map out."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from fundusdesk.imaging.picture import Pixels
from fundusdesk.models.card import Preprocessing
from fundusdesk.models.model_file import ModelFile, Tensors, encoder_prefix

if TYPE_CHECKING:
    from torch import nn

    from fundusdesk.models.network import Encoder

FeatureMap = NDArray[np.float32]
"""Channels x height x width."""


class Runner(Protocol):
    """Runs one encoder. Any number of threads may call it at once."""

    def __call__(self, pixels: Pixels) -> FeatureMap: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class EncoderSource:
    key: str
    """Equal for equal weights and input, so that models which share an encoder run it once."""
    name: str
    preprocessing: Preprocessing
    load: Callable[[], "Encoder"]
    weights: Callable[[], Tensors]
    """The state of what `load` gives, which a model file has without timm."""

    @property
    def design(self) -> str:
        """Equal for encoders that differ in their weights alone."""
        fed = hashlib.sha256(self.preprocessing.model_dump_json().encode()).hexdigest()[:8]
        return f"{self.name.partition('.')[0]}-{fed}"

    def module(self) -> "nn.Module":
        """Takes batch x size x size x RGB bytes, so that no engine repeats the normalising."""
        from fundusdesk.models.network import fed_with_bytes

        return fed_with_bytes(self.load(), self.preprocessing)


def encoders_of(model: ModelFile, fed: Preprocessing | None = None) -> list[EncoderSource]:
    """`fed` replaces the model's own preprocessing."""
    preprocessing = fed or model.card.preprocessing

    def source(index: int, name: str) -> EncoderSource:
        digest = hashlib.sha256(f"{name} {preprocessing.model_dump_json()}".encode())
        weights = partial(model.tensors, encoder_prefix(index))
        for _, values in sorted(weights().items()):
            if values.dtype.kind == "f":  # not the batch counters
                digest.update(values.tobytes())
        load = partial(model.encoder, index)
        return EncoderSource(digest.hexdigest()[:24], name, preprocessing, load, weights)

    return [source(*entry) for entry in enumerate(model.card.architecture.encoders)]
