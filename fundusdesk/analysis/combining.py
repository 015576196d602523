"""Join what the outlines show to a classifier's probabilities, and say when that is worth its time.

An output's card gives a weight for each sign that it takes, and their sum moves its logit.
"""

import math
from collections.abc import Callable, Mapping

import cv2
import numpy as np

from fundusdesk.analysis.outlines import Outlines
from fundusdesk.analysis.results import Disc, LesionKind
from fundusdesk.analysis.rules import Rules
from fundusdesk.analysis.verdict import Verdict
from fundusdesk.models.probabilities import logit, order_grades, sigmoid

type Signs = Mapping[str, float]

BASE, OWN = "base", "own"
"""Signs that are always there: 1, and the output's own logit."""
LESION_SIGNS = ("red_lesions", "haemorrhages", "exudates", "central_exudate")
REACH = 1.5
"""The most that lesions move a logit. Further from a threshold, they need not be looked for."""
LEAST_DIAMETER = 400
"""In pixels. A smaller field has lost its lesions, so finding none there is no sign of health."""

_CENTRAL = 0.75  # disc widths from the fovea, over which an exudate's weight falls to 1/e
_SPECK = 1e-3  # square disc widths


def disc_signs(disc: Disc) -> Signs:
    """The cup counts even where it is too unsure to be given as a number."""
    if disc.glaucoma is None:
        return {}
    cup, whole = (np.ptp([y for _, y in one] or [0]) for one in (disc.cup, disc.disc))
    return {"glaucomatous_disc": disc.glaucoma, "cup": float(cup / whole)}


def lesion_signs(outlines: Outlines) -> Signs:
    counts = outlines.counts
    if counts is None:
        return {}
    haemorrhages = counts[LesionKind.HAEMORRHAGE]
    amounts: dict[str, float] = {
        "red_lesions": counts[LesionKind.MICROANEURYSM] + haemorrhages,
        "haemorrhages": haemorrhages,
        "exudates": counts[LesionKind.HARD_EXUDATE] + counts[LesionKind.SOFT_EXUDATE],
    }
    if outlines.fovea and (width := outlines.disc_width):
        amounts["central_exudate"] = sum(
            cv2.contourArea(np.array(lesion.outline, np.float32))
            / (width**2 * _SPECK)
            * math.exp(-(((outlines.from_fovea(lesion) or 0) / _CENTRAL) ** 2))
            for lesion in outlines.lesions.values()
            if lesion.kind is LesionKind.HARD_EXUDATE
        )
    return {name: math.log1p(amount) for name, amount in amounts.items()}


def joined(probabilities: Mapping[str, float], rules: Rules, signs: Signs) -> dict[str, float]:
    """An output stays as it is unless every sign that it takes was measured."""
    changes = {}
    for name, output in rules.outputs.items():
        measured = {BASE: 1.0, OWN: float(logit(probabilities[name])), **signs}
        if output.signs and output.signs.keys() <= measured.keys():
            change = sum(weight * measured[sign] for sign, weight in output.signs.items())
            reach = REACH if _takes_lesions(output.signs) else math.inf
            changes[name] = min(max(change, -reach), reach)
    return _moved(probabilities, changes)


def lesions_could_change(
    probabilities: Mapping[str, float],
    rules: Rules,
    decide: Callable[[Mapping[str, float]], Verdict],
) -> bool:
    """Whether the most or the fewest lesions would give another result."""
    names = [name for name, output in rules.outputs.items() if _takes_lesions(output.signs)]
    least, most = (
        decide(_moved(probabilities, dict.fromkeys(names, by))) for by in (-REACH, REACH)
    )
    return least.result != most.result


def _takes_lesions(weights: Signs) -> bool:
    return not weights.keys().isdisjoint(LESION_SIGNS)


def _moved(probabilities: Mapping[str, float], changes: Signs) -> dict[str, float]:
    names, values = list(probabilities), np.array(list(probabilities.values()))
    for name, change in changes.items():
        values[names.index(name)] = sigmoid(logit(probabilities[name]) + change)
    return dict(zip(names, order_grades(values, names).tolist(), strict=True))
