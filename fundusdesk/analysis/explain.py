"""The grad-cam package's other methods, for one photograph at a time."""

import numpy as np
import pytorch_grad_cam
import torch
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

from fundusdesk.analysis.preprocess import field_for, input_square, model_input
from fundusdesk.imaging.overlay import HeatMap
from fundusdesk.models.model_file import ModelFile

_METHODS = {
    "Grad-CAM++": pytorch_grad_cam.GradCAMPlusPlus,
    "HiResCAM": pytorch_grad_cam.HiResCAM,
    "LayerCAM": pytorch_grad_cam.LayerCAM,
}


def explain_with(method: str, model: ModelFile, content: bytes, output: str, peak: int) -> HeatMap:
    """The package stretches every map to full strength, so it is scaled back to `peak`, the
    strongest level of the photograph's own Grad-CAM."""
    preprocessing = model.card.preprocessing
    field = field_for(content, preprocessing)
    image = torch.tensor(model_input(field, preprocessing)).permute(2, 0, 1)[None] / 255
    network = model.network()
    target = ClassifierOutputTarget(model.card.output_names.index(output))
    cam = _METHODS[method](network, list(network.encoders))
    try:  # not `with`: the package's __exit__ swallows errors
        stretched = cam(image, [target])[0]
    finally:
        cam.activations_and_grads.release()
    return HeatMap(
        (stretched[::4, ::4] * peak).astype(np.uint8), input_square(field, preprocessing)
    )
