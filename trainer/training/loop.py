"""The epochs: sampling, the schedule, early stopping, logs and checkpoints."""

import hashlib
import math
import time
from collections import Counter
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.tensorboard import SummaryWriter

from fundusdesk.errors import UserError
from fundusdesk.models.card import Card
from fundusdesk.progress import Notice, Progress
from fundusdesk_trainer.data.copies import Indices
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.data.splits import Splits
from fundusdesk_trainer.evaluation.epoch import Epoch
from fundusdesk_trainer.evaluation.metrics import measure
from fundusdesk_trainer.evaluation.predictions import Predictions
from fundusdesk_trainer.training.checkpoint import Position, load_checkpoint, save_checkpoint
from fundusdesk_trainer.training.learner import Learner, State, part_of
from fundusdesk_trainer.training.memory import reusing_memory
from fundusdesk_trainer.training.processes import TrainingProcesses
from fundusdesk_trainer.training.recipes import Recipe

CHECKPOINT = "checkpoint.safetensors"

Event = Progress | Notice | Epoch


@dataclass
class Loop:
    card: Card
    learner: Learner
    recipe: Recipe
    processes: TrainingProcesses
    dataset: Dataset
    splits: Splits
    inputs: NDArray[np.generic]
    """A row of pixels or of features for each photograph."""
    targets: NDArray[np.float32]
    """As the objective takes them."""
    seed: int

    def run(self, folder: Path) -> Generator[Event, None, list[Epoch]]:
        """Goes on from the checkpoint in `folder`, and ends on the kept epoch's weights."""
        learner, recipe = self.learner, self.recipe
        position, best = self._resume(folder / CHECKPOINT)
        if position.epochs:
            yield Notice(f"Going on after epoch {len(position.epochs)}.")
        val = self.dataset.select(self.splits == "val")
        odds = self._sampling_odds()
        with ExitStack() as stack:
            stack.enter_context(reusing_memory())
            logs = None
            if not self.processes.rank:
                first = len(position.epochs) + 1
                logs = stack.enter_context(
                    SummaryWriter(str(folder / "tensorboard"), purge_step=first)
                )
            while not self._is_over(position):
                started = time.monotonic()
                train_loss = yield from self._train_epoch(position, odds, started)
                figures = self._validate(val, train_loss)
                seconds = self.processes.gather(time.monotonic() - started)[0]
                epoch = Epoch(
                    number=len(position.epochs) + 1,
                    seconds=seconds,
                    train_loss=train_loss,
                    val=figures,
                )
                position.epochs.append(epoch)
                position.piece = learner.piece
                if not position.since_best or recipe.keep == "last":
                    best = {
                        name: v.cpu().clone() for name, v in learner.judged.state_dict().items()
                    }
                if logs:
                    kept = {f"best.{name}": value for name, value in best.items()}
                    save_checkpoint(folder / CHECKPOINT, learner.state() | kept, position)
                    logs.add_scalar("train/loss", train_loss, epoch.number)
                    for name, value in figures.items():
                        logs.add_scalar(f"val/{name}", value, epoch.number)
                yield epoch
        if position.since_best >= recipe.patience:
            yield Notice(f"Stopped early: no better in {recipe.patience} epochs.")
        learner.module.load_state_dict(best)
        learner.judged.load_state_dict(best)
        return position.epochs

    def logits(self, split: str) -> NDArray[np.float32]:
        rows = np.array_split(np.flatnonzero(self.splits == split), self.processes.count)[
            self.processes.rank
        ]
        own = self.learner.predict(self.inputs, rows) if len(rows) else None
        parts = [part for part in self.processes.gather(own) if part is not None]
        return np.concatenate(parts) if parts else np.empty((0, len(self.card.outputs)), np.float32)

    def _resume(self, path: Path) -> tuple[Position, State]:
        ids = [known_as for known_as, _ in self.dataset.files]
        labelled = f"{ids} {self.splits.tolist()}".encode() + self.dataset.labels.targets.tobytes()
        position = Position(data_digest=hashlib.sha256(labelled).hexdigest())
        if len(set(self.processes.gather(path.exists()))) > 1:
            raise UserError(
                "To resume on several machines, the run's folder must be shared by all."
            )
        if not path.exists():
            return position, {}
        state, saved = load_checkpoint(path)
        if saved.data_digest != position.data_digest:
            raise UserError(
                "The photographs or labels have changed since this run began. Start a new one."
            )
        self.learner.restore(state)
        self.learner.piece = saved.piece
        return saved, part_of(state, "best.")

    def _is_over(self, position: Position) -> bool:
        recipe, done = self.recipe, len(position.epochs)
        # No epoch is begun that would end mostly past the budget.
        late = (
            recipe.minutes and done and position.seconds * (1 + 0.5 / done) >= recipe.minutes * 60
        )
        return bool(late) or done >= recipe.epochs or position.since_best >= recipe.patience

    def _sampling_odds(self) -> NDArray[np.floating]:
        train = self.dataset.select(self.splits == "train")
        strata = list(zip(train.sources.tolist(), train.labels.names(), strict=True))
        counts = Counter(strata)
        odds = np.array([counts[stratum] for stratum in strata], float) ** -self.recipe.balance
        return np.asarray(odds / odds.sum())

    def _batches(self, epoch: int, odds: NDArray[np.floating]) -> list[Indices]:
        """This process's share. All get as many, and as large, so that none is left waiting."""
        rows = np.flatnonzero(self.splits == "train")
        random = np.random.default_rng([self.seed, epoch])
        order = (
            random.choice(rows, len(rows), p=odds)
            if self.recipe.balance
            else random.permutation(rows)
        )
        each = max(2, math.ceil(len(order) / self.processes.count))
        own = np.resize(order, (self.processes.count, each))[self.processes.rank]
        return np.array_split(own, min(each // 2, math.ceil(each / self.recipe.batch_size)))

    def _train_epoch(
        self, position: Position, odds: NDArray[np.floating], started: float
    ) -> Generator[Event, None, float]:
        learner, targets, epoch = self.learner, self.targets, len(position.epochs)
        batches = self._batches(epoch, odds)
        if self.processes.count > 1:
            learner.gradients(self.inputs[batches[0]], targets[batches[0]], alone=True)
            learner.piece = min(self.processes.gather(learner.piece))
        torch.manual_seed(self.seed * 1_000_003 + epoch * 1009 + self.processes.rank)
        losses = []
        for done, rows in enumerate(batches, 1):
            rate = self._rate(position, len(batches), time.monotonic() - started)
            losses.append(learner.step(self.inputs[rows], targets[rows], rate, position.steps))
            position.steps += 1
            while learner.notices:
                yield Notice(learner.notices.pop(0))
            if not self.recipe.cached_features:
                yield Progress(
                    f"Epoch {epoch + 1} of at most {self.recipe.epochs}", done, len(batches)
                )
        return float(np.mean(self.processes.gather(float(torch.stack(losses).mean()))))

    def _rate(self, position: Position, steps_per_epoch: int, seconds_in_epoch: float) -> float:
        recipe = self.recipe
        total = steps_per_epoch * recipe.epochs
        rate = min(1.0, (position.steps + 1) / max(1, min(recipe.warm_up_steps, total // 10)))
        if recipe.schedule == "plateau":
            return rate * 0.1 ** position.plateaus(recipe.plateau_epochs)
        if recipe.schedule == "constant":
            return rate
        done = position.steps / total
        if recipe.minutes:  # by the leader's clock, or the processes' weights would drift apart
            seconds = position.seconds + self.processes.gather(seconds_in_epoch)[0]
            done = min(1, max(done, seconds / (recipe.minutes * 60)))
        return rate * (1 + math.cos(math.pi * done)) / 2

    def _validate(self, val: Dataset, train_loss: float) -> dict[str, float]:
        logits = self.logits("val")
        if not (math.isfinite(train_loss) and np.isfinite(logits).all()):
            raise UserError("The training diverged. Try a lower learning_rate.")
        metrics = measure(Predictions.from_logits(self.card, logits, val), in_full=False)
        return {
            "loss": metrics.loss,
            "accuracy": metrics.accuracy.value if metrics.accuracy else 0.0,
            **{name: metrics.macro(name) for name in ("precision", "recall", "f1")},
            "auroc": 0.5 if metrics.auroc is None else metrics.auroc,
        }
