from types import SimpleNamespace

import pytest
import torch

from fundusdesk.models.runners.gpu_module import GpuModule


@pytest.fixture
def card(monkeypatch):
    """A CUDA card that is really the processor. Its `fault` alters every batch's maps."""
    card = SimpleNamespace(fault=lambda maps: maps, replays=True)

    def capture(module, given):
        result = module._forward(given)

        def replay():
            if card.replays:
                result.copy_(module._forward(given))

        return SimpleNamespace(replay=replay), given, result

    def staying(move):
        return lambda self, *to, **how: self if to == ("cuda",) else move(self, *to, **how)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    for kind in (torch.Tensor, torch.nn.Module):
        monkeypatch.setattr(kind, "to", staying(kind.to))
    monkeypatch.setattr(torch.Tensor, "cpu", torch.Tensor.clone)
    monkeypatch.setattr(GpuModule, "_capture", capture)
    monkeypatch.setattr(GpuModule, "_forward", lambda self, batch: card.fault(self._module(batch)))
    return card
