"""Weigh what the outlines add to a classifier. A combination is fitted on the pool, and kept only
if it gains on the outside cameras."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from fundusdesk.analysis.combining import BASE, OWN, Signs, joined
from fundusdesk.analysis.rules import Rules
from fundusdesk.models.card import Card, title_of
from fundusdesk.models.probabilities import Floats, logit
from fundusdesk.progress import Notice
from fundusdesk_trainer.bundle.screened_set import label
from fundusdesk_trainer.bundle.shared_data import OUTPUTS, with_assumed_negatives
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.evaluation.statistics import auroc

_TAKEN = {
    "referable": ("red_lesions", "haemorrhages", "exudates"),
    "oedema": ("central_exudate",),
    "glaucoma": (OWN, "glaucomatous_disc", "cup"),
}
_PENALTY = 1e-3


@dataclass(frozen=True)
class Measured:
    dataset: Dataset
    probabilities: Floats
    """The classifier's own: photographs x OUTPUTS."""
    signs: Sequence[Signs]

    def joined_by(self, card: Card) -> Floats:
        rules = Rules.of(card)
        rows = (dict(zip(OUTPUTS, row, strict=True)) for row in self.probabilities.tolist())
        return np.array(
            [[*joined(row, rules, own).values()] for row, own in zip(rows, self.signs, strict=True)]
        )


def with_signs(card: Card, val: Measured, outside: Measured) -> Generator[Notice, None, Card]:
    for name, taken in _TAKEN.items():
        if not (weights := _fit(name, taken, val)):
            continue
        outputs = (
            o.model_copy(update={"signs": weights}) if o.name == name else o for o in card.outputs
        )
        tried = card.model_copy(update={"outputs": tuple(outputs)})
        truth, column = label(outside.dataset, name), OUTPUTS.index(name)
        before, after = (
            auroc(np.nan_to_num(outside.joined_by(one)[:, column]), truth) or 0
            for one in (card, tried)
        )
        card = tried if after > before else card
        yield Notice(
            f"{title_of(name)} outside, AUROC: {before:.3f} from {card.name} alone, and "
            f"{after:.3f} with the outlines, which are {'kept' if card is tried else 'left out'}."
        )
    return card


def _fit(name: str, taken: Sequence[str], val: Measured) -> dict[str, float]:
    """Logistic regression on top of the classifier's logit."""
    own = logit(val.probabilities[:, OUTPUTS.index(name)])
    measured = [{OWN: mine, **signs} for mine, signs in zip(own, val.signs, strict=True)]
    values = np.array([[1, *(one.get(sign, np.nan) for sign in taken)] for one in measured])
    truth = label(with_assumed_negatives(val.dataset), name)
    rows = ~np.isnan(values.sum(axis=1) + truth + own)
    if len(set(truth[rows])) < 2:
        return {}

    def loss(weights: Floats) -> float:
        logits = own[rows] + values[rows] @ weights
        entropy = np.logaddexp(0, logits) - truth[rows] * logits
        return float(entropy.mean() + _PENALTY * weights[1:] @ weights[1:])

    # More of a sign never speaks against its disease.
    bounds = [(None, None), *((-1, 0) if sign == OWN else (0, None) for sign in taken)]
    weights = minimize(loss, np.zeros(len(bounds)), bounds=bounds).x
    return dict(zip((BASE, *taken), weights.round(3).tolist(), strict=True))
