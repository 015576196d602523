"""A GPU can fail without an error, so its numbers count only once they have matched the CPU's."""

import threading

import numpy as np
import torch
from torch import Tensor

from fundusdesk.errors import explain
from fundusdesk.folders import SAMPLE
from fundusdesk.imaging.reading import decode, resize

GPU_LOCK = threading.RLock()
"""Held for all work on a GPU: one thread's work can spoil another's capture of a CUDA graph."""

TAKEN_OVER = "The processor has taken over."

TOLERANCE = 0.03
"""Ten times what rounding to float16 does to the bundled encoders' maps."""


class WrongNumbersError(RuntimeError):
    def __init__(self) -> None:
        super().__init__("its numbers were wrong")


def probe_pictures(size: int) -> Tensor:
    """Two unlike photographs, 2 x size x size x RGB. On noise, even a sound card can overflow."""
    pixels = resize(decode(SAMPLE.read_bytes(), size).pixels, size, size)
    return torch.from_numpy(np.stack([pixels, pixels[::-1, ::-1]]))


def require_agreement(got: Tensor, wanted: Tensor, tolerance: float = TOLERANCE) -> None:
    """Row by row. A row that is not a number does not agree."""
    gaps, sizes = (rows.flatten(1).norm(dim=1) for rows in (got - wanted, wanted))
    if not (gaps <= tolerance * sizes).all():
        raise WrongNumbersError


def takeover_notice(error: Exception) -> str:
    return f"The GPU failed ({explain(error).rstrip('.')}). {TAKEN_OVER}"
