"""ONNX Runtime sessions that prove themselves before they see a photograph."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime import InferenceSession

from fundusdesk.models.probabilities import Floats

INPUT = "pixels"

_STAMP = "fundusdesk.probe"
_TOLERANCE = 1e-3  # of the largest feature; rounding differs between processors by far less

onnxruntime.disable_telemetry_events()
# A thread runs one network at a time, so all can work in the same memory.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    None,
)


def open_session(graph: bytes | Path, save_as: Path | None = None) -> InferenceSession:
    """On one thread. `save_as` receives the graph as ONNX Runtime has arranged it.

    A session holds on to a graph that it is given as bytes, beside its own copy.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # one block for a whole run is no quicker, and is not shared
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.log_severity_level = 4
    options.optimized_model_filepath = str(save_as or "")
    return InferenceSession(graph, options, ["CPUExecutionProvider"])


def probe(session: InferenceSession) -> Floats:
    """The pooled features of a fixed pattern."""
    _, height, width, _ = session.get_inputs()[0].shape
    rows, columns, channels = np.ogrid[:height, :width, :3]
    pattern = (rows * columns // 97 % 64 + 140 - 55 * channels).astype(np.uint8)
    return np.asarray(session.run(None, {INPUT: pattern[None]})[0][0].mean(axis=(1, 2)))


def stamp(features: Floats) -> dict[str, str]:
    """Metadata for a graph that must give these features for the probe."""
    return {_STAMP: json.dumps(features.tolist())}


def checked_session(graph: bytes | Path) -> InferenceSession:
    """Refuses a graph that is damaged, or was tuned for another processor or ONNX Runtime."""
    session = open_session(graph)
    wanted = np.array(json.loads(session.get_modelmeta().custom_metadata_map[_STAMP]))
    if not np.allclose(probe(session), wanted, rtol=0, atol=_TOLERANCE * np.abs(wanted).max()):
        raise ValueError("the graph does not give the features that it is stamped with")
    return session
