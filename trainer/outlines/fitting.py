"""Train a network for a set time, and have it label pictures."""

import math
import time
from collections.abc import Callable, Generator

import torch
from torch import Tensor, nn
from torch.nn import functional

from fundusdesk.errors import UserError
from fundusdesk.progress import Notice, Progress
from fundusdesk_trainer.training.memory import reusing_memory

_RATE = 3e-3
_WARM_UP, _SETTLING = 0.05, 0.8


def fit(
    network: nn.Module, next_loss: Callable[[float], Tensor], seconds: float, title: str
) -> Generator[Progress | Notice]:
    """`next_loss` is told the share of the time that has gone."""
    weights = list(network.parameters())
    optimiser = torch.optim.AdamW(
        [
            {"params": [one for one in weights if one.ndim > 1], "weight_decay": 0.05},
            {"params": [one for one in weights if one.ndim == 1], "weight_decay": 0},
        ],
        betas=(0.9, 0.99),
        fused=True,
    )
    norms = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)]
    started, gone, steps = 0.0, 0.0, 0
    with reusing_memory():
        while gone < 1:
            for group in optimiser.param_groups:
                group["lr"] = _RATE * min(gone / _WARM_UP, (1 + math.cos(math.pi * gone)) / 2)
            for layer in norms:  # a few small batches would leave noisy statistics
                layer.momentum = 0.1 if gone < _SETTLING else 0.01
            network.train()
            optimiser.zero_grad()
            next_loss(gone).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 2)
            optimiser.step()
            started = started or time.monotonic()  # the first step loads the device's kernels
            gone, steps = (time.monotonic() - started) / seconds, steps + 1
            yield Progress(f"{title}, seconds", int(min(gone, 1) * seconds), int(seconds))
    network.eval()
    if not all(one.isfinite().all() for one in network.state_dict().values()):
        raise UserError(f"{title} failed: its weights are no longer numbers.")
    yield Notice(f"{title} took {steps:,} steps.")


def logits_of(network: nn.Module, images: Tensor, side: int | None = None) -> Tensor:
    """The network's maps, brought to `side` if that is given."""
    fast = images.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
    with torch.autocast("cuda", torch.bfloat16, enabled=fast):
        maps = network(images.contiguous(memory_format=torch.channels_last))
    return resized(maps.float().contiguous(), side or maps.shape[-1])


@torch.no_grad()
def opinion_of(network: nn.Module, images: Tensor, side: int) -> Tensor:
    """Probabilities for RGB bytes seen at `side` px, from them and from their mirror images."""
    network.eval()
    shown = resized(images / 255, side, "bicubic").clamp(0, 1)
    both = logits_of(network, shown) + logits_of(network, shown.flip(-1)).flip(-1)
    return resized(both / 2, images.shape[-1]).sigmoid()


def resized(planes: Tensor, side: int, mode: str = "bilinear") -> Tensor:
    if planes.shape[-1] == side:
        return planes
    return functional.interpolate(planes, (side, side), mode=mode)


def overlap_loss(logits: Tensor, truths: Tensor, known: Tensor, over: tuple[int, ...]) -> Tensor:
    """One less Dice, which a lesion of a few pixels moves and cross-entropy alone would not."""
    odds, truths = logits.sigmoid() * known, truths * known
    shared, sizes = (odds * truths).sum(over), (odds.square() + truths.square()).sum(over)
    return 1 - (2 * shared + 1) / (sizes + 1)
