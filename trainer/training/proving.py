"""Hold a GPU to the CPU before it trains: a faulty one would learn nonsense without an error."""

import copy
from collections.abc import Generator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from fundusdesk.errors import UserError, explain
from fundusdesk.models.network import Network
from fundusdesk.models.runners.gpu_probe import (
    GPU_LOCK,
    TOLERANCE,
    probe_pictures,
    require_agreement,
    takeover_notice,
)
from fundusdesk.progress import Notice
from fundusdesk_trainer.training.learner import FULL_PRECISION, mixed_precision
from fundusdesk_trainer.training.processes import TrainingProcesses
from fundusdesk_trainer.training.recipes import Recipe
from fundusdesk_trainer.training.replay import GRADIENT_TOLERANCE

_CPU = torch.device("cpu")
_TOLERANCES = {None: TOLERANCE, torch.float16: TOLERANCE, torch.bfloat16: 0.15}


def prove_device(
    networks: Sequence[tuple[Network, int]], recipe: Recipe, processes: TrainingProcesses
) -> Generator[Notice, None, tuple[Recipe, TrainingProcesses]]:
    """The precision and the device that can be trusted with `networks`, each at its size."""
    device = processes.device
    wanted = [_answers(network, size, _CPU, None) for network, size in networks]

    def failure(precision: torch.dtype | None) -> RuntimeError | None:
        try:
            for (network, size), (outputs, gradients) in zip(networks, wanted, strict=True):
                got = _answers(network, size, device, precision)
                require_agreement(got[0], outputs, _TOLERANCES[precision])
                require_agreement(got[1], gradients, GRADIENT_TOLERANCE)
        except RuntimeError as error:
            return error
        return None

    # Validation runs in full precision, whatever training does.
    error = failure(None)
    causes = processes.gather(error and explain(error))
    if any(causes) and processes.count > 1:
        cause = next(filter(None, causes))
        raise UserError(f"A GPU failed ({cause}). Leave it out, or use --device cpu.")
    if error:
        yield Notice(takeover_notice(error))
        return recipe, replace(processes, device=_CPU)
    precision = mixed_precision(device, recipe)
    if any(processes.gather(bool(precision and failure(precision)))):
        yield Notice(FULL_PRECISION)
        return recipe.model_copy(update={"mixed_precision": False}), processes
    return recipe, processes


def _answers(
    network: Network, size: int, device: torch.device, precision: torch.dtype | None
) -> tuple[Tensor, Tensor]:
    """A row of features and logits for each probe, and one row of all gradients."""
    pictures = probe_pictures(size).permute(0, 3, 1, 2) / 255
    with GPU_LOCK:
        twin = copy.deepcopy(network).eval().to(device).to(memory_format=torch.channels_last)
        with torch.autocast(device.type, precision, precision is not None):
            features = twin.features(pictures.to(device))
            outputs = torch.cat([features.float(), twin.head(features).float()], dim=1)
        outputs.sum().backward()
        gradients = [p.grad.flatten() for p in twin.parameters() if p.grad is not None]
        return outputs.detach().cpu(), torch.cat(gradients)[None].cpu()
