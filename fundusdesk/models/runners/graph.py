"""From an encoder to the ONNX graph that suits this processor."""

import io
import logging
import threading
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
from onnx import numpy_helper

from fundusdesk.models.catalogue import BUNDLED_FOLDER
from fundusdesk.models.runners.encoders import EncoderSource
from fundusdesk.models.runners.graph_tuning import tune
from fundusdesk.models.runners.sessions import INPUT, checked_session, open_session, probe, stamp

_log = logging.getLogger(__name__)
_exporting = threading.Lock()  # torch's exporter keeps global state


def make_graph(source: EncoderSource) -> bytes:
    """Stamped with what the plain graph makes of the probe. The tuned one must do the same."""
    plain = _with_weights(source)
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "blocked.onnx")
        answer = stamp(probe(open_session(plain.SerializeToString(), save_as=path)))
        tuned = onnx.load_from_string(path.read_bytes())
    try:
        tune(tuned)
        onnx.helper.set_model_props(tuned, answer)
        checked_session(graph := tuned.SerializeToString())
    except Exception:  # ONNX Runtime's errors have no common base
        _log.exception("Encoder %s could not be tuned", source.key)
        onnx.helper.set_model_props(plain, answer)
        graph = plain.SerializeToString()
    return bytes(graph)


def weightless_graph_path(source: EncoderSource, folder: Path = BUNDLED_FOLDER) -> Path:
    """Bundled encoders come with theirs, which spares a first start timm and the export."""
    return folder / f"{source.design}.onnx"


def export_weightless_graph(source: EncoderSource) -> bytes:
    """The graph with an input in place of each weight, so that it serves any weights."""
    import torch

    graph, size = io.BytesIO(), source.preprocessing.size
    example = torch.zeros((1, size, size, 3), dtype=torch.uint8)
    module = source.module()
    # The tracing exporter is deprecated, but several times quicker and works in a frozen app.
    with _exporting, warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module,
            (example,),
            graph,  # type: ignore[arg-type]
            input_names=[INPUT],
            dynamo=False,
            export_params=False,
            do_constant_folding=False,
            keep_initializers_as_inputs=True,
        )
    return graph.getvalue()


def _with_weights(source: EncoderSource) -> onnx.ModelProto:
    bundled = weightless_graph_path(source)
    weightless = bundled.read_bytes() if bundled.exists() else export_weightless_graph(source)
    model, weights = onnx.load_from_string(weightless), source.weights()
    for place in model.graph.input[1:]:
        kind = onnx.helper.tensor_dtype_to_np_dtype(place.type.tensor_type.elem_type)
        values = weights[place.name.partition(".")[2]].astype(kind)
        model.graph.initializer.append(numpy_helper.from_array(values, place.name))
    del model.graph.input[1:]
    return model
