"""Cut EfficientNet in two: a frozen trunk, whose feature maps are worked out once, and a tail.

A step through the tail costs a fifth of one through the whole network, and the trunk keeps what it
learned of small lesions on a GPU.
"""

import copy
import hashlib
import logging
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from itertools import batched
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from torch import nn

from fundusdesk.imaging.picture import Pixels
from fundusdesk.models.card import Card
from fundusdesk.models.network import Network
from fundusdesk.models.runners.devices import open_runner
from fundusdesk.models.runners.encoders import EncoderSource
from fundusdesk.progress import Progress
from fundusdesk.saving import atomic_path
from fundusdesk.workers import map_ahead, worker_count

TrunkMaps = list[NDArray[np.float16]]
"""Channels x height x width for each picture, mapped from disk."""

_FROZEN_STAGES = 5
_CHUNK = 200

_log = logging.getLogger(__name__)


def tail_of(network: Network) -> nn.Sequential:
    """From the trunk's maps to logits. It shares its weights with `network`."""
    model = network.get_submodule("encoders.0.model")
    stages, widen, norm = (model.get_submodule(name) for name in ("blocks", "conv_head", "bn2"))
    pool = (nn.AdaptiveAvgPool2d(1), nn.Flatten())
    return nn.Sequential(
        *list(stages.children())[_FROZEN_STAGES:], widen, norm, *pool, network.head
    )


class Trunk:
    def __init__(self, card: Card, network: Network, folder: Path, device: str) -> None:
        encoder = copy.deepcopy(network.encoders[0])
        model = encoder.get_submodule("model")
        model.blocks = model.blocks[:_FROZEN_STAGES]  # type: ignore[index]
        model.conv_head = model.bn2 = nn.Identity()
        weights = {name: values.numpy() for name, values in encoder.state_dict().items()}
        key = hashlib.sha256(b"".join(map(np.ndarray.tobytes, weights.values()))).hexdigest()[:24]
        self._source = EncoderSource(
            key,
            "trunk",
            card.preprocessing,
            lambda: encoder,  # type: ignore[arg-type, return-value]
            lambda: weights,
        )
        self.key, self._folder, self._device = key, folder, device

    def maps(
        self, step: str, keys: Sequence[str], draw: Callable[[int], Pixels]
    ) -> Generator[Progress, None, TrunkMaps]:
        """Of the picture that `draw` gives for each index. `keys` name them in the cache."""
        maps: TrunkMaps = []
        with closing(open_runner(self._source, self._device, _log.warning)) as run:
            for chunk in batched(range(len(keys)), _CHUNK):
                named = " ".join([self.key, *(keys[index] for index in chunk)])
                path = self._folder / f"{hashlib.sha256(named.encode()).hexdigest()[:24]}.npy"
                if not path.exists():
                    made = map_ahead(run, map(draw, chunk), worker_count(self._device))
                    with atomic_path(path, durable=False) as scratch, scratch.open("wb") as file:
                        np.save(file, np.array(list(made), np.float16))
                maps += list(np.load(path, mmap_mode="r"))
                yield Progress(step, len(maps), len(keys))
        return maps
