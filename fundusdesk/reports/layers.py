"""The one list of layers that the viewer, the saved overlay and the letter all draw."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from fundusdesk.analysis.outlines import Outlines
from fundusdesk.analysis.results import Analysis, Dust, LesionKind
from fundusdesk.imaging.lines import Lines, Pen, circle
from fundusdesk.imaging.overlay import DEFAULT_STRENGTH, HeatMap, Layer, draw_overlay, heat_layers
from fundusdesk.imaging.picture import Pixels
from fundusdesk.models.card import DR_LEVELS
from fundusdesk.reports.outline_wording import LESION_NAMES

type _Shapes = dict[Pen, list[Sequence[tuple[float, float]]]]

# No two differ by colour alone. Pale dashes would pass for more exudate.
_LESION_PENS = {
    LesionKind.MICROANEURYSM: Pen((255, 255, 255), "diamond"),
    LesionKind.HAEMORRHAGE: Pen((110, 235, 255), "around"),
    LesionKind.HARD_EXUDATE: Pen((10, 50, 255), "around", (3, 4), on_dark=(110, 160, 255)),
    LesionKind.SOFT_EXUDATE: Pen((215, 200, 255), "twice around"),
}
DISC_PEN = Pen((0, 80, 50), on_dark=(90, 230, 150))
CUP_PEN = replace(DISC_PEN, dashes=(5, 5))
_FOVEA = Pen((225, 225, 225), "open")
_FOVEA_RING = Pen((225, 225, 225), dashes=(7, 9))
_DUST = Pen((200, 200, 200))
_NAMES = {
    **{pen: LESION_NAMES[kind].capitalize() for kind, pen in _LESION_PENS.items()},
    DISC_PEN: "Disc",
    CUP_PEN: "Cup",
    _FOVEA: "Fovea",
    _DUST: "Dust",
}
_DUST_GAP = 0.005
_SAMPLE_SIDE = 22
_SAMPLE_GROUND = (196, 104, 48)


def layers_of(
    outlines: Outlines | None,
    heat: HeatMap | None = None,
    strength: float = DEFAULT_STRENGTH,
    *,
    dust: Dust | None = None,
    anatomy: bool = True,
) -> list[Layer]:
    """Lowest first. `anatomy` is the disc, the cup and the fovea."""
    outlines = outlines if isinstance(outlines, Outlines) else None
    lines = Lines(_shapes(outlines, dust, anatomy))
    return [*heat_layers(heat or None, strength), *[lines] * bool(lines.shapes)]


def needs_heat(analysis: Analysis) -> bool:
    """The result rests on something that no outline shows. Outlines still to come may show it."""
    verdict, lesions, disc = analysis.verdict, analysis.lesions, analysis.disc
    if verdict.focus == "glaucoma":
        return bool(disc and disc.cup_to_disc is None)
    if verdict.focus in (*DR_LEVELS, "oedema"):
        return bool((verdict.grade or verdict.findings) and lesions and not lesions.found)
    return True


def legend_of(layers: Sequence[Layer], weight: int = 1) -> list[tuple[str, Pixels]]:
    """The name and a small sample of each kind of line that is drawn."""
    used = {pen for layer in layers if isinstance(layer, Lines) for pen in layer.shapes}
    return [(name, _sample(pen, weight)) for pen, name in _NAMES.items() if pen in used]


def _shapes(outlines: Outlines | None, dust: Dust | None, anatomy: bool) -> _Shapes:
    spots = dust.spots if dust else ()
    shapes: _Shapes = {_DUST: [_box(x, y, radius + _DUST_GAP) for x, y, radius in spots]}
    if outlines is None:
        return shapes
    if anatomy and outlines.cup_to_disc is not None:
        shapes |= {DISC_PEN: [outlines.disc], CUP_PEN: [outlines.cup]}
    if anatomy and outlines.fovea and outlines.disc_width:
        shapes[_FOVEA] = _sights(*outlines.fovea, outlines.disc_width / 4)
        shapes[_FOVEA_RING] = [circle(*outlines.fovea, outlines.disc_width)]
    for kind, pen in reversed(_LESION_PENS.items()):
        shapes[pen] = [one.outline for one in outlines.lesions.values() if one.kind is kind]
    return shapes


def _box(x: float, y: float, reach: float) -> list[tuple[float, float]]:
    corners = ((-1, -1), (1, -1), (1, 1), (-1, 1))
    return [(x + across * reach, y + down * reach) for across, down in corners]


def _sights(x: float, y: float, reach: float) -> list[Sequence[tuple[float, float]]]:
    """A cross that leaves its centre open."""
    return [
        [(x + across * length, y + down * length) for length in (0.55 * reach, reach)]
        for across, down in ((1, 0), (0, 1), (-1, 0), (0, -1))
    ]


@cache
def _sample(pen: Pen, weight: int) -> Pixels:
    radius = {"along": 0.42, "around": 0.13}.get(pen.course, 0.08)
    special: _Shapes = {_FOVEA: _sights(0.5, 0.5, 0.4), _DUST: [_box(0.5, 0.5, 0.25)]}
    shapes = special.get(pen, [circle(0.5, 0.5, radius)])
    ground = np.full((_SAMPLE_SIDE * weight,) * 2 + (3,), _SAMPLE_GROUND, np.uint8)
    return draw_overlay(ground, [Lines({pen: shapes})], weight=weight)
