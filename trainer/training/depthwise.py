"""Quick gradients for depthwise convolutions on a processor.

oneDNN has no tuned kernel for the weights' gradient of a filter wider than three, nor for the
input's gradient of a strided one. Both can be put as convolutions for which it has.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.grad import conv2d_weight

_WIDEST_TUNED = 3


def quicken_depthwise(module: nn.Module) -> None:
    """Changes no result and no saved state."""
    for layer in module.modules():
        if type(layer) is not nn.Conv2d or layer.padding_mode != "zeros":
            continue
        side, stride = layer.kernel_size[0], layer.stride[0]
        depthwise = 1 < layer.groups == layer.in_channels == layer.out_channels
        shape = (layer.kernel_size, layer.stride, layer.padding, layer.dilation)
        usual = shape == ((side, side), (stride, stride), ((side - 1) / 2,) * 2, (1, 1))
        if depthwise and usual and (side > _WIDEST_TUNED or stride > 1):
            layer.forward = partial(_forward, layer)  # type: ignore[method-assign]


def _forward(layer: nn.Conv2d, images: Tensor) -> Tensor:
    kind = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else images.dtype
    bias = None if layer.bias is None else layer.bias.to(kind)
    result: Tensor = _Depthwise.apply(images.to(kind), layer.weight.to(kind), bias, layer.stride[0])
    return result


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, images: Tensor, weight: Tensor, bias: Tensor | None, stride: int
    ) -> Tensor:
        ctx.save_for_backward(images, weight)
        ctx.stride = stride
        return _convolve(images, weight, bias, stride)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        images, weight = ctx.saved_tensors
        for_images, for_weight, for_bias, _ = ctx.needs_input_grad
        return (
            _images_gradient(gradient, images, weight, ctx.stride) if for_images else None,
            _weight_gradient(gradient, images, weight.shape[-1], ctx.stride)
            if for_weight
            else None,
            gradient.sum(dim=(0, 2, 3)) if for_bias else None,
            None,
        )


def _convolve(images: Tensor, weight: Tensor, bias: Tensor | None, stride: int) -> Tensor:
    padding = weight.shape[-1] // 2
    return functional.conv2d(images, weight, bias, stride, padding, groups=len(weight))


def _images_gradient(gradient: Tensor, images: Tensor, weight: Tensor, stride: int) -> Tensor:
    spread = gradient
    if stride > 1:
        spread = torch.zeros_like(images)
        spread[..., ::stride, ::stride] = gradient
    return _convolve(spread, weight.flip(2, 3), None, 1)


def _weight_gradient(gradient: Tensor, images: Tensor, side: int, stride: int) -> Tensor:
    """A strip of the filter's columns at a time."""
    channels, half, strips = images.shape[1], side // 2, []
    span = (gradient.shape[-1] - 1) * stride
    padded = functional.pad(images, (half, half))
    for left in range(0, side, _WIDEST_TUNED):
        width = min(_WIDEST_TUNED, side - left)
        seen = padded[..., left : left + span + width]
        shape = (channels, 1, side, width)
        strips.append(conv2d_weight(seen, shape, gradient, stride, (half, 0), 1, channels))
    return torch.cat(strips, dim=3)
