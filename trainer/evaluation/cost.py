"""What a model costs: parameters, size, and latency on the engine that screening uses."""

import statistics
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import torch
from pydantic import BaseModel

from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.runners.cpu_runner import open_cpu_runner
from fundusdesk.models.runners.devices import choose_device
from fundusdesk.models.runners.encoders import encoders_of
from fundusdesk.models.runners.gpu_module import GpuModule
from fundusdesk.models.runners.gpu_probe import GPU_LOCK, probe_pictures, takeover_notice
from fundusdesk.progress import Notice, Progress
from fundusdesk.workers import Device, map_ahead, worker_count

BATCH_SIZES = (1, 10, 100, 1000)

_REPEATS = 3
_LARGEST_PIECE = 250


class Cost(BaseModel):
    parameters: int
    megabytes: float
    device: str
    milliseconds: dict[int, float]
    """A photograph, by batch size: the median of three, after a warm-up, preprocessing aside."""


def measure_cost(
    model: ModelFile, device: Device, batch_sizes: Sequence[int] = BATCH_SIZES
) -> Generator[Progress | Notice, None, Cost]:
    chosen = choose_device(device)
    try:
        milliseconds = yield from _milliseconds(model, chosen, batch_sizes)
    except RuntimeError as error:
        if chosen == "cpu":
            raise
        yield Notice(takeover_notice(error))
        return (yield from measure_cost(model, "cpu", batch_sizes))
    return Cost(
        parameters=sum(parameter.numel() for parameter in model.network().parameters()),
        megabytes=len(model.standalone_bytes()) / 1e6,
        device=chosen,
        milliseconds=milliseconds,
    )


def _milliseconds(
    model: ModelFile, device: str, batch_sizes: Sequence[int]
) -> Generator[Progress, None, dict[int, float]]:
    milliseconds = {}
    with batch_runner(model, device) as run:
        for done, batch in enumerate(batch_sizes):
            run(min(batch, 10) if device == "cpu" else batch)
            seconds = []
            for _ in range(_REPEATS):
                yield Progress(f"Timing {model.card.name}", done, len(batch_sizes))
                started = time.perf_counter()
                run(batch)
                seconds.append(time.perf_counter() - started)
            milliseconds[batch] = 1000 * statistics.median(seconds) / batch
    return milliseconds


@contextmanager
def batch_runner(model: ModelFile, device: str) -> Iterator[Callable[[int], object]]:
    """A function that takes so many copies of a picture to logits, and waits for them."""
    picture = probe_pictures(model.card.preprocessing.size)[0]
    if device != "cpu":
        with closing(_GpuBatches(model, device, picture)) as batches:
            yield batches
        return
    head, pixels = model.head().requires_grad_(False), picture.numpy()
    with ExitStack() as stack:
        runners = [stack.enter_context(closing(open_cpu_runner(e))) for e in encoders_of(model)]

        def features(_: int) -> torch.Tensor:
            return torch.tensor(np.concatenate([run(pixels).mean(axis=(1, 2)) for run in runners]))

        yield lambda n: head(torch.stack(list(map_ahead(features, range(n), worker_count(device)))))


class _GpuBatches:
    """Runs a batch in pieces, which are halved until they fit the card."""

    def __init__(self, model: ModelFile, device: str, picture: torch.Tensor) -> None:
        self._modules = [GpuModule(source, device) for source in encoders_of(model)]
        self._piece = _LARGEST_PIECE
        with GPU_LOCK:
            self._head = model.head().to(device).requires_grad_(False)
            self._picture = picture.to(device)

    def __call__(self, count: int) -> None:
        with GPU_LOCK:
            while count:
                piece = min(self._piece, count)
                try:
                    self._run(piece)
                    count -= piece
                except RuntimeError as error:
                    if "out of memory" not in str(error) or piece == 1:
                        raise
                    self._piece = piece // 2
                    self.close()

    def close(self) -> None:
        for module in self._modules:
            module.release()

    def _run(self, count: int) -> None:
        batch = self._picture.expand(count, -1, -1, -1).contiguous()
        features = [module(batch).mean(dim=(2, 3)) for module in self._modules]
        self._head(torch.cat(features, dim=1)).cpu()
