"""What a model costs: parameters, size, and latency on the engine that screening uses."""

import logging
import statistics
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import torch
from pydantic import BaseModel

from fundusdesk.imaging.picture import Pixels
from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.runners.devices import choose_device, open_runner
from fundusdesk.models.runners.encoders import encoders_of
from fundusdesk.models.runners.gpu_runner import Accelerated
from fundusdesk.progress import Progress
from fundusdesk.workers import Device, map_ahead, worker_count

BATCH_SIZES = (1, 10, 100, 1000)

_REPEATS = 3
_GPU_PIECE = 250  # a thousand 448 px pictures at once would not fit a small card

_log = logging.getLogger(__name__)


class Cost(BaseModel):
    parameters: int
    megabytes: float
    device: str
    milliseconds: dict[int, float]
    """A photograph, by batch size: the median of three, after a warm-up, preprocessing aside."""


def measure_cost(
    model: ModelFile, device: Device, batch_sizes: Sequence[int] = BATCH_SIZES
) -> Generator[Progress, None, Cost]:
    chosen, size = choose_device(device), model.card.preprocessing.size
    pixels = np.random.default_rng(0).integers(0, 255, (size, size, 3), np.uint8)
    milliseconds = {}
    with batch_runner(model, chosen, pixels) as run:
        for done, batch in enumerate(batch_sizes):
            run(min(batch, 10) if chosen == "cpu" else batch)
            seconds = []
            for _ in range(_REPEATS):
                yield Progress(f"Timing {model.card.name}", done, len(batch_sizes))
                started = time.perf_counter()
                run(batch)
                seconds.append(time.perf_counter() - started)
            milliseconds[batch] = 1000 * statistics.median(seconds) / batch
    return Cost(
        parameters=sum(parameter.numel() for parameter in model.network().parameters()),
        megabytes=model.path.stat().st_size / 1e6,
        device=chosen,
        milliseconds=milliseconds,
    )


@contextmanager
def batch_runner(
    model: ModelFile, device: str, pixels: Pixels
) -> Iterator[Callable[[int], object]]:
    """A function that takes so many copies of a picture to logits, and waits for them."""
    head = model.head().to(device).requires_grad_(False)
    if device != "cpu":
        modules = [Accelerated(source.module(), device) for source in encoders_of(model)]
        on_device = torch.tensor(pixels, device=device)

        def run_on_gpu(count: int) -> None:
            for start in range(0, count, _GPU_PIECE):
                batch = on_device.expand(min(_GPU_PIECE, count - start), -1, -1, -1).contiguous()
                head(torch.cat([module(batch).mean(dim=(2, 3)) for module in modules], dim=1)).cpu()

        yield run_on_gpu
        return
    with ExitStack() as stack:
        runners = [
            stack.enter_context(closing(open_runner(source, device, _log.warning)))
            for source in encoders_of(model)
        ]

        def features(_: int) -> torch.Tensor:
            return torch.tensor(np.concatenate([run(pixels).mean(axis=(1, 2)) for run in runners]))

        yield lambda n: head(torch.stack(list(map_ahead(features, range(n), worker_count(device)))))
