from pathlib import Path

import pytest
from helpers import outcome
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.photographs import Person, Photograph, Review

OUTCOMES = {
    "routine": outcome(),
    "check": outcome(glaucoma=0.9),
    "ungradable": outcome(["too dark"]),
    "refer": outcome(referable=0.9),
    "poor refer": outcome(["too dark"], referable=0.9),
}


def photograph(kind, eye="R", number=1, **more):
    return Photograph(
        number,
        str(number),
        Path("x.jpg"),
        "2024-03-01",
        OUTCOMES.get(kind) if isinstance(kind, str) else kind,
        labelled_eye=eye,
        **more,
    )


def exam(*shots):
    photographs = [photograph(kind, eye, number) for number, (eye, kind) in enumerate(shots, 1)]
    return Exam(1, Person("7"), "2024-03-01", tuple(photographs))


@pytest.mark.parametrize(
    ("shots", "result"),
    [
        ([("R", "routine"), ("L", "routine")], "routine"),
        ([("R", "routine")], "ungradable"),
        ([("R", "routine"), ("", "routine")], "ungradable"),
        ([("R", "check"), ("L", "ungradable")], "ungradable"),
        ([("R", "refer")], "refer"),
        ([("R", "routine"), ("L", "ungradable"), ("L", "routine")], "routine"),
        ([("R", "routine"), ("L", "ungradable"), ("L", "check")], "check"),
        ([("R", "routine"), ("L", "poor refer"), ("L", "routine")], "refer"),
        ([("R", "routine"), ("L", "routine"), ("", "refer")], "refer"),
    ],
)
def test_a_patient_takes_the_worse_eye(shots, result):
    assert exam(*shots).result == result


@given(
    st.lists(
        st.tuples(st.sampled_from(["R", "L", ""]), st.sampled_from(list(OUTCOMES))), max_size=6
    )
)
def test_no_mix_of_shots_loses_a_referral_or_passes_an_unseen_eye(shots):
    result = exam(*shots).result
    assert (result == "refer") == any("refer" in kind for _, kind in shots)
    assert result == exam(*reversed(shots)).result
    if result == "routine":
        assert {("R", "routine"), ("L", "routine")} <= set(shots)


@pytest.mark.parametrize(
    ("model", "review", "result"),
    [
        ("refer", Review(grade=1), "routine"),
        ("routine", Review(grade=2), "refer"),
        ("routine", Review(grade=0, maculopathy=True), "refer"),
        ("refer", Review(ungradable=True), "ungradable"),
        ("check", Review(grade=0), "check"),
        ("check", Review(grade=0, findings=()), "routine"),
        ("routine", Review(findings=("amd",)), "check"),
        ("refer", Review(note="looks fine", findings=()), "refer"),
    ],
)
def test_the_graders_word_outranks_the_models(model, review, result):
    graded = photograph(model, review=review)
    assert graded.verdict.result == result
    assert graded.outcome.verdict.result == model


def test_an_exam_is_confirmed_only_when_all_that_counts_is_graded():
    right, left = photograph("routine", review=Review(grade=0)), photograph("refer", "L", 2)
    cleared_shot = photograph("ungradable", number=3)
    assert not Exam(1, Person("7"), "", (right, left)).confirmed
    assert Exam(
        1,
        Person("7"),
        "",
        (right, cleared_shot, photograph("refer", "L", 2, review=Review(grade=2))),
    ).confirmed


def test_the_model_fills_a_missing_eye_and_flags_a_wrong_one():
    unlabelled = photograph(outcome(right_eye=0.99), eye="")
    assert (unlabelled.eye, unlabelled.eye_text) == ("R", "Right eye (estimated)")
    assert photograph(outcome(right_eye=0.7), eye="").eye == ""
    mislabelled = photograph(outcome(right_eye=0.995), eye="L")
    assert mislabelled.eye == "L"
    assert mislabelled.flags == ["Labelled as a left eye, but it looks like a right eye."]
