"""From logits to calibrated probabilities."""

import numpy as np
from numpy.typing import NDArray

from fundusdesk.models.card import DR_LEVELS, Card

Floats = NDArray[np.floating]


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def calibrated_logits(card: Card, logits: Floats) -> Floats:
    """The outputs lie along the last axis."""
    scales, shifts = np.array([(output.scale, output.shift) for output in card.outputs]).T
    return np.asarray(logits * scales + shifts)


def probabilities_of(card: Card, logits: Floats) -> Floats:
    calibrated = calibrated_logits(card, logits)
    if card.activation == "softmax":
        return np.asarray(np.exp(calibrated - np.logaddexp.reduce(calibrated, -1, keepdims=True)))
    probabilities = sigmoid(calibrated)
    names = card.output_names
    if set(DR_LEVELS) <= set(names):
        # No grade is likelier than a milder one. Referable DR decides results, so it stays put.
        dr, referable, severe, proliferative = (
            probabilities[..., names.index(n)] for n in DR_LEVELS
        )
        np.maximum(dr, referable, out=dr)
        np.minimum(severe, referable, out=severe)
        np.minimum(proliferative, severe, out=proliferative)
    return np.asarray(probabilities)
