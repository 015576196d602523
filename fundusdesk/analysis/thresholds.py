"""The referral threshold: the same rule for a trained model and for a clinic's own grades."""

import math
from collections.abc import Sequence

TARGET_SENSITIVITY = 0.9


def threshold_for_sensitivity(
    diseased: Sequence[float], target: float = TARGET_SENSITIVITY
) -> float:
    """The highest threshold that the target share of these probabilities reaches."""
    caught = math.ceil(round(target * len(diseased), 6))
    # Rounded down, so that the eye which sets it stays caught on another engine.
    return math.floor(sorted(diseased, reverse=True)[caught - 1] * 1e4) / 1e4
