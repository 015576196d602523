"""The gate by itself. test_quality.py follows its word through to the verdict."""

from contextlib import closing
from itertools import permutations

import cv2
import numpy as np
import pytest

from fundusdesk.analysis.quality import QualityGate
from fundusdesk.analysis.reasons import Code, Fault
from fundusdesk.checks import specimens
from fundusdesk.imaging.field import crop_field
from fundusdesk.imaging.picture import Picture

SIDE = 900
DISC, FOVEA = np.array([0.16, 0.455]), np.array([0.5, 0.495])
DISC_WIDTH = 0.14


@pytest.fixture(scope="module")
def inspect(shared_home):
    with closing(QualityGate("cpu", pytest.fail)) as gate:
        yield lambda pixels: gate.inspect(
            crop_field(Picture(np.ascontiguousarray(pixels.clip(0, 255), np.uint8)), 448)
        )


def passes(quality):
    return not (quality.not_fundus or quality.faults or quality.disc_only)


def spot(place, radius, softness=2):
    centre = (np.array(place) * SIDE).astype(int).tolist()
    drawn = cv2.circle(np.zeros((SIDE, SIDE), np.float32), centre, int(radius * SIDE), 1, -1)
    return cv2.GaussianBlur(drawn, (0, 0), softness)[..., None]


def blended(pixels, other, share):
    return pixels + (np.asarray(other, float) - pixels) * share * (pixels[..., :1] > 10)


def aimed_at(pixels, place, width):
    """A narrower round field. Where it overhangs the sample, that is mirrored."""
    inner = pixels[:, 60:]
    corner = (np.array(place) - width / 2) * SIDE - [60, 0]
    warp = np.column_stack([np.eye(2), -corner]) / width
    view = cv2.warpAffine(inner, warp, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
    return view * spot((0.5, 0.5), 0.495)


def lashes(pixels):
    drawn = np.zeros((SIDE, SIDE), np.float32)
    for x in range(150, 800, 55):
        cv2.line(drawn, (x, 0), (x + 40, 620), 1, 26)
    return blended(pixels, (25, 10, 5), cv2.GaussianBlur(drawn, (0, 0), 8)[..., None])


@pytest.mark.parametrize("degrees", [0, 20, 90, 180, 245])
@pytest.mark.parametrize("margin", [0, 500])
def test_the_landmarks_are_found_in_the_frame_however_the_eye_is_turned(inspect, degrees, margin):
    pixels = np.pad(specimens.retina(SIDE, degrees), ((0, 0), (margin, 0), (0, 0)))
    quality, landmarks = inspect(pixels)
    assert passes(quality)
    turn = cv2.getRotationMatrix2D((0.5, 0.5), degrees, 1)
    for found, truth in ((landmarks.disc, DISC), (landmarks.fovea, FOVEA)):
        in_pixels = np.array(found) * (SIDE + margin) - [margin, 0]
        assert np.linalg.norm(in_pixels / SIDE - turn @ [*truth, 1]) < DISC_WIDTH / 3


@pytest.mark.parametrize(
    "gains",
    [(0.75, 1.55, 0), (0.6, 1.2, 1.5), (1, 0.65, 0.6), (0.35, 0.35, 0.35), (1.1, 1.6, 1.8)],
    ids=["yellow", "grey", "deep red", "dim", "pale"],
)
def test_a_cameras_tint_is_no_fault(inspect, healthy, gains):
    assert passes(inspect(healthy * gains)[0])


def test_disease_at_the_macula_does_not_hide_it(inspect, diseased):
    assert passes(inspect(diseased)[0])


def test_a_lens_reflex_does_not_hide_the_macula(inspect, healthy):
    assert passes(inspect(blended(healthy, (255, 240, 230), 0.6 * spot((0.53, 0.47), 0.012)))[0])


@pytest.mark.parametrize("order", list(permutations(range(3)))[1:])
def test_swapped_channels_are_false_colours(inspect, healthy, order):
    assert inspect(healthy[..., order])[0].faults == (Fault.FALSE_COLOURS,)


HIDING = {
    "glare": lambda p: blended(p, (235, 215, 200), spot(FOVEA, 0.11)),
    "soft glare": lambda p: blended(p, (240, 230, 215), spot(FOVEA, 0.13, 30)),
    "shadow": lambda p: blended(p, (12, 4, 2), spot(FOVEA, 0.17, 45)),
    "smear": lambda p: blended(p, cv2.blur(p, (81, 81)), spot(FOVEA, 0.2, 12)),
    "painted over": lambda p: blended(p, p[400, 560], spot(FOVEA, 0.14, 6)),
    "lashes": lashes,
}


@pytest.mark.parametrize("kind", HIDING)
@pytest.mark.parametrize("mirrored", [1, -1])
def test_a_hidden_macula_is_a_fault(inspect, healthy, kind, mirrored):
    assert inspect(HIDING[kind](healthy)[:, ::mirrored])[0].faults == (Fault.MACULA_HIDDEN,)


def test_a_hidden_disc_is_a_fault(inspect, healthy):
    assert inspect(blended(healthy, (20, 8, 4), spot(DISC, 0.13)))[0].faults


@pytest.mark.parametrize("place", [(0.5, 0.2), (0.5, 0.8), (0.8, 0.5), (0.3, 0.7), FOVEA])
def test_a_small_part_of_the_retina_is_a_fault(inspect, healthy, place):
    quality, landmarks = inspect(aimed_at(healthy, place, 0.36))
    assert quality.faults
    assert landmarks is None


def test_a_disc_centred_field_without_its_macula_is_no_retake(inspect, healthy):
    quality, landmarks = inspect(aimed_at(healthy, DISC + np.array([0.04, 0]), 0.58))
    assert (quality.faults, quality.disc_only) == ((), True)
    assert landmarks.disc == pytest.approx((0.43, 0.5), abs=0.06)


@pytest.mark.parametrize(("row", "shift", "tint"), [(450, 200, 0), (600, -90, 30), (300, 400, -40)])
def test_a_torn_picture_does_not_pass(inspect, healthy, row, shift, tint):
    torn = np.pad(healthy, ((0, 0), (150, 150), (0, 0))).astype(int)
    torn[row:] = np.roll(torn[row:], shift, axis=1) + np.array([tint, 0, -tint])
    quality, landmarks = inspect(torn)
    assert quality.faults or quality.not_fundus
    assert landmarks is None


@pytest.mark.parametrize(
    "spoil",
    [
        lambda p: p * 0.03,
        lambda p: p * 12.0,
        lambda p: blended(p, (190, 185, 150), 0.97),
        lambda p: blended(p, (60, 25, 20), 0.97),
    ],
    ids=["dark", "burnt out", "dense cataract", "vitreous haemorrhage"],
)
def test_an_eye_in_which_nothing_can_be_seen_is_still_a_fundus(inspect, healthy, spoil):
    quality, _ = inspect(spoil(healthy))
    assert quality.not_fundus is None
    assert quality.faults


def test_a_tinted_red_free_photograph_is_refused(inspect, healthy):
    assert (
        inspect(healthy[..., [1, 1, 1]] * [0.1, 1.4, 0.3])[0].not_fundus.code is Code.FALSE_COLOUR
    )
