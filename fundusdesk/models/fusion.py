"""How a head's classifiers are laid out and joined, in torch and in NumPy alike."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from fundusdesk.models.card import Architecture


class Fusion:
    """Feature fusion reads all features at once, logit fusion averages a classifier for each
    member, and hybrid fusion takes the mean of those two. A single model is feature fusion of one.
    """

    def __init__(self, architecture: Architecture) -> None:
        widths = architecture.widths
        kind = architecture.fusion if len(widths) > 1 else "feature"
        self.has_joint = kind != "logit"
        self.has_members = kind != "feature"
        self.spans = [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
        """Where each encoder's features lie among all."""
        weights = architecture.member_weights or [1.0] * len(widths)
        self._shares = [weight / sum(weights) for weight in weights]

    def join(self, joint: Any, members: Sequence[Any]) -> Any:
        """The classifiers' logits as one. It is a weighted sum, so it joins linear layers too."""
        opinions = [joint] if self.has_joint else []
        if self.has_members:
            opinions.append(sum(s * one for s, one in zip(self._shares, members, strict=True)))
        return sum(opinions) / len(opinions)
