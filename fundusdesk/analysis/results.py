"""What each stage says of a photograph, and the analysis that holds them all."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, InstanceOf

from fundusdesk.analysis.reasons import Fault, Reason
from fundusdesk.analysis.rules import Rules
from fundusdesk.analysis.verdict import Verdict
from fundusdesk.imaging.field import Square
from fundusdesk.imaging.overlay import HeatMap
from fundusdesk.imaging.tags import Tags
from fundusdesk.models.card import GRADABLE

_EDGES = attrgetter("left", "top", "width", "height")


class StageResult(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    digest: str
    """Of the model or the method that made it."""

    def to_bytes(self) -> bytes:
        return self.model_dump_json().encode()

    @classmethod
    def from_bytes(cls, digest: str, stored: bytes) -> Self:
        """`digest` is for the results whose bytes do not hold it."""
        return cls.model_validate_json(stored)


class Point(NamedTuple):
    """In frame widths, from the frame's top left corner."""

    x: float
    y: float


class Spot(NamedTuple):
    """In frame widths, from the frame's top left corner."""

    x: float
    y: float
    radius: float


class Quality(StageResult):
    not_fundus: Reason | None = None
    faults: tuple[Fault, ...] = ()
    """Most specific first. Empty if the photograph can be judged."""
    disc_only: bool = False


class Landmarks(StageResult):
    disc: Point | None = None
    fovea: Point | None = None


class Dust(StageResult):
    """What was divided out of a photograph before the classifiers saw it."""

    camera: str
    spots: tuple[Spot, ...]
    map: bytes = b""
    """Deflated rows over the whole frame: the most steps of shading that were evened out."""
    map_width: int = 0


class LesionKind(StrEnum):
    """In the order of their bits in a mask."""

    MICROANEURYSM = auto()
    HAEMORRHAGE = auto()
    HARD_EXUDATE = auto()
    SOFT_EXUDATE = auto()


type Outline = tuple[Point, ...]
"""The corners of a closed polygon that runs along a thing's edge."""


def in_frame(corners: NDArray[np.float32], square: Square) -> Outline:
    """From sides of a field's square."""
    places = corners.astype(float) * square.width + (square.left, square.top)
    return tuple(map(Point._make, places.round(4).tolist()))


class Lesion(NamedTuple):
    kind: LesionKind
    outline: Outline


class Lesions(StageResult):
    found: tuple[Lesion, ...] = ()


class Disc(StageResult):
    """Both outlines are empty where no disc was seen."""

    disc: Outline = ()
    cup: Outline = ()
    cup_to_disc: float | None = None
    """Vertical. None where the outlines are unsure."""
    glaucoma: float | None = None
    """The disc network's own logit. It is not calibrated, and is never shown."""


class Scores(StageResult):
    """The outputs that were taken from one classifier, with what the outlines added to them."""

    probabilities: Mapping[str, float]

    def with_changes(self, joined: Mapping[str, float]) -> "Scores":
        """Each model keeps its own view of `gradable`."""
        changed = {n: p if n == GRADABLE else joined[n] for n, p in self.probabilities.items()}
        return Scores(digest=self.digest, probabilities=changed)


class HeatMaps(StageResult):
    """Apart from the scores, since lists read those and only the viewer reads these."""

    maps: Mapping[str, InstanceOf[HeatMap]]

    def to_bytes(self) -> bytes:
        """A line of JSON that lays the maps out, then their levels, all deflated."""
        layout = [(name, m.levels.shape, _EDGES(m.square)) for name, m in self.maps.items()]
        levels = b"".join(heat.levels.tobytes() for heat in self.maps.values())
        return zlib.compress(json.dumps(layout).encode() + b"\n" + levels, 1)

    @classmethod
    def from_bytes(cls, digest: str, stored: bytes) -> Self:
        layout, _, levels = zlib.decompress(stored).partition(b"\n")
        maps, offset = {}, 0
        for name, (height, width), square in json.loads(layout):
            own = np.frombuffer(levels, np.uint8, height * width, offset).reshape(height, width)
            maps[name] = HeatMap(own, Square(*square))
            offset += own.size
        return cls(digest=digest, maps=maps)


STAGE_TYPES: dict[str, type[StageResult]] = {
    "quality": Quality,
    "landmarks": Landmarks,
    "dust": Dust,
    "scores": Scores,
    "default_scores": Scores,  # what the default model adds to another's
    "heat": HeatMaps,
    "lesions": Lesions,
    "disc": Disc,
}
"""By the name under which each is stored."""


@dataclass(frozen=True, slots=True)
class ModelUsed:
    """The chosen model and the thresholds behind a result."""

    name: str
    digest: str
    rules: Rules

    def __str__(self) -> str:
        return f"{self.name} ({self.digest[:8]})"


@dataclass(frozen=True)
class Analysis:
    verdict: Verdict
    model: ModelUsed
    stages: Mapping[str, StageResult] = field(default_factory=dict)
    tags: Tags = field(default_factory=Tags)
    fingerprint: bytes = b""

    @cached_property
    def probabilities(self) -> dict[str, float]:
        return join_scores([self.stage(name, Scores) for name in ("default_scores", "scores")])

    @property
    def heat(self) -> Mapping[str, HeatMap]:
        return heat.maps if (heat := self.stage("heat", HeatMaps)) else {}

    @property
    def quality(self) -> Quality | None:
        return self.stage("quality", Quality)

    @property
    def landmarks(self) -> Landmarks | None:
        return self.stage("landmarks", Landmarks)

    @property
    def dust(self) -> Dust | None:
        return self.stage("dust", Dust)

    @property
    def lesions(self) -> Lesions | None:
        return self.stage("lesions", Lesions)

    @property
    def disc(self) -> Disc | None:
        return self.stage("disc", Disc)

    def stage[Kind: StageResult](self, name: str, kind: type[Kind]) -> Kind | None:
        """None where that stage did not run."""
        result = self.stages.get(name)
        return result if isinstance(result, kind) else None


def join_scores(scores: list[Scores | None]) -> dict[str, float]:
    """Only `gradable` is taken from both models, and a photograph must satisfy both."""
    given = [one.probabilities for one in scores if one]
    joined = {name: probability for one in given for name, probability in one.items()}
    if GRADABLE in joined:
        joined[GRADABLE] = min(one.get(GRADABLE, 1) for one in given)
    return joined
