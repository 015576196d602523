from itertools import combinations

import numpy as np
from drawn import lesion, outlined
from helpers import analysis
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk.analysis.masks import mask_of
from fundusdesk.analysis.outlines import Corrections, Outlines
from fundusdesk.analysis.results import Dust, LesionKind, Spot
from fundusdesk.imaging.field import Square
from fundusdesk.imaging.overlay import HeatMap, draw_overlay
from fundusdesk.reports.layers import layers_of, legend_of, needs_heat

RETINA = np.full((300, 300, 3), (190, 90, 40), np.uint8)
_NEAR_THE_FOVEA = st.floats(0.4, 0.62)
_LESIONS = st.builds(
    lesion, st.sampled_from(LesionKind), _NEAR_THE_FOVEA, _NEAR_THE_FOVEA, st.floats(0.001, 0.03)
)


def changed(layers, shows=None, weight=1):
    return (draw_overlay(RETINA, layers, shows=shows, weight=weight) != RETINA).any(axis=2)


@given(
    st.lists(_LESIONS, min_size=1, max_size=12), st.floats(0.03, 1), st.sampled_from([1, 1.5, 3])
)
def test_no_line_covers_any_lesion_at_any_zoom(lesions, side, weight):
    outlines = Outlines.of(outlined(analysis(), *lesions))
    x, y = lesions[0].outline[0]
    shows = Square(x - side / 2, y - side / 2, side, side)
    on_lesions = mask_of(outlines, 300, 300, shows) & 15 > 0
    assert not (changed(layers_of(outlines), shows, weight) & on_lesions).any()


@given(st.sampled_from(LesionKind), st.floats(0.05, 1))
def test_a_line_keeps_close_on_every_side(kind, side):
    outlines = Outlines.of(outlined(analysis(), lesion(kind, 0.3, 0.2, 0.005)))
    shows = Square(0.3 - side / 2, 0.2 - side / 2, side, side)
    drawn = np.argwhere(changed(layers_of(outlines, anatomy=False), shows)) - 149.5
    beyond = np.hypot(*drawn.T) - 0.005 * 300 / side
    assert 1 < beyond.min() < 11
    assert np.abs(drawn.mean(axis=0)).max() < 2.5


def test_the_legend_names_what_is_drawn_and_no_two_differ_by_colour_alone():
    made = outlined(analysis(), *(lesion(kind, 0.3, 0.3) for kind in LesionKind))
    dust = Dust(digest="", camera="", spots=(Spot(0.3, 0.6, 0.01),))
    legend = dict(legend_of(layers_of(Outlines.of(made), dust=dust)))
    assert list(legend) == [
        *("Microaneurysm", "Haemorrhage", "Hard exudate", "Soft exudate"),
        *("Disc", "Cup", "Fovea", "Dust"),
    ]
    shapes = [(sample != sample[0, 0]).any(axis=2) for sample in legend.values()]
    assert all((one != other).sum() > 15 for one, other in combinations(shapes, 2))

    unsure = outlined(analysis(), lesion("haemorrhage", 0.3, 0.3), ratio=None)
    layers = layers_of(Outlines.of(unsure, Corrections(dismissed=(0,))))
    assert [name for name, _ in legend_of(layers)] == ["Fovea"]


def test_the_hottest_map_leaves_a_haemorrhage_its_contrast():
    retina = RETINA.copy()
    retina[140:160, 140:160] = (140, 45, 30)
    heat = HeatMap(np.full((14, 14), 255, np.uint8), Square(0, 0, 1, 1))
    drawn = draw_overlay(retina, layers_of(None, heat, strength=1)).astype(int)
    assert drawn[100, 100, 2] > 200
    assert (drawn[100, 100] - drawn[150, 150])[:2].tolist() == [50, 45]


def test_dark_lines_turn_pale_on_a_dark_retina():
    outlines = Outlines.of(outlined(analysis(), lesion("hard_exudate", 0.3, 0.3), fovea=None))
    pale, dark = (draw_overlay(one, layers_of(outlines))[..., 1] for one in (RETINA, RETINA // 3))
    assert pale.max() == 90
    assert min(dark[:, :150].max(), dark[:, 150:].max()) > 120


def test_the_heat_map_stands_in_where_no_outline_shows_why():
    referred, bleed = analysis(dr=0.9, referable=0.9), lesion("haemorrhage", 0.3, 0.3)
    needed = [outlined(referred), outlined(analysis(amd=0.9), bleed)]
    needed += [outlined(analysis(glaucoma=0.9), ratio=None)]
    spared = [
        referred,
        outlined(referred, bleed),
        outlined(analysis()),
        outlined(analysis(glaucoma=0.9)),
    ]
    assert [*map(needs_heat, needed + spared)] == [True] * 3 + [False] * 4
