"""Calibrate probabilities and fix thresholds, on validation data alone."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

from fundusdesk.analysis.thresholds import threshold_for_sensitivity
from fundusdesk.models.card import GRADABLE, RIGHT_EYE, Card, Output
from fundusdesk.models.probabilities import Floats, probabilities_of
from fundusdesk_trainer.evaluation.statistics import auroc

HEALTHY_EYES_CHECKED = 0.10

_LOWEST_THRESHOLD = 0.05  # a finding that is easily told should not ask for checks at long odds
_FEWEST_TO_CALIBRATE = 5
_URGENT_SENSITIVITY = 0.7  # at 0.9, most urgent referrals in the pool would be of milder grades
_FALSE_ALARM_SHARES = {"glaucoma": 3}  # it blinds without symptoms; the rest have one share each
_SCALES = (0.2, 5.0)


def calibrate(
    card: Card, logits: Floats, targets: Floats, healthy_checked: float = HEALTHY_EYES_CHECKED
) -> Card:
    """The card with each output's calibration, threshold and validation AUROC."""
    if card.activation == "softmax":
        fits = [(_temperature(logits, targets), 0.0)] * len(card.outputs)
    else:
        fits = [
            # Too few photographs are labelled ungradable to say what a clinic's share would be.
            (1.0, 0.0) if output.name == GRADABLE else _platt(logits[:, i], targets[:, i])
            for i, output in enumerate(card.outputs)
        ]
    card = _with(card, [{"scale": scale, "shift": shift} for scale, shift in fits])
    probabilities = probabilities_of(card, logits)
    # An output that validation could not measure has not earned any trust.
    aurocs = [auroc(p, t) for p, t in zip(probabilities.T, targets.T, strict=True)]
    card = _with(card, [{"val_auroc": 0.5 if value is None else value} for value in aurocs])
    if card.activation == "softmax":
        return card
    thresholds = _finding_thresholds(card, probabilities, targets, healthy_checked)
    for output, p, t in zip(card.outputs, probabilities.T, targets.T, strict=True):
        thresholds.setdefault(output.name, _own_threshold(card, output, p, t))
    return _with(card, [{"threshold": thresholds[name]} for name in card.output_names])


def _with(card: Card, changes: list[dict[str, float]]) -> Card:
    outputs = (o.model_copy(update=change) for o, change in zip(card.outputs, changes, strict=True))
    return card.model_copy(update={"outputs": tuple(outputs)})


def _platt(logits: Floats, targets: Floats) -> tuple[float, float]:
    known = ~np.isnan(targets)
    logits, targets = logits[known].astype(float), targets[known]
    positives, negatives = targets.sum(), (1 - targets).sum()
    if min(positives, negatives) < _FEWEST_TO_CALIBRATE:
        return 1.0, 0.0
    # Platt's softened targets keep a small, separable set from giving certainty.
    soft = np.where(targets == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))

    def loss(fit: Floats) -> float:
        calibrated = fit[0] * logits + fit[1]
        return float(np.mean(np.logaddexp(0, calibrated) - soft * calibrated))

    scale, shift = minimize(loss, [1.0, 0.0], bounds=[_SCALES, (None, None)]).x
    return float(scale), float(shift)


def _temperature(logits: Floats, targets: Floats) -> float:
    soft = (targets * len(targets) + 1) / (len(targets) + targets.shape[1])
    fit = minimize_scalar(lambda s: -(soft * log_softmax(s * logits, axis=1)).sum(), bounds=_SCALES)
    return float(fit.x)


def _own_threshold(card: Card, output: Output, probabilities: Floats, targets: Floats) -> float:
    positives = probabilities[targets == 1]
    if output.name in (GRADABLE, RIGHT_EYE) or not len(positives):
        return 0.5
    if output.name == "referable" or (output.name == "dr" and "dr" in card.findings):
        return threshold_for_sensitivity(positives.tolist())
    if output.name == "proliferative":
        return threshold_for_sensitivity(positives.tolist(), _URGENT_SENSITIVITY)
    if output.name == "severe":
        return _best_f1_threshold(probabilities[~np.isnan(targets)], positives)
    return 0.5


def _best_f1_threshold(probabilities: Floats, positives: Floats) -> float:
    candidates = np.sort(positives)
    caught = len(candidates) - np.arange(len(candidates))
    flagged = len(probabilities) - np.searchsorted(np.sort(probabilities), candidates)
    return float(candidates[np.argmax(caught / (flagged + len(candidates)))])


def _finding_thresholds(
    card: Card, probabilities: Floats, targets: Floats, budget: float
) -> dict[str, float]:
    """Give each finding its share of false alarms, the most that together fit `budget`."""
    names = card.output_names
    findings = [name for name in card.findings if name != "dr"]
    columns = [names.index(name) for name in findings]
    healthy = healthy_eyes(names, targets, findings)
    if not findings or not healthy.any():
        return {}
    trusted = [not card.outputs[column].experimental for column in columns]
    scores = probabilities[healthy][:, columns]
    gradable = probabilities[healthy, names.index(GRADABLE)] >= 0.5 if GRADABLE in names else True
    shares = np.array([_FALSE_ALARM_SHARES.get(name, 1) for name in findings])
    descending = np.sort(scores, axis=0)[::-1]
    for allowed in range(int(budget * len(scores)), -1, -1):
        each = descending[allowed * shares // shares.max(), np.arange(len(findings))]
        thresholds = np.clip(each + 1e-6, _LOWEST_THRESHOLD, 1)
        if ((scores >= thresholds)[:, trusted].any(axis=1) & gradable).mean() <= budget:
            break
    return dict(zip(findings, thresholds.tolist(), strict=True))


def healthy_eyes(names: list[str], targets: Floats, findings: list[str]) -> NDArray[np.bool_]:
    """Those with no disease that are known to lack the most findings."""
    diseases = [name not in (GRADABLE, RIGHT_EYE) for name in names]
    clear = ~(targets[:, diseases] == 1).any(axis=1)
    ruled_out = (targets[:, [name in findings for name in names]] == 0).sum(axis=1) * clear
    return np.asarray((ruled_out > 0) & (ruled_out == ruled_out.max(initial=0)))
