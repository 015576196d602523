"""Plots, drawn on a figure that the caller owns: the window's, or a report's."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fundusdesk.models.card import GRADABLE, RIGHT_EYE, title_of

if TYPE_CHECKING:
    from fundusdesk_trainer.evaluation.comparison import Comparison
    from fundusdesk_trainer.evaluation.epoch import Epoch
    from fundusdesk_trainer.evaluation.metrics import Metrics

_COLOURS = 10  # in matplotlib's cycle

matplotlib.rcParams.update(
    {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 9}
)


def draw_curves(figure: Figure, epochs: Sequence["Epoch"]) -> None:
    loss, rest = figure.subplots(1, 2)
    numbers = [epoch.number for epoch in epochs]
    loss.plot(numbers, [epoch.train_loss for epoch in epochs], marker=".", label="training")
    loss.plot(numbers, [epoch.val["loss"] for epoch in epochs], marker=".", label="validation")
    for name in ("auroc", "accuracy", "precision", "recall", "f1"):
        label = name.upper() if name in ("auroc", "f1") else name
        rest.plot(numbers, [epoch.val[name] for epoch in epochs], marker=".", label=label)
    for axes, title in ((loss, "Loss"), (rest, "On validation photographs")):
        axes.set(title=title, xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3)


def draw_metrics(figure: Figure, metrics: "Metrics") -> None:
    confusion, roc, calibration = figure.subplots(1, 3)
    _draw_confusion(confusion, metrics)
    for name, output in metrics.outputs.items():
        if output.auroc and name not in (GRADABLE, RIGHT_EYE):
            roc.plot(*np.transpose(output.roc), label=f"{title_of(name)} {output.auroc.value:.3f}")
            said, seen, _ = np.transpose(output.reliability)
            calibration.plot(said, seen, marker=".")
    for axes in (roc, calibration):
        axes.plot([0, 1], [0, 1], color="grey", linewidth=0.5)
    roc.set(title="ROC", xlabel="1 - specificity", ylabel="sensitivity")
    if len(roc.lines) > 1:
        roc.legend(frameon=False, fontsize=7)
    calibration.set(
        title="Calibration", xlabel="probability given", ylabel="share with the disease"
    )


def draw_tradeoff(figure: Figure, comparison: "Comparison") -> None:
    axes = figure.subplots()
    batch = 0
    for number, row in enumerate(comparison.rows):
        accuracy, deviation = row.figure("accuracy")
        if accuracy is not None and row.cost and row.cost.milliseconds:
            batch, latency = max(row.cost.milliseconds.items())
            name = f"{row.model} {row.setting}".strip()
            marker = "osD^"[number // _COLOURS % 4]
            axes.errorbar(latency, accuracy, deviation, marker=marker, capsize=3, label=name)
    axes.set(title="Accuracy against latency", xlabel=f"ms a photograph, at batch {batch}")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.margins(0.2)
    if batch:  # beside their points, the names would overlap
        columns = 1 + (len(comparison.rows) - 1) // _COLOURS
        axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5), ncols=columns)


def _draw_confusion(axes: Axes, metrics: "Metrics") -> None:
    counts = np.array(metrics.confusion)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    names = [title_of(name) for name in metrics.classes]
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(title="Confusion", xlabel="model", ylabel="label")
    for (row, column), count in np.ndenumerate(counts if len(names) <= 12 else []):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=colour, fontsize=8)
