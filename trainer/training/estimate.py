"""About how long a run will take on this PC, from timing its encoders for a moment."""

import time
from contextlib import suppress

import torch

from fundusdesk.models.network import Encoder
from fundusdesk.models.runners.devices import choose_device
from fundusdesk.models.runners.gpu_probe import GPU_LOCK
from fundusdesk.workers import Device, core_count
from fundusdesk_trainer.architectures import encoder_names
from fundusdesk_trainer.training.depthwise import quicken_depthwise
from fundusdesk_trainer.training.learner import mixed_precision
from fundusdesk_trainer.training.recipes import Recipe

_FIXED_SECONDS = 20  # starting, auditing, measuring and the report
_ENGINE_SHARE = 0.65  # of PyTorch's time, which the screening engine takes on a processor


def estimate_seconds(arch: str, recipe: Recipe, photographs: int, device: Device = "auto") -> float:
    """If no epoch is saved by stopping early."""
    if (chosen := choose_device(device)) != "cpu":
        with GPU_LOCK, suppress(RuntimeError):  # the run too would fall back to the processor
            return _seconds_on(torch.device(chosen), arch, recipe, photographs)
    return _seconds_on(torch.device("cpu"), arch, recipe, photographs)


def _seconds_on(device: torch.device, arch: str, recipe: Recipe, photographs: int) -> float:
    on_cpu, learning = device.type == "cpu", not recipe.cached_features
    images = torch.rand(2 if on_cpu else 8, 3, recipe.size, recipe.size, device=device)
    images = images.contiguous(memory_format=torch.channels_last)
    precision = mixed_precision(device, recipe)
    each = 0.0
    for name in encoder_names(arch):
        encoder = Encoder(name, recipe.size).to(device).train(learning)
        if on_cpu:
            quicken_depthwise(encoder)
        for _ in range(2):  # the first pass only warms up
            started = time.perf_counter()
            with (
                torch.set_grad_enabled(learning),
                torch.autocast(device.type, precision, bool(precision)),
            ):
                result = encoder(images).float().mean()
            if learning:
                result.backward()
            result.item()
        each += (time.perf_counter() - started) / len(images)
    if on_cpu:
        each *= torch.get_num_threads() / core_count() * (1 if learning else _ENGINE_SHARE)
    passes = recipe.epochs * (recipe.shares[0] + recipe.val_share / 2) if learning else 1
    budget = 60 * recipe.minutes if recipe.minutes and learning else float("inf")
    return _FIXED_SECONDS + min(budget, each * photographs * passes)
