"""Record a step's forward and backward pass as a CUDA graph, and replay it.

At the papers' batch sizes, Python launches kernels more slowly than a large card runs them.
"""

import gc
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fundusdesk.models.runners.gpu_probe import GPU_LOCK, require_agreement

GRADIENT_TOLERANCE = 0.75
"""Only its direction matters. bfloat16 moves ResNet50's by 0.45; zeros or noise, by 1 or more."""


@dataclass(frozen=True)
class _Recording:
    graph: torch.cuda.CUDAGraph
    batch: list[Tensor]
    loss: Tensor
    gradients: list[Tensor | None]


class Replay:
    """Keeps a recording for each size of batch. Any failure is a RuntimeError."""

    def __init__(self, module: nn.Module, backward: Callable[[Tensor, Tensor], Tensor]) -> None:
        """`backward` takes inputs and targets on the card, and gives the detached loss."""
        self._module, self._backward = module, backward
        self._parameters = list(module.parameters())
        self._recordings: dict[int, _Recording] = {}
        self._stream = torch.cuda.Stream()
        self._pool = torch.cuda.graph_pool_handle()
        self._last_step = torch.cuda.Event()

    def __call__(self, inputs: NDArray[np.generic], targets: NDArray[np.float32]) -> Tensor:
        """Sets every gradient, and gives the loss without waiting for it."""
        batch = [torch.from_numpy(inputs), torch.from_numpy(targets)]
        if len(inputs) not in self._recordings:
            with GPU_LOCK:
                self._recordings[len(inputs)] = self._proven([part.cuda() for part in batch])
        recording = self._recordings[len(inputs)]
        for place, part in zip(recording.batch, batch, strict=True):
            place.copy_(part.pin_memory(), non_blocking=True)
        recording.graph.replay()
        for parameter, gradient in zip(self._parameters, recording.gradients, strict=True):
            parameter.grad = gradient
        # One step ahead keeps the card busy. More would only pile up batches.
        self._last_step.synchronize()
        self._last_step.record()
        return recording.loss.clone()

    def _proven(self, batch: list[Tensor]) -> _Recording:
        """A recording whose gradients are those of the plain step, on the same random draws."""
        with self._leaving_no_trace():
            self._step(batch)
            wanted = _joined([parameter.grad for parameter in self._parameters])
        if torch.cuda.mem_get_info()[0] < torch.cuda.max_memory_allocated():
            raise RuntimeError("a graph would leave too little memory")
        with self._leaving_no_trace(), _refusing_to_wait():
            self._step(batch)
        recording = self._record(batch)
        with self._leaving_no_trace():
            recording.graph.replay()
            require_agreement(_joined(recording.gradients), wanted, GRADIENT_TOLERANCE)
        return recording

    def _step(self, batch: list[Tensor]) -> Tensor:
        self._module.zero_grad()
        return self._backward(*batch)

    def _record(self, batch: list[Tensor]) -> _Recording:
        gc.collect()  # freeing an earlier run's graph during the capture would break it
        graph = torch.cuda.CUDAGraph()
        generator = torch.cuda.default_generators[torch.cuda.current_device()]
        spare = generator.clone_state()
        self._module.zero_grad()
        try:
            with (
                torch.cuda.stream(self._stream),
                torch.cuda.graph(graph, self._pool, self._stream, "thread_local"),
            ):
                loss = self._backward(*batch)
        except RuntimeError:
            generator.graphsafe_set_state(spare)  # a broken capture leaves its own unusable
            raise
        return _Recording(graph, batch, loss, [parameter.grad for parameter in self._parameters])

    @contextmanager
    def _leaving_no_trace(self) -> Iterator[None]:
        """On the recording's stream. Batch norm's statistics and the random state are put back."""
        statistics = [buffer.clone() for buffer in self._module.buffers()]
        random = torch.cuda.get_rng_state()
        torch.cuda.synchronize()
        try:
            with torch.cuda.stream(self._stream):
                yield
        finally:
            torch.cuda.synchronize()
            torch.cuda.set_rng_state(random)
            for buffer, before in zip(self._module.buffers(), statistics, strict=True):
                buffer.copy_(before)


@contextmanager
def _refusing_to_wait() -> Iterator[None]:
    """Reading a value back would break a capture. Found beforehand, it is a harmless error."""
    with warnings.catch_warnings(action="ignore"):  # that the mode is a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


def _joined(gradients: list[Tensor | None]) -> Tensor:
    return torch.cat([one.flatten() for one in gradients if one is not None])[None].cpu()
