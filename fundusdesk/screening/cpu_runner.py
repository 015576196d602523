"""Encoders on the CPU: one single-threaded ONNX Runtime call for each core."""

import io
import logging
import os
import threading
import warnings

import numpy as np
import onnxruntime
import torch

from fundusdesk.errors import UserError
from fundusdesk.folders import cache_folder
from fundusdesk.imaging.picture import Pixels
from fundusdesk.saving import save_bytes
from fundusdesk.screening.encoders import EncoderSource, FeatureMap, Runner

_EXPORT_VERSION = 1  # raise it when the exported graph changes, so that caches are made anew
_EXPORTS_KEPT = 16

_log = logging.getLogger(__name__)
_exporting = threading.Lock()  # torch's exporter keeps global state

onnxruntime.disable_telemetry_events()


class OnnxRunner:
    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, pixels: Pixels) -> FeatureMap:
        return np.asarray(self._session.run(None, {"pixels": pixels[None]})[0][0])

    def close(self) -> None:
        """The session holds no threads."""


class EagerRunner:
    """Plain PyTorch, for the few encoders that cannot be exported."""

    def __init__(self, source: EncoderSource) -> None:
        self._module = source.module()

    def __call__(self, pixels: Pixels) -> FeatureMap:
        with torch.inference_mode():
            return np.asarray(self._module(torch.tensor(pixels[None]))[0])

    def close(self) -> None:
        """The module holds no threads."""


def open_cpu_runner(source: EncoderSource) -> Runner:
    """Export the encoder on first use; after that neither it nor timm is loaded in PyTorch."""
    cached = cache_folder() / "encoders" / f"{source.key}-{_EXPORT_VERSION}.onnx"
    try:
        return OnnxRunner(cached.read_bytes())
    except Exception:  # absent or damaged; ONNX Runtime's errors have no common base
        _log.info("Exporting encoder %s", source.key)
    module = source.module()
    try:
        graph = _export(module, source.preprocessing.size)
        runner = OnnxRunner(graph)
    except Exception:
        _log.exception("Encoder %s runs in PyTorch: it could not be exported", source.key)
        return EagerRunner(source)
    try:
        save_bytes(cached, graph)
        for old in sorted(cached.parent.glob("*.onnx"), key=os.path.getmtime)[:-_EXPORTS_KEPT]:
            old.unlink()
    except (UserError, OSError):
        _log.exception("The exported encoder was not kept")
    return runner


def _export(module: torch.nn.Module, size: int) -> bytes:
    graph = io.BytesIO()
    example = torch.zeros((1, size, size, 3), dtype=torch.uint8)
    # The tracing exporter is deprecated, but several times quicker and works in a frozen app.
    with _exporting, warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(module, (example,), graph, input_names=["pixels"], dynamo=False)  # type: ignore[arg-type]
    return graph.getvalue()
