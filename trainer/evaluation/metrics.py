"""Every figure that is reported of a set of predictions."""

import numpy as np
from pydantic import BaseModel
from sklearn.metrics import roc_curve

from fundusdesk.models.card import Figure, title_of
from fundusdesk.models.probabilities import Floats
from fundusdesk_trainer.data.vocabulary import GRADE_CLASSES
from fundusdesk_trainer.evaluation.predictions import Predictions
from fundusdesk_trainer.evaluation.statistics import (
    Estimate,
    Weighted,
    bootstrap,
    proportion,
    reliability,
    weighted_auroc,
)

_ROC_POINTS = 120


class ClassMetrics(BaseModel):
    photographs: int
    precision: float
    recall: float
    f1: float


class OutputMetrics(BaseModel):
    photographs: int
    positives: int
    auroc: Estimate | None
    sensitivity: Estimate | None
    specificity: Estimate | None
    """Both at the model's own threshold."""
    accuracy: Estimate | None
    """At even odds."""
    calibration_error: float
    reliability: list[tuple[float, float, int]]
    roc: list[tuple[float, float]]


class Metrics(BaseModel):
    photographs: int
    loss: float
    accuracy: Estimate | None
    kappa: Estimate | None
    """Quadratic, for DR grades."""
    classes: dict[str, ClassMetrics]
    confusion: list[list[int]]
    """True classes down, predicted ones across."""
    outputs: dict[str, OutputMetrics]
    sources: dict[str, "Metrics"] = {}

    @property
    def main_output(self) -> str | None:
        """The one whose AUROC stands for the model. Classes have none."""
        if set(self.classes) == set(self.outputs):
            return None
        graded = tuple(self.classes) == GRADE_CLASSES and "referable" in self.outputs
        return "referable" if graded else next(iter(self.outputs), None)

    @property
    def auroc(self) -> float | None:
        """Of the main output, or the mean over classes."""
        names = [self.main_output] if self.main_output else self.outputs
        values = [found.value for name in names if (found := self.outputs[name].auroc)]
        return float(np.mean(values)) if values else None

    def task(self) -> str:
        """What accuracy, F1 and kappa are of, and on how many photographs."""
        names = list(self.classes)
        if tuple(names) == GRADE_CLASSES:
            what = "DR grade"
        elif self.main_output:
            what = f"{title_of(names[1])} or not"
        else:
            what = " or ".join(title_of(name) for name in names if self.classes[name].photographs)
        return f"{what}, on {sum(c.photographs for c in self.classes.values()):,} photographs"

    def summary(self) -> str:
        figures = [f"{self.photographs:,} photographs"]
        if self.accuracy:
            figures.append(f"accuracy {self.accuracy.text('.1%')}")
        if self.kappa:
            figures.append(f"kappa {self.kappa.text()}")
        if self.auroc is not None:
            figures.append(f"{title_of(self.main_output or 'mean')} AUROC {self.auroc:.3f}")
        return ", ".join(figures)

    def output_table(self) -> tuple[list[str], list[list[str]]]:
        header = [
            "output",
            "with it",
            "of",
            "AUROC",
            "sensitivity",
            "specificity",
            "calibration error",
        ]
        return header, [
            [
                *(title_of(name), str(output.positives), str(output.photographs)),
                output.auroc.text() if output.auroc else "",
                *(e.text(".1%") if e else "" for e in (output.sensitivity, output.specificity)),
                f"{output.calibration_error:.3f}",
            ]
            for name, output in self.outputs.items()
        ]

    def class_table(self) -> tuple[list[str], list[list[str]]]:
        return ["class", "photographs", "precision", "recall", "F1"], [
            [
                title_of(name),
                str(c.photographs),
                *(f"{v:.1%}" for v in (c.precision, c.recall, c.f1)),
            ]
            for name, c in self.classes.items()
        ]

    def macro(self, figure: str) -> float:
        present = [getattr(c, figure) for c in self.classes.values() if c.photographs]
        return float(np.mean(present)) if present else 0.0


def measure(predictions: Predictions, in_full: bool = True) -> Metrics:
    """`in_full` adds the bootstrap intervals and the figures of each source."""
    metrics = _measure(predictions, in_full)
    sources = predictions.dataset.sources
    if in_full and len(set(sources)) > 1:
        for source in sorted(set(sources.tolist())):
            metrics.sources[source] = _measure(predictions.select(sources == source), True)
    return metrics


def card_figures(metrics: Metrics, data: str) -> list[Figure]:
    """The figures that a model's card keeps."""
    graded = "DR grade, " if metrics.kappa else ""
    estimates = {f"{graded}accuracy": metrics.accuracy, f"{graded}quadratic kappa": metrics.kappa}
    for name, output in metrics.outputs.items():
        estimates[f"{title_of(name)}, AUROC"] = output.auroc
        if output.auroc:
            estimates[f"{title_of(name)}, sensitivity"] = output.sensitivity
            estimates[f"{title_of(name)}, specificity"] = output.specificity
        if name == "dr" and metrics.kappa:
            estimates["DR or not, accuracy"] = output.accuracy
        if name == metrics.main_output:
            estimates[f"{title_of(name)}, calibration error"] = Estimate(
                value=output.calibration_error
            )
    figures = [as_figure(name, found, data) for name, found in estimates.items() if found]
    for source, theirs in metrics.sources.items():
        figures += card_figures(theirs, f"{data}: {source}")
    return figures


def as_figure(name: str, estimate: Estimate, data: str) -> Figure:
    rounded = {part: value and round(value, 4) for part, value in estimate}
    return Figure(name=name, data=data, **rounded)


def _measure(predictions: Predictions, intervals: bool) -> Metrics:
    groups = predictions.dataset.groups

    def estimate(statistic: Weighted) -> Estimate | None:
        if intervals:
            return bootstrap(statistic, groups)
        value = statistic(np.ones(len(groups)))
        return None if np.isnan(value) else Estimate(value=value)

    names, truth, predicted = predictions.as_classes()
    known = truth >= 0
    cells = truth[known] * len(names) + predicted[known]

    def confusion(weights: Floats) -> Floats:
        counts = np.bincount(cells, weights[known], len(names) ** 2)
        return counts.reshape(len(names), -1).astype(float)

    matrix = confusion(np.ones(len(truth)))
    graded = tuple(names) == GRADE_CLASSES
    outputs = {}
    for name in predictions.outputs:
        probabilities, targets = predictions.column(name)
        if not np.isnan(targets).all():
            outputs[name] = _output(
                predictions, name, estimate(weighted_auroc(probabilities, targets))
            )
    return Metrics(
        photographs=len(truth),
        loss=_loss(predictions),
        accuracy=proportion((truth == predicted)[known]),
        kappa=estimate(lambda weights: _quadratic_kappa(confusion(weights))) if graded else None,
        classes={name: _class(matrix, index) for index, name in enumerate(names)},
        confusion=matrix.astype(int).tolist(),
        outputs=outputs,
    )


def _class(matrix: Floats, index: int) -> ClassMetrics:
    hits, actual, called = matrix[index, index], matrix[index].sum(), matrix[:, index].sum()
    return ClassMetrics(
        photographs=int(actual),
        precision=hits / max(called, 1),
        recall=hits / max(actual, 1),
        f1=2 * hits / max(actual + called, 1),
    )


def _output(predictions: Predictions, name: str, auroc: Estimate | None) -> OutputMetrics:
    probabilities, targets = predictions.column(name)
    known = ~np.isnan(targets)
    flagged = predictions.flagged(name)[known]
    probabilities, targets = probabilities[known], targets[known]
    bins = reliability(probabilities, targets)
    curve = np.column_stack(roc_curve(targets, probabilities)[:2]) if auroc else np.empty((0, 2))
    kept = np.unique(np.linspace(0, len(curve) - 1, min(len(curve), _ROC_POINTS)).astype(int))
    return OutputMetrics(
        photographs=len(targets),
        positives=int(targets.sum()),
        auroc=auroc,
        sensitivity=proportion(flagged[targets == 1]),
        specificity=proportion(~flagged[targets == 0]),
        accuracy=proportion((probabilities >= 0.5) == targets),
        calibration_error=sum(abs(said - seen) * n for said, seen, n in bins) / len(targets),
        reliability=bins,
        roc=curve[kept].round(4).tolist(),
    )


def photograph_losses(predictions: Predictions) -> Floats:
    """Cross-entropy for each photograph and output; zero where the label is unknown."""
    probabilities, targets = predictions.probabilities.clip(1e-7, 1 - 1e-7), predictions.targets
    losses = -targets * np.log(probabilities)
    if not predictions.are_classes:
        losses -= (1 - targets) * np.log1p(-probabilities)
    return np.asarray(np.nan_to_num(losses))


def _loss(predictions: Predictions) -> float:
    known = ~np.isnan(predictions.targets)
    terms = known.any(axis=1).sum() if predictions.are_classes else known.sum()
    return float(photograph_losses(predictions).sum() / max(int(terms), 1))


def _quadratic_kappa(matrix: Floats) -> float:
    """Written out because the bootstrap needs it of a weighted matrix, hundreds of times."""
    grades = np.arange(len(matrix))
    penalty = (grades[:, None] - grades) ** 2
    by_chance = (penalty * np.outer(matrix.sum(axis=1), matrix.sum(axis=0))).sum()
    return float(1 - (penalty * matrix).sum() * matrix.sum() / by_chance) if by_chance else np.nan
