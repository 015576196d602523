"""Take a photograph through the stages, to its verdict. Any number of threads may do so at once."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Self

from fundusdesk.analysis.classifier import Classifier
from fundusdesk.analysis.combining import (
    LEAST_DIAMETER,
    disc_signs,
    joined,
    lesion_signs,
    lesions_could_change,
)
from fundusdesk.analysis.dust import remove_dust
from fundusdesk.analysis.outliner import Outliner
from fundusdesk.analysis.outlines import Outlines
from fundusdesk.analysis.preprocess import model_input
from fundusdesk.analysis.quality import GATE_MODEL, QualityGate
from fundusdesk.analysis.reasons import Code, Fault, Reason
from fundusdesk.analysis.results import (
    Analysis,
    Dust,
    HeatMaps,
    ModelUsed,
    Scores,
    StageResult,
    join_scores,
)
from fundusdesk.analysis.rules import Rules, own_outputs, rules_for
from fundusdesk.analysis.verdict import Result, Verdict, decide
from fundusdesk.errors import UserError
from fundusdesk.imaging.field import Field
from fundusdesk.imaging.identity import fingerprint
from fundusdesk.imaging.overlay import HeatMap
from fundusdesk.models.card import GRADABLE
from fundusdesk.models.catalogue import BUNDLED_FOLDER, DEFAULT_MODEL, bundled_path
from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.runners.devices import choose_device, open_runner
from fundusdesk.models.runners.encoders import EncoderSource, Runner
from fundusdesk.workers import Device

_BLUR_THE_DISCS_EDGE = ("myopia", "disc_swelling")

_log = logging.getLogger(__name__)


class Screener:
    def __init__(
        self,
        model: ModelFile,
        device: Device = "auto",
        notify: Callable[[str], None] = _log.warning,
        referral_threshold: float | None = None,
        *,
        bundled: Path = BUNDLED_FOLDER,
        open_runner: Callable[[EncoderSource, str, Callable[[str], None]], Runner] = open_runner,
    ) -> None:
        """`bundled` and `open_runner` are for measuring a bundle before it is installed."""
        if not model.tensors("network.head."):
            raise UserError(f"{model.path} is no classifier, so it cannot screen.")
        self.model = model
        self.device = choose_device(device)
        default = ModelFile.open(bundled_path(DEFAULT_MODEL, bundled))
        rules = rules_for(model, referral_threshold, default.card)
        self.used = ModelUsed(model.card.name, model.digest, rules)
        self._classifiers = _classifiers(model, default)
        self._encoders = {e.key: e for one in self._classifiers.values() for e in one.encoders}
        self._runners = {
            key: open_runner(source, self.device, notify) for key, source in self._encoders.items()
        }
        self._gate = QualityGate(self.device, notify, bundled_path(GATE_MODEL, bundled))
        self.outliner = Outliner(self.device, notify, bundled)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._gate.close()
        self.outliner.close()
        for runner in self._runners.values():
            runner.close()

    def screen(self, field: Field, dust: Dust | None = None) -> Analysis:
        """`field` comes from `field_for` with this model's preprocessing."""
        tags = field.picture.tags
        if ruled_out := field.picture.not_fundus:
            reason = Reason(Code(ruled_out.code), ruled_out.values)
            return Analysis(Verdict(Result.NOT_FUNDUS, (reason,)), self.used, tags=tags)

        quality, landmarks = self._gate.inspect(field)
        if quality.not_fundus:
            verdict = Verdict(Result.NOT_FUNDUS, (quality.not_fundus,))
            return Analysis(verdict, self.used, {"quality": quality}, tags)
        clean = remove_dust(field, dust) if dust else field
        scores, heat = self._classify(clean)

        probabilities, rules = join_scores(list(scores.values())), self.used.rules
        # The gate sees a small copy, on which fine blur does not show.
        blurred = probabilities[GRADABLE] < rules.threshold(GRADABLE)
        faults = quality.faults or (Fault.BLURRED,) * blurred
        verdict_of = partial(
            decide, faults=faults, rules=rules, disc_only=quality.disc_only, dust_removed=bool(dust)
        )
        measurable = _is_measurable(faults, probabilities, rules)
        disc, lesions = self.outliner.disc(clean, landmarks, measurable=measurable), None
        if not faults:  # on a poor picture, outlines could only reassure falsely
            probabilities = joined(probabilities, rules, disc_signs(disc))
        clear = not (faults or quality.disc_only) and field.diameter >= LEAST_DIAMETER
        if clear and lesions_could_change(probabilities, rules, verdict_of):
            lesions = self.outliner.lesions(field, disc, landmarks, dust)
            signs = lesion_signs(Outlines(lesions, disc, landmarks))
            probabilities = joined(probabilities, rules, signs)

        ran: dict[str, StageResult | None] = {"quality": quality, "landmarks": landmarks}
        ran |= {name: one.with_changes(probabilities) for name, one in scores.items()}
        ran |= {"dust": dust, "heat": heat, "disc": disc, "lesions": lesions}
        stages = {name: result for name, result in ran.items() if result}
        return Analysis(verdict_of(probabilities), self.used, stages, tags, fingerprint(field))

    def outline(self, field: Field, analysis: Analysis) -> dict[str, StageResult]:
        """The outlines that an analysis of any age lacks, by their stages' names."""
        if analysis.verdict.result in (Result.NOT_FUNDUS, Result.ERROR):
            return {}
        added: dict[str, StageResult | None] = {}
        landmarks, disc = analysis.landmarks, analysis.disc
        if disc is None:
            quality = analysis.quality
            if not (quality and landmarks):
                quality, landmarks = self._gate.inspect(field)
                added["landmarks"] = landmarks
            measurable = _is_measurable(
                quality.faults, analysis.probabilities, analysis.model.rules
            )
            added["disc"] = disc = self.outliner.disc(field, landmarks, measurable=measurable)
        if analysis.lesions is None:
            added["lesions"] = self.outliner.lesions(field, disc, landmarks, analysis.dust)
        return {name: one for name, one in added.items() if one and name not in analysis.stages}

    def _classify(self, field: Field) -> tuple[dict[str, Scores], HeatMaps]:
        maps = {
            key: self._runners[key](model_input(field, source.preprocessing))
            for key, source in self._encoders.items()
        }
        scores: dict[str, Scores] = {}
        heat: dict[str, HeatMap] = {}
        for stage, classifier in self._classifiers.items():
            scores[stage], its_heat = classifier.read(field, maps)
            heat |= its_heat
        return scores, HeatMaps(digest=self.model.digest, maps=heat)


def _is_measurable(
    faults: Sequence[Fault], probabilities: Mapping[str, float], rules: Rules
) -> bool:
    """The disc network can be sure of an edge that is the atrophy's, or the swelling's."""
    edgeless = (name for name in _BLUR_THE_DISCS_EDGE if name in probabilities)
    return not (faults or any(probabilities[name] >= rules.confident(name) for name in edgeless))


def _classifiers(model: ModelFile, default: ModelFile) -> dict[str, Classifier]:
    """By stage. The default model gives what the chosen one does not, and its view of quality."""
    taken = own_outputs(model.card, default.card)
    classifiers = {"scores": Classifier(model, taken)}
    if model != default:
        rest = [name for name in default.card.output_names if name not in taken or name == GRADABLE]
        classifiers["default_scores"] = Classifier(default, rest)
    return classifiers
