"""What a model said of each test photograph, beside the truth."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fundusdesk.analysis.rules import Rules
from fundusdesk.analysis.verdict import grade_of
from fundusdesk.models.card import DR_LEVELS, Card
from fundusdesk.models.probabilities import Floats, probabilities_of
from fundusdesk.tables import Cell, write_table
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.data.vocabulary import GRADE_CLASSES


@dataclass(frozen=True)
class Predictions:
    dataset: Dataset
    rules: Rules
    probabilities: Floats
    """Photographs x `outputs`."""
    outputs: list[str]
    """Those that both the model and the labels have."""

    @classmethod
    def from_logits(cls, card: Card, logits: Floats, dataset: Dataset) -> "Predictions":
        return cls(dataset, Rules.of(card), probabilities_of(card, logits), card.output_names)

    @property
    def targets(self) -> Floats:
        labels = self.dataset.labels
        return labels.targets[:, [labels.outputs.index(name) for name in self.outputs]]

    @property
    def are_classes(self) -> bool:
        return self.dataset.labels.kind == "classes" and bool(self.rules.classes)

    @property
    def are_grades(self) -> bool:
        """Where they are neither grades nor classes, the task is the first output."""
        return self.dataset.labels.graded and set(DR_LEVELS) <= set(self.outputs)

    def column(self, output: str) -> tuple[Floats, Floats]:
        """Probabilities and targets."""
        index = self.outputs.index(output)
        return self.probabilities[:, index], self.targets[:, index]

    def flagged(self, output: str) -> NDArray[np.bool_]:
        """As screening would decide."""
        index = self.outputs.index(output)
        if self.are_classes:
            return np.asarray(self.probabilities.argmax(axis=1) == index)
        return np.asarray(self.probabilities[:, index] >= self.rules.threshold(output))

    def as_classes(self) -> tuple[list[str], NDArray[np.intp], NDArray[np.intp]]:
        """Class names, with each photograph's true class (-1 if unknown) and predicted one."""
        targets = self.targets
        if self.are_classes:
            truth = np.where((targets == 1).any(axis=1), targets.argmax(axis=1), -1)
            return self.outputs, truth, self.probabilities.argmax(axis=1)
        if self.are_grades:
            levels = targets[:, [self.outputs.index(name) for name in DR_LEVELS]].sum(axis=1)
            rows = (dict(zip(self.outputs, row, strict=True)) for row in self.probabilities)
            grades = np.array([grade_of(row, self.rules) for row in rows], np.intp)
            return list(GRADE_CLASSES), np.nan_to_num(levels, nan=-1).astype(np.intp), grades
        name = self.outputs[0]
        truth = np.nan_to_num(targets[:, 0], nan=-1).astype(np.intp)
        return [f"no_{name}", name], truth, (self.probabilities[:, 0] >= 0.5).astype(np.intp)

    def select(self, chosen: NDArray[np.bool_]) -> "Predictions":
        kept = self.probabilities[chosen]
        return replace(self, dataset=self.dataset.select(chosen), probabilities=kept)

    def save(self, path: Path) -> None:
        header = ["file", "source", *(f"{p}_{o}" for p in ("p", "true") for o in self.outputs)]

        def rows() -> Iterator[list[Cell]]:
            values = zip(self.dataset.samples, self.probabilities, self.targets, strict=True)
            for sample, probabilities, targets in values:
                truths = [None if np.isnan(target) else int(target) for target in targets]
                yield [sample.path, sample.source, *probabilities.tolist(), *truths]

        write_table(path, header, rows())
