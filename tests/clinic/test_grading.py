"""Grades, second opinions and outcomes, through the store."""

from dataclasses import replace
from itertools import count

import pytest
from drawn import outlined
from graders import URGENT, chosen, done, exam_of, graded
from helpers import all_exams, analysis, file_away
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk.analysis.reasons import Fault
from fundusdesk.analysis.verdict import Result, Verdict
from fundusdesk.clinic import grading as acts
from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.clinic.grades import eye_review, opinions_of
from fundusdesk.clinic.masking import Mask
from fundusdesk.clinic.programme import Programme
from fundusdesk.errors import UserError
from fundusdesk.reports.record_wording import change_texts, exam_reason, flag_texts
from fundusdesk.services.grading import grade_eye, save, save_programme
from fundusdesk.storage.history import history_of
from fundusdesk.storage.listing import Query, count_results, disputed_ids, list_ids, masked_ids
from fundusdesk.storage.store import Store

TWICE = Programme(second_opinions=True, second_share=0, second_graders=("Bo",))
BO = Mask("Bo", second_grader=True)


@pytest.mark.parametrize(
    ("said", "outcome", "due"),
    [
        ({"grade": 1}, "routine", "2025-03-01"),
        ({"grade": 2}, "refer", "2024-05-31"),
        ({"grade": 1, "maculopathy": True}, "refer", "2024-05-31"),
        ({"grade": 4}, "urgent", "2024-03-15"),
        ({"grade": 4, "treated": True}, "early", "2024-08-30"),
        ({"grade": 4, "treated": True, "maculopathy": True}, "refer", "2024-05-31"),
        ({"grade": 0, "findings": ("detachment",)}, "emergency", "2024-03-02"),
        ({"grade": 0, "findings": ("glaucoma",)}, "check", "2024-05-31"),
        ({"ungradable": True}, "retake", "2024-03-29"),
    ],
)
def test_the_grades_give_the_outcome_and_its_date(said, outcome, due, store, tmp_path):
    exam = grade_eye(store, exam_of(store, tmp_path), "R", "Al", **said)
    assert (exam.follow_up.outcome, exam.follow_up.due) == (outcome, due)


def test_an_eye_s_grade_is_that_of_all_its_fields_but_of_no_poor_shot(store, tmp_path):
    more = {"R_2": analysis(disc_only=True), "R_3": analysis([Fault.BLURRED])}
    exam = graded(store, exam_of(store, tmp_path, **more), "Al", 2)
    assert [p.review.grade for p in sorted(exam.of_eye("R"), key=lambda p: p.id)] == [2, 2, None]
    assert exam.confirmed
    exam = grade_eye(store, exam, "R", "Al", grade=None, ungradable=True)
    assert (exam.confirmed, exam.outcome) == (True, "retake")
    exam = graded(store, exam, "Al", 1)
    assert (exam.confirmed, exam.outcome, len(exam.fields("R"))) == (True, "routine", 2)


def test_a_field_that_comes_after_the_grade_is_graded_too(store, tmp_path):
    exam = graded(store, exam_of(store, tmp_path), "Al", 0)
    file_away(store, tmp_path, {"1_R_2_20240301.jpg": analysis(**URGENT)})
    exam = store.exam(exam.id)
    assert (exam.confirmed, eye_review(exam, "R").decided, exam.outcome) == (False, False, "urgent")


def test_a_file_that_cannot_be_read_keeps_no_exam_waiting(store, tmp_path):
    unreadable = replace(analysis(), verdict=Verdict(Result.ERROR, ()), stages={})
    exam = grade_eye(store, exam_of(store, tmp_path, left=unreadable), "R", "Al", grade=0)
    exam_of(store, tmp_path, unreadable, unreadable, patient="2")
    assert (exam.outcome, list_ids(store, Query("exams", unreviewed=True))) == ("retake", [])


def test_maculopathy_alone_grades_nothing_and_hides_no_proliferative_dr(store, tmp_path):
    exam = grade_eye(
        store, exam_of(store, tmp_path, analysis(**URGENT)), "R", "Al", maculopathy=True
    )
    assert (eye_review(exam, "R").decided, exam.outcome) == (False, "urgent")
    assert "proliferative DR" in exam_reason(exam)


def test_a_grader_chooses_another_outcome_until_the_grades_call_for_more(store, tmp_path):
    exam = chosen(store, graded(store, exam_of(store, tmp_path), "Al", 1), "Al", "refer", 7, "Why")
    assert (exam.result, exam.follow_up.due) == ("refer", "2024-03-08")
    assert list_ids(store, Query("exams", results=("refer",))) == [exam.id]
    assert graded(store, exam, "Al", 0).outcome == "refer"
    follow_up = graded(store, store.exam(exam.id), "Al", 4).follow_up
    assert (follow_up.outcome, follow_up.days, follow_up.decision.remark) == ("urgent", 14, "Why")


def test_a_time_frame_does_not_keep_a_mistyped_grade_s_outcome(store, tmp_path):
    exam = chosen(store, graded(store, exam_of(store, tmp_path), "Al", 4), "Al", "urgent", 3)
    assert graded(store, exam, "Al", 0).follow_up.days == 365


def test_only_its_grader_lowers_an_exam_s_outcome_and_only_once_it_is_graded(store, tmp_path):
    exam = exam_of(store, tmp_path, analysis(**URGENT))
    with pytest.raises(UserError, match="Grade both eyes"):
        chosen(store, exam, "Al", "routine")
    exam = graded(store, exam, "Al", 2)
    with pytest.raises(UserError, match="second opinion"):
        chosen(store, exam, "Bo", "routine")
    assert chosen(store, exam, "Al", "early").outcome == "early"


def test_a_second_grade_never_takes_the_first_s_place_until_it_is_settled(store, tmp_path):
    exam = graded(store, exam_of(store, tmp_path, analysis(**URGENT)), "Al", 4)
    assert (Mask("Bo", blind=True).hides(exam), Mask("Al", blind=True).hides(exam)) == (True, False)
    exam = graded(store, exam, "Bo", 0)
    assert (exam.outcome, Mask("Bo").hides(exam)) == ("urgent", True)
    exam = done(store, exam, "Bo", acts.finish_second)
    assert (exam.outcome, disputed_ids(store), Mask("Bo").hides(exam)) == (
        "urgent",
        [exam.id],
        False,
    )
    exam = grade_eye(store, exam, "R", "Cy", grade=1)
    assert exam.outcome == "urgent"
    exam = done(store, exam, "Cy", acts.settle)
    assert (exam.outcome, exam.graders, disputed_ids(store)) == ("routine", ["Cy"], [])
    said = [(one.graders, one.eyes["R"].grade, one.outcome) for one in opinions_of(exam)]
    assert said == [(["Al"], 4, "urgent"), (["Bo"], 0, "routine"), (["Cy"], 1, "routine")]
    right = exam.deciding("R")
    assert [change_texts(change, right)[::2] for change in history_of(store, right)[2:5]] == [
        ("reviewed (second opinion)", "Grader: no DR (grade 0)."),
        ("second opinion", "Awaits a second opinion"),
        ("second opinion", "The graders disagree"),
    ]
    with pytest.raises(UserError, match="Reopen"):
        grade_eye(store, exam, "R", "Di", grade=0)
    assert save(store, exam, acts.reopen(exam), "Di").outcome == "urgent"


def test_referrals_are_sent_and_graders_who_agree_need_no_settling(store, tmp_path):
    save_programme(store, TWICE, "Al")
    exam = graded(store, exam_of(store, tmp_path), "Al", 3)
    assert masked_ids(store, "exams", BO) == (exam.id,)
    assert [mask.hides(exam) for mask in (BO, replace(BO, who="Al"), Mask("Nurse"))] == [1, 0, 0]
    with pytest.raises(UserError, match="from Bo"):
        grade_eye(store, exam, "R", "Nurse", grade=0)
    exam = graded(store, exam, "Al", 0)  # it was a slip of the finger
    assert masked_ids(store, "exams", BO) == ()
    exam = grade_eye(store, graded(store, exam, "Al", 3), "R", "Bo", grade=3)
    for who, refusal in (("Bo", "both eyes"), ("Al", "someone else")):
        with pytest.raises(UserError, match=refusal):
            done(store, exam, who, acts.finish_second)
    exam = done(store, grade_eye(store, exam, "L", "Bo", grade=0), "Bo", acts.finish_second)
    assert (exam.standing, exam.outcome, BO.hides(exam)) == ("agreed", "refer", False)


def test_a_share_of_the_rest_is_sent_until_the_clinic_stops_it(tmp_path):
    with Store(None) as store:
        save_programme(store, replace(TWICE, second_share=30), "Al")
        for number in range(1, 101):
            graded(store, exam_of(store, tmp_path, patient=str(number)), "Al", 0)
        assert 10 < len(masked_ids(store, "exams", BO)) < 50
        save_programme(store, Programme(), "Al")
        assert {exam.standing for exam in all_exams(store)} == {"not_asked"}


def test_graders_who_differ_only_in_the_outcome_disagree(store, tmp_path):
    save_programme(store, TWICE, "Al")
    exam = chosen(store, graded(store, exam_of(store, tmp_path), "Al", 1), "Al", "refer", 7)
    exam = graded(store, exam, "Bo", 1)
    assert BO.exam_before_them(exam).outcome == "routine"
    exam = done(store, exam, "Bo", acts.finish_second)
    assert (exam.standing, exam.follow_up.days) == ("disputed", 7)
    assert done(store, exam, "Cy", acts.settle).follow_up.days == 7


def test_no_count_filter_or_order_gives_a_masked_result_away(store, tmp_path):
    save_programme(store, replace(TWICE, second_share=100), "Al")
    exams = [exam_of(store, tmp_path, patient=str(number)) for number in (1, 2, 3)]
    for exam, grade in zip(exams, (0, 4, 2), strict=True):
        graded(store, exam, "Al", grade)
    for kind in ("exams", "photographs"):
        query = Query(kind, order="risk", masked=masked_ids(store, kind, BO))
        assert list_ids(store, query) == list_ids(store, Query(kind))
        assert list_ids(store, replace(query, results=("refer",))) == []
        assert not count_results(store, query)


def test_a_grade_that_was_saved_elsewhere_is_not_written_over(store, tmp_path):
    stale = exam_of(store, tmp_path)
    grade_eye(store, stale, "R", "Al", grade=4)
    with pytest.raises(UserError, match="another window"):
        grade_eye(store, stale, "R", "Bo", grade=0)
    assert eye_review(grade_eye(store, stale, "L", "Bo", grade=0), "R").grade == 4


SAID = st.fixed_dictionaries(
    {
        "grade": st.sampled_from([None, 0, 1, 2, 3, 4]),
        "maculopathy": st.booleans(),
        "treated": st.booleans(),
        "findings": st.sampled_from([(), (), ("glaucoma",), ("oedema",), ("detachment",)]),
    }
).map(lambda said: said | {"ungradable": said["grade"] is None})
OPINION = st.tuples(SAID, SAID, st.none() | st.sampled_from(Outcome))
NUMBERS = count(1)


def test_one_grader_s_finding_on_an_ungradable_eye_outlasts_the_other_s_retake(store, tmp_path):
    save_programme(store, replace(TWICE, second_share=100), "Al")
    exam = exam_of(store, tmp_path)
    for who, findings in (("Al", ()), ("Bo", ("glaucoma",))):
        for eye in "RL":
            exam = grade_eye(store, exam, eye, who, ungradable=True, findings=findings)
    exam = done(store, exam, "Bo", acts.finish_second)
    assert [opinion.outcome for opinion in opinions_of(exam)] == ["retake", "check"]
    assert (exam.standing, exam.outcome, exam.outcome.is_referral) == ("disputed", "check", True)


def test_graders_have_not_agreed_on_an_outcome_that_neither_chose(store, tmp_path):
    save_programme(store, replace(TWICE, second_share=100), "Al")
    exam = exam_of(store, tmp_path)
    for who, findings in (("Al", ()), ("Bo", ("detachment",))):
        for eye in "RL":
            exam = grade_eye(store, exam, eye, who, grade=2, findings=findings)
        exam = chosen(store, exam, who, Outcome.URGENT)
    exam = done(store, exam, "Bo", acts.finish_second)
    assert (exam.standing, exam.outcome) == ("disputed", "emergency")


@given(OPINION, OPINION)
def test_until_it_is_settled_the_outcome_is_no_less_than_either_grader_s(tmp_path, first, second):
    with Store(None) as store:
        save_programme(store, replace(TWICE, second_share=100), "Al")
        exam = exam_of(store, tmp_path, patient=str(next(NUMBERS)))
        for who, (right, left, outcome) in (("Al", first), ("Bo", second)):
            exam = grade_eye(store, grade_eye(store, exam, "R", who, **right), "L", who, **left)
            exam = chosen(store, exam, who, outcome) if outcome else exam
        exam = done(store, exam, "Bo", acts.finish_second)
    outcomes = [opinion.outcome for opinion in opinions_of(exam)]
    found = exam.findings("R") or exam.findings("L")
    examined = found and exam.outcome is exam.proposed is Outcome.CHECK  # in place of a retake
    owed = [one for one in outcomes if not (examined and one is Outcome.RETAKE)]
    assert exam.outcome.rank <= min(outcome.rank for outcome in owed)
    assert exam.standing == "disputed" or outcomes == [exam.outcome] * 2


@pytest.mark.parametrize(
    ("left", "flagged"), [(0.49, False), (0.5, True), (0.1, True), (None, False)]
)
def test_cups_that_differ_by_a_fifth_are_flagged(left, flagged, store, tmp_path):
    cups = (outlined(analysis(), ratio=0.3), outlined(analysis(), ratio=left) if left else None)
    exam = exam_of(store, tmp_path, *cups)
    assert ["0.30 on the right" in text for text in flag_texts(exam.flags)] == [True] * flagged
    assert Mask("Al", blind=True).flags(exam) == []


def test_a_grader_s_cup_outranks_the_model_s(store, tmp_path):
    exam = exam_of(store, tmp_path, *(outlined(analysis(), ratio=r) for r in (0.3, 0.7)))
    right, left = exam.deciding("R"), exam.deciding("L")
    corrections = replace(left.corrections, disc=right.outlines.disc, cup=right.outlines.cup)
    corrected = replace(exam, photographs=(right, replace(left, corrections=corrections)))
    assert (len(exam.flags), corrected.flags) == (1, [])


@pytest.mark.parametrize(
    ("said", "outcome"),
    [({"grade": 1}, "early"), ({"grade": 2}, "refer"), ({"maculopathy": True}, "refer")],
)
def test_a_referral_that_was_waived_returns_with_any_new_sign(said, outcome, store, tmp_path):
    exam = chosen(store, graded(store, exam_of(store, tmp_path), "Al", 2), "Al", "early")
    assert grade_eye(store, exam, "L", "Al", **said).outcome == outcome


def test_a_referral_that_was_waived_returns_with_a_late_field_that_refers(store, tmp_path):
    exam = chosen(store, graded(store, exam_of(store, tmp_path), "Al", 2), "Al", "early")
    file_away(store, tmp_path, {"1_L_2_20240301.jpg": analysis()})
    assert store.exam(exam.id).outcome == "early"
    file_away(store, tmp_path, {"1_L_3_20240301.jpg": analysis(referable=0.9)})
    assert store.exam(exam.id).outcome == "refer"


@pytest.mark.parametrize(
    ("second", "standing"),
    [((), "agreed"), (("glaucoma", "amd"), "agreed"), (("amd",), "disputed")],
)
def test_no_grader_s_finding_is_lost_in_an_agreement(second, standing, store, tmp_path):
    exam = graded(store, exam_of(store, tmp_path), "Al", 2)
    exam = graded(store, grade_eye(store, exam, "R", "Al", findings=("glaucoma",)), "Bo", 2)
    exam = grade_eye(store, exam, "R", "Bo", findings=second)
    exam = done(store, exam, "Bo", acts.finish_second)
    assert exam.standing == standing
    assert standing == "disputed" or set(exam.findings("R")) == {"glaucoma", *second}
