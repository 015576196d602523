"""Logits and Grad-CAM from one pass.

Every head reads globally pooled features, so the gradient at the last feature map is the head's
own: no backward pass goes through an encoder, and encoders can run on any engine.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


def logits_and_cams(
    head: nn.Module, outputs: int, feature_maps: Sequence[Tensor]
) -> tuple[Tensor, Tensor]:
    """For one photograph: logits, and outputs x height x width maps in logit units.

    A fusion's branches are added before any ReLU, so that each counts as it does in the result.
    """
    pooled = torch.cat([maps.mean(dim=(1, 2)) for maps in feature_maps])
    with torch.enable_grad():
        copies = pooled.repeat(outputs, 1).requires_grad_()  # one backward pass for all outputs
        logits = head(copies).diagonal()
        (gradients,) = torch.autograd.grad(logits.sum(), copies)
    weights = gradients.split([len(maps) for maps in feature_maps], dim=1)
    cams = [torch.tensordot(w, maps, dims=1) for w, maps in zip(weights, feature_maps, strict=True)]
    return logits.detach(), add_maps(cams)


def add_maps(maps: Sequence[Tensor]) -> Tensor:
    """Sum stacks of maps on the finest of their grids."""
    grid = max(stack.shape[1:] for stack in maps)
    resized = [
        stack
        if stack.shape[1:] == grid
        else functional.interpolate(stack[None], grid, mode="bilinear")[0]
        for stack in maps
    ]
    return torch.stack(resized).sum(dim=0)


def local_logits(logits: Tensor, cams: Tensor) -> Tensor:
    """Shift each map so that its mean is its logit: zero then means even odds under any head."""
    return cams - cams.mean(dim=(1, 2), keepdim=True) + logits[:, None, None]
