"""Encoders on the CPU: one single-threaded ONNX Runtime call for each core."""

import logging
import os
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from fundusdesk.errors import UserError
from fundusdesk.folders import cache_folder
from fundusdesk.imaging.files import stamp_of
from fundusdesk.imaging.picture import Pixels
from fundusdesk.models.runners.encoders import EncoderSource, FeatureMap, Runner
from fundusdesk.models.runners.sessions import INPUT, checked_session
from fundusdesk.saving import save_bytes

_EXPORT_VERSION = 2  # raise it when the exported graph changes, so that caches are made anew
_EXPORTS_KEPT = 16

_log = logging.getLogger(__name__)
_in_use: WeakValueDictionary[tuple[Path, str], Runner] = WeakValueDictionary()


class OnnxRunner:
    def __init__(self, graph: bytes | Path) -> None:
        self._session = checked_session(graph)

    def __call__(self, pixels: Pixels) -> FeatureMap:
        return np.asarray(self._session.run(None, {INPUT: pixels[None]})[0][0])

    def close(self) -> None:
        """The session holds no threads."""


class EagerRunner:
    """Plain PyTorch, for the few encoders that cannot be exported."""

    def __init__(self, source: EncoderSource) -> None:
        from fundusdesk.models.torch_threads import use_one_thread

        use_one_thread()
        self._module = source.module()

    def __call__(self, pixels: Pixels) -> FeatureMap:
        import torch

        with torch.inference_mode():
            return np.asarray(self._module(torch.tensor(pixels[None]))[0])

    def close(self) -> None:
        """The module holds no threads."""


def open_cpu_runner(source: EncoderSource) -> Runner:
    """Its graph is made on first use, and kept. Screeners that are open at once share it."""
    cached = cache_folder() / "encoders" / f"{source.key}-{_EXPORT_VERSION}.onnx"
    runner = _in_use.get((cached, stamp_of(cached))) or _opened(source, cached)
    _in_use[cached, stamp_of(cached)] = runner
    return runner


def _opened(source: EncoderSource, cached: Path) -> Runner:
    try:
        return OnnxRunner(cached)
    except Exception:  # absent, damaged or another PC's; ONNX Runtime's errors have no common base
        _log.info("Making the graph of encoder %s", source.key)
    from fundusdesk.models.runners.graph import make_graph  # onnx is slow to import

    try:
        graph = make_graph(source)
        runner = OnnxRunner(graph)
    except UserError:
        raise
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
