"""Everything that screening says of one photograph."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fundusdesk.analysis.verdict import Rules, Verdict
from fundusdesk.imaging.overlay import HeatMap
from fundusdesk.imaging.tags import Tags


@dataclass(frozen=True, slots=True)
class Judge:
    """The model and the thresholds behind a result."""

    name: str
    digest: str
    rules: Rules

    def __str__(self) -> str:
        return f"{self.name} ({self.digest[:8]})"


@dataclass(frozen=True, slots=True)
class Outcome:
    verdict: Verdict
    judge: Judge
    probabilities: Mapping[str, float] = field(default_factory=dict)
    heat: Mapping[str, HeatMap] = field(default_factory=dict)
    tags: Tags = field(default_factory=Tags)
    fingerprint: bytes = b""
