"""From the lesion network's maps to the lesions that are worth showing."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusdesk.analysis.outlines import centre_of
from fundusdesk.analysis.results import Lesion, LesionKind, Outline, Point, Spot, in_frame
from fundusdesk.imaging.field import Square
from fundusdesk.imaging.tracing import regions_of
from fundusdesk.models.card import Output
from fundusdesk.models.probabilities import logit

SIZE = 1024

_DARK = (LesionKind.MICROANEURYSM, LesionKind.HAEMORRHAGE)
_BEYOND_A_SPECK = 1.5  # of its radius
_FOVEA_RADIUS = 0.015  # frame widths
_SURE_AT_THE_FOVEA = 3.5  # a logit


@dataclass(frozen=True, slots=True)
class Candidate:
    lesion: Lesion
    peak: float
    """Its highest logit."""


def candidates_in(
    maps: NDArray[np.float32], outputs: Sequence[Output], square: Square
) -> list[Candidate]:
    """The regions that reach their kind's threshold somewhere."""
    return [
        Candidate(
            Lesion(LesionKind(output.name), in_frame(region.corners, square)),
            region.peak,
        )
        for levels, output in zip(maps, outputs, strict=True)
        for region in regions_of(levels, _logit(output.threshold))
    ]


def apart_from(
    candidates: Iterable[Candidate], disc: Outline, fovea: Point | None, dust: Sequence[Spot]
) -> list[Candidate]:
    """Not the disc's brightness, the fovea's shade or a known speck. Each may bear real blood."""

    def depth(place: Point, outline: Outline) -> float:
        return cv2.pointPolygonTest(np.array(outline, np.float32), place, True)

    def mistaken(lesion: Lesion, peak: float) -> bool:
        if lesion.kind not in _DARK:
            return bool(disc) and depth(centre_of(lesion.outline), disc) >= 0
        doubtful = lesion.kind is LesionKind.HAEMORRHAGE and peak < _SURE_AT_THE_FOVEA
        if doubtful and fovea and depth(fovea, lesion.outline) > -_FOVEA_RADIUS:
            return True
        return any(
            all(math.dist(p, spot[:2]) <= _BEYOND_A_SPECK * spot.radius for p in lesion.outline)
            for spot in dust
        )

    return [one for one in candidates if not mistaken(one.lesion, one.peak)]


def evidence_in(candidates: Iterable[Candidate], outputs: Sequence[Output]) -> float:
    """A lesion adds nothing at its kind's threshold, and 1 where the network is confident of it."""
    scales = {o.name: (_logit(o.threshold), _logit(o.confident)) for o in outputs}
    return sum(
        max(one.peak - least, 0) / (sure - least)
        for one in candidates
        for least, sure in [scales[one.lesion.kind]]
    )


def worth_showing(candidates: Sequence[Candidate], outputs: Sequence[Output]) -> tuple[Lesion, ...]:
    """Most healthy eyes have a doubtful speck or two, so an eye shows none until they add up."""
    return tuple(c.lesion for c in candidates) if evidence_in(candidates, outputs) >= 1 else ()


def _logit(threshold: float | None) -> float:
    return 0.0 if threshold is None else float(logit(threshold))
