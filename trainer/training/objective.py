"""The loss: known labels only, and teachers where there are any."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from fundusdesk.errors import UserError
from fundusdesk.models.card import GRADABLE, RIGHT_EYE, Card
from fundusdesk.models.model_file import ModelFile
from fundusdesk_trainer.training.augment import Augmented
from fundusdesk_trainer.training.recipes import Recipe


class Objective:
    """Targets are batch x layers x outputs: the labels, and then any opinions as logits."""

    def __init__(
        self, card: Card, recipe: Recipe, teachers: Sequence[ModelFile], device: torch.device
    ) -> None:
        self._exclusive = card.activation == "softmax"
        self._recipe = recipe
        names = card.output_names
        self._weights = torch.tensor(
            [recipe.output_weights.get(n, 1.0) for n in names], device=device
        )
        self._side = torch.tensor([name == RIGHT_EYE for name in names], device=device)
        self._quality = torch.tensor([name == GRADABLE for name in names], device=device)
        self._teachers = []
        for teacher in teachers:
            theirs = teacher.card.output_names
            if teacher.card.activation != card.activation or not set(names) <= set(theirs):
                raise UserError(
                    f"The teacher {teacher.card.name} must have the outputs {', '.join(names)}."
                )
            if (teacher.card.preprocessing.crop == "disc") != (recipe.crop == "disc"):
                raise UserError(
                    f"The teacher {teacher.card.name} must see what its pupil sees: "
                    "both the optic disc, or neither."
                )
            columns = [theirs.index(name) for name in names]
            self._teachers.append(
                (teacher.network().to(device), teacher.card.preprocessing.size, columns)
            )

    def __call__(self, logits: Tensor, targets: Tensor, shown: Augmented | None) -> Tensor:
        """`shown` is None where the inputs are cached features."""
        recipe = self._recipe
        labels = self._as_shown(targets[:, 0], shown)
        loss = self.of_labels(logits, labels, recipe.smoothing)
        if not recipe.teachers or shown is None:
            return loss
        if self._teachers:
            soft = self._spoil(self._soften(self._teachers_logits(shown.images)), shown)
        else:
            soft = self._as_shown(self._soften(targets[:, 1]), shown)
        lesson = self.of_labels(logits / recipe.temperature, soft)
        return recipe.label_weight * loss + recipe.teacher_weight * lesson

    def of_labels(self, logits: Tensor, targets: Tensor, smoothing: float = 0) -> Tensor:
        if self._exclusive:
            return functional.cross_entropy(
                logits, targets, self._weights, label_smoothing=smoothing
            )
        weights = ~targets.isnan() * self._weights
        smooth = targets.nan_to_num() * (1 - smoothing) + smoothing / 2
        losses = functional.binary_cross_entropy_with_logits(
            logits, smooth, weights, reduction="sum"
        )
        return losses / weights.sum().clamp(min=1e-6)

    def _soften(self, logits: Tensor) -> Tensor:
        cooled = logits / self._recipe.temperature
        return cooled.softmax(dim=1) if self._exclusive else cooled.sigmoid()

    def _as_shown(self, targets: Tensor, shown: Augmented | None) -> Tensor:
        if shown is None:
            return targets
        # A mirrored right eye is a left one.
        mirrored = torch.where(shown.mirrored[:, None] & self._side, 1 - targets, targets)
        return self._spoil(mirrored, shown)

    def _spoil(self, targets: Tensor, shown: Augmented) -> Tensor:
        """A damaged picture is ungradable, and nothing else can be told from it."""
        return torch.where(
            shown.damaged[:, None], torch.where(self._quality, 0, torch.nan), targets
        )

    @torch.no_grad()
    def _teachers_logits(self, images: Tensor) -> Tensor:
        """Their mean, on the very picture that the pupil sees."""
        opinions, images = [], images.contiguous(memory_format=torch.channels_last)
        for network, size, columns in self._teachers:
            fitted = images
            if size != images.shape[-1]:
                fitted = functional.interpolate(images, size, mode="bilinear", antialias=True)
            opinions.append(network(fitted)[:, columns].float())
        return torch.stack(opinions).mean(dim=0)
