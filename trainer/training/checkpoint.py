"""Where a training has got to: tensors and a little JSON in one file, replaced whole."""

from pathlib import Path

import safetensors.torch
from pydantic import BaseModel
from safetensors import safe_open

from fundusdesk.saving import save_bytes
from fundusdesk_trainer.evaluation.epoch import Epoch
from fundusdesk_trainer.training.learner import State


class Position(BaseModel):
    data_digest: str
    epochs: list[Epoch] = []
    steps: int = 0
    piece: int = 0

    @property
    def seconds(self) -> float:
        return sum(epoch.seconds for epoch in self.epochs)

    @property
    def since_best(self) -> int:
        losses = [epoch.val["loss"] for epoch in self.epochs]
        return len(losses) - 1 - losses.index(min(losses)) if losses else 0

    def plateaus(self, patience: int) -> int:
        """How often the validation loss has stood still for `patience` epochs."""
        best, waited, count = float("inf"), 0, 0
        for epoch in self.epochs:
            waited = 0 if epoch.val["loss"] < best else waited + 1
            best = min(best, epoch.val["loss"])
            if waited == patience:
                waited, count = 0, count + 1
        return count


def save_checkpoint(path: Path, state: State, position: Position) -> None:
    tensors = {name: value.detach().cpu().contiguous() for name, value in state.items()}
    save_bytes(path, safetensors.torch.save(tensors, {"position": position.model_dump_json()}))


def load_checkpoint(path: Path) -> tuple[State, Position]:
    with safe_open(path, "pt") as file:
        position = Position.model_validate_json(file.metadata()["position"])
    return safetensors.torch.load(path.read_bytes()), position  # unmapped, so it can be replaced
