"""A model on disk: one safetensors file, with the card in its metadata."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from fundusdesk.errors import UserError, explain
from fundusdesk.models.card import FORMAT_VERSION, Card
from fundusdesk.saving import save_bytes

if TYPE_CHECKING:
    from torch import nn

    from fundusdesk.models.head import Head
    from fundusdesk.models.network import Encoder, Network

Tensors = dict[str, NDArray[np.generic]]

_CARD_KEY = "fundusdesk.card"
_NETWORK = "network."
_HALF_MAX = float(np.finfo(np.float16).max)
_HALF_TINY = float(np.finfo(np.float16).smallest_normal)


@dataclass(frozen=True)
class ModelFile:
    """Opening reads the card alone; torch and timm load when weights are asked for."""

    path: Path
    card: Card

    @classmethod
    def open(cls, path: Path) -> "ModelFile":
        try:
            with safe_open(path, "numpy") as file:
                fields = json.loads((file.metadata() or {})[_CARD_KEY])
            if fields["format_version"] > FORMAT_VERSION:
                raise UserError(f"{path} was made by a newer FundusDesk. Upgrade to use it.")
            return cls(path, Card.model_validate(fields))
        except OSError as error:
            raise UserError(f"Could not open the model {path}: {explain(error)}.") from error
        except (SafetensorError, ValidationError, KeyError, TypeError, ValueError) as error:
            raise UserError(f"{path} is not a FundusDesk model file, or is damaged.") from error

    @cached_property
    def digest(self) -> str:
        """Tells apart two models of one name."""
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]

    @property
    def referral_digests(self) -> tuple[str, ...]:
        """The models that refer as this one does. A clinic's threshold is filed under
        the first, so that an upgrade to such a model keeps it."""
        return (*self.card.refers_like, self.digest)

    def tensors(self, prefix: str) -> Tensors:
        """The tensors whose names start with `prefix`, named without it."""
        with safe_open(self.path, "numpy") as file:
            names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
            return {name.removeprefix(prefix): file.get_tensor(name) for name in names}

    def network(self) -> "Network":
        from fundusdesk.models.network import Network

        network = Network(self.card)
        self._load_into(network, _NETWORK)
        return network

    def encoder(self, index: int) -> "Encoder":
        from fundusdesk.models.network import Encoder

        encoder = Encoder(self.card.architecture.encoders[index], self.card.preprocessing.size)
        self._load_into(encoder, f"{_NETWORK}encoders.{index}.")
        return encoder

    def head(self) -> "Head":
        from fundusdesk.models.head import Head

        head = Head(self.card.architecture, len(self.card.outputs))
        self._load_into(head, f"{_NETWORK}head.")
        return head

    def _load_into(self, module: "nn.Module", prefix: str) -> None:
        import torch

        weights = {name: torch.from_numpy(array) for name, array in self.tensors(prefix).items()}
        try:
            module.load_state_dict(weights)
        except RuntimeError as error:
            raise UserError(f"The weights in {self.path} do not fit its card.") from error
        module.eval()


def save_model(path: Path, card: Card, network: "nn.Module", extras: Tensors) -> ModelFile:
    """`extras` are what the card is too small for: `familiarity.*` and `fingerprints.*`."""
    tensors = {name: np.ascontiguousarray(array) for name, array in extras.items()}
    for name, weights in network.state_dict().items():
        tensors[_NETWORK + name] = _halved(weights.detach().cpu().contiguous().numpy(), name)
    save_bytes(path, safetensors.numpy.save(tensors, {_CARD_KEY: card.model_dump_json()}))
    return ModelFile(path, card)


def _halved(array: NDArray[np.float32], name: str) -> NDArray[np.generic]:
    """float16, but for batch-norm statistics and anything else that its range would spoil."""
    if array.dtype != np.float32 or "running_" in name:
        return array
    fits = _HALF_TINY < np.abs(array).max(initial=0) < _HALF_MAX
    return array.astype(np.float16) if fits else array
