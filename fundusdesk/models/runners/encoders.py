"""Encoders as screening runs them: a cropped photograph in, a feature map out."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fundusdesk.errors import UserError
from fundusdesk.imaging.picture import Pixels
from fundusdesk.models.card import Preprocessing
from fundusdesk.models.model_file import ModelFile, Tensors, encoder_prefix
from fundusdesk.workers import Device

if TYPE_CHECKING:
    from fundusdesk.models.network import Encoder

TORCH_THREADS = torch.get_num_threads()
"""PyTorch's own choice, from before any Screener sets it to one."""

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

    def module(self) -> nn.Module:
        """Takes batch x size x size x RGB bytes, so that no engine repeats the normalising."""
        from fundusdesk.models.network import Normalise

        return nn.Sequential(_FromBytes(), Normalise(self.preprocessing), self.load()).eval()


class _FromBytes(nn.Module):
    def forward(self, pixels: Tensor) -> Tensor:
        return pixels.permute(0, 3, 1, 2).float() / 255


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


def choose_device(wanted: Device) -> str:
    if wanted == "cpu":
        return wanted
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if wanted == "auto":
        return next((name for name, there in present.items() if there), "cpu")
    if not present[wanted]:
        raise UserError(f"This computer has no usable {wanted} device. Try --device cpu.")
    return wanted


def unused_gpu_hint() -> str:
    """Blank unless this build has no CUDA and the computer has an NVIDIA driver."""
    if torch.version.cuda is None and shutil.which("nvidia-smi"):
        return "This computer has an NVIDIA card. The CUDA build of FundusDesk would use it."
    return ""


def open_runner(source: EncoderSource, device: str, notify: Callable[[str], None]) -> Runner:
    """`notify` hears of it when a GPU gives up and the CPU takes over."""
    from fundusdesk.models.runners.cpu_runner import open_cpu_runner
    from fundusdesk.models.runners.gpu_runner import GpuRunner

    return open_cpu_runner(source) if device == "cpu" else GpuRunner(source, device, notify)
