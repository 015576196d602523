"""A head as one linear layer, which is all that screening needs of it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fundusdesk.models.fusion import Fusion
from fundusdesk.models.model_file import HEAD_PREFIX, ModelFile
from fundusdesk.models.probabilities import Floats


class Linear(NamedTuple):
    weight: Floats
    """Outputs x features."""
    bias: Floats


type Tangent = Callable[[Floats], Linear]
"""From pooled features to the layer that has a head's logits and gradients there."""


def tangent_of(model: ModelFile) -> Tangent:
    """Only a head with hidden layers needs torch, and no bundled model has one."""
    if model.card.architecture.head == "linear":
        layer = linear_head(model)
        return lambda _: layer
    import torch

    from fundusdesk.models.torch_threads import use_one_thread

    use_one_thread()
    head, outputs = model.head().requires_grad_(False), len(model.card.outputs)

    def tangent(pooled: Floats) -> Linear:
        with torch.enable_grad():
            copies = torch.tensor(pooled).repeat(outputs, 1).requires_grad_()  # one pass for all
            logits = head(copies).diagonal()
            weight = torch.autograd.grad(logits.sum(), copies)[0].numpy()
        return Linear(weight, logits.detach().numpy() - weight @ pooled)

    return tangent


def linear_head(model: ModelFile) -> Linear:
    """Of a model whose head is `linear`."""
    fusion, tensors = Fusion(model.card.architecture), model.tensors(HEAD_PREFIX)
    outputs, width = len(model.card.outputs), fusion.spans[-1].stop

    def layer(name: str, span: slice) -> Floats:
        """Over all features, with its bias as one more column."""
        weight, bias = tensors.get(f"{name}.1.weight"), tensors.get(f"{name}.1.bias")
        whole = np.zeros((outputs, width + 1), np.float32)
        if (np.shape(weight), np.shape(bias)) != (whole[:, span].shape, (outputs,)):  # type: ignore[arg-type]
            raise model.misfit()
        whole[:, span], whole[:, -1] = weight, bias
        return whole

    joined = fusion.join(
        layer("joint", slice(width)) if fusion.has_joint else None,
        [layer(f"members.{i}", span) for i, span in enumerate(fusion.spans) if fusion.has_members],
    )
    return Linear(np.ascontiguousarray(joined[:, :-1]), joined[:, -1].copy())
