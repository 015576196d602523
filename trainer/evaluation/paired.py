"""The difference between two models on the same photographs, with its interval."""

import numpy as np
from pydantic import BaseModel

from fundusdesk.models.card import title_of
from fundusdesk_trainer.evaluation.predictions import Predictions
from fundusdesk_trainer.evaluation.statistics import Estimate, bootstrap, weighted_auroc


class Difference(BaseModel):
    model: str
    against: str
    figure: str
    photographs: int
    estimate: Estimate


def differences(name: str, one: Predictions, against: str, other: Predictions) -> list[Difference]:
    """`one` less `other`, in accuracy and in the main output's AUROC, where both have them."""
    paths = [[sample.path for sample in side.dataset.samples] for side in (one, other)]
    shared = set(paths[0]) & set(paths[1])
    if not shared:
        return []
    one, other = (
        side.select(np.array([path in shared for path in own]))
        for side, own in zip((one, other), paths, strict=True)
    )
    groups = one.dataset.groups
    found: dict[str, Estimate | None] = {}

    (classes, truth, said), (their_classes, theirs, they_said) = (
        one.as_classes(),
        other.as_classes(),
    )
    same_task = classes == their_classes or (one.are_classes and other.are_classes)
    if same_task and (known := (truth >= 0) & (theirs >= 0)).any():
        gain = ((said == truth) * 1.0 - (they_said == theirs))[known]
        found["accuracy"] = bootstrap(lambda w: float(gain @ w / w.sum()), groups[known])
    outputs = [output for output in one.outputs if output in other.outputs]
    if outputs and not one.are_classes:
        output = "referable" if one.are_grades else outputs[0]
        first, second = (weighted_auroc(*side.column(output)) for side in (one, other))
        found[f"{title_of(output)} AUROC"] = bootstrap(lambda w: first(w) - second(w), groups)
    return [
        Difference(
            model=name, against=against, figure=figure, photographs=len(groups), estimate=estimate
        )
        for figure, estimate in found.items()
        if estimate
    ]
