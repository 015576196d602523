"""Heads: from the encoders' pooled features, side by side, to logits."""

from typing import cast

import torch
from torch import Tensor, nn

from fundusdesk.models.card import Architecture
from fundusdesk.models.fusion import Fusion

_HIDDEN = 512


class Head(nn.Module):
    def __init__(self, architecture: Architecture, outputs: int) -> None:
        super().__init__()
        self.widths = list(architecture.widths)
        self._fusion = fusion = Fusion(architecture)
        everyone = list(range(len(self.widths)))
        self.joint = _classifier(architecture, everyone, outputs) if fusion.has_joint else None
        self.members = nn.ModuleList(
            [_classifier(architecture, [i], outputs) for i in everyone if fusion.has_members]
        )

    def forward(self, features: Tensor) -> Tensor:
        joint = None if self.joint is None else self.joint(features)
        votes = [f(features[:, self._fusion.spans[i]]) for i, f in enumerate(self.members)]
        return cast(Tensor, self._fusion.join(joint, votes))

    def output_layers(self) -> list[nn.Linear]:
        classifiers = [*([] if self.joint is None else [self.joint]), *self.members]
        return [cast(nn.Linear, list(classifier.children())[-1]) for classifier in classifiers]


class _Branches(nn.Module):
    """Give each encoder's features to its own layers, and join what comes out."""

    def __init__(self, widths: list[int], branches: list[nn.Module]) -> None:
        super().__init__()
        self.widths = widths
        self.branches = nn.ModuleList(branches)

    def forward(self, features: Tensor) -> Tensor:
        parts = features.split(self.widths, dim=1)
        return torch.cat([f(part) for f, part in zip(self.branches, parts, strict=True)], dim=1)


def _classifier(architecture: Architecture, members: list[int], outputs: int) -> nn.Sequential:
    """Layers over the features of `members`. The last is always the linear output layer."""
    widths = [architecture.widths[member] for member in members]
    joined = sum(widths)

    def dropout(published: float) -> nn.Dropout:
        return nn.Dropout(published if architecture.dropout is None else architecture.dropout)

    if architecture.head == "linear":
        return nn.Sequential(dropout(0.3), nn.Linear(joined, outputs))

    if architecture.head == "dense":
        projection = []
        if len(members) > 1:
            projection = [nn.Linear(joined, architecture.fusion_width or joined // 2)]
            joined = projection[0].out_features
        return nn.Sequential(
            *projection,
            nn.Linear(joined, _HIDDEN),
            nn.ReLU(),
            dropout(0.5),
            nn.Linear(_HIDDEN, outputs),
        )

    branches = [
        nn.Sequential(
            nn.BatchNorm1d(architecture.widths[member]),
            nn.Linear(architecture.widths[member], 2 * _HIDDEN),
            nn.ReLU(),
            dropout(0.4 if architecture.encoders[member].startswith("resnet") else 0.3),
        )
        for member in members
    ]
    if len(members) == 1:
        return nn.Sequential(*branches[0], nn.Linear(2 * _HIDDEN, outputs))
    narrowed = [
        branch.extend(nn.Sequential(nn.Linear(2 * _HIDDEN, _HIDDEN), nn.ReLU()))
        for branch in branches
    ]
    return nn.Sequential(
        _Branches(widths, [*narrowed]), dropout(0.5), nn.Linear(_HIDDEN * len(members), outputs)
    )
