from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk.errors import UserError
from fundusdesk.intake.naming import NamingRule

ROOT = Path("/photographs")


def read(name, rule="usual"):
    tags = NamingRule.parse(rule).read(ROOT / name, ROOT)
    return tags.patient, tags.eye, tags.taken


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("123_left.jpg", ("123", "L", "")),
        ("123_OD_2.JPG", ("123", "R", "")),
        ("P-007_R.png", ("P-007", "R", "")),
        ("P_007_R.png", ("P_007", "R", "")),
        ("007 Right (2).jpg", ("007", "R", "")),
        ("12_l1.webp", ("12", "L", "")),
        ("A55_Retina_OS_20240301_104501.jpg", ("A55", "L", "2024-03-01")),
        ("A55_Retina_OD_2024-03-01_10-45-01.jpg", ("A55", "R", "2024-03-01")),
        ("IMG_0042_L.jpg", ("", "L", "")),
        ("20240301_OD.jpg", ("", "R", "")),
        ("20240301-104501_OD.jpg", ("", "R", "")),
        ("12_34_left.jpg", ("", "L", "")),
        ("copy of 12_left.jpg", ("", "L", "")),
        ("sample_left.jpg", ("", "L", "")),
        ("12_left_right.jpg", ("", "", "")),
        ("IDRiD_01.jpg", ("", "", "")),
        ("right/12_left.jpg", ("12", "", "")),
        ("OD/capture.jpg", ("", "R", "")),
    ],
)
def test_usual_names_and_those_too_unclear_to_trust(name, expected):
    assert read(name) == expected


@given(
    st.from_regex(r"([A-Q]{2}-)?[0-9]{1,7}", fullmatch=True),
    st.sampled_from([("left", "L"), ("OS", "L"), ("R", "R"), ("od", "R")]),
    st.sampled_from(["", "_2", "-10", " (3)"]),
)
def test_an_id_comes_back_exactly_as_written(patient, eye, shot):
    assert read(f"{patient}_{eye[0]}{shot}.jpg")[:2] == (patient, eye[1])


@given(st.text(st.characters(exclude_characters="/\\\0"), max_size=40))
def test_an_id_is_only_ever_the_start_of_the_name(stem):
    patient, _, _ = read(f"{stem}_left.jpg")
    assert stem.strip().startswith(patient)


def test_rules_that_the_user_picks():
    assert read("007/visit/OS.jpg", "folder") == ("007", "L", "")
    assert read("loose.jpg", "folder")[0] == ""
    assert read("2024-03-01/cam2 A9 left.jpg", "{date}/* {patient} {eye}.jpg") == (
        "A9",
        "L",
        "2024-03-01",
    )
    assert read("A9_x.jpg", "{patient}_*")[0] == "A9"
    assert read("A_9_x.jpg", "{patient}_*")[0] == ""  # A or A_9
    assert read("123_left.jpg", "none") == ("", "L", "")


@pytest.mark.parametrize(
    "pattern", ["", "{eye}", "{patient}{patient}", "{patient}_{nose}", "{patient}" + "*_" * 9]
)
def test_a_bad_pattern_is_refused(pattern):
    with pytest.raises(UserError, match="needs"):
        NamingRule("pattern", pattern)
