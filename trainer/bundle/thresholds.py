"""Set a bundled model's thresholds with every camera weighted equally.

ODIR is most of the pool, and its healthy eyes score higher than other cameras' do. Thresholds set
on the pool as it comes therefore miss disease everywhere else.
"""

from collections.abc import Sequence

import numpy as np

from fundusdesk.models.card import ACUTE_FINDINGS, FINDINGS, GRADABLE, Card
from fundusdesk.models.probabilities import Floats
from fundusdesk_trainer.bundle.screened_set import Mask, healthy, label
from fundusdesk_trainer.bundle.shared_data import OUTPUTS
from fundusdesk_trainer.data.dataset import Dataset

_SENSITIVITIES = {"referable": 0.917, "proliferative": 0.7}
_FALSE_ALARMS = dict.fromkeys(FINDINGS, 0.005) | dict.fromkeys(ACUTE_FINDINGS, 0.015)
_FALSE_ALARMS |= {"glaucoma": 0.075, "macular": 0.01, "amd": 0.01, "myopia": 0.0075}
"""The share of healthy eyes that each finding may flag."""
_CONFIDENT_FALSE_ALARMS = {"oedema": 0.005} | dict.fromkeys(ACUTE_FINDINGS, 0.0005)
_GOOD_TURNED_AWAY = 0.005
_LOWEST = 0.02  # a finding that is easily told should not ask for checks at long odds
_EVEN_ODDS = 0.5
_FEWEST_OF_A_CAMERA = 15  # a camera with fewer eyes of the kind weighs less in proportion


def with_thresholds(card: Card, parts: Sequence[tuple[Dataset, Floats]]) -> Card:
    """`parts` have the card's probabilities. Outputs that are not named above keep theirs."""
    sources = np.concatenate([dataset.sources for dataset, _ in parts])
    probabilities = np.concatenate([probabilities for _, probabilities in parts])
    well = np.concatenate([healthy(dataset) for dataset, _ in parts])

    def having(name: str) -> Mask:
        return np.concatenate([label(dataset, name) == 1 for dataset, _ in parts])

    def reached_by(share: float, name: str, eyes: Mask) -> float:
        scores = probabilities[:, OUTPUTS.index(name)]
        eyes = eyes & ~np.isnan(scores)
        return reached_by_share(scores[eyes], sources[eyes].tolist(), share)

    changes = {
        name: {"threshold": reached_by(share, name, having(name)) - 1e-4}
        for name, share in _SENSITIVITIES.items()
    }
    good = reached_by(1 - _GOOD_TURNED_AWAY, GRADABLE, having(GRADABLE))
    changes[GRADABLE] = {"threshold": min(good, _EVEN_ODDS)}
    for name, share in _FALSE_ALARMS.items():
        changes[name] = {"threshold": max(reached_by(share, name, well) + 1e-4, _LOWEST)}
    for name, share in _CONFIDENT_FALSE_ALARMS.items():
        changes[name]["confident"] = max(reached_by(share, name, well) + 1e-4, _EVEN_ODDS)
    outputs = (
        output.model_copy(
            update={
                part: float(np.clip(round(value, 4), 0, 1))
                for part, value in changes.get(output.name, {}).items()
            }
        )
        for output in card.outputs
    )
    return card.model_copy(update={"outputs": tuple(outputs)})


def reached_by_share(scores: Floats, cameras: Sequence[str], share: float) -> float:
    """The score that `share` of the eyes reach, in the mean over cameras."""
    _, camera, counts = np.unique(cameras, return_inverse=True, return_counts=True)
    weights = 1 / np.maximum(counts, _FEWEST_OF_A_CAMERA)[camera]
    return float(np.quantile(scores, 1 - share, weights=weights, method="inverted_cdf"))
