import pytest
from helpers import all_exams, all_photographs, analysis, file_away, save_review

from fundusdesk.clinic.evidence import Seat
from fundusdesk.clinic.patients import Person, check_person
from fundusdesk.clinic.reviews import Review
from fundusdesk.errors import UserError
from fundusdesk.imaging.tags import Tags
from fundusdesk.reports.record_wording import change_texts
from fundusdesk.services import edits
from fundusdesk.storage.history import history_of
from fundusdesk.storage.listing import count_tray
from fundusdesk.storage.patients import search_patients

DAY = "2024-03-01"


def named(store, folder, *names, **options):
    return file_away(
        store, folder, {f"{name}_20240301.jpg": analysis() for name in names}, **options
    )


def test_a_grade_saved_elsewhere_is_not_overwritten(store, tmp_path):
    (photograph,) = named(store, tmp_path, "1_L")
    save_review(store, photograph, Review(grade=3), "first")
    with pytest.raises(UserError, match="another window"):
        save_review(store, photograph, Review(grade=0), "second")
    assert store.photograph(photograph.id).review.grade == 3


@pytest.mark.parametrize("born", ["27/04/1961", "1961-13-01", "19610427", "2030-01-01"])
def test_a_doubtful_birth_date_is_refused(born):
    with pytest.raises(UserError, match="birth date"):
        check_person(Person("1", birth_date=born), DAY)


def test_the_history_words_each_change(store, tmp_path):
    (photograph,) = named(store, tmp_path, "1_L")
    save_review(store, photograph, Review(grade=2, note="Seen"), "grader")
    edits.assign(store, [photograph], Person("2", "Doe, Jane", "1961-04-27"), "nurse")
    edits.set_eye(store, photograph, "R", "nurse")
    assert [change_texts(change, photograph) for change in history_of(store, photograph)] == [
        ("screened", "", "No referable DR found."),
        ("reviewed", "Not graded.", "Grader: moderate DR (grade 2). Note: Seen"),
        ("assigned", f"1, {DAY}, left eye", f"2 · Doe, Jane 1961-04-27, {DAY}, left eye"),
        ("set the eye", "Left eye", "Right eye"),
    ]


def test_a_conflict_is_settled_for_either_side_and_can_be_put_back(store, tmp_path):
    (other,) = named(store, tmp_path, "9_R")
    (doubted,) = named(store, tmp_path, "9_L", seat=Seat(Person("A1", "Seated, Sam"), DAY))
    assert edits.candidates(store, doubted) == [doubted.patient, other.patient]
    before = edits.assign(store, [doubted], other.patient, "nurse")
    assert [(exam.person.id, exam.result) for exam in all_exams(store)] == [("9", "routine")]
    assert (count_tray(store).total, search_patients(store, "sam")) == (0, [])
    edits.put_back(store, before, "nurse")
    again = store.photograph(doubted.id)
    assert (again.patient, again.conflict) == (doubted.patient, doubted.conflict)
    assert (count_tray(store).in_doubt, search_patients(store, "sam a1")) == (1, [doubted.patient])


def test_a_name_is_corrected_for_all_visits_and_an_id_for_one(store, tmp_path):
    days = ["2022-03-01", "2023-03-01", DAY]
    file_away(store, tmp_path, {d: analysis(tags=Tags("5", "Deo", taken=d)) for d in days})
    first, _, last = all_exams(store)
    edits.correct_exam(store, first, Person("5", "Doe"), first.day, "nurse")
    edits.correct_exam(store, last, Person("6", "Roe"), last.day, "nurse")
    assert [str(exam.person) for exam in all_exams(store)] == ["5 · Doe", "5 · Doe", "6 · Roe"]


def test_correcting_a_name_settles_no_conflict(store, tmp_path):
    named(store, tmp_path, "9_L", seat=Seat(Person("A1"), DAY))
    edits.correct_exam(store, *all_exams(store), Person("A1", "Seated, Sam"), DAY, "nurse")
    assert count_tray(store).in_doubt == 1


def test_namesakes_who_are_joined_share_an_exam_until_that_is_undone(store, tmp_path):
    left, right = named(store, tmp_path, "a/1_L", "b/1_R")
    before = edits.join_patients(store, left.patient, right.patient, "nurse")
    assert [(exam.result, exam.flags) for exam in all_exams(store)] == [("routine", [])]
    edits.put_back(store, before, "nurse")
    assert [p.patient for p in all_photographs(store)] == [left.patient, right.patient]


def test_a_patient_who_has_gone_meanwhile_gets_nothing(store, tmp_path):
    one, other = named(store, tmp_path, "1_L", "2_L")
    edits.assign(store, [one], None, "nurse")
    with pytest.raises(UserError, match="another window"):
        edits.assign(store, [other], one.patient, "nurse")
    assert store.photograph(other.id).patient == other.patient
