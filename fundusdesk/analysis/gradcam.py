"""Logits and Grad-CAM from one pass.

Every head reads globally pooled features, so the gradient at the last feature map is the head's
own: no backward pass goes through an encoder, and encoders can run on any engine.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from fundusdesk.models.probabilities import Floats
from fundusdesk.models.tangent import Tangent


def grad_cam(tangent: Tangent, feature_maps: Sequence[Floats]) -> tuple[Floats, Floats]:
    """For one photograph: logits, and outputs x height x width maps in logit units.

    A fusion's branches are added before any ReLU, so that each counts as it does in the result.
    """
    pooled = np.concatenate([maps.mean(axis=(1, 2)) for maps in feature_maps])
    gradients, offsets = tangent(pooled)
    ends = np.cumsum([len(maps) for maps in feature_maps[:-1]], dtype=int)
    branches = zip(np.split(gradients, ends, axis=1), feature_maps, strict=True)
    # Not a matrix product: BLAS would wake its own threads, which spin beside the workers.
    cams = [np.einsum("oc,chw->ohw", weights, maps) for weights, maps in branches]
    return np.einsum("oc,c->o", gradients, pooled) + offsets, _add_maps(cams)


def local_logits(logits: Floats, cams: Floats) -> Floats:
    """Shift each map so that its mean is its logit: zero then means even odds under any head."""
    return np.asarray(cams - cams.mean(axis=(1, 2), keepdims=True) + logits[:, None, None])


def _add_maps(stacks: Sequence[Floats]) -> Floats:
    """Sum stacks of maps on the finest of their grids."""
    grid = max(stack.shape[1:] for stack in stacks)
    resized = [
        stack if stack.shape[1:] == grid else [cv2.resize(one, grid[::-1]) for one in stack]
        for stack in stacks
    ]
    return np.asarray(np.sum(resized, axis=0))
