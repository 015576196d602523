import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk.imaging.captions import without_captions

FRAMES = {
    "round": lambda retina: np.pad(retina, ((0, 0), (150, 150), (0, 0))),
    "flat-topped": lambda retina: np.pad(retina[110:-110], ((0, 0), (40, 40), (0, 0))),
    "filled": lambda retina: retina[200:-200, 120:-120].copy(),
}


@given(
    st.sampled_from(sorted(FRAMES)),
    st.sampled_from([(255, 255, 255), (255, 255, 0), (0, 255, 0), (200, 200, 200)]),
    st.sampled_from([0.02, 0.5]),
    st.sampled_from([0.06, 0.16, 0.96]),
    st.sampled_from([(0.5, 1), (0.8, 2), (1.2, 4)]),
    st.booleans(),
)
def test_a_caption_is_hidden_wherever_it_lies(healthy, shape, colour, x, y, font, boxed):
    frame = FRAMES[shape](healthy)
    ink = np.zeros(frame.shape[:2], np.uint8)
    place = (int(x * frame.shape[1]), int(y * frame.shape[0]))
    cv2.putText(ink, "DOE, Jane 27.04.1961", place, cv2.FONT_HERSHEY_SIMPLEX, font[0], 255, font[1])
    if boxed:
        left, top, width, height = cv2.boundingRect(ink)
        frame[max(0, top - 6) : top + height + 6, left - 6 : left + width + 6] = colour
    frame[ink > 127] = (1, 1, 1) if boxed else colour
    cleaned = without_captions(frame)
    assert not cleaned[ink > 127].any()
    assert (cleaned == frame).all(axis=2).mean() > 0.8


def test_a_retina_without_a_caption_is_left_whole(healthy, diseased):
    for retina in (healthy, diseased):
        for frame in (make(retina) for make in FRAMES.values()):
            assert (without_captions(frame) == frame).all()
