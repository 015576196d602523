from dataclasses import replace
from datetime import date
from itertools import chain

import pytest
from graders import URGENT, chosen, exam_of, graded
from helpers import all_exams, analysis, read_csv, write

from fundusdesk.analysis.reasons import Fault
from fundusdesk.cli import run
from fundusdesk.clinic.eye_notes import EyeNote, Obstacle
from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.clinic.patients import Contacts, Person
from fundusdesk.clinic.programme import Programme
from fundusdesk.errors import UserError
from fundusdesk.reports.follow_up_wording import owed_text, span_text
from fundusdesk.services import edits, upkeep
from fundusdesk.services.due import save_due_list
from fundusdesk.services.grading import close, grade_eye, save, save_programme
from fundusdesk.storage import patients
from fundusdesk.storage.due import DueQuery, due_ids
from fundusdesk.storage.eye_notes import save_note
from fundusdesk.storage.history import history_of_exam
from fundusdesk.storage.listing import Query, list_ids
from fundusdesk.storage.photographs import refresh
from fundusdesk.storage.store import list_backups

DAY, MUCH_LATER = "2024-03-01", "2030-01-01"
REFER, POOR = analysis(referable=0.9), analysis([Fault.BLURRED])


def due(store, on=MUCH_LATER):
    exams = store.exams(list(chain.from_iterable(due_ids(store, DueQuery(on)).values())))
    return [(exam.person.id, *exam.follow_up.owed) for exam in exams]


def noted(store, patient, day=DAY, **obstacles):
    with store.transaction():
        for eye, obstacle in obstacles.items():
            save_note(store, patient, day, eye, EyeNote("6/9", obstacle))
        refresh(store, [], [exam_id := patients.exam_on(store, patient, day)])
    return store.exam(exam_id)


def test_the_list_is_most_pressing_first_and_holds_recalls_only_from_their_day(store, tmp_path):
    rights = [analysis(), analysis(glaucoma=0.9), POOR, REFER, analysis(**URGENT)]
    for number, right in enumerate([*rights, analysis(detachment=0.99)], 1):
        exam_of(store, tmp_path, right, patient=str(number))
    exam_of(store, tmp_path, REFER, patient="7", day="20240101")
    open_ones = [
        ("6", "emergency", "2024-03-02"),
        ("5", "urgent", "2024-03-15"),
        ("7", "refer", "2024-04-01"),
        ("4", "refer", "2024-05-31"),
        ("3", "retake", "2024-03-29"),
        ("2", "check", "2024-05-31"),
    ]
    assert due(store, DAY) == due(store, "2025-02-28") == open_ones
    assert due(store, "2025-03-01") == [*open_ones, ("1", "routine", "2025-03-01")]


@pytest.mark.parametrize("days", [["20240301", "20240601"], ["20240601", "20240301"]])
@pytest.mark.parametrize(("first", "stays"), [(analysis(), False), (POOR, False), (REFER, True)])
def test_a_later_exam_answers_a_recall_or_a_retake_but_no_referral(
    days, first, stays, store, tmp_path
):
    exams = {
        day: exam_of(store, tmp_path, first if "0301" in day else None, day=day) for day in days
    }
    assert due(store) == [("1", "refer", "2024-05-31")] * stays + [("1", "routine", "2025-06-01")]
    edits.assign(store, exams["20240601"].photographs, None, "Nurse")
    assert [outcome for _, outcome, _ in due(store)] == [exams["20240301"].outcome]


def test_a_referral_that_was_seen_leads_to_a_recall_which_can_be_closed_too(store, tmp_path):
    exam = exam_of(store, tmp_path, REFER)
    for day in ("2024-02-29", "2999-01-01"):
        with pytest.raises(UserError, match="between the exam"):
            close(store, exam, "Nurse", day, seen=True, recall=True)
    exam = close(store, exam, "Nurse", "2024-04-01", seen=True, recall=True)
    assert (due(store, "2025-03-31"), due(store)) == ([], [("1", "routine", "2025-04-01")])
    exam = close(store, exam, "Nurse", "2025-05-01", seen=False, recall=False, note="Moved away")
    assert (due(store), exam.closure.seen, exam.closure.day) == ([], True, "2024-04-01")
    save(store, exam, replace(exam, closure=None), "Nurse")
    assert (due(store), len(history_of_exam(store, exam))) == ([("1", "refer", "2024-05-31")], 3)


@pytest.mark.parametrize(("grade", "owed"), [(3, []), (4, ["urgent"]), (0, ["routine"])])
def test_what_was_closed_opens_again_if_the_outcome_changes(grade, owed, store, tmp_path):
    exam = close(store, exam_of(store, tmp_path, REFER), "Nurse", DAY, seen=False, recall=False)
    graded(store, exam, "Al", grade)
    assert [outcome for _, outcome, _ in due(store)] == owed


def test_new_intervals_move_open_dates_but_not_a_grader_s_own(store, tmp_path):
    exam_of(store, tmp_path)
    chosen(store, exam_of(store, tmp_path, patient="2"), "Al", "routine", 274)
    seen = close(
        store, exam_of(store, tmp_path, REFER, patient="3"), "Al", DAY, seen=True, recall=False
    )
    save_programme(store, Programme({Outcome.ROUTINE: 730, Outcome.REFER: 7}), "Al")
    assert due(store, "2026-02-28") == [("2", "routine", "2024-11-30")]
    assert due(store, "2026-03-01")[1] == ("1", "routine", "2026-03-01")
    assert store.exam(seen.id).follow_up.due == "2024-05-31"


@pytest.mark.parametrize(
    ("obstacle", "outcome"),
    [(Obstacle.SMALL_PUPIL, "retake"), (Obstacle.CLOUDY, "check"), (Obstacle.NO_EYE, "routine")],
)
def test_why_an_eye_was_not_photographed_decides_what_follows(obstacle, outcome, store, tmp_path):
    exam = exam_of(store, tmp_path)
    edits.assign(store, exam.of_eye("L"), None, "Nurse")
    assert noted(store, exam.patient, L=obstacle).outcome == outcome
    assert grade_eye(store, store.exam(exam.id), "R", "Al", grade=2).outcome == "refer"


def test_a_corrected_id_keeps_the_follow_up_and_another_patient_does_not_get_it(store, tmp_path):
    exam = chosen(store, exam_of(store, tmp_path), "Al", "refer")
    exam = noted(store, close(store, exam, "Al", DAY, seen=True, recall=False).patient, R=None)
    edits.correct_exam(store, exam, Person("2"), DAY, "Nurse")
    (exam,) = all_exams(store)
    assert (due(store), exam.note("R").acuity, len(history_of_exam(store, exam))) == ([], "6/9", 4)
    earlier = edits.assign(store, exam.photographs, Person("3"), "Nurse")
    assert (due(store), all_exams(store)[0].notes) == ([("3", "refer", "2024-05-31")], {})
    edits.put_back(store, earlier, "Nurse")
    (again,) = all_exams(store)
    assert (again.patient, again.follow_up, again.notes) == (
        exam.patient,
        exam.follow_up,
        exam.notes,
    )


def test_joining_two_records_answers_the_recall_until_it_is_undone(store, tmp_path):
    old = chosen(store, exam_of(store, tmp_path / "a"), "Al", "routine", 182)
    new = exam_of(store, tmp_path / "b", day="20250301")
    noted(store, old.patient, "2023-03-01", R=Obstacle.DECLINED, L=Obstacle.DECLINED)
    patients.save_registration(store, old.patient, Contacts("Dr Sample", ""), registered=True)
    before = due(store)
    save_due_list(store, DueQuery(MUCH_LATER), tmp_path / "due.csv")
    assert "later exam bears this id" in read_csv(tmp_path / "due.csv")[0]["detail"]
    earlier = edits.join_patients(store, new.patient, old.patient, "Nurse")
    assert (due(store), len(patients.exams_of(store, new.patient))) == (before[1:], 3)
    edits.put_back(store, earlier, "Nurse")
    assert (due(store), len(patients.exams_of(store, old.patient))) == (before, 2)
    assert [patients.contacts_of(store, e.patient).gp for e in (old, new)] == ["Dr Sample", ""]


def test_an_exam_of_no_photographs_is_listed_and_is_owed_a_retake(store):
    today = date.today().isoformat()
    with store.transaction():
        patient = patients.add_patient(store, Person("1", "Sample, Sam"))
    exam = noted(store, patient, today, R=Obstacle.SMALL_PUPIL, L=Obstacle.SMALL_PUPIL)
    for narrowed in ({"seen_on": today}, {"search": "sam"}):
        assert list_ids(store, Query("exams", **narrowed)) == [exam.id]
    assert (list_ids(store, Query("exams", unreviewed=True)), due(store)[0][1]) == ([], "retake")


def test_a_register_without_photographs_is_backed_up(store):
    patients.add_patient(store, Person("1"))
    upkeep.back_up(store)
    assert len(list_backups(store.folder)) == 1


def stored(store):
    return b"".join(file.read_bytes() for file in store.folder.rglob("*") if file.is_file())


def test_follow_up_is_backed_up_and_is_erased_with_its_patient(store, tmp_path):
    exam = chosen(
        store, graded(store, exam_of(store, tmp_path), "Al", 1), "Al", "refer", 7, "SECRET"
    )
    exam = grade_eye(store, exam, "R", "Bo", grade=3, note="SECRET")
    exam = close(store, exam, "Al", DAY, seen=True, recall=True, note="SECRET")
    patients.save_registration(store, exam.patient, Contacts("SECRET", ""), registered=True)
    noted(store, exam.patient, "2023-03-01", R=Obstacle.DECLINED)
    exam_of(store, tmp_path, patient="2")
    upkeep.back_up(store)
    save(store, exam, replace(exam, closure=None), "Al")
    upkeep.restore(store, *list_backups(store.folder), "Al")
    assert store.exam(exam.id) == exam
    upkeep.erase(store, [], "Al", patients=[exam.patient])
    assert (b"SECRET" in stored(store), [e.person.id for e in all_exams(store)]) == (False, ["2"])


def test_erasing_an_exam_leaves_a_registered_patient_and_their_other_exams(store, tmp_path):
    exam = exam_of(store, tmp_path)
    patients.save_registration(store, exam.patient, Contacts("Dr Sample", ""), registered=True)
    unseen = noted(store, exam.patient, "2023-03-01", R=Obstacle.DECLINED)
    upkeep.back_up(store)
    upkeep.erase(store, [], "Al", exams=[unseen])
    assert (b"2023-03-01" in stored(store), all_exams(store)) == (False, [exam])
    upkeep.erase(store, exam.photographs, "Al")
    assert (all_exams(store), patients.patients_with_id(store, "1")) == ([], [exam.patient])


def test_the_command_lists_what_screen_kept(tmp_path, healthy, diseased, capsys):
    for name, picture in {"1_L": healthy, "1_R": healthy[:, ::-1], "2_L": diseased}.items():
        write(tmp_path / "in" / f"{name}_20240301.jpg", picture)
    assert run(["screen", str(tmp_path / "in"), "--keep"]) == 0
    out = ["--out", str(tmp_path / "due.csv")]
    for on, listed in (("2024-03-02", ["2"]), ("2025-03-11", ["2", "1"])):
        assert run(["due", "--on", on, *out]) == 0
        assert [row["patient"] for row in read_csv(tmp_path / "due.csv")] == listed
    row = read_csv(tmp_path / "due.csv")[1]
    assert (row["name"], row["kind"], row["days_overdue"]) == ("", "recall", "10")
    assert run(["due", "--anonymous", *out]) == 0
    assert "202" not in (text := (tmp_path / "due.csv").read_text()) and "patient-2" in text
    assert run(["due", "--on", "1/2/2025", *out]) == 2
    assert "year-month-day" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("days", "text"),
    [(1, "1 day"), (10, "10 days"), (28, "4 weeks"), (91, "3 months"), (730, "2 years")],
)
def test_a_span_is_worded_in_its_largest_unit(days, text):
    assert span_text(days) == text


def test_a_retake_does_not_take_the_other_eye_s_finding_off_the_list(store, tmp_path):
    exam = exam_of(store, tmp_path, POOR)
    grade_eye(store, exam, "L", "Al", grade=0, findings=("glaucoma",))
    exam_of(store, tmp_path, day="20240315")
    assert due(store, "2024-04-01") == [("1", "check", "2024-05-31")]


def test_closing_a_retake_closes_no_referral(store, tmp_path):
    exam = close(store, exam_of(store, tmp_path, POOR), "Nurse", DAY, seen=False, recall=False)
    grade_eye(store, exam, "R", "Al", grade=0, findings=("glaucoma",))
    assert due(store) == [("1", "check", "2024-05-31")]


@pytest.mark.parametrize("photographed", [True, False])
@pytest.mark.parametrize(
    ("person", "day"), [(Person("1", "Doe"), DAY), (Person("1"), "2024-02-01"), (Person("2"), DAY)]
)
def test_a_correction_is_undone_whole(person, day, photographed, store, tmp_path):
    patient = exam_of(
        store, tmp_path, REFER, day="20240301" if photographed else "20230301"
    ).patient
    exam = noted(store, patient, R=Obstacle.CLOUDY)
    exam = close(store, exam, "Nurse", "2024-04-01", seen=True, recall=True)

    def on_record():
        exams = sorted(all_exams(store), key=lambda exam: exam.day)
        return [replace(e, id=0, photographs=len(e.photographs)) for e in exams], due(store)

    before = on_record()
    earlier = edits.correct_exam(store, exam, person, day, "Nurse")
    assert on_record() != before
    edits.put_back(store, earlier, "Nurse")
    assert (on_record(), patients.patients_with_id(store, "2")) == (before, [])


def test_an_anonymous_list_holds_no_date(store, tmp_path):
    close(store, exam_of(store, tmp_path, REFER), "Al", "2024-04-01", seen=True, recall=True)
    save_due_list(store, DueQuery(MUCH_LATER), tmp_path / "due.csv", anonymous=True)
    (row,) = read_csv(tmp_path / "due.csv")
    assert (row["detail"], [cell for cell in row.values() if "202" in cell]) == ("Seen.", [])


def test_the_list_says_whose_word_a_finding_is(store, tmp_path):
    exam = graded(store, exam_of(store, tmp_path, analysis(oedema=0.5)), "Al", 2)
    assert owed_text(exam) == "Right: moderate DR, possible macular oedema (model)."
    exam = grade_eye(store, exam, "R", "Al", findings=("oedema",))
    assert owed_text(exam) == "Right: moderate DR, macular oedema."
