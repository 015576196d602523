"""A photograph's outlines as they stand after a grader's corrections, and what they measure."""

import math
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from fundusdesk.analysis.results import (
    Analysis,
    Disc,
    Landmarks,
    Lesion,
    LesionKind,
    Lesions,
    Outline,
    Point,
)

_DISC_PER_SPAN = 0.4  # the fovea lies about two and a half disc widths from the disc's centre
READING_ORDER = (
    *(LesionKind.HAEMORRHAGE, LesionKind.MICROANEURYSM),
    *(LesionKind.SOFT_EXUDATE, LesionKind.HARD_EXUDATE),
)


class Quadrant(StrEnum):
    """About the fovea. The nasal side is the disc's."""

    SUPEROTEMPORAL = auto()
    SUPERONASAL = auto()
    INFEROTEMPORAL = auto()
    INFERONASAL = auto()


@dataclass(frozen=True, slots=True)
class Corrections:
    """What a grader changed. The model's own outlines stay on record beside it."""

    dismissed: tuple[int, ...] = ()
    """Places in `Lesions.found`."""
    disc: Outline = ()
    cup: Outline = ()
    """Both are empty until either is corrected."""


UNCORRECTED = Corrections()


@dataclass(frozen=True)
class Outlines:
    """A stage is None where it did not run, and so is each measure that needs it."""

    lesion_stage: Lesions | None = None
    disc_stage: Disc | None = None
    landmarks: Landmarks | None = None
    corrections: Corrections = UNCORRECTED
    eye: str = ""
    """Tells the nasal side where the disc is out of view."""

    @classmethod
    def of(cls, analysis: Analysis, corrections: Corrections = UNCORRECTED, eye: str = "") -> Self:
        return cls(analysis.lesions, analysis.disc, analysis.landmarks, corrections, eye)

    @cached_property
    def lesions(self) -> dict[int, Lesion]:
        """Those not dismissed, by their place in `Lesions.found`."""
        found = self.lesion_stage.found if self.lesion_stage else ()
        dismissed = set(self.corrections.dismissed)
        return {place: lesion for place, lesion in enumerate(found) if place not in dismissed}

    @property
    def counts(self) -> dict[LesionKind, int] | None:
        counted = Counter(lesion.kind for lesion in self.lesions.values())
        return {kind: counted[kind] for kind in LesionKind} if self.lesion_stage else None

    @property
    def disc(self) -> Outline:
        return self.corrections.disc or (self.disc_stage.disc if self.disc_stage else ())

    @property
    def cup(self) -> Outline:
        return self.corrections.cup or (self.disc_stage.cup if self.disc_stage else ())

    @property
    def fovea(self) -> Point | None:
        return self.landmarks.fovea if self.landmarks else None

    @property
    def cup_to_disc(self) -> float | None:
        """Vertical. None where the model was unsure and no grader has corrected it."""
        if self.corrections.cup and self.disc:
            return vertical_ratio(self.cup, self.disc)
        return self.disc_stage.cup_to_disc if self.disc_stage else None

    @cached_property
    def disc_width(self) -> float | None:
        """In frame widths. An unsure outline may take in the atrophy around the disc."""
        unsure = self.cup_to_disc is None
        if self.fovea and self._disc_centre and (unsure or not self.disc):
            return _DISC_PER_SPAN * math.dist(self.fovea, self._disc_centre) or None
        return float(np.ptp(self.disc, axis=0).mean()) or None if self.disc else None

    def quadrant_of(self, lesion: Lesion) -> Quadrant | None:
        if not (self.fovea and self._nasal):
            return None
        x, y = centre_of(lesion.outline)
        nasal = (x - self.fovea.x) * self._nasal > 0
        if y < self.fovea.y:
            return Quadrant.SUPERONASAL if nasal else Quadrant.SUPEROTEMPORAL
        return Quadrant.INFERONASAL if nasal else Quadrant.INFEROTEMPORAL

    def by_quadrant(self, kind: LesionKind) -> Counter[Quadrant]:
        """Empty where the fovea is out of view."""
        return Counter(filter(None, map(self.quadrant_of, self._of_kind(kind))))

    def from_fovea(self, lesion: Lesion) -> float | None:
        """To its nearest edge, in disc widths. Zero for one that covers the fovea."""
        if not (self.fovea and self.disc_width):
            return None
        return _distance(lesion.outline, self.fovea) / self.disc_width

    @property
    def exudate_distances(self) -> list[float]:
        """Of each hard exudate from the fovea, nearest first. Soft ones are no sign of oedema."""
        distances = map(self.from_fovea, self._of_kind(LesionKind.HARD_EXUDATE))
        return sorted(distance for distance in distances if distance is not None)

    @cached_property
    def reading_order(self) -> list[int]:
        """The lesions' places, kind by kind. Exudates go by their distance and the rest by size."""

        def rank(place: int) -> tuple[int, float]:
            kind, outline = lesion = self.lesions[place]
            distance = self.from_fovea(lesion) if kind is LesionKind.HARD_EXUDATE else None
            area = cv2.contourArea(np.array(outline, np.float32))
            return READING_ORDER.index(kind), -area if distance is None else distance

        return sorted(self.lesions, key=rank)

    def lesion_at(self, point: tuple[float, float], reach: float) -> int | None:
        """The place of the nearest, if it is within reach."""
        near = [(_distance(one.outline, point), place) for place, one in self.lesions.items()]
        distance, place = min(near, default=(math.inf, None))
        return place if distance <= reach else None

    def _of_kind(self, kind: LesionKind) -> list[Lesion]:
        return [lesion for lesion in self.lesions.values() if lesion.kind is kind]

    @cached_property
    def _disc_centre(self) -> Point | None:
        marked = self.landmarks.disc if self.landmarks else None
        return marked or (centre_of(self.disc) if self.disc else None)

    @cached_property
    def _nasal(self) -> float:
        """Positive if the nose is to the right in the picture, and zero if that is not known."""
        if self.fovea and self._disc_centre:
            return self._disc_centre.x - self.fovea.x
        return {"R": 1, "L": -1}.get(self.eye, 0)


def centre_of(outline: Outline) -> Point:
    """Of its bounding box."""
    xs, ys = zip(*outline, strict=True)
    return Point((min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2)


def vertical_ratio(cup: Outline, disc: Outline) -> float | None:
    cup_height, disc_height = (float(np.ptp([y for _, y in one])) for one in (cup, disc))
    return min(1.0, cup_height / disc_height) if disc_height else None


def _distance(outline: Outline, point: tuple[float, float]) -> float:
    return max(0.0, -cv2.pointPolygonTest(np.array(outline, np.float32), point, True))
