"""A model's worst mistakes, each with the heat map that shows what misled it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fundusdesk.analysis.batch import Screened, screen_files
from fundusdesk.analysis.screener import Screener
from fundusdesk.imaging.files import ImageFile
from fundusdesk.imaging.overlay import draw_overlay, heat_layers
from fundusdesk.imaging.picture import Picture
from fundusdesk.imaging.reading import encode_jpeg
from fundusdesk.models.card import GRADABLE, RIGHT_EYE, title_of
from fundusdesk.models.model_file import ModelFile
from fundusdesk_trainer.evaluation.metrics import photograph_losses
from fundusdesk_trainer.evaluation.predictions import Predictions

_SHOWN = 12
_SIDE = 320


@dataclass(frozen=True)
class Mistake:
    path: Path
    caption: str
    jpeg: bytes


def worst_mistakes(model: ModelFile, predictions: Predictions) -> list[Mistake]:
    outputs, targets = predictions.outputs, predictions.targets
    flagged = np.column_stack([predictions.flagged(name) for name in outputs])
    diseases = np.array([name not in (GRADABLE, RIGHT_EYE) for name in outputs])
    losses = photograph_losses(predictions) * (flagged != targets) * diseases
    wanted: dict[Path, tuple[str, str]] = {}
    for row in np.argsort(-losses.max(axis=1))[: min(_SHOWN, losses.any(axis=1).sum())]:
        wrong = int(losses[row].argmax())
        shown = int(predictions.probabilities[row].argmax()) if predictions.are_classes else wrong
        truth = f"{'' if targets[row, wrong] else 'not '}{title_of(outputs[wrong])}"
        said = f"{title_of(outputs[shown])} {predictions.probabilities[row, shown]:.0%}"
        wanted[predictions.dataset.samples[row].path] = (
            outputs[shown],
            f"Label: {truth}. Model: {said}.",
        )

    drawn: dict[Path, Mistake] = {}

    def draw(screened: Screened, picture: Picture) -> None:
        path = screened.file.path
        output, caption = wanted[path]
        layers = heat_layers(screened.analysis.heat.get(output))
        overlay = draw_overlay(picture.pixels, layers, _SIDE)
        drawn[path] = Mistake(path, caption, encode_jpeg(overlay))

    if wanted:
        with Screener(model, "cpu") as screener:
            list(screen_files(screener, [ImageFile(path, path.parent) for path in wanted], [draw]))
    return [drawn[path] for path in wanted if path in drawn]
