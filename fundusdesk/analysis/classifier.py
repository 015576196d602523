"""The stage that gives a model's probabilities and heat maps, from its encoders' feature maps."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from fundusdesk.analysis.gradcam import grad_cam, local_logits
from fundusdesk.analysis.preprocess import input_square
from fundusdesk.analysis.results import Scores
from fundusdesk.imaging.field import Field
from fundusdesk.imaging.overlay import HeatMap
from fundusdesk.models.card import GRADABLE, RIGHT_EYE
from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.probabilities import calibrated_logits, probabilities_of
from fundusdesk.models.runners.encoders import FeatureMap, encoders_of
from fundusdesk.models.tangent import tangent_of


class Classifier:
    def __init__(self, model: ModelFile, taken: Sequence[str]) -> None:
        """`taken` names the outputs that are wanted of it."""
        self.encoders = encoders_of(model)
        self._card, self._digest = model.card, model.digest
        self._columns = {name: self._card.output_names.index(name) for name in taken}
        self._tangent = tangent_of(model)
        self._thresholds = np.array([output.threshold or 0.5 for output in self._card.outputs])

    def read(
        self, field: Field, maps: Mapping[str, FeatureMap]
    ) -> tuple[Scores, dict[str, HeatMap]]:
        """`maps` are by encoder key."""
        logits, cams = grad_cam(self._tangent, [maps[e.key] for e in self.encoders])
        probabilities = probabilities_of(self._card, logits)
        if not math.isfinite(probabilities.sum()):
            raise ArithmeticError("the model's output is not a number")
        local = calibrated_logits(self._card, local_logits(logits, cams).transpose(1, 2, 0))
        # Most healthy eyes have some patch that looks wrong. It fades with the finding's odds.
        local *= np.minimum(probabilities / self._thresholds, 1) ** 2
        every = HeatMap.from_logits(
            np.moveaxis(local, 2, 0), input_square(field, self._card.preprocessing)
        )
        heat = {
            name: HeatMap(np.ascontiguousarray(every.levels[column]), every.square)
            for name, column in self._columns.items()
            if name not in (GRADABLE, RIGHT_EYE)
        }
        taken = {name: float(probabilities[column]) for name, column in self._columns.items()}
        return Scores(digest=self._digest, probabilities=taken), heat
