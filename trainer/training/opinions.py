"""What teachers make of the photographs as they are, worked out once for a whole run."""

from collections.abc import Generator, Sequence

import numpy as np

from fundusdesk.errors import UserError
from fundusdesk.models.card import Card
from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.probabilities import Floats, calibrated_logits
from fundusdesk.progress import Notice, Progress
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.features import model_logits


def opinions_of(
    teachers: Sequence[ModelFile], pupil: Card, dataset: Dataset, device: str
) -> Generator[Progress | Notice, None, Floats]:
    """For each of the pupil's outputs, the mean calibrated logit of the teachers that have it."""
    names = pupil.output_names
    if untaught := [n for n in names if all(n not in t.card.output_names for t in teachers)]:
        raise UserError(f"No teacher has the outputs {', '.join(untaught)}.")
    opinions = np.full((len(teachers), len(dataset), len(names)), np.nan, np.float32)
    for teacher, opinion in zip(teachers, opinions, strict=True):
        card = teacher.card
        if card.activation != pupil.activation or not set(card.output_names) & set(names):
            raise UserError(f"The teacher {card.name} has none of its pupil's outputs.")
        logits = calibrated_logits(card, (yield from model_logits(teacher, dataset.files, device)))
        for name, values in zip(card.output_names, logits.T, strict=True):
            if name in names:
                opinion[:, names.index(name)] = values
    return np.asarray(np.nanmean(opinions, axis=0))
