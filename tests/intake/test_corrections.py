"""Files that are renamed, moved, replaced or labelled in two ways."""

import os
import shutil

import pytest
from helpers import all_exams, all_photographs, analysis, encoded, file_away, screen, write

from fundusdesk.analysis.reasons import Fault
from fundusdesk.checks.specimens import as_dicom
from fundusdesk.clinic.flags import FlagCode
from fundusdesk.clinic.patients import Person
from fundusdesk.imaging.tags import Tags
from fundusdesk.intake.names import remember_rule, rule_of
from fundusdesk.intake.naming import NamingRule
from fundusdesk.reports.record_wording import change_texts, tray_text
from fundusdesk.services import edits
from fundusdesk.storage.history import history_of
from fundusdesk.storage.listing import Query, Tray, count_tray, list_ids

GOOD, POOR, SICK = analysis(), analysis([Fault.TOO_DARK]), analysis(referable=0.9)


def good(*names):
    return dict.fromkeys(names, GOOD)


def exams(store):
    """Each one's id, result and flags."""
    listed = [(e.person.id, e.result, {flag.code for flag in e.flags}) for e in all_exams(store)]
    assert [e.result for e in all_exams(store)] == store.database.column("SELECT result FROM exams")
    return listed


def test_a_renamed_folder_goes_to_its_new_id_and_waits_to_be_confirmed(store, tmp_path):
    before = file_away(store, tmp_path, good("101/left.jpg", "101/right.jpg"), "folder")
    (tmp_path / "101").rename(tmp_path / "110")
    for _ in range(2):
        after = file_away(store, tmp_path, good("110/left.jpg", "110/right.jpg"), "folder")
        assert exams(store) == [("110", "routine", {FlagCode.CONFLICT})]
    assert [p.id for p in after] == [p.id for p in before] == list_ids(store, Query(tray=True))
    edits.confirm(store, after, "nurse")
    file_away(store, tmp_path, good("110/left.jpg", "110/right.jpg"), "folder")
    assert (exams(store), count_tray(store)) == ([("110", "routine", set())], Tray())


@pytest.mark.parametrize("eye_set_by_hand", [False, True])
def test_a_file_moved_to_the_other_eyes_folder_changes_its_eye(eye_set_by_hand, store, tmp_path):
    (wrong,) = file_away(store, tmp_path, good("101/right/a.jpg"), "folder")
    if eye_set_by_hand:
        edits.set_eye(store, wrong, "R", "nurse")
    (tmp_path / "101/right").rename(tmp_path / "101/left")
    (moved,) = file_away(store, tmp_path, good("101/left/a.jpg"), "folder")
    assert (moved.id, moved.eye, moved.flags) == (wrong.id, "L", [])


def test_a_corrected_rule_is_taken_and_logged_but_a_forgotten_one_undoes_nothing(store, tmp_path):
    names = good("A1/1_left.jpg", "A1/2_right.jpg")
    photograph, _ = file_away(store, tmp_path / "in", names)
    file_away(store, tmp_path / "in", names, "folder")
    file_away(store, tmp_path / "in", names)
    file_away(store, (tmp_path / "in").rename(tmp_path / "archive"), names)
    assert exams(store) == [("A1", "routine", set())]
    _, change = history_of(store, photograph)
    action, before, after = change_texts(change, photograph)
    assert (action, before.split(",")[0], after.split(",")[0]) == ("refiled", "1", "A1")


def test_a_new_rule_regroups_what_had_only_its_eye_set_by_hand(store, tmp_path):
    names = good("A1/x.jpg", "B2/2_left.jpg")
    eye_only, given = file_away(store, tmp_path, names)
    edits.set_eye(store, eye_only, "R", "nurse")
    edits.assign(store, [given], Person("C3"), "nurse")
    regrouped = file_away(store, tmp_path, names, "folder")
    assert [(p.person.id, p.eye, p.flags) for p in regrouped] == [("A1", "R", []), ("C3", "L", [])]


@pytest.mark.parametrize("days_later", [0, 3])
def test_a_photograph_that_was_saved_over_stops_clearing_until_someone_decides(
    days_later, store, tmp_path
):
    wrong, _ = file_away(store, tmp_path, good("1_L.jpg", "1_R.jpg"))
    later = write(wrong.path, b"the true one").stat().st_mtime + days_later * 86400
    os.utime(wrong.path, (later, later))
    file_away(store, tmp_path, {"1_L.jpg": POOR, "1_R.jpg": GOOD})
    assert exams(store)[0] == ("1", "ungradable", {FlagCode.REPLACED})
    assert list_ids(store, Query(tray=True)) == [wrong.id]
    edits.confirm(store, [wrong], "nurse")
    assert exams(store)[0] == ("1", "routine", set())


def test_saving_over_a_poor_shot_needs_no_decision_and_over_a_referral_does_not_lift_it(
    store, tmp_path
):
    first = file_away(
        store, tmp_path, {"1_L.jpg": POOR, "2_L.jpg": SICK} | good("1_R.jpg", "2_R.jpg")
    )
    for photograph in first[:2]:
        write(photograph.path, b"retake " + photograph.path.name.encode())
    file_away(store, tmp_path, good("1_L.jpg", "2_L.jpg"))
    assert exams(store) == [("1", "routine", set()), ("2", "refer", {FlagCode.REPLACED})]


@pytest.mark.parametrize(("renamed", "left"), [(GOOD, POOR), (SICK, GOOD)])
def test_a_file_renamed_to_another_patient_leaves_a_flag_on_both(renamed, left, store, tmp_path):
    file_away(store, tmp_path, {"101_L.jpg": left, "101_L_2.jpg": renamed, "101_R.jpg": GOOD})
    (tmp_path / "101_L_2.jpg").rename(tmp_path / "102_L.jpg")
    file_away(store, tmp_path, {"102_L.jpg": renamed})
    old, new = exams(store)
    assert old == ("101", left.verdict.result, {FlagCode.LOST_PHOTOGRAPH})
    assert (new[0], new[2]) == ("102", {FlagCode.CONFLICT})
    (tmp_path / "102_L.jpg").rename(tmp_path / "101_L_2.jpg")
    file_away(store, tmp_path, {"101_L_2.jpg": renamed})
    assert exams(store) == [("101", renamed.verdict.result, set())]


def test_two_files_that_swap_names_swap_patients(store, tmp_path):
    names = {"1_L.jpg": SICK, "1_R.jpg": GOOD, "2_L.jpg": GOOD, "2_R.jpg": GOOD}
    one, _, two, _ = file_away(store, tmp_path, names)
    contents = [photograph.path.read_bytes() for photograph in (one, two)]
    for photograph, content in zip((two, one), contents, strict=True):
        write(photograph.path, content)
    file_away(store, tmp_path, names)
    assert [(who, result) for who, result, _ in exams(store)] == [("1", "routine"), ("2", "refer")]
    assert len(all_photographs(store)) == 4


def test_a_name_that_no_longer_gives_the_patient_stops_clearing(store, tmp_path):
    file_away(store, tmp_path, good("1_L.jpg", "1_R.jpg"))
    (tmp_path / "1_L.jpg").rename(tmp_path / "not hers left.jpg")
    file_away(store, tmp_path, good("not hers left.jpg"))
    assert exams(store) == [("1", "ungradable", {FlagCode.CONFLICT})]


@pytest.mark.parametrize(
    ("rule", "names"),
    [
        (None, ["siteA/7_L.jpg", "siteB/7_L.jpg", "siteB/7_R.jpg"]),
        ("{patient}_{eye}", ["siteA/7_L.jpg", "siteB/7_L.jpg", "siteB/7_R.jpg"]),
        ("*/{patient}_{eye}", ["siteA/7_L.jpg", "siteB/7_L.jpg", "siteB/7_R.jpg"]),
        ("{patient}/*/{eye}", ["siteA/7/x/L.jpg", "siteB/7/x/L.jpg", "siteB/7/y/R.jpg"]),
    ],
)
def test_one_id_at_two_sites_gives_two_flagged_exams(rule, names, store, tmp_path):
    file_away(store, tmp_path, dict(zip(names, (POOR, GOOD, GOOD), strict=True)), rule)
    flagged = {FlagCode.NAMESAKE}
    assert exams(store) == [("7", "ungradable", flagged), ("7", "routine", flagged)]


def test_a_file_moved_among_a_namesakes_joins_nobody_in_silence(store, tmp_path):
    file_away(store, tmp_path, good("a/7_L.jpg", "a/7_R.jpg"))
    (tmp_path / "b").mkdir()
    shutil.move(tmp_path / "a/7_L.jpg", tmp_path / "b")
    file_away(store, tmp_path, good("b/7_L.jpg", "b/7_R.jpg"))
    assert exams(store) == [
        ("7", "routine", {FlagCode.SCATTERED, FlagCode.NAMESAKE}),
        ("7", "ungradable", {FlagCode.NAMESAKE}),
    ]


def test_folders_that_are_opened_together_each_keep_their_rule(store, screeners, tmp_path, healthy):
    for number, name in enumerate(["a/P1/x.jpg", "b/x-P2-L.jpg", "c/3_L.jpg"]):
        write(tmp_path / name, encoded(healthy, quality=90 + number))
    naming = {tmp_path / "a": "folder", tmp_path / "b": "*-{patient}-{eye}"}
    for opened in ([tmp_path / name for name in "abc"], [tmp_path]):
        photographs = screen(store, screeners, *opened, naming=naming)
        assert [photograph.person.id for photograph in photographs] == ["P1", "P2", "3"]
    assert rule_of(naming, tmp_path / "a" / "P1") == NamingRule("folder")
    assert remember_rule(naming, [tmp_path], NamingRule("none")) == {tmp_path: "none"}


@pytest.mark.parametrize("quality", [95, 70], ids=["same file", "re-saved"])
def test_one_picture_as_both_eyes_leaves_one_eye_missing(
    quality, store, screeners, tmp_path, healthy
):
    write(tmp_path / "1_L.jpg", healthy)
    write(tmp_path / "1_R.jpg", encoded(healthy, quality=quality))
    screen(store, screeners, tmp_path)
    (exam,) = all_exams(store)
    assert (exam.result, len(exam.shots)) == ("ungradable", 1)
    assert FlagCode.BOTH_EYES in [flag.code for flag in exam.flags]


@pytest.mark.parametrize("its_id", ["0", "000000", "1"])
def test_anonymous_studies_with_one_id_stay_apart(its_id, store, tmp_path):
    def tagged(study, eye):
        return analysis(tags=Tags(its_id, "Anonymous", "1970-01-01", eye, "2024-03-01", study))

    shots = {"a": tagged("1.1", "L"), "b": tagged("1.2", "R"), "c": tagged("1.2", "L")}
    file_away(store, tmp_path, shots)
    assert [len(exam.photographs) for exam in all_exams(store)] == [1, 2]


def test_tags_outrank_a_name_that_disagrees_and_both_are_flagged(store, tmp_path):
    file_away(store, tmp_path, {"77_L.dcm": analysis(tags=Tags("88", eye="R", dicom=True))})
    assert exams(store) == [("88", "ungradable", {FlagCode.CONFLICT, FlagCode.EYE_AGAINST_NAME})]
    assert all_exams(store)[0].eye_result("R") == "routine"


def test_a_dicom_that_cannot_be_decoded_is_an_ungradable_exam_even_when_its_name_is_reused(
    store, screeners, tmp_path, healthy
):
    cut_short = as_dicom(healthy, PatientID="5", PatientName="Doe^Jane", ImageLaterality="L")[:9000]
    for content in (cut_short, as_dicom(healthy, PatientID="6")):
        write(tmp_path / "IM1", content)
        screen(store, screeners, tmp_path)
    exam, _ = all_exams(store)
    assert (exam.person, exam.result) == (Person("5", "Doe, Jane"), "ungradable")


def test_what_is_unfiled_is_counted_with_its_worst_result(store, tmp_path):
    urgent = analysis(referable=0.9, proliferative=0.9)
    doubted = analysis(tags=Tags("88", dicom=True))
    file_away(
        store, tmp_path, {"a.jpg": GOOD, "b.jpg": urgent, "77_L.dcm": doubted, "1_L.jpg": SICK}
    )
    assert tray_text(count_tray(store)) == (
        "Photographs without a patient: 2. Photographs whose patient is in doubt: 1. "
        "The worst result among them is urgent."
    )
    assert list_ids(store, Query(tray=True, order="risk"))[0] == 2


@pytest.mark.parametrize(("rule", "flags"), [(None, {FlagCode.CROWDED}), ("{patient}_OD_*", set())])
def test_a_guessed_id_that_gathers_many_shots_is_flagged(rule, flags, store, tmp_path):
    file_away(store, tmp_path, good(*(f"WARD3_OD_{number}.jpg" for number in range(5))), rule)
    assert exams(store) == [("WARD3", "ungradable", flags)]


def test_a_file_that_is_merely_saved_again_needs_no_decision(store, screeners, tmp_path, healthy):
    for quality in (95, 90):
        screen(store, screeners, write(tmp_path / "1_L.jpg", encoded(healthy, quality=quality)))
    assert (len(all_photographs(store)), count_tray(store)) == (2, Tray())
