"""A network with its optimiser: one step, one prediction, and its state as plain tensors."""

import copy
import math
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import get_ema_multi_avg_fn

from fundusdesk.errors import UserError, explain
from fundusdesk.models.card import GRADABLE, Card
from fundusdesk.models.network import Network
from fundusdesk_trainer.training.augment import augment
from fundusdesk_trainer.training.depthwise import quicken_depthwise
from fundusdesk_trainer.training.objective import Objective
from fundusdesk_trainer.training.processes import TrainingProcesses
from fundusdesk_trainer.training.recipes import Recipe
from fundusdesk_trainer.training.replay import Replay

State = dict[str, Tensor]

FULL_PRECISION = "Half precision failed on this GPU. Going on in full precision."

_SMALLEST_PIECE = 3  # pieces are even, so none then holds one photograph, which batch norm refuses
_CACHED_PIECE = 2  # photographs for each thread: more would not stay in the processor's cache


class Learner:
    def __init__(
        self,
        card: Card,
        network: Network,
        recipe: Recipe,
        objective: Objective,
        processes: TrainingProcesses,
    ) -> None:
        self._recipe = recipe
        self._processes = processes
        self._objective = objective
        self._augmentation = recipe.augment
        if GRADABLE not in card.output_names:
            self._augmentation = recipe.augment.model_copy(update={"damage_chance": 0})
        self.piece = recipe.batch_size
        """How much of a batch fits in memory at once. Gradients add up over the pieces."""
        self.module: nn.Module = network.head if recipe.cached_features else network
        self.module.to(processes.device).to(memory_format=torch.channels_last)
        self.judged = copy.deepcopy(self.module) if recipe.average else self.module
        """The weights that are validated and kept: the moving average, where there is one."""
        if processes.device.type == "cpu":
            quicken_depthwise(self.module)
            if recipe.fixed_statistics:  # batch norm then has no need of the whole batch
                self.piece = min(self.piece, _CACHED_PIECE * torch.get_num_threads())
        self._shared: nn.Module = self.module
        if processes.count > 1:  # some timm encoders hold layers that come after their feature map
            self._shared = DistributedDataParallel(self.module, find_unused_parameters=True)
        kind = torch.optim.AdamW if recipe.optimiser == "adamw" else torch.optim.Adam
        self._optimiser = kind(
            list(self._groups(card, network)), fused=processes.device.type != "mps"
        )
        self.precision = mixed_precision(processes.device, recipe)
        self._scaler = torch.GradScaler(
            processes.device.type, enabled=self.precision is torch.float16
        )
        self.notices: list[str] = []
        """What it had to give up, for whoever steps it to tell and clear."""
        self._replay = None
        if self._can_replay():
            self._replay = Replay(self.module, self._backward_whole)

    def step(
        self, inputs: NDArray[np.generic], targets: NDArray[np.float32], rate: float, number: int
    ) -> Tensor:
        """Gives the loss. `rate` is a share of the peak rate; `number` counts steps from zero."""
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak"] * rate
        loss = self._replayed_gradients(inputs, targets)
        if loss is None:
            loss = self._sound_gradients(inputs, targets)
        if self._recipe.clip:
            self._scaler.unscale_(self._optimiser)
            nn.utils.clip_grad_norm_(self.module.parameters(), self._recipe.clip)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        if self._recipe.average:
            self._follow(min(self._recipe.average, (1 + number) / (10 + number)))
        return loss

    def gradients(
        self, inputs: NDArray[np.generic], targets: NDArray[np.float32], alone: bool = False
    ) -> Tensor:
        """Halves the pieces until they fit. Among several processes that can be done only `alone`,
        beforehand: the others would be left waiting in the middle of a step."""
        while True:
            self._optimiser.zero_grad()
            try:
                return self._backward(inputs, targets, self.module if alone else self._shared)
            except (RuntimeError, MemoryError) as error:
                if not _is_out_of_memory(error):
                    raise
                if self.piece <= _SMALLEST_PIECE or (self._processes.count > 1 and not alone):
                    raise UserError(
                        "There is not enough memory. Use a smaller size or model."
                    ) from error
                self.piece = max(_SMALLEST_PIECE, min(self.piece, len(inputs)) // 2)
                self.notices.append(
                    f"Memory ran short. Going on with {self.piece} photographs at a time."
                )

    @torch.no_grad()
    def predict(self, inputs: NDArray[np.generic], rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """In full precision, as screening will run it."""
        self.judged.eval()
        size = 4096 if self._recipe.cached_features else self.piece
        pieces = np.array_split(rows, max(1, math.ceil(len(rows) / size)))
        logits = [self.judged(self._scaled(self._on_device(inputs[piece]))) for piece in pieces]
        return np.asarray(torch.cat(logits).cpu())

    def state(self) -> State:
        state = {f"module.{name}": value for name, value in self.module.state_dict().items()}
        if self.judged is not self.module:
            state |= {f"judged.{name}": value for name, value in self.judged.state_dict().items()}
        for index, moments in self._optimiser.state_dict()["state"].items():
            state |= {f"optimiser.{index}.{name}": value for name, value in moments.items()}
        return state

    def restore(self, state: State) -> None:
        self.module.load_state_dict(part_of(state, "module."))
        if self.judged is not self.module:
            self.judged.load_state_dict(part_of(state, "judged."))
        parameters = [p for group in self._optimiser.param_groups for p in group["params"]]
        for index, parameter in enumerate(parameters):
            for name, value in part_of(state, f"optimiser.{index}.").items():
                # The fused step reads moments in their parameter's memory layout.
                moment = (
                    value.to(parameter.device)
                    if name == "step"
                    else torch.empty_like(parameter).copy_(value)
                )
                self._optimiser.state[parameter][name] = moment

    def _can_replay(self) -> bool:
        return (
            self._recipe.cuda_graphs
            and self._processes.device.type == "cuda"
            and self._processes.count == 1
            and not self._scaler.is_enabled()  # each of its steps is looked at before it is taken
            and not self._augmentation.picks_pictures
        )

    def _replayed_gradients(
        self, inputs: NDArray[np.generic], targets: NDArray[np.float32]
    ) -> Tensor | None:
        if self._replay and len(inputs) <= self.piece:
            try:
                return self._replay(inputs, targets)
            except RuntimeError as error:
                self._replay = None
                self.notices.append(f"Going on without CUDA graphs ({explain(error)}).")
        return None

    def _sound_gradients(self, inputs: NDArray[np.generic], targets: NDArray[np.float32]) -> Tensor:
        """The scaler skips a step that overflows. Where no scale helps it would skip them all,
        so float16 is given up."""
        if not self._scaler.is_enabled():
            return self.gradients(inputs, targets)
        statistics = [buffer.clone() for buffer in self.module.buffers()]
        loss = self.gradients(inputs, targets)
        if all(self._processes.gather(math.isfinite(loss) and self._scaler.get_scale() >= 1)):
            return loss
        for buffer, before in zip(self.module.buffers(), statistics, strict=True):
            buffer.copy_(before)
        self.precision, self._scaler = None, torch.GradScaler(enabled=False)
        self.notices.append(FULL_PRECISION)
        return self.gradients(inputs, targets)

    def _backward(
        self, inputs: NDArray[np.generic], targets: NDArray[np.float32], module: nn.Module
    ) -> Tensor:
        self._start_learning()
        pieces = np.array_split(np.arange(len(inputs)), math.ceil(len(inputs) / self.piece))
        total = torch.zeros((), device=self._processes.device)
        for piece in pieces:
            held: AbstractContextManager[object] = nullcontext()
            if isinstance(module, DistributedDataParallel) and piece is not pieces[-1]:
                held = module.no_sync()
            with held:
                given, wanted = self._on_device(inputs[piece]), self._on_device(targets[piece])
                total += self._backward_piece(given, wanted, module, len(piece) / len(inputs))
        return total

    def _backward_whole(self, given: Tensor, wanted: Tensor) -> Tensor:
        self._start_learning()
        return self._backward_piece(given, wanted, self.module, 1)

    def _backward_piece(
        self, given: Tensor, wanted: Tensor, module: nn.Module, share: float
    ) -> Tensor:
        given, shown = self._scaled(given), None
        if not self._recipe.cached_features:
            shown = augment(given, self._augmentation)
            given = shown.images.contiguous(memory_format=torch.channels_last)
        half = self.precision is not None
        with torch.autocast(self._processes.device.type, self.precision, half, cache_enabled=False):
            loss = self._objective(module(given).float(), wanted, shown) * share
        self._scaler.scale(loss).backward()
        return loss.detach()

    def _start_learning(self) -> None:
        self.module.train()
        for layer in self.module.modules():
            if isinstance(layer, nn.BatchNorm2d) and (
                self._recipe.fixed_statistics or not layer.weight.requires_grad
            ):
                layer.eval()  # a frozen layer keeps its statistics too

    def _on_device(self, values: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(values).to(self._processes.device)

    def _scaled(self, given: Tensor) -> Tensor:
        if self._recipe.cached_features:
            return given
        return given.permute(0, 3, 1, 2).float().div_(255)

    @torch.no_grad()
    def _follow(self, decay: float) -> None:
        pairs = zip(
            self.judged.state_dict().values(), self.module.state_dict().values(), strict=True
        )
        averages, currents = zip(
            *(pair for pair in pairs if pair[0].is_floating_point()), strict=True
        )
        get_ema_multi_avg_fn(decay)(averages, currents, None)

    def _groups(self, card: Card, network: Network) -> Iterator[dict[str, object]]:
        recipe = self._recipe
        parts: list[tuple[str, nn.Module]] = [("", network.head)]
        if not recipe.cached_features:
            parts += zip(card.architecture.encoders, network.encoders, strict=True)
        for name, part in parts:
            rates = (rate for start, rate in recipe.encoder_rates.items() if name.startswith(start))
            peak = next(rates, recipe.learning_rate)
            for is_matrix in (True, False):
                own = [
                    p for p in part.parameters() if p.requires_grad and (p.ndim > 1) == is_matrix
                ]
                decayed = is_matrix or recipe.optimiser == "adam"  # the papers decay everything
                if own:
                    yield {
                        "params": own,
                        "peak": peak,
                        "weight_decay": recipe.weight_decay * decayed,
                    }


def part_of(state: State, prefix: str) -> State:
    return {name.removeprefix(prefix): v for name, v in state.items() if name.startswith(prefix)}


def mixed_precision(device: torch.device, recipe: Recipe) -> torch.dtype | None:
    if not recipe.mixed_precision or recipe.cached_features:
        return None
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float16
    # Without its own instructions, a processor is slower in bfloat16. The torch of the Linux
    # installer comes from conda-forge, and may be too old to say.
    capabilities: Mapping[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return torch.bfloat16 if device.type == "cpu" and capabilities.get("avx512_bf16") else None


def _is_out_of_memory(error: Exception) -> bool:
    phrases = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, MemoryError) or any(phrase in str(error) for phrase in phrases)
