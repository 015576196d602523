"""When a new model may keep the referral thresholds that clinics set for the one it replaces."""

import numpy as np

from fundusdesk.models.probabilities import Floats

_CLINICS_THRESHOLDS = np.linspace(0.02, 0.9, 45)
_MORE_OR_FEWER_REFERRED, _REFERRED_OTHERWISE = 0.03, 0.1  # shares of all photographs


def refer_alike(one: Floats, other: Floats) -> bool:
    """Whether any threshold that a clinic set on one model's probabilities suits the other's."""
    changes = np.subtract(*(p[:, None] >= _CLINICS_THRESHOLDS for p in (one, other)), dtype=int)
    return bool(
        np.abs(changes.mean(axis=0)).max() <= _MORE_OR_FEWER_REFERRED
        and np.abs(changes).mean(axis=0).max() <= _REFERRED_OTHERWISE
    )
