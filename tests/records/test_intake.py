import shutil

import pytest
from helpers import all_exams, all_photographs, encoded, file_away, outcome, write

from fundusdesk.analysis.screener import Screener
from fundusdesk.checks.specimens import as_dicom
from fundusdesk.clinic.photographs import Person, Review
from fundusdesk.errors import UserError
from fundusdesk.imaging.files import list_images
from fundusdesk.imaging.picture import UnreadableError
from fundusdesk.imaging.reading import decode
from fundusdesk.imaging.tags import Tags
from fundusdesk.intake.importing import Intake
from fundusdesk.intake.naming import NamingRule
from fundusdesk.models.catalogue import find_model
from fundusdesk.storage import edits


def screen(store, screener, folder, rule="usual", **options):
    intake = Intake(store, NamingRule.parse(rule), **options)
    return list(intake.screen(screener, list_images([folder]).images))


def sizes(store):
    return [(exam.person.patient, len(exam.photographs)) for exam in all_exams(store)]


def test_both_eyes_make_one_exam_and_ids_stay_text(store, tmp_path):
    names = [
        "007_left.jpg",
        "007_right.jpg",
        "7_left.jpg",
        "left/8_L.jpg",
        "right/8_R.jpg",
        "x.jpg",
    ]
    file_away(store, tmp_path, dict.fromkeys(names, outcome()))
    assert sizes(store) == [("007", 2), ("7", 1), ("8", 2)]


def test_equal_ids_in_two_folders_are_kept_apart_and_flagged(store, tmp_path):
    file_away(store, tmp_path, dict.fromkeys(["north/1_left.jpg", "south/1_right.jpg"], outcome()))
    assert sizes(store) == [("1", 1), ("1", 1)]
    assert all("not merged" in exam.flags[0] for exam in all_exams(store))


def test_a_folder_that_grew_is_one_visit_but_a_refilled_one_is_not(store, tmp_path):
    file_away(store, tmp_path / "card", {"1_left.jpg": outcome()})
    file_away(store, tmp_path / "card", {"1_right.jpg": outcome()})
    shutil.rmtree(tmp_path / "card")
    file_away(store, tmp_path / "card", {"1_left.jpg": outcome(referable=0.9)})
    assert sizes(store) == [("1", 2), ("1", 1)]


def test_another_day_is_another_exam_shown_as_a_visit(store, tmp_path):
    file_away(
        store,
        tmp_path,
        dict.fromkeys(
            ["1_Retina_OD_20230301_1000.jpg", "1_Retina_OD_20240301_1000.jpg"], outcome()
        ),
    )
    earlier, later = all_exams(store)
    assert [visit.day for visit in store.other_visits(later)] == [earlier.day] == ["2023-03-01"]


def test_dicom_tags_outrank_names_and_two_people_with_one_id_stay_apart(store, tmp_path):
    def tagged(patient, born):
        return outcome(tags=Tags(patient, birth_date=born, taken="2024-03-01", dicom=True))

    outcomes = {
        "a/9_left.dcm": tagged("1", "1950-01-01"),
        "b/x.dcm": tagged("1", "1950-01-01"),
        "c.dcm": tagged("1", "1980-01-01"),
        "d.dcm": tagged("ANONYMOUS", ""),
    }
    file_away(store, tmp_path, outcomes)
    assert sizes(store) == [("1", 2), ("1", 1)]
    assert store.other_visits(all_exams(store)[0]) == []


@pytest.mark.parametrize("jpeg", ["0.jpg", "z.jpg", "5_OS.jpg", "other/z.jpg"])
def test_a_jpeg_and_its_dicom_twin_count_once(jpeg, store, screener, tmp_path, diseased):
    write(tmp_path / jpeg, diseased)
    write(
        tmp_path / "IM1",
        as_dicom(
            diseased, PatientID="5", PatientName="A^B", ImageLaterality="L", StudyDate="20240301"
        ),
    )
    screen(store, screener, tmp_path)
    (exam,) = all_exams(store)
    assert (len(exam.photographs), len(exam.shots), exam.day) == (2, 1, "2024-03-01")
    edits.save_review(store, exam.photographs[1], Review(grade=0, findings=()), "grader")
    assert store.exam(exam.id).eye_result("L") == "routine"


@pytest.mark.parametrize("quality", [95, 70], ids=["same file", "re-saved"])
def test_one_photograph_under_two_patients_is_flagged_on_both(
    quality, store, screener, tmp_path, healthy, diseased
):
    write(tmp_path / "1_left.jpg", healthy)
    write(tmp_path / "2_left.jpg", encoded(healthy, quality=quality))
    write(tmp_path / "3_left.jpg", diseased)
    screen(store, screener, tmp_path)
    assert [photograph.under_two_patients for photograph in all_photographs(store)] == [
        True,
        True,
        False,
    ]


def test_a_moved_folder_keeps_its_grades_and_is_not_screened_again(
    store, screener, tmp_path, diseased
):
    write(tmp_path / "a" / "1_left.jpg", diseased)
    ((before, _),) = screen(store, screener, tmp_path / "a")
    edits.save_review(store, before, Review(grade=3), "grader")
    (tmp_path / "a").rename(tmp_path / "b")
    with Screener(find_model("den"), referral_threshold=1.0) as other:
        ((after, recalled),) = screen(store, other, tmp_path / "b")
    assert recalled
    assert (after.id, after.review.grade, after.path.parent.name) == (before.id, 3, "b")
    assert after.outcome == before.outcome
    assert sizes(store) == [("1", 1)]


def test_a_reused_file_name_never_shows_the_new_picture_for_the_old_result(
    store, screener, tmp_path, healthy, diseased
):
    path = write(tmp_path / "IMG_1.jpg", diseased)
    ((photograph, _),) = screen(store, screener, tmp_path)
    write(path, healthy)
    assert store.copies.read(photograph) == encoded(diseased)
    store.copies.remove(photograph.content_id)
    with pytest.raises(UnreadableError):
        store.copies.read(photograph)


def test_a_large_file_leaves_a_smaller_viewing_copy(store, screener, tmp_path, healthy):
    path = write(tmp_path / "1.bmp", encoded(healthy, "BMP"))
    ((photograph, _),) = screen(store, screener, tmp_path)
    path.unlink()
    assert len(copy := store.copies.read(photograph)) < 500_000
    assert decode(copy).pixels.shape == healthy.shape


def test_a_half_copied_file_is_replaced_once_it_is_whole(store, screener, tmp_path, healthy):
    for content in (encoded(healthy)[:5000], encoded(healthy)):
        write(tmp_path / "1_left.jpg", content)
        screen(store, screener, tmp_path)
    assert [photograph.verdict.result for photograph in all_photographs(store)] == ["routine"]
    assert sizes(store) == [("1", 1)]


def test_a_new_rule_regroups_all_but_what_was_set_by_hand(
    store, screener, tmp_path, healthy, diseased
):
    write(tmp_path / "A1" / "1_left.jpg", healthy)
    write(tmp_path / "B2" / "2_left.jpg", diseased)
    _, (by_hand, _) = screen(store, screener, tmp_path)
    edits.assign(store, [by_hand], (Person("C3"), "2024-03-01"), "nurse")
    screen(store, screener, tmp_path, "folder", regroup=True)
    assert sorted(sizes(store)) == [("A1", 1), ("C3", 1)]
    assert [(c.who, c.before, c.after) for c in store.history(by_hand)][1] == ("nurse", "2", "C3")


def test_a_grade_saved_elsewhere_is_not_overwritten(store, tmp_path):
    (photograph,) = file_away(store, tmp_path, {"1_left.jpg": outcome()})
    edits.save_review(store, photograph, Review(grade=3), "first")
    with pytest.raises(UserError, match="another window"):
        edits.save_review(store, photograph, Review(grade=0), "second")
    assert store.photograph(photograph.id).review.grade == 3


@pytest.mark.parametrize("born", ["27/04/1961", "1961-13-01", "19610427", "2030-01-01"])
def test_a_doubtful_birth_date_is_refused(born):
    with pytest.raises(UserError, match="birth date"):
        edits.check_person(Person("1", birth_date=born), "2024-03-01")
