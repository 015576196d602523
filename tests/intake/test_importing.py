import os
import shutil

import pytest
from helpers import (
    all_exams,
    all_photographs,
    analysis,
    encoded,
    file_away,
    save_review,
    screen,
    write,
)

from fundusdesk.checks.specimens import as_dicom
from fundusdesk.clinic.reviews import Review
from fundusdesk.imaging.tags import Tags
from fundusdesk.reports.record_wording import flag_texts
from fundusdesk.storage.patients import other_visits


def sizes(store):
    return [(exam.person.id, len(exam.photographs)) for exam in all_exams(store)]


def test_both_eyes_make_one_exam_and_ids_stay_text(store, tmp_path):
    names = [
        "007_left.jpg",
        "007_right.jpg",
        "7_left.jpg",
        "left/8_L.jpg",
        "right/8_R.jpg",
        "x.jpg",
    ]
    file_away(store, tmp_path, dict.fromkeys(names, analysis()))
    assert sizes(store) == [("007", 2), ("7", 1), ("8", 2)]


def test_equal_ids_in_two_folders_are_kept_apart_and_flagged(store, tmp_path):
    file_away(store, tmp_path, dict.fromkeys(["north/1_left.jpg", "south/1_right.jpg"], analysis()))
    assert sizes(store) == [("1", 1), ("1", 1)]
    assert all("not merged" in flag_texts(exam.flags)[0] for exam in all_exams(store))


def test_a_folder_that_grew_is_one_visit_but_a_refilled_one_is_not(store, tmp_path):
    file_away(store, tmp_path / "card", {"1_left.jpg": analysis()})
    file_away(store, tmp_path / "card", {"1_right.jpg": analysis()})
    shutil.rmtree(tmp_path / "card")
    file_away(store, tmp_path / "card", {"1_left.jpg": analysis(referable=0.9)})
    assert sizes(store) == [("1", 2), ("1", 1)]


def test_another_day_is_another_exam_shown_as_a_visit(store, tmp_path):
    file_away(
        store,
        tmp_path,
        dict.fromkeys(
            ["1_Retina_OD_20230301_1000.jpg", "1_Retina_OD_20240301_1000.jpg"], analysis()
        ),
    )
    earlier, later = all_exams(store)
    assert [visit.day for visit in other_visits(store, later)] == [earlier.day] == ["2023-03-01"]


def test_dicom_tags_outrank_names_and_two_people_with_one_id_stay_apart(store, tmp_path):
    def tagged(patient, born):
        return analysis(tags=Tags(patient, birth_date=born, taken="2024-03-01", dicom=True))

    analyses = {
        "a/9_left.dcm": tagged("1", "1950-01-01"),
        "b/x.dcm": tagged("1", "1950-01-01"),
        "c.dcm": tagged("1", "1980-01-01"),
        "d.dcm": tagged("ANONYMOUS", ""),
    }
    file_away(store, tmp_path, analyses)
    assert sizes(store) == [("1", 2), ("1", 1)]
    assert other_visits(store, all_exams(store)[0]) == []


@pytest.mark.parametrize("jpeg", ["0.jpg", "z.jpg", "5_OS.jpg", "other/z.jpg"])
def test_a_jpeg_and_its_dicom_twin_count_once(jpeg, store, screeners, tmp_path, diseased):
    write(tmp_path / jpeg, diseased)
    write(
        tmp_path / "IM1",
        as_dicom(
            diseased, PatientID="5", PatientName="A^B", ImageLaterality="L", StudyDate="20240301"
        ),
    )
    screen(store, screeners, tmp_path)
    (exam,) = all_exams(store)
    assert (len(exam.photographs), len(exam.shots), exam.day) == (2, 1, "2024-03-01")
    save_review(store, exam.photographs[1], Review(grade=0, findings=()), "grader")
    assert store.exam(exam.id).eye_result("L") == "routine"


@pytest.mark.parametrize("quality", [95, 70], ids=["same file", "re-saved"])
def test_one_photograph_under_two_patients_is_flagged_on_both(
    quality, store, screeners, tmp_path, healthy, diseased
):
    write(tmp_path / "1_left.jpg", healthy)
    write(tmp_path / "2_left.jpg", encoded(healthy, quality=quality))
    write(tmp_path / "3_left.jpg", diseased)
    screen(store, screeners, tmp_path)
    assert [photograph.under_two_patients for photograph in all_photographs(store)] == [
        True,
        True,
        False,
    ]


def test_a_moved_folder_keeps_its_grades_and_is_not_screened_again(
    store, screeners, tmp_path, diseased
):
    write(tmp_path / "a" / "1_left.jpg", diseased)
    (before,) = screen(store, screeners, tmp_path / "a")
    save_review(store, before, Review(grade=3), "grader")
    (tmp_path / "a").rename(tmp_path / "b")
    (after,) = screen(store, screeners, tmp_path / "b", model="den")
    assert (after.id, after.review.grade, after.path.parent.name) == (before.id, 3, "b")
    assert (after.analysis, after.flags) == (before.analysis, [])
    assert sizes(store) == [("1", 1)]


def test_a_half_copied_file_is_replaced_once_it_is_whole(store, screeners, tmp_path, healthy):
    for content in (encoded(healthy)[:5000], encoded(healthy)):
        write(tmp_path / "1_left.jpg", content)
        screen(store, screeners, tmp_path)
    assert [photograph.verdict.result for photograph in all_photographs(store)] == ["routine"]
    assert sizes(store) == [("1", 1)]


@pytest.mark.parametrize("rule", ["folder", "{patient}/*"])
def test_a_folder_name_in_latin_1_is_read_as_such(rule, store, tmp_path):
    folder = os.fsdecode(b"Ren\xe9e 1")
    names = [f"{folder}/left.jpg", f"{folder}/right.jpg"]
    for _ in range(2):
        file_away(store, tmp_path, dict.fromkeys(names, analysis()), rule)
    assert sizes(store) == [("Renée 1", 2)]


def test_a_returning_patient_is_recognised_by_details_or_folder_but_never_by_id_alone(
    store, tmp_path
):
    def tagged(name, day):
        return analysis(tags=Tags("5", name, taken=day, study_uid=day, dicom=True))

    visits = {
        "a/x.dcm": tagged("Doe, Jane", "2023-03-01"),
        "b/x.dcm": tagged("DOE, JANE", "2024-03-01"),
        "c/6_L_20230301.jpg": analysis(),
        "c/6_L_20240301.jpg": analysis(),
        "d/6_L_20250301.jpg": analysis(),
    }
    for name, its in visits.items():
        file_away(store, tmp_path, {name: its})
    exams = all_exams(store)
    assert [exam.patient.record for exam in exams] == [1, 1, 2, 2, 3]
    assert other_visits(store, exams[2]) == exams[3:]


def test_what_is_learned_of_a_patient_keeps_a_third_from_joining_them(store, tmp_path):
    births = ["", "1950-01-01", "1980-01-01"]
    tagged = {f"{n}.dcm": analysis(tags=Tags("1", "Doe", born)) for n, born in enumerate(births)}
    file_away(store, tmp_path, tagged)
    assert [(e.person.birth_date, len(e.photographs)) for e in all_exams(store)] == [
        ("1950-01-01", 2),
        ("1980-01-01", 1),
    ]


def test_a_copy_of_a_folder_adds_no_exam_and_no_flag(store, tmp_path):
    eyes = dict.fromkeys(["1_L.jpg", "1_R.jpg"], analysis())
    file_away(store, tmp_path / "a", eyes)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    file_away(store, tmp_path / "b", eyes)
    (exam,) = all_exams(store)
    assert (len(exam.photographs), len(exam.shots), exam.flags) == (4, 2, [])
