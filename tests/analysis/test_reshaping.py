import numpy as np
import pytest
from drawn import circle
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk.analysis.outlines import vertical_ratio
from fundusdesk.analysis.reshaping import Handle, handles_of, reshaped, to_correct

DISC, CUP = circle(0.7, 0.5, 0.05), circle(0.7, 0.5, 0.02)


def test_a_side_follows_its_handle_and_the_rest_stay():
    top = Handle("cup", 1, -1)
    assert handles_of(DISC, CUP)[top] == pytest.approx((0.7, 0.48))
    disc, cup = reshaped(DISC, CUP, top, (0.2, 0.46))
    assert np.allclose(disc, DISC, atol=1e-5)
    assert [*np.min(cup, axis=0), *np.max(cup, axis=0)] == pytest.approx([0.68, 0.46, 0.72, 0.52])
    assert vertical_ratio(cup, disc) == pytest.approx(0.6)


@given(
    st.lists(
        st.tuples(st.sampled_from(list(handles_of(DISC, CUP))), st.floats(0, 1), st.floats(0, 1))
    )
)
def test_no_drag_takes_the_cup_past_the_disc_or_turns_it_over(drags):
    disc, cup = to_correct(DISC, ())
    for handle, *to in drags:
        disc, cup = reshaped(disc, cup, handle, to)
    assert (np.min(cup, axis=0) >= np.min(disc, axis=0) - 1e-5).all()
    assert (np.max(cup, axis=0) <= np.max(disc, axis=0) + 1e-5).all()
    assert 0 < vertical_ratio(cup, disc) <= 1
