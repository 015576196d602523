from dataclasses import replace
from functools import partial

import pytest
from drawn import lesion, outlined
from helpers import CLEAR, RULES, analysis
from hypothesis import given, settings
from hypothesis import strategies as st

from fundusdesk.analysis.combining import disc_signs, joined, lesion_signs, lesions_could_change
from fundusdesk.analysis.outlines import Outlines
from fundusdesk.analysis.results import Disc
from fundusdesk.analysis.verdict import decide

SIGNS = {
    "referable": {"base": -0.8, "red_lesions": 0.7, "exudates": 0.3},
    "oedema": {"base": -0.5, "central_exudate": 0.8},
    "glaucoma": {"base": -2, "own": -0.3, "glaucomatous_disc": 0.5, "cup": 3},
}
JOINING = replace(
    RULES,
    outputs={n: o.model_copy(update={"signs": SIGNS.get(n, {})}) for n, o in RULES.outputs.items()},
)
verdict_of = partial(decide, faults=(), rules=JOINING)


def with_lesions(probabilities, *lesions, **layout):
    signs = lesion_signs(Outlines.of(outlined(analysis(), *lesions, **layout)))
    return joined(CLEAR | probabilities, JOINING, signs)


def test_lesions_settle_an_eye_near_the_threshold_either_way():
    bleeding = [lesion("haemorrhage", 0.3 + step / 50, 0.3) for step in range(9)]
    assert verdict_of(with_lesions({"referable": 0.2}, *bleeding)).result == "refer"
    assert verdict_of(with_lesions({"referable": 0.3})).result == "routine"
    assert verdict_of(with_lesions({"referable": 0.9})).result == "refer"


def test_exudate_counts_for_oedema_near_the_fovea_only_and_not_at_all_without_one():
    near, far = (lesion("hard_exudate", 0.5, y) for y in (0.53, 0.85))
    assert with_lesions({"oedema": 0.3}, near)["oedema"] > 0.6
    assert with_lesions({"oedema": 0.3}, far)["oedema"] < 0.3
    assert with_lesions({"oedema": 0.3}, near, fovea=None)["oedema"] == 0.3


def test_a_larger_cup_raises_glaucoma_and_an_unseen_disc_changes_nothing():
    def glaucoma(disc):
        return joined(CLEAR | {"glaucoma": 0.2}, JOINING, disc_signs(disc))["glaucoma"]

    discs = (outlined(analysis(), ratio=ratio).disc for ratio in (0.3, 0.9))
    small, large = (glaucoma(disc.model_copy(update={"glaucoma": 0.0})) for disc in discs)
    assert small < 0.2 < large
    assert glaucoma(Disc(digest="")) == 0.2


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.floats(0, 1), st.floats(0, 1), st.floats(0, 1), st.floats(0, 9), st.floats(0, 9))
def test_lesions_are_looked_for_wherever_they_would_change_the_result(dr, oedema, grave, red, near):
    before = CLEAR | {"dr": dr, "referable": dr, "oedema": oedema, "severe": dr * grave}
    signs = {"red_lesions": red, "exudates": near, "central_exudate": near}
    after = joined(before, JOINING, signs)
    assert after["dr"] >= after["referable"] >= after["severe"]
    assert after["glaucoma"] == pytest.approx(before["glaucoma"])
    if not lesions_could_change(before, JOINING, verdict_of):
        assert verdict_of(after).result == verdict_of(before).result


def test_plain_eyes_and_models_without_signs_need_no_lesions():
    assert not lesions_could_change(CLEAR, JOINING, verdict_of)
    assert not lesions_could_change(CLEAR | {"dr": 0.99, "referable": 0.99}, JOINING, verdict_of)
    assert lesions_could_change(CLEAR | {"referable": 0.2}, JOINING, verdict_of)
    assert not lesions_could_change(CLEAR | {"referable": 0.2}, RULES, verdict_of)
