"""An encoder on a GPU, checked against the CPU at each batch size before it is believed."""

import torch
from torch import Tensor

from fundusdesk.models.runners.encoders import EncoderSource
from fundusdesk.models.runners.gpu_probe import GPU_LOCK, probe_pictures, require_agreement

MAX_BATCH = 16


class GpuModule:
    """In channels-last layout; on CUDA also in half precision, and replayed as a graph."""

    def __init__(self, source: EncoderSource, device: str) -> None:
        self._device = device
        self._probes = probe_pictures(source.preprocessing.size)
        module = source.module()
        with torch.no_grad():
            self._wanted: Tensor = module(self._probes)
        with GPU_LOCK:
            self._module = module.to(device).to(memory_format=torch.channels_last)
        self._checked: set[int] = set()
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}

    @torch.inference_mode()
    def __call__(self, batch: Tensor) -> Tensor:
        """The caller holds GPU_LOCK until it has copied the result, which the next call reuses."""
        size = self._padded(len(batch))
        if size not in self._checked:  # each size has its own graph, and may have its own kernels
            places = torch.arange(size) % len(self._probes)
            require_agreement(self._run(self._probes[places]).cpu(), self._wanted[places])
            self._checked.add(size)
        return self._run(batch)

    def release(self) -> None:
        """Give the graphs' memory back."""
        with GPU_LOCK:
            self._graphs.clear()
            self._checked.clear()

    def _is_replayed(self, count: int) -> bool:
        return self._device == "cuda" and count <= MAX_BATCH  # launches matter in small batches

    def _padded(self, count: int) -> int:
        """A few graphs serve every batch size."""
        return 1 << (count - 1).bit_length() if self._is_replayed(count) else count

    def _run(self, batch: Tensor) -> Tensor:
        count, size = len(batch), self._padded(len(batch))
        if not self._is_replayed(count):
            return self._forward(batch.to(self._device))
        if size not in self._graphs:
            self._graphs[size] = self._capture(batch.new_zeros(size, *batch.shape[1:]))
        graph, given, result = self._graphs[size]
        given[:count].copy_(batch)
        graph.replay()
        return result[:count]

    def _forward(self, batch: Tensor) -> Tensor:
        if self._device != "cuda":
            return torch.as_tensor(self._module(batch))
        with torch.autocast("cuda", torch.float16, cache_enabled=False):
            return torch.as_tensor(self._module(batch)).float()

    def _capture(self, example: Tensor) -> tuple[torch.cuda.CUDAGraph, Tensor, Tensor]:
        given = example.to(self._device)
        graph = torch.cuda.CUDAGraph()
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(3):  # cuDNN must have chosen its kernels before a capture
                self._forward(given)
        torch.cuda.current_stream().wait_stream(side)
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            result = self._forward(given)
        return graph, given, result
