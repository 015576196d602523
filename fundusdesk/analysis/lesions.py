"""From the lesion network's maps to the lesions that are worth showing."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusdesk.analysis.outlines import centre_of
from fundusdesk.analysis.results import Lesion, LesionKind, Outline, Spot, in_frame
from fundusdesk.imaging.field import Square
from fundusdesk.imaging.tracing import regions_of
from fundusdesk.models.card import Output
from fundusdesk.models.probabilities import logit

SIZE = 1024

_DARK = (LesionKind.MICROANEURYSM, LesionKind.HAEMORRHAGE)
_BEYOND_A_SPECK = 1.5  # of its radius


@dataclass(frozen=True, slots=True)
class Candidate:
    lesion: Lesion
    peak: float
    """Its highest logit."""


def candidates_in(
    maps: NDArray[np.float32], outputs: Sequence[Output], square: Square
) -> list[Candidate]:
    """The regions that reach their kind's threshold. An output's `shift` moves their edges."""
    return [
        Candidate(
            Lesion(LesionKind(output.name), in_frame(region.corners, square)),
            region.peak - output.shift,
        )
        for levels, output in zip(maps, outputs, strict=True)
        for region in regions_of(levels + output.shift, _logit(output.threshold) + output.shift)
    ]


def apart_from(
    candidates: Iterable[Candidate], disc: Outline, dust: Sequence[Spot]
) -> list[Candidate]:
    """Not what is bright because it is the disc, nor a known speck. Either may bear real blood."""
    rim = np.array(disc, np.float32)

    def mistaken(lesion: Lesion) -> bool:
        if lesion.kind not in _DARK:
            return bool(disc) and cv2.pointPolygonTest(rim, centre_of(lesion.outline), False) >= 0
        return any(
            all(math.dist(p, spot[:2]) <= _BEYOND_A_SPECK * spot.radius for p in lesion.outline)
            for spot in dust
        )

    return [one for one in candidates if not mistaken(one.lesion)]


def worth_showing(candidates: Sequence[Candidate], outputs: Sequence[Output]) -> tuple[Lesion, ...]:
    """Most healthy eyes have a doubtful speck or two. So doubtful ones count only in an eye that
    has a sure one as well."""
    sure = {output.name: _logit(output.confident) for output in outputs}
    if not any(one.peak >= sure[one.lesion.kind] for one in candidates):
        return ()
    return tuple(one.lesion for one in candidates)


def _logit(threshold: float | None) -> float:
    return 0.0 if threshold is None else float(logit(threshold))
