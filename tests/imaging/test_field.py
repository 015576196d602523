import cv2
import numpy as np
import pytest
from helpers import encoded

from fundusdesk.checks import specimens
from fundusdesk.imaging.field import load_field


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_a_sharper_field_shows_more_of_the_file_in_the_same_place(kind):
    frame = np.pad(specimens.retina(1200), ((0, 0), (150, 90), (0, 0)))
    frame[500:700:4, 650:850] = 255  # lines that are too fine for the small field
    field = load_field(encoded(frame, kind), 224)
    sharper = field.sharper(1024)

    assert (sharper.pixels.shape, sharper.square) == ((1024, 1024, 3), field.square)
    smaller = cv2.resize(sharper.pixels, (224, 224), interpolation=cv2.INTER_AREA)
    assert cv2.absdiff(smaller, field.pixels).mean() < 1.5
    assert sharper.pixels[470:550, 512, 1].std() > 4 * field.pixels[103:121, 112, 1].std()


def test_a_field_that_is_nearly_sharp_enough_is_not_decoded_again():
    field = load_field(encoded(specimens.retina(1400)), 448)
    assert field.picture.reduction == 2
    assert field.sharper(800).picture is field.picture
    assert field.sharper(1024).picture.reduction == 1
