"""Where the disc and the fovea lie in a field, and so what a photograph is a view of."""

import math
from dataclasses import dataclass

import cv2

from fundusdesk.analysis.results import Point
from fundusdesk.imaging.field import Field

type Place = tuple[float, float]
"""In sides of the field's square."""

# In spans. A disc is about 0.4 wide.
_MACULA_MARGIN = 0.3
_DISC_OVERHANG = 0.2
# In sides. A span is 15 degrees of the retina, so these are fields of about 90 and 20 degrees.
_SPANS = (0.17, 0.75)
_CENTRED = 0.35
_SURE = 0.7


@dataclass(frozen=True, slots=True)
class Layout:
    field: Field
    disc: Place
    fovea: Place
    sureness: float
    """The share of the network's votes that agree, on the landmark that has fewer."""

    @property
    def span(self) -> float:
        """From the disc to the fovea."""
        return math.dist(self.disc, self.fovea)

    @property
    def plausible(self) -> bool:
        return _SPANS[0] < self.span < _SPANS[1] and self.sureness > _SURE

    @property
    def shows_macula(self) -> bool:
        return self.plausible and self._depth(self.fovea) > _MACULA_MARGIN * self.span

    @property
    def shows_disc(self) -> bool:
        return self._depth(self.disc) > -_DISC_OVERHANG * self.span

    @property
    def disc_centred(self) -> bool:
        """Aimed at the disc. Where the macula is in view too, plainly so."""
        disc, fovea = (math.dist(place, (0.5, 0.5)) for place in (self.disc, self.fovea))
        return disc < _CENTRED and disc < fovea / (2 if self.shows_macula else 1)

    def in_frame(self, place: Place) -> Point | None:
        """None where it lies outside the field."""
        if self._depth(place) < 0:
            return None
        square = self.field.square
        x, y = square.left + place[0] * square.width, square.top + place[1] * square.height
        return Point(round(x, 4), round(y, 4))

    def _depth(self, place: Place) -> float:
        """How far inside the field's outline: negative outside it."""
        return cv2.pointPolygonTest(self.field.outline, place, True)
