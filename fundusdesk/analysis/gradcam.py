"""Logits and Grad-CAM from one pass.

Every head reads globally pooled features, so the gradient at the last feature map is the head's
own: no backward pass goes through an encoder, and encoders can run on any engine.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from fundusdesk.models.head import Head


class GradCam:
    def __init__(self, head: Head, outputs: int) -> None:
        self._head = head
        self._outputs = outputs
        # A linear head has the same gradients for every photograph.
        self._fixed = self._tangent(torch.zeros(sum(head.widths))) if head.is_linear else None

    def __call__(self, feature_maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """For one photograph: logits, and outputs x height x width maps in logit units.

        A fusion's branches are added before any ReLU, so that each counts as it does in the result.
        """
        pooled = torch.cat([maps.mean(dim=(1, 2)) for maps in feature_maps])
        gradients, offsets = self._fixed or self._tangent(pooled)
        branches = zip(gradients.split(self._head.widths, dim=1), feature_maps, strict=True)
        cams = [torch.tensordot(weights, maps, dims=1) for weights, maps in branches]
        return gradients @ pooled + offsets, add_maps(cams)

    def _tangent(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        """The head as a linear layer that is exact at `pooled`: its weights and biases."""
        with torch.enable_grad():
            copies = pooled.repeat(self._outputs, 1).requires_grad_()  # one pass for all outputs
            logits = self._head(copies).diagonal()
            (gradients,) = torch.autograd.grad(logits.sum(), copies)
        return gradients, logits.detach() - gradients @ pooled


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
