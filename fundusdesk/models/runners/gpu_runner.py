"""Encoders on a GPU: photographs from many threads are gathered into batches."""

import logging
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np
import torch
from torch import Tensor, nn

from fundusdesk.errors import explain
from fundusdesk.imaging.picture import Pixels
from fundusdesk.models.runners.cpu_runner import open_cpu_runner
from fundusdesk.models.runners.encoders import EncoderSource, FeatureMap, Runner

MAX_BATCH = 16

_log = logging.getLogger(__name__)
_capturing = threading.Lock()  # CUDA allows one graph capture at a time


class Accelerated:
    """A module in channels-last layout; on CUDA also in half precision and replayed as a graph."""

    def __init__(self, module: nn.Module, device: str) -> None:
        self._device = device
        self._module = module.to(device).to(memory_format=torch.channels_last)
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}

    @torch.inference_mode()
    def __call__(self, batch: Tensor) -> Tensor:
        """The result is valid until the next call."""
        count = len(batch)
        if self._device != "cuda" or count > MAX_BATCH:  # launches matter in small batches only
            return self._forward(batch.to(self._device))
        padded = 1 << (count - 1).bit_length()  # a few graphs serve every batch size
        if padded not in self._graphs:
            self._graphs[padded] = self._capture(batch.new_zeros(padded, *batch.shape[1:]))
        graph, given, result = self._graphs[padded]
        given[:count].copy_(batch)
        graph.replay()
        return result[:count]

    def release(self) -> None:
        self._graphs.clear()

    def _forward(self, batch: Tensor) -> Tensor:
        if self._device != "cuda":
            return torch.as_tensor(self._module(batch))
        with torch.autocast("cuda", torch.float16, cache_enabled=False):
            return torch.as_tensor(self._module(batch)).float()

    def _capture(self, example: Tensor) -> tuple[torch.cuda.CUDAGraph, Tensor, Tensor]:
        given = example.to(self._device)
        graph = torch.cuda.CUDAGraph()
        with _capturing:
            side = torch.cuda.Stream()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                for _ in range(3):  # cuDNN must have chosen its kernels before a capture
                    self._forward(given)
            torch.cuda.current_stream().wait_stream(side)
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                result = self._forward(given)
        return graph, given, result


class GpuRunner:
    """Falls back to smaller batches, then to the CPU, and loses no photograph on the way."""

    def __init__(self, source: EncoderSource, device: str, notify: Callable[[str], None]) -> None:
        self._source = source
        self._device = device
        self._notify = notify
        self._limit = MAX_BATCH
        self._module: Accelerated | None = None
        self._cpu: Runner | None = None
        self._waiting: queue.SimpleQueue[tuple[Pixels, Future[FeatureMap | None]] | None]
        self._waiting = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="gpu", daemon=True)
        self._thread.start()

    def __call__(self, pixels: Pixels) -> FeatureMap:
        if self._cpu is None:
            answer: Future[FeatureMap | None] = Future()
            self._waiting.put((pixels, answer))
            if (features := answer.result()) is not None:
                return features
        assert self._cpu is not None
        return self._cpu(pixels)

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while jobs := self._gather():
            try:
                results = self._run([pixels for pixels, _ in jobs])
            except Exception as error:  # the CPU failed too: no caller may be left waiting
                for _, answer in jobs:
                    answer.set_exception(error)
            else:
                for (_, answer), features in zip(jobs, results, strict=True):
                    answer.set_result(features)

    def _gather(self) -> list[tuple[Pixels, Future[FeatureMap | None]]]:
        jobs = []
        while (job := self._waiting.get()) is not None:
            jobs.append(job)
            if len(jobs) == self._limit or self._waiting.empty():
                break
        return jobs

    def _run(self, batch: list[Pixels]) -> list[FeatureMap | None]:
        """A map for each photograph, or None for those that are now the CPU's."""
        if self._cpu is not None:
            return [None] * len(batch)
        try:
            self._module = self._module or Accelerated(self._source.module(), self._device)
            features = self._module(torch.from_numpy(np.stack(batch))).cpu().numpy()
            if not np.isfinite(features).all():  # some older cards fail at half precision
                raise RuntimeError("its results were not numbers")
            return list(features)
        except RuntimeError as error:
            _log.exception("The GPU failed on a batch of %d", len(batch))
            if "out of memory" not in str(error) or len(batch) == 1:
                self._module = None
                self._cpu = open_cpu_runner(self._source)
                self._notify(f"The GPU failed ({explain(error)}). The processor has taken over.")
                return self._run(batch)
        half = len(batch) // 2
        self._limit = min(self._limit, half)
        if self._module is not None:
            self._module.release()
        self._notify(f"The GPU is short of memory. It now takes {self._limit} at a time.")
        return self._run(batch[:half]) + self._run(batch[half:])
