"""A model, ready to screen photographs from any number of threads."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor

from fundusdesk.analysis import quality
from fundusdesk.analysis.gradcam import GradCam, local_logits
from fundusdesk.analysis.outcome import Judge, Outcome
from fundusdesk.analysis.preprocess import input_square, model_input
from fundusdesk.analysis.verdict import Result, Rules, Verdict, decide
from fundusdesk.imaging.field import Field
from fundusdesk.imaging.identity import fingerprint
from fundusdesk.imaging.measures import measure
from fundusdesk.imaging.overlay import HeatMap
from fundusdesk.models.card import DR_LEVELS, GRADABLE, RIGHT_EYE, Card
from fundusdesk.models.catalogue import DEFAULT_MODEL, find_model
from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.probabilities import calibrated_logits, probabilities_of
from fundusdesk.models.runners.encoders import (
    EncoderSource,
    choose_device,
    encoders_of,
    open_runner,
)
from fundusdesk.workers import Device

_log = logging.getLogger(__name__)


class _Reader:
    """One model's head, and the names of the outputs that are taken from it."""

    def __init__(self, model: ModelFile, taken: list[str]) -> None:
        self.card = model.card
        self.encoders = encoders_of(model)
        self.taken = taken
        self._grad_cam = GradCam(model.head().requires_grad_(False), len(self.card.outputs))
        self._thresholds = np.array([output.threshold or 0.5 for output in self.card.outputs])

    def read(
        self, field: Field, maps: dict[str, Tensor]
    ) -> tuple[dict[str, float], dict[str, HeatMap]]:
        names = self.card.output_names
        logits, cams = self._grad_cam([maps[encoder.key] for encoder in self.encoders])
        probabilities = probabilities_of(self.card, logits.numpy())
        local = calibrated_logits(self.card, local_logits(logits, cams).permute(1, 2, 0).numpy())
        square = input_square(field, self.card.preprocessing)
        columns = {name: names.index(name) for name in self.taken}
        # Most healthy eyes have some patch that looks wrong. It fades with the finding's odds.
        local *= np.minimum(probabilities / self._thresholds, 1) ** 2
        return (
            {name: float(probabilities[column]) for name, column in columns.items()},
            {
                name: HeatMap.from_logits(local[..., column], square)
                for name, column in columns.items()
                if name not in (GRADABLE, RIGHT_EYE)
            },
        )


class Screener:
    """The bundled default model guards every other: it tells what is no fundus photograph or too
    poor to grade, and lends its eye and DR outputs to a model that lacks them."""

    def __init__(
        self,
        model: ModelFile,
        device: Device = "auto",
        notify: Callable[[str], None] = _log.warning,
        referral_threshold: float | None = None,
    ) -> None:
        torch.set_num_threads(1)  # photographs are spread over the cores instead
        guard = find_model(DEFAULT_MODEL)
        assert guard.card.familiarity is not None
        self.model = model
        self.device = choose_device(device)
        self._limits = guard.card.familiarity
        self._familiar = {
            name: torch.from_numpy(values).float()
            for name, values in guard.tensors("familiarity.").items()
        }
        own = _Reader(model, model.card.output_names)
        borrowed = _lacking(model.card)
        self._guard = own if model == guard else _Reader(guard, [*borrowed, GRADABLE])
        self._readers = [own] if model == guard else [own, self._guard]
        self._has_own_quality = GRADABLE not in borrowed
        self._encoders = {source.key: source for source in own.encoders + self._guard.encoders}
        opener = partial(open_runner, device=self.device, notify=notify)
        self._runners = {key: opener(source) for key, source in self._encoders.items()}
        self.judge = Judge(model.card.name, model.digest, self._rules(referral_threshold))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for runner in self._runners.values():
            runner.close()

    def screen(self, field: Field) -> Outcome:
        """`field` comes from `field_for` with this model's preprocessing."""
        tags = field.picture.tags
        pixels = measure(field)
        reason = field.picture.not_fundus or quality.why_not_fundus_by_pixels(pixels)
        if pixels and not reason:
            maps = {key: self._encode(source, field) for key, source in self._encoders.items()}
            distance = self._distance(maps[self._guard.encoders[0].key])
            reason = quality.why_not_fundus_by_features(pixels, distance, self._limits)
        if reason or not pixels:
            return Outcome(Verdict(Result.NOT_FUNDUS, reason), self.judge, tags=tags)

        probabilities: dict[str, float] = {}
        heat: dict[str, HeatMap] = {}
        readings = [reader.read(field, maps) for reader in self._readers]
        for their_probabilities, their_heat in readings:
            probabilities |= their_probabilities
            heat |= their_heat
        if self._has_own_quality:  # a photograph must satisfy both
            probabilities[GRADABLE] = min(theirs[GRADABLE] for theirs, _ in readings)
        if not math.isfinite(sum(probabilities.values()) + distance):
            raise ArithmeticError("the model's output is not a number")
        rules = self.judge.rules
        looks_gradable = probabilities[GRADABLE] >= rules.threshold(GRADABLE)
        faults = quality.quality_faults(pixels, distance, self._limits, looks_gradable)
        verdict = decide(probabilities, faults, rules)
        return Outcome(verdict, self.judge, probabilities, heat, tags, fingerprint(field))

    def _encode(self, source: EncoderSource, field: Field) -> Tensor:
        return torch.from_numpy(self._runners[source.key](model_input(field, source.preprocessing)))

    def _distance(self, feature_map: Tensor) -> float:
        return float(feature_distance(feature_map.mean(dim=(1, 2)), **self._familiar))

    def _rules(self, referral_threshold: float | None) -> Rules:
        outputs = {
            output.name: output
            for reader in self._readers
            for output in reader.card.outputs
            if output.name in reader.taken
        }
        if referral_threshold is not None:
            changed = {"threshold": referral_threshold}
            outputs["referable"] = outputs["referable"].model_copy(update=changed)
        return replace(Rules.of(self.model.card), outputs=outputs)


def feature_distance(features: Tensor, mean: Tensor, whitening: Tensor) -> Tensor:
    """Mahalanobis distance over the root of the dimension: about 1 for a usual photograph."""
    return ((features - mean) @ whitening).square().mean(dim=-1).sqrt()


def _lacking(card: Card) -> list[str]:
    """What a model borrows. Its own output does not count where it is only experimental."""
    wanted = [*DR_LEVELS, GRADABLE, RIGHT_EYE]
    if card.preprocessing.crop == "disc":  # it sees a ninth of the photograph
        return wanted
    own = {output.name: output for output in card.outputs}
    weak = [name for name in (GRADABLE, RIGHT_EYE) if name in own and own[name].experimental]
    if "referable" in own and own["referable"].experimental:
        weak += DR_LEVELS
    return [name for name in wanted if name not in own or name in weak]
