"""The lesion and disc stages, with the bundled networks."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn import FOVEA, circle, lesion
from helpers import encoded, screened
from hypothesis import given, settings
from hypothesis import strategies as st

from fundusdesk.analysis.lesions import Candidate, apart_from, candidates_in, worth_showing
from fundusdesk.analysis.masks import fill_outline
from fundusdesk.analysis.outlines import centre_of
from fundusdesk.analysis.preprocess import field_for
from fundusdesk.analysis.results import LesionKind, Spot
from fundusdesk.checks.specimens import retina, with_lesions
from fundusdesk.imaging.field import Square
from fundusdesk.models.card import Output

OUTPUTS = [Output(name=kind, threshold=0.6, confident=0.9) for kind in LesionKind]
WHOLE = Square(0, 0, 1, 1)


def outlined(screener, pixels):
    field = field_for(encoded(pixels, "BMP"), screener.model.card.preprocessing)
    analysis = screener.screen(field)
    return replace(analysis, stages={**analysis.stages, **screener.outline(field, analysis)})


def test_a_healthy_eye_has_a_disc_and_a_cup_and_no_lesion(screener):
    analysis = outlined(screener, retina(1024))
    assert analysis.lesions.found == ()
    assert math.dist(centre_of(analysis.disc.disc), (0.16, 0.455)) < 0.02
    assert 0.1 < np.ptp(analysis.disc.disc, axis=0)[1] < 0.16
    assert 0.2 < analysis.disc.cup_to_disc < 0.65


def test_lesions_are_outlined_where_they_are_in_a_frame_with_margins(screener):
    eye = retina(1024)
    frames = [np.pad(one, ((40, 0), (300, 100), (0, 0))) for one in (eye, with_lesions(eye))]
    change = frames[1][..., 1].astype(int) - frames[0][..., 1]
    found = outlined(screener, frames[1]).lesions.found
    for kind, marked in (("haemorrhage", change < -5), ("hard_exudate", change > 5)):
        drawn = np.zeros(change.shape, np.uint8)
        for one in found:
            fill_outline(drawn, one.outline, int(one.kind == kind))
        assert drawn.sum() > 500
        assert marked[drawn > 0].mean() > 0.8


def test_an_old_analysis_gains_landmarks_and_outlines_and_keeps_what_it_has(screener):
    field = field_for(encoded(retina()), screener.model.card.preprocessing)
    new = screener.screen(field)
    old = replace(new, stages={"scores": new.stages["scores"]})
    added = screener.outline(field, old)
    assert set(added) == {"landmarks", "disc", "lesions"}
    assert added["disc"] == new.disc
    assert screener.outline(field, replace(old, stages={**old.stages, **added})) == {}


def test_what_is_no_fundus_is_not_outlined(screener):
    assert not {"disc", "lesions"} & set(outlined(screener, np.zeros((500, 500, 3), "u1")).stages)


def test_a_disc_that_is_cut_off_or_has_two_edges_gets_no_ratio(screener):
    eye = retina(1024)
    cut_off = screened(screener, eye[:, 150:])
    assert cut_off.disc.cup_to_disc is None
    atrophy = np.zeros(eye.shape[:2], np.float32)
    cv2.ellipse(atrophy, (215, 490), (130, 105), 20, 0, 360, 0.85, -1)
    atrophy = cv2.GaussianBlur(atrophy, (0, 0), 6)[..., None]
    myopic = eye * (1 - atrophy) + atrophy * np.minimum(eye * [1, 1.7, 2], 255)
    assert screened(screener, myopic.astype(np.uint8)).disc.cup_to_disc is None


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.floats(0.2, 0.8), st.floats(0.2, 0.8), st.floats(0.02, 0.15))
def test_an_outline_lies_on_the_edge_between_the_maps_cells(x, y, radius):
    places = (np.arange(128) + 0.5) / 128
    maps = np.full((4, 128, 128), -9, np.float32)
    maps[1] = (radius - np.hypot(places - x, places[:, None] - y)) * 200
    (found,) = candidates_in(maps, OUTPUTS, WHOLE)
    assert found.lesion.kind is LesionKind.HAEMORRHAGE
    for corner in found.lesion.outline:
        assert math.dist(corner, (x, y)) == pytest.approx(radius, abs=0.001)


def candidate(kind, x, peak=5, radius=0.004):
    return Candidate(lesion(kind, x, 0.5, radius), peak)


def test_doubtful_lesions_show_only_once_they_add_up():
    doubtful, sure = candidate("microaneurysm", 0.3, 1), candidate("hard_exudate", 0.4, 3)
    assert worth_showing([doubtful] * 2, OUTPUTS) == ()
    assert worth_showing([doubtful] * 4, OUTPUTS) == (doubtful.lesion,) * 4
    assert worth_showing([doubtful, sure], OUTPUTS) == (doubtful.lesion, sure.lesion)


def test_dust_the_disc_and_the_fovea_are_no_lesions_but_blood_on_them_is():
    kept = [
        candidate("haemorrhage", 0.5),
        candidate("haemorrhage", 0.75),
        candidate("haemorrhage", 0.2, radius=0.02),
        candidate("hard_exudate", 0.2),
    ]
    mistaken = [candidate("soft_exudate", 0.75), candidate("microaneurysm", 0.2)]
    mistaken.append(candidate("haemorrhage", 0.5, peak=2))
    dust = [Spot(0.2, 0.5, 0.005)]
    assert apart_from([*kept, *mistaken], circle(0.75, 0.5, 0.05), FOVEA, dust) == kept
