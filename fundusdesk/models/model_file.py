"""A model on disk: one safetensors file, with the card in its metadata."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from safetensors import SafetensorError, safe_open

from fundusdesk.errors import UserError, explain
from fundusdesk.models.card import FORMAT_VERSION, Card
from fundusdesk.models.integrity import Array, checksum, looks_damaged
from fundusdesk.saving import save_bytes

if TYPE_CHECKING:
    from torch import nn

    from fundusdesk.models.head import Head
    from fundusdesk.models.network import Encoder, Network

Tensors = dict[str, Array]

_CARD_KEY = "fundusdesk.card"
_NETWORK = "network."
HEAD_PREFIX = f"{_NETWORK}head."
_HALF_MAX = float(np.finfo(np.float16).max)
_HALF_TINY = float(np.finfo(np.float16).smallest_normal)


class _Member(BaseModel):
    """A model beside a fusion, which holds one of its encoders."""

    file: str = Field(pattern=r"^[^/\\:]+$")
    digest: str


@dataclass(frozen=True)
class ModelFile:
    """Opening reads the card alone. Weights are checked when first asked for, and torch and timm
    load only with a module."""

    path: Path
    card: Card

    @classmethod
    def open(cls, path: Path) -> "ModelFile":
        with _reading(path) as (fields, _):
            if fields["format_version"] > FORMAT_VERSION:
                raise UserError(f"{path} was made by a newer FundusDesk. Upgrade to use it.")
            return cls(path, Card.model_validate(fields))

    @cached_property
    def digest(self) -> str:
        """Tells apart two models of one name."""
        return digest_of(self.path.read_bytes())

    @property
    def referral_digests(self) -> tuple[str, ...]:
        """The models that refer as this one does. A clinic's threshold is filed under
        the first, so that an upgrade to such a model keeps it."""
        return (*self.card.refers_like, self.digest)

    def tensors(self, prefix: str) -> Tensors:
        """The tensors whose names start with `prefix`, named without it."""
        found = {}
        for path, stored, shown in self._parts:
            with _reading(path) as (_, file):
                for key in file.keys():  # noqa: SIM118
                    name = shown + key.removeprefix(stored)
                    if key.startswith(stored) and name.startswith(prefix):
                        found[name.removeprefix(prefix)] = file.get_tensor(key)
        return found

    def standalone_bytes(self) -> bytes:
        """The model as one file that needs no other, to copy elsewhere."""
        if len(self._parts) == 1:
            return self.path.read_bytes()
        return _file_bytes(self.card, self.tensors(""))

    def network(self) -> "Network":
        from fundusdesk.models.network import Network

        network = Network(self.card)
        self._load_into(network, _NETWORK)
        return network

    def encoder(self, index: int) -> "Encoder":
        from fundusdesk.models.network import Encoder

        encoder = Encoder(self.card.architecture.encoders[index], self.card.preprocessing.size)
        self._load_into(encoder, encoder_prefix(index))
        return encoder

    def head(self) -> "Head":
        from fundusdesk.models.head import Head

        head = Head(self.card.architecture, len(self.card.outputs))
        self._load_into(head, HEAD_PREFIX)
        return head

    def misfit(self) -> UserError:
        return UserError(f"The weights in {self.path} do not fit its card.")

    @cached_property
    def _parts(self) -> list[tuple[Path, str, str]]:
        """The files that hold its tensors, found sound, each with their prefix there and here."""
        parts, first = [(self.path, "", "")], encoder_prefix(0)
        for index, member in enumerate(_check(self.path)):
            path = self.path.with_name(member.file)
            if not path.is_file():
                raise UserError(f"The model {self.path} needs {member.file} in its folder.")
            with _reading(path) as (_, file):
                keys = [key for key in file.keys() if key.startswith(first)]  # noqa: SIM118
                weights = {key.removeprefix(first): file.get_tensor(key) for key in keys}
            if _encoder_digest(weights) != member.digest:
                raise UserError(f"{path} is damaged, or is not the one that {self.path} needs.")
            parts.append((path, first, encoder_prefix(index)))
        return parts

    def _load_into(self, module: "nn.Module", prefix: str) -> None:
        import torch

        weights = {name: torch.from_numpy(array) for name, array in self.tensors(prefix).items()}
        try:
            module.load_state_dict(weights)
        except RuntimeError as error:
            raise self.misfit() from error
        module.eval()


@contextmanager
def _reading(path: Path) -> Iterator[tuple[dict[str, Any], Any]]:
    """The card's fields, and the open file."""
    try:
        with safe_open(path, "numpy") as file:
            yield json.loads((file.metadata() or {})[_CARD_KEY]), file
    except OSError as error:
        raise UserError(f"Could not open the model {path}: {explain(error)}.") from error
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path} is not a FundusDesk model file, or is damaged.") from error


def _check(path: Path) -> list[_Member]:
    """Refuses a damaged file. Returns the members that it names."""
    with _reading(path) as (fields, file):
        tensors = ((name, file.get_tensor(name)) for name in sorted(file.keys()))
        if stored := fields.pop("checksum", None):
            damaged = checksum(fields, tensors) != stored
        else:
            damaged = any(looks_damaged(*tensor) for tensor in tensors)
        if damaged:
            raise UserError(f"The model {path} is damaged. Copy or install it again.")
        return [_Member.model_validate(member) for member in fields.get("members", ())]


def save_model(
    path: Path, card: Card, network: "nn.Module", extras: Tensors, members: Sequence[ModelFile] = ()
) -> ModelFile:
    """`extras` are what the card is too small for, such as `fingerprints.*`.

    `members` are models in the same folder, one for each encoder, that hold its very weights. The
    file then names them instead of repeating those.
    """
    tensors = {name: np.ascontiguousarray(array) for name, array in extras.items()}
    for name, weights in network.state_dict().items():
        tensors[_NETWORK + name] = _halved(weights.detach().cpu().contiguous().numpy(), name)
    named = []
    for index, member in enumerate(members):
        prefix = encoder_prefix(index)
        own = {n.removeprefix(prefix): tensors.pop(n) for n in [*tensors] if n.startswith(prefix)}
        digest = _encoder_digest(own)
        if not path.with_name(member.path.name).samefile(member.path):
            raise ValueError(f"{member.path} does not lie beside {path}")
        if digest != _encoder_digest(member.tensors(encoder_prefix(0))):
            raise ValueError(f"{member.path} does not hold encoder {index}")
        named.append(_Member(file=member.path.name, digest=digest))
    save_bytes(path, _file_bytes(card, tensors, named))
    return ModelFile.open(path)


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def encoder_prefix(index: int) -> str:
    return f"{_NETWORK}encoders.{index}."


def _encoder_digest(weights: Tensors) -> str:
    """Of the weights alone, so that a member's card can be rewritten. Batch counters aside."""
    floats = ((name, weights[name]) for name in sorted(weights) if weights[name].dtype.kind == "f")
    return checksum({}, floats)


def _file_bytes(card: Card, tensors: Tensors, members: Sequence[_Member] = ()) -> bytes:
    """In the oldest version that can hold it, so that PCs which were not upgraded read it too."""
    fields = card.model_dump(mode="json") | {"format_version": 2 if members else 1}
    if members:
        fields["members"] = [member.model_dump() for member in members]
    fields["checksum"] = checksum(fields, sorted(tensors.items()))
    return safetensors.numpy.save(tensors, {_CARD_KEY: json.dumps(fields)})


def _halved(array: NDArray[np.float32], name: str) -> Array:
    """float16, but for batch-norm statistics and anything else that its range would spoil."""
    if array.dtype != np.float32 or "running_" in name:
        return array
    fits = _HALF_TINY < np.abs(array).max(initial=0) < _HALF_MAX
    return array.astype(np.float16) if fits else array
