"""How two readers' levels compare over the same eyes."""

from collections import Counter

import numpy as np

from fundusdesk.analysis.verdict import REFERABLE_GRADE
from fundusdesk.clinic.levels import UNGRADABLE


class Agreement(Counter[tuple[int, int]]):
    """Eyes, by one reader's level and the other's."""

    @property
    def same(self) -> int:
        return sum(eyes for (own, other), eyes in self.items() if own == other)

    @property
    def same_side(self) -> int:
        """Both below referable DR, both at it or above, or both ungradable."""
        return sum(eyes for (own, other), eyes in self.items() if _side(own) == _side(other))

    def given(self, level: int) -> int:
        """The eyes that the first reader put at this level."""
        return sum(eyes for (own, _), eyes in self.items() if own == level)

    @property
    def kappa(self) -> float | None:
        """Quadratically weighted, over the eyes that both could grade. None if all are alike."""
        grades = range(UNGRADABLE)
        seen = np.array([[self[own, other] for other in grades] for own in grades])
        weights = np.subtract.outer(grades, grades) ** 2
        by_chance = (weights * np.outer(seen.sum(1), seen.sum(0)).astype(float)).sum()
        return float(1 - (weights * seen).sum() * seen.sum() / by_chance) if by_chance else None


def _side(level: int) -> tuple[bool, bool]:
    return level >= REFERABLE_GRADE, level == UNGRADABLE
