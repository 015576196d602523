"""The one task, and the eyes, on which every model of a comparison is scored."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fundusdesk.errors import UserError
from fundusdesk.models.card import DR_LEVELS, GRADABLE, RIGHT_EYE, Card, title_of
from fundusdesk_trainer.data.tasks import Labels


class NoCommonTaskError(UserError):
    pass


def common_task(cards: Sequence[Card], labels: Labels) -> Labels:
    """The labels that all the models can be held to. Every other label becomes unknown.

    The outputs that set the task come first. The rest give only a sensitivity or a specificity.
    """

    def all_give(name: str) -> bool:
        return all(name in card.output_names for card in cards)

    def columns(names: list[str]) -> NDArray[np.float32]:
        return labels.targets[:, [labels.outputs.index(name) for name in names]]

    by_class = labels.kind == "classes" and all(card.activation == "softmax" for card in cards)
    asked = _asked(labels)
    shared = list(filter(all_give, asked))
    beside_the_point = {RIGHT_EYE, GRADABLE} if _diseases(asked) else {RIGHT_EYE}
    if len(set(shared) - beside_the_point) < (min(2, len(asked)) if by_class else 1):
        raise _nothing_shared(cards, asked)
    if not by_class:
        rest = [name for name in labels.outputs if name not in asked and all_give(name)]
        graded = set(DR_LEVELS) <= set(shared)
        return Labels("findings", shared + rest, columns(shared + rest), graded)
    targets = columns(shared)
    # A class that a model has, and the labels lack, is true of none: saying it is a mistake.
    others = list(dict.fromkeys(name for card in cards for name in card.output_names))
    padded = Labels("classes", shared, targets).with_classes(others)
    of_shared_class = (targets == 1).any(axis=1, keepdims=True)
    return replace(padded, targets=np.where(of_shared_class, padded.targets, np.nan))


def _asked(labels: Labels) -> list[str]:
    """What the labels tell apart. A table of glaucoma and normal eyes says that the normal ones
    have no DR, but asks nothing about DR: any model that never says it would score 100%."""
    present, absent = ((labels.targets == side).any(axis=0) for side in (1, 0))

    def named(chosen: NDArray[np.bool_]) -> list[str]:
        return [name for name, own in zip(labels.outputs, chosen, strict=True) if own]

    if labels.kind == "classes":
        return named(present)
    both = named(present & absent)
    if not _diseases(both):  # all healthy, or all diseased: half can be measured
        return named(present | absent)
    graded = DR_LEVELS if "referable" in both else ()  # even where the worst grades do not occur
    return [name for name in labels.outputs if name in both or name in graded]


def _diseases(outputs: list[str]) -> set[str]:
    return set(outputs) - {RIGHT_EYE, GRADABLE}


def _nothing_shared(cards: Sequence[Card], asked: list[str]) -> UserError:
    def listed(names: Sequence[str]) -> str:
        return ", ".join(title_of(name) for name in names if name != RIGHT_EYE)

    if len(cards) == 1:
        return NoCommonTaskError(
            f"The labels are {listed(asked)}, but {cards[0].name} gives "
            f"{listed(cards[0].output_names)}."
        )
    own = ((card.name, [name for name in asked if name in card.output_names]) for card in cards)
    gives = "; ".join(f"{model} gives {listed(names) or 'none'}" for model, names in own)
    return NoCommonTaskError(
        f"These models have no task in common. The labels are {listed(asked)}; of those, {gives}. "
        "Compare models that give the same."
    )
