"""The referral threshold: the model's own, or one that the clinic has set from its grades."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from fundusdesk.analysis.results import Scores
from fundusdesk.analysis.rules import own_outputs, rules_for
from fundusdesk.analysis.thresholds import threshold_for_sensitivity
from fundusdesk.analysis.verdict import REFERABLE_GRADE
from fundusdesk.clinic.opinions import Standing
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.models.catalogue import DEFAULT_MODEL, find_model, list_models
from fundusdesk.models.model_file import ModelFile
from fundusdesk.storage.listing import graded_ids
from fundusdesk.storage.records import Records
from fundusdesk.storage.settings import Clinic

EYES_NEEDED = 50

_OUTPUT = "referable"


@dataclass(frozen=True)
class GradedEyes:
    """One model's probability of referable DR for each eye that a grader has graded."""

    referable: list[float]
    others: list[float]

    @property
    def enough(self) -> bool:
        return min(len(self.referable), len(self.others)) >= EYES_NEEDED

    def suggested_threshold(self) -> float:
        return threshold_for_sensitivity(self.referable)

    def sensitivity(self, threshold: float) -> float:
        return sum(p >= threshold for p in self.referable) / len(self.referable)

    def specificity(self, threshold: float) -> float:
        return sum(p < threshold for p in self.others) / len(self.others)


@dataclass(frozen=True)
class Threshold:
    applied: float
    models_own: float
    is_clinics: bool
    eyes: GradedEyes


def referral_threshold(records: Records, model_name: str) -> Threshold:
    model = find_model(model_name)
    clinics = clinics_threshold(records, model)
    applied, own = (rules_for(model, given).threshold(_OUTPUT) for given in (clinics, None))
    return Threshold(applied, own, clinics is not None, graded_eyes(records, _digests(model)))


def clinics_threshold(records: Records, model: ModelFile) -> float | None:
    return Clinic.load(records).referral_thresholds.get(_digests(model)[0])


def set_threshold(records: Records, model_name: str, threshold: float | None, who: str) -> None:
    """None goes back to the model's own. Either way the clinic has decided afresh."""
    digest = _digests(find_model(model_name))[0]
    with records.transaction():
        clinic = Clinic.load(records)
        kept = {d: t for d, t in _current(clinic).items() if d != digest}
        clinic.referral_thresholds = kept | ({} if threshold is None else {digest: threshold})
        clinic.save(records, who)


def lapsed_notice(records: Records) -> str:
    """Blank unless the clinic set a threshold for a model that has since been replaced."""
    clinic = Clinic.load(records)
    current = _current(clinic)
    lapsed = [f"{t:.1%}" for d, t in clinic.referral_thresholds.items() if d not in current]
    if not lapsed:
        return ""
    return (
        f"The clinic's own referral threshold ({', '.join(lapsed)}) was set for a model that has "
        "been replaced, and no longer applies. New photographs get the model's own threshold. "
        "The Audit page offers a new one once enough of them are graded."
    )


def forget_lapsed(records: Records, who: str) -> None:
    """Someone has read the notice. The history keeps the old threshold."""
    with records.transaction():
        clinic = Clinic.load(records)
        if (current := _current(clinic)) != clinic.referral_thresholds:
            clinic.referral_thresholds = current
            clinic.save(records, who)


def graded_eyes(records: Records, model_digests: Sequence[str]) -> GradedEyes:
    eyes: dict[object, list[tuple[int, float]]] = defaultdict(list)
    for photograph in records.photographs(graded_ids(records)):
        if photograph.opinions.standing is Standing.AWAITED:
            continue  # the counts would give the first grade away to the second grader
        grade, scores = photograph.review.grade, _referring_scores(photograph)
        if grade is not None and scores and scores.digest in model_digests:
            known = photograph.exam_id and photograph.eye
            eye = (photograph.exam_id, photograph.eye) if known else photograph.shot
            eyes[eye].append((grade, scores.probabilities[_OUTPUT]))
    worst = [(max(g for g, _ in shots), max(p for _, p in shots)) for shots in eyes.values()]
    return GradedEyes(
        referable=[p for grade, p in worst if grade >= REFERABLE_GRADE],
        others=[p for grade, p in worst if grade < REFERABLE_GRADE],
    )


def _digests(model: ModelFile) -> tuple[str, ...]:
    """Of whichever model gives the odds of referable DR when this one is chosen."""
    default = find_model(DEFAULT_MODEL)
    return (model if _OUTPUT in own_outputs(model.card, default.card) else default).referral_digests


def _current(clinic: Clinic) -> dict[str, float]:
    """The thresholds that an installed model answers to."""
    given = clinic.referral_thresholds
    installed = {_digests(model)[0] for model in list_models().values()} if given else set()
    return {digest: threshold for digest, threshold in given.items() if digest in installed}


def _referring_scores(photograph: Photograph) -> Scores | None:
    stages = photograph.analysis.stages.values()
    return next((s for s in stages if isinstance(s, Scores) and _OUTPUT in s.probabilities), None)
