from datetime import date, datetime
from pathlib import Path
from unicodedata import normalize

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fundusdesk.errors import UserError
from fundusdesk.imaging.files import ImageFile
from fundusdesk.intake.naming import NamingRule
from fundusdesk.intake.naming_dates import looks_like_date
from fundusdesk.intake.naming_proposal import propose_rule
from fundusdesk.intake.naming_words import EYES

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
    st.from_regex(r"([A-HJ-Q]{2}-)?[0-9]{1,7}", fullmatch=True),
    st.sampled_from([("left", "L"), ("OS", "L"), ("R", "R"), ("od", "R")]),
    st.sampled_from(["", "_2", "-10", " (3)"]),
)
def test_an_id_comes_back_exactly_as_written(patient, eye, shot):
    assume(not looks_like_date(patient[-6:]) and (patient.strip("0") or patient == "0"))
    assert read(f"{patient}_{eye[0]}{shot}.jpg")[:2] == (patient, eye[1])


@given(st.text(st.characters(exclude_characters="/\\\0"), max_size=40))
def test_an_id_is_only_ever_the_start_of_the_name(stem):
    patient, _, _ = read(f"{stem}_left.jpg")
    assert normalize("NFC", stem.strip()).startswith(patient)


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


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("09001_20240301_080330_Color_R_001", ("09001", "R", "2024-03-01")),
        ("005_DOE JANE_MARY_15052025_141343_Color_L_001", ("005", "L", "2025-05-15")),
        ("2020102803_20201028_140220_Color_R_001", ("2020102803", "R", "2020-10-28")),
        ("240117_20240301_080330_Color_R_001", ("240117", "R", "2024-03-01")),
        ("105-60-00224-7_Retina_OD_20240602_121802", ("105-60-00224-7", "R", "2024-06-02")),
        ("111_jd_Retina_OS_20220124_150803_6000", ("111", "L", "2022-01-24")),
        ("P80999_Color_1-13-2016_14-26-40_OD_sn122513", ("P80999", "R", "2016-01-13")),
        ("DOE_JOHN_48213_19610427_Male_Color_20240301080330_OS", ("48213", "L", "2024-03-01")),
        ("Doe-John-A123-2024-03-01T12_51_35Z-eidon_20551-right-0-visible",
         ("Doe-John-A123", "R", "2024-03-01")),
        ("Doe-John--2024-03-01T12_51_35Z-eidon_20551-right-0-visible", ("", "R", "2024-03-01")),
        ("MRN0042_Jane_RIGHT_2", ("MRN0042", "R", "")),
        ("4711_IM0003_OS", ("4711", "L", "")),
        ("9004_OD_f_1", ("9004", "R", "")),
        ("4711_R_0001", ("4711", "R", "")),
        ("Patient_12_OD", ("Patient_12", "R", "")),
        ("9005_OI_1", ("9005", "L", "")),
        ("RET906OD", ("RET906", "R", "")),
        ("123左眼", ("123", "L", "")),
        ("123 oeil gauche", ("123", "L", "")),
        ("123_ho\u0308ger", ("123", "R", "")),
        ("55-20240301-OD", ("55", "R", "2024-03-01")),
        ("55-240301_OD", ("55-240301", "R", "")),
        ("2024_left", ("2024", "L", "")),
        ("0_left", ("0", "L", "")),
        ("123456_OD", ("123456", "R", "")),
        ("L-204_OD", ("L-204", "R", "")),
        ("R12_L", ("R12", "L", "")),
        ("12345678R_OS", ("12345678R", "L", "")),
        ("48213_Le_Thi_OD", ("48213", "R", "")),
    ],
)  # fmt: skip
def test_cameras_exports_give_patient_and_eye(name, expected):
    assert read(f"{name}.jpg") == expected


@pytest.mark.parametrize(
    "name",
    ["100CANON_OD", "Anonymous1_OD", "000000_OD", "FP24-R-0001", "FP-2024-L-017",
     "IM0001_OD", "IM-0001-0002_OD", "_DSC0042_L", "DSCN0042_OD", "P1010001_OD", "IM0001EY_OD",
     "Foto12_links", "2024-R-017", "2024_L_0017", "24-R-017", "2024-017_OD", "ACC12345_OD",
     "visit2_OD", "cam1_Smith_OD", "2024-03_OD", "1709280210_OD", "08-03-30_OD", "240301-002_OD",
     "Jo_19610427_OD", "1_Smith_OD", "1_OD_Jones", "1_OD_48213", "19610427_20240301_080330_OD",
     "OD_001", "12345678R", "1.2.840.113619.2.55", "20240301_0042_OD", "IMG_20240301_080330_OD",
     "PXL_20240301_080330123_OS"],
)  # fmt: skip
def test_what_only_resembles_an_id_is_none(name):
    assert read(f"{name}.jpg")[0] == ""


@pytest.mark.parametrize(
    "name",
    ["2024-R-017", "123_D", "123_G_1", "123_I", "123_OU", "12345678L", "123_Kim_Li", "123_R_OS",
     "123_La_Rosa"],
)  # fmt: skip
def test_an_ambiguous_word_is_no_eye(name):
    assert read(f"{name}.jpg")[1] == ""


IDS = st.from_regex(r"([A-HJK]{1,2}-?)?[3-9][0-9]{2,4}", fullmatch=True)
MOMENTS = st.datetimes(datetime(2012, 1, 1), datetime(2026, 12, 31))
DATES = st.sampled_from(
    ["%Y%m%d", "%d%m%Y", "%m%d%Y", "%y%m%d", "%d%m%y", "%m%d%y", "%Y-%m-%d", "%d-%m-%Y",
     "%m-%d-%Y", "%d.%m.%Y", "%d.%m.%y", "%d-%m-%y", "%Y_%m_%d", "%d_%m_%Y", "%d%b%Y",
     "%d-%b-%y", "%B-%d-%Y"],
)  # fmt: skip
TIMES = st.sampled_from(["", "%H%M", "%H%M%S", "_%H%M%S", "T%H%M%S", "-%H-%M-%S", " %H.%M.%S"])


@given(MOMENTS, DATES, TIMES)
def test_no_date_or_time_stamp_is_an_id(moment, day, time):
    stamp = moment.strftime(day + time)
    assert read(f"{stamp}_OD.jpg")[:2] == ("", "R")
    assert read(f"{stamp}/a.jpg", "folder")[0] == ""


@given(IDS, MOMENTS, DATES, TIMES, st.sampled_from(["{0}_{1}_OS", "{0}_OS_{1}", "{0}_{1}_L_001"]))
def test_a_date_beside_an_id_gives_its_own_day_or_none(patient, moment, day, time, layout):
    read_patient, eye, taken = read(layout.format(patient, moment.strftime(day + time)) + ".jpg")
    assert (read_patient, eye) == (patient, "L")
    assert taken in ([moment.date().isoformat()] + ([] if day.startswith("%Y-") else [""]))


@given(st.dates(date(1915, 1, 1), date(2009, 12, 31)), DATES)
def test_a_birth_date_never_dates_the_exam(born, form):
    assert read(f"555_OD_{born:{form}}.jpg") == ("555", "R", "")
    assert read(f"555_{born:{form}}_OD_2024-03-01.jpg") == ("555", "R", "2024-03-01")


def test_a_child_s_birth_date_does_not_either():
    assert read("555_DOB20150427_OD.jpg") == ("555", "R", "")
    assert read("555_20150427_20240301_OD.jpg") == ("555", "R", "2024-03-01")


@given(IDS, st.sampled_from(sorted(EYES)), st.sampled_from([str.lower, str.upper, str.title]))
def test_each_language_s_word_gives_its_eye(patient, word, case):
    assert read(f"{patient}_{case(word)}_2.jpg")[:2] == (patient, EYES[word])
    assert read(f"{patient}/{case(word)}/a.jpg", "folder")[:2] == (patient, EYES[word])


@given(st.text("0123456789_-. LRODSmar", max_size=30))
def test_any_name_reads_as_part_of_itself(stem):
    assert read(f"{stem}.jpg")[0] in stem


@pytest.mark.parametrize(
    "folder",
    ["DCIM/100CANON", "100CANON", "101_PANA", "100MSDCF", "card/DCIM", "Exports", "New folder (2)",
     "2024/03", "March 2024", "2024-03-01 clinic", "links", "IMG_0001", "Anonymous"],
)  # fmt: skip
def test_a_card_s_or_a_day_s_folder_is_no_patient(folder):
    assert read(f"{folder}/IMG_0001.jpg", "folder")[0] == ""
    assert read(f"101/{folder}/IMG_0001.jpg", "folder")[0] == "101"


def test_a_pattern_admits_an_id_that_resembles_a_short_date():
    assert read("240301_OD.jpg", "{patient}_{eye}")[0] == "240301"
    assert read("01032024_OD.jpg", "{patient}_{eye}")[0] == ""
    assert read("DCIM/a.jpg", "{patient}/*")[0] == ""


def proposed(names):
    return propose_rule([ImageFile(ROOT / name, ROOT) for name in names])


@given(
    st.lists(IDS, min_size=3, max_size=12, unique=True),
    st.sampled_from(
        [
            "{eye}_{id}", "{id}{side}", "north_{eye}_{id}_1", "20240301_{id}_{eye}",
            "{n:04}_{id}_{eye}", "{id}/IMG_{n:04}", "2024-03-01/{id}/{eye}/{n}",
            "2024-03-01_0803{n:02} {id} {side}", "Screening ({id}) {eye}",
        ]
    ),
)  # fmt: skip
def test_a_proposed_rule_gives_each_file_its_own_patient(ids, layout):
    ids = [patient.replace("-", "") for patient in ids]
    shots = [(patient, *eye) for patient in ids for eye in (("OD", "R"), ("OS", "L"))]
    names = [
        layout.format(id=patient, eye=eye, side=side, n=n) + ".jpg"
        for n, (patient, eye, side) in enumerate(shots)
    ]
    rule = proposed(names)
    assert [read(name, str(rule))[0] for name in names] == [patient for patient, *_ in shots]


def test_a_proposal_keeps_people_of_one_surname_apart():
    people = ["Doe_John", "Doe_Jane", "Roe_Mary"]
    names = [f"{person}_{eye}_{n}.jpg" for person in people for eye in "RL" for n in (1, 2)]
    assert {read(name, str(proposed(names)))[0] for name in names} == set(people)


@pytest.mark.parametrize(
    "names",
    [
        [],
        [f"{n}_{eye}.jpg" for n in range(5) for eye in ("left", "right")],
        [f"IMG_{n:04}_{eye}.jpg" for n in range(9) for eye in "RL"],
        [f"DCIM/10{n // 4}CANON/IMG_{n:04}.jpg" for n in range(12)],
        [f"24030{n}_{eye}.jpg" for n in range(1, 9) for eye in ("OD", "OS")],
        [f"IDRiD_{n:02}.jpg" for n in range(12)],
        [f"{kind}/{n}.jpg" for kind in ("normal", "dr") for n in range(12)],
    ],
)
def test_no_rule_is_proposed_for_usual_names_counters_dates_or_classes(names):
    assert proposed(names) is None
