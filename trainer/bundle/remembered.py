"""Screen for figures without running an encoder twice on one picture.

The bundle screens the same photographs with three models that have two encoders between them.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from fundusdesk.imaging.picture import Pixels
from fundusdesk.models.runners.devices import open_runner
from fundusdesk.models.runners.encoders import EncoderSource, FeatureMap
from fundusdesk.saving import save_bytes


class RememberingRunner:
    """It keeps a map's means alone: they give the same probabilities, but no heat map."""

    def __init__(
        self, runs: Path, source: EncoderSource, device: str, notify: Callable[[str], None]
    ) -> None:
        self._folder = runs / "features" / source.key
        self._runner = open_runner(source, device, notify)

    def __call__(self, pixels: Pixels) -> FeatureMap:
        path = self._folder / hashlib.sha256(pixels.tobytes()).hexdigest()[:32]
        if not path.exists():
            save_bytes(path, self._runner(pixels).mean(axis=(1, 2)).tobytes(), durable=False)
        return np.fromfile(path, np.float32)[:, None, None]

    def close(self) -> None:
        self._runner.close()
