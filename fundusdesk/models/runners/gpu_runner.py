"""Encoders on a GPU: photographs from many threads are gathered into batches."""

import logging
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from weakref import WeakValueDictionary

import numpy as np
import torch

from fundusdesk.imaging.picture import Pixels
from fundusdesk.models.runners.cpu_runner import open_cpu_runner
from fundusdesk.models.runners.encoders import EncoderSource, FeatureMap, Runner
from fundusdesk.models.runners.gpu_module import MAX_BATCH, GpuModule
from fundusdesk.models.runners.gpu_probe import GPU_LOCK, WrongNumbersError, takeover_notice

_log = logging.getLogger(__name__)
# Runners that report to one listener give a GPU up together, with one notice.
_failures: WeakValueDictionary[Callable[[str], None], threading.Event] = WeakValueDictionary()


class GpuRunner:
    """Falls back to smaller batches, then to the CPU, and loses no photograph on the way."""

    def __init__(self, source: EncoderSource, device: str, notify: Callable[[str], None]) -> None:
        self._source = source
        self._device = device
        self._notify = notify
        self._limit = MAX_BATCH
        self._failed = _failures.setdefault(notify, threading.Event())
        self._module: GpuModule | None = None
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
        self._release()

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
        with GPU_LOCK:
            while not self._failed.is_set():
                try:
                    return [*self._on_gpu(batch)]
                except RuntimeError as error:
                    _log.exception("The GPU failed on a batch of %d", len(batch))
                    self._give_way(error, min(len(batch), self._limit))
        self._release()
        self._cpu = self._cpu or open_cpu_runner(self._source)
        return [None] * len(batch)

    def _on_gpu(self, batch: list[Pixels]) -> Iterator[FeatureMap]:
        self._module = self._module or GpuModule(self._source, self._device)
        for piece in torch.from_numpy(np.stack(batch)).split(self._limit):
            features = self._module(piece).cpu().numpy()
            if not (np.isfinite(features).all() and features.any()):  # it has failed since
                raise WrongNumbersError
            yield from features

    def _give_way(self, error: RuntimeError, tried: int) -> None:
        if "out of memory" in str(error) and tried > 1:
            self._limit = tried // 2
            self._notify(f"The GPU is short of memory. It now takes {self._limit} at a time.")
            if self._module:
                self._module.release()
        else:
            self._failed.set()
            self._notify(takeover_notice(error))

    def _release(self) -> None:
        with GPU_LOCK:  # freeing a graph is work on the GPU too
            self._module = None
