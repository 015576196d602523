"""Fetch ImageNet weights from Hugging Face ahead of training, with progress."""

import io
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import timm
from huggingface_hub import hf_hub_download
from tqdm import tqdm

from fundusdesk.progress import Progress

_POLL_SECONDS = 0.3


def download_weights(name: str) -> Generator[Progress, None, None]:
    """Only fills the hub's cache. If it fails, so does loading the encoder, which says why."""
    source = timm.models.get_pretrained_cfg(name)
    if source is None or not source.hf_hub_id:
        return
    bars: list[Any] = []

    class Unseen(tqdm):  # type: ignore[misc]
        monitor_interval = 0  # no thread of its own

        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})
            bars.append(self)

    with ThreadPoolExecutor(1) as pool:
        download = pool.submit(
            hf_hub_download, source.hf_hub_id, "model.safetensors", tqdm_class=Unseen
        )
        while wait([download], _POLL_SECONDS).not_done:
            done, total = (bars[-1].n, bars[-1].total or 0) if bars else (0, 0)
            yield Progress(f"Downloading {name}, MB", int(done / 1e6), int(total / 1e6))
