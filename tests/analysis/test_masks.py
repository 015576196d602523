import cv2
import numpy as np
import pytest
from drawn import lesion, outlined
from helpers import analysis
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk.analysis.masks import fill_outline, mask_of
from fundusdesk.analysis.outlines import Corrections, Outlines
from fundusdesk.imaging.field import Square

_PLACES = st.integers(-300, 1300).map(lambda thousandths: thousandths / 1000 + 1e-5)


def test_a_lesion_of_three_pixels_stays_three_pixels():
    corners = [(10, 20), (12, 20), (12, 21), (11, 21), (11, 22), (10, 22)]
    mask = np.zeros((768, 1024), np.uint8)
    fill_outline(mask, tuple((x / 1024, y / 1024) for x, y in corners), 1)
    assert np.argwhere(mask).tolist() == [[20, 10], [20, 11], [21, 10]]


@given(st.lists(st.tuples(_PLACES, _PLACES), min_size=1, max_size=8))
def test_a_pixel_is_filled_if_its_centre_is_inside(outline):
    mask = np.zeros((12, 16), np.uint8)
    fill_outline(mask, tuple(outline), 4)
    polygon = np.array(outline, np.float32) * 16
    for (row, column), bits in np.ndenumerate(mask):
        depth = cv2.pointPolygonTest(polygon, (column + 0.5, row + 0.5), True)
        assert abs(depth) < 1e-3 or bits == 4 * (depth > 0)


def test_each_kind_has_its_bit_and_a_dismissed_lesion_none():
    kinds = ("microaneurysm", "haemorrhage", "hard_exudate", "soft_exudate", "haemorrhage")
    made = outlined(analysis(), *(lesion(k, 0.1 * n, 0.5) for n, k in enumerate(kinds, 1)))
    outlines = Outlines.of(made, Corrections(dismissed=(4,)))
    mask = mask_of(outlines, 1000, 700)
    assert mask[500, [100, 200, 300, 400, 500, 710, 750]].tolist() == [1, 2, 4, 8, 0, 16, 48]
    assert np.count_nonzero(mask & 16) == pytest.approx(np.pi * 50**2, rel=0.01)
    assert (
        mask_of(outlines, 200, 200, Square(0.65, 0.4, 0.2, 0.2)) != mask[400:600, 650:850]
    ).sum() < 3
