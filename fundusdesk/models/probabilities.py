"""From logits to calibrated probabilities."""

import numpy as np
from numpy.typing import NDArray

from fundusdesk.models.card import DR_LEVELS, Card

Floats = NDArray[np.floating]


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def logit(probabilities: Floats | float) -> Floats:
    """Finite, even of 0 and 1."""
    inside = np.clip(probabilities, 1e-9, 1 - 1e-9)
    return np.asarray(np.log(inside / (1 - inside)))


def calibrated_logits(card: Card, logits: Floats) -> Floats:
    """The outputs lie along the last axis."""
    scales, shifts = np.array([(output.scale, output.shift) for output in card.outputs]).T
    return np.asarray(logits * scales + shifts)


def probabilities_of(card: Card, logits: Floats) -> Floats:
    calibrated = calibrated_logits(card, logits)
    if card.activation == "softmax":
        return np.asarray(np.exp(calibrated - np.logaddexp.reduce(calibrated, -1, keepdims=True)))
    return order_grades(sigmoid(calibrated), card.output_names)


def order_grades(probabilities: Floats, names: list[str]) -> Floats:
    """In place: no grade is likelier than a milder one. Referable DR decides, so it stays put."""
    if set(DR_LEVELS) <= set(names):
        dr, referable, severe, proliferative = (
            probabilities[..., names.index(n)] for n in DR_LEVELS
        )
        np.maximum(dr, referable, out=dr)
        np.minimum(severe, referable, out=severe)
        np.minimum(proliferative, severe, out=proliferative)
    return np.asarray(probabilities)
