import numpy as np
import pytest
from helpers import encoded

from fundusdesk.imaging.disc import disc_square, disc_view, find_disc
from fundusdesk.imaging.field import load_field


def field_of(pixels):
    return load_field(encoded(pixels, "BMP"), 448)


def test_the_disc_is_found_in_either_eye_despite_glare_at_the_rim(healthy):
    field = field_of(healthy).pixels
    rows, columns = np.mgrid[:448, :448]
    truth = np.array(np.nonzero(field[..., 1] >= np.quantile(field[..., 1], 0.998))).mean(axis=1)
    glare = (np.hypot(rows - 224, columns - 224) > 205) & field.any(axis=2)
    field[glare] = 250
    y, x = truth / 448
    assert find_disc(field) == pytest.approx((x, y), abs=0.04)
    assert find_disc(field[:, ::-1].copy()) == pytest.approx((1 - x, y), abs=0.04)


def test_the_view_is_alike_under_another_exposure_and_tint(healthy):
    field = field_of(healthy).pixels
    other = (field * 0.7 + field.any(axis=2, keepdims=True) * [0, 10, 30]).astype(np.uint8)
    assert np.abs(disc_view(field, 128).astype(int) - disc_view(other, 128)).mean() < 6


def test_the_views_square_lies_on_the_disc_in_the_frame(healthy):
    bare, margined = (
        disc_square(field_of(p)) for p in (healthy, np.pad(healthy, ((0, 0), (900, 0), (0, 0))))
    )
    assert (margined.left, margined.top, margined.width) == pytest.approx(
        (0.5 + bare.left / 2, bare.top / 2, bare.width / 2), abs=0.01
    )


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_picture_has_a_blank_view(level):
    assert np.ptp(disc_view(np.full((448, 448, 3), level, np.uint8), 64)) == 0
