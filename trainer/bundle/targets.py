"""What the tail should say of each view: its labels, and the warm start's opinion."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fundusdesk.models.card import DR_LEVELS, GRADABLE, RIGHT_EYE
from fundusdesk.models.probabilities import Floats
from fundusdesk_trainer.bundle.shared_data import OUTPUTS
from fundusdesk_trainer.bundle.starts import WARM_OUTPUTS
from fundusdesk_trainer.bundle.views import Views

Array = NDArray[np.float32]

# The warm start had three teachers of its own, and ranks DR better than the labels alone teach.
_LABEL_WEIGHTS = dict.fromkeys(DR_LEVELS, 0.3) | {"glaucoma": 1.5, "hypertension": 0.4}
_LABEL_WEIGHTS |= dict.fromkeys(("cataract", "amd", "myopia"), 0.3) | {RIGHT_EYE: 0.2}
_RAREST, _RAREST_WEIGHT = ("detachment", "disc_swelling"), 4  # of the few eyes that have them
_TEACHER_WEIGHTS = dict.fromkeys(WARM_OUTPUTS, 0.5) | {"dr": 1.5, "referable": 3, "glaucoma": 0.2}
_SEEN_AT_THE_DISC = ("glaucoma", "disc_swelling", "cataract", GRADABLE, RIGHT_EYE)
_ABSENT = 0.2


def targets_of(views: Views, labels: Floats, teacher: Floats) -> tuple[Array, Array]:
    """A probability for each view and output, and its weight in the loss. `labels`, and the
    `teacher`'s logits, have a row for each photograph."""
    labels, opinions = labels[views.rows], expit(teacher[views.rows])
    of_labels = ~np.isnan(labels) * np.array([_LABEL_WEIGHTS.get(name, 1) for name in OUTPUTS])
    of_labels *= np.where(np.isin(OUTPUTS, _RAREST) & (labels == 1), _RAREST_WEIGHT, 1)
    of_teacher = np.array([_TEACHER_WEIGHTS.get(name, 0) for name in OUTPUTS])
    weights = of_labels + of_teacher
    targets = (of_labels * np.nan_to_num(labels) + of_teacher * opinions) / weights.clip(min=1e-6)

    column = OUTPUTS.index
    targets[views.mirrored, column(RIGHT_EYE)] = 1 - targets[views.mirrored, column(RIGHT_EYE)]
    # A view that hides part of the eye may hide its disease, but must not make one up.
    if views.kind == "disc":
        weights *= (targets < _ABSENT) | np.isin(OUTPUTS, _SEEN_AT_THE_DISC)
    elif views.kind == "damaged":
        weights *= (targets < _ABSENT) & ~np.isin(OUTPUTS, ("cataract", RIGHT_EYE))
        targets[:, column(GRADABLE)], weights[:, column(GRADABLE)] = 0, 1.5
    return targets.astype(np.float32), weights.astype(np.float32)
