"""Pooled features of frozen encoders, computed by the screening engine and cached."""

from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from fundusdesk.analysis.preprocess import field_for, model_input
from fundusdesk.imaging.reading import read_bytes
from fundusdesk.models.head import Head
from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.probabilities import Floats
from fundusdesk.models.runners.devices import open_runner
from fundusdesk.models.runners.encoders import EncoderSource, encoders_of
from fundusdesk.progress import Notice, Progress
from fundusdesk.workers import worker_count
from fundusdesk_trainer.cache import cached_map

Features = NDArray[np.float32]


def pooled_features(
    encoders: Sequence[EncoderSource], files: Sequence[tuple[str, Path]], device: str
) -> Generator[Progress | Notice, None, Features]:
    """A row for each (content id, path), with the encoders' features side by side."""
    columns = []
    for number, encoder in enumerate(encoders, 1):
        step = "Reading photographs" + (f", encoder {number}" if len(encoders) > 1 else "")
        columns.append((yield from _features_of(encoder, files, device, step)))
    return np.concatenate(columns, axis=1)


def model_logits(
    model: ModelFile, files: Sequence[tuple[str, Path]], device: str
) -> Generator[Progress | Notice, None, Floats]:
    """Uncalibrated."""
    features = yield from pooled_features(encoders_of(model), files, device)
    return head_logits(model.head(), features)


def head_logits(head: Head, features: Features) -> Floats:
    with torch.inference_mode():
        return np.asarray(head(torch.tensor(features)))


def _features_of(
    encoder: EncoderSource, files: Sequence[tuple[str, Path]], device: str, step: str
) -> Generator[Progress | Notice, None, Features]:
    yield Progress(step)
    notices: list[str] = []
    with closing(open_runner(encoder, device, notices.append)) as run:

        def pool(path: Path) -> bytes:
            field = field_for(read_bytes(path), encoder.preprocessing)
            return bytes(run(model_input(field, encoder.preprocessing)).mean(axis=(1, 2)))

        name = f"features-{encoder.key}"
        rows = yield from cached_map(name, step, pool, files, worker_count(device), parse=_parse)
    yield from map(Notice, notices)
    return np.stack(rows)


def _parse(row: bytes) -> Features:
    features = np.frombuffer(row, np.float32)
    if not (features.any() and np.isfinite(features).all()):
        raise ValueError("the encoder gave no features")
    return features
