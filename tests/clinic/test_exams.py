from pathlib import Path

import pytest
from helpers import analysis
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk.analysis.reasons import Fault
from fundusdesk.clinic.evidence import Evidence, NameReading
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.opinions import Opinions
from fundusdesk.clinic.patients import Patient, Person
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.reviews import Review
from fundusdesk.models.card import ACUTE_FINDINGS, REFERRED_FINDINGS
from fundusdesk.reports.record_wording import eye_reason, eye_text, flag_texts, photograph_reason

PATIENT = Patient(1, Person("7"))
ANALYSES = {
    "routine": analysis(),
    "check": analysis(glaucoma=0.9),
    "ungradable": analysis([Fault.TOO_DARK]),
    "refer": analysis(referable=0.9),
    "poor refer": analysis([Fault.TOO_DARK], referable=0.9),
    "disc": analysis(disc_only=True),
    "disc check": analysis(disc_only=True, glaucoma=0.9),
    "disc refer": analysis(disc_only=True, disc_swelling=0.9),
    "oedema refer": analysis(oedema=0.9),
    "possible detachment": analysis(detachment=0.5),
}


def photograph(kind, eye="R", number=1, **more):
    its = ANALYSES[kind] if isinstance(kind, str) else kind
    evidence = Evidence(name=NameReading("7", eye))
    return Photograph(number, str(number), Path("x.jpg"), "2024-03-01", its, evidence, **more)


def exam(*shots):
    photographs = [photograph(kind, eye, number) for number, (eye, kind) in enumerate(shots, 1)]
    return Exam(1, PATIENT, "2024-03-01", tuple(photographs))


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
        ([("R", "routine"), ("L", "disc")], "ungradable"),
        ([("R", "routine"), ("L", "disc check")], "ungradable"),
        ([("R", "routine"), ("L", "disc"), ("L", "routine")], "routine"),
        ([("R", "routine"), ("L", "disc check"), ("L", "routine")], "check"),
        ([("R", "routine"), ("L", "routine"), ("", "disc check")], "check"),
        ([("R", "routine"), ("L", "disc refer")], "refer"),
    ],
)
def test_a_patient_takes_the_worse_eye(shots, result):
    assert exam(*shots).result == result


@given(
    st.lists(
        st.tuples(st.sampled_from(["R", "L", ""]), st.sampled_from(list(ANALYSES))), max_size=6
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
        ("routine", Review(maculopathy=True), "refer"),
        ("oedema refer", Review(grade=0), "refer"),
        ("oedema refer", Review(grade=0, findings=()), "routine"),
        ("possible detachment", Review(grade=0), "check"),
        ("possible detachment", Review(grade=0, findings=("detachment",)), "refer"),
        ("routine", Review(grade=0, findings=("macular",)), "check"),
        ("disc", Review(grade=0), "ungradable"),
    ],
)
def test_the_graders_word_outranks_the_models(model, review, result):
    graded = photograph(model, opinions=Opinions(review))
    assert graded.verdict.result == result
    assert graded.analysis == ANALYSES[model]


def test_an_exam_is_confirmed_only_when_all_that_counts_is_graded():
    right, left = (
        photograph("routine", opinions=Opinions(Review(grade=0))),
        photograph("refer", "L", 2),
    )
    cleared_shot = photograph("ungradable", number=3)
    assert not Exam(1, PATIENT, "", (right, left)).confirmed
    assert Exam(
        1,
        PATIENT,
        "",
        (right, cleared_shot, photograph("refer", "L", 2, opinions=Opinions(Review(grade=2)))),
    ).confirmed


def test_the_model_fills_a_missing_eye_and_flags_a_wrong_one():
    unlabelled = photograph(analysis(right_eye=0.99), eye="")
    assert (unlabelled.eye, eye_text(unlabelled)) == ("R", "Right eye (estimated)")
    assert photograph(analysis(right_eye=0.7), eye="").eye == ""
    mislabelled = photograph(analysis(right_eye=0.995), eye="L")
    assert mislabelled.eye == "L"
    assert flag_texts(mislabelled.flags) == [
        "Labelled as a left eye, but it looks like a right eye."
    ]


@pytest.mark.parametrize("finding", REFERRED_FINDINGS)
@pytest.mark.parametrize("given", [{}, {"grade": 0}, {"ungradable": True}])
def test_a_finding_that_a_grader_records_acts_as_the_models_does(finding, given):
    graded = photograph("routine", opinions=Opinions(Review(findings=(finding,), **given))).verdict
    models = analysis(**{finding: 0.9}).verdict
    assert (graded.result, graded.urgent) == (models.result, models.urgent)
    assert (graded.result, graded.urgent) == ("refer", finding in ACUTE_FINDINGS)


def test_maculopathy_alone_leaves_the_models_grade_standing_and_still_to_give():
    marked = photograph(
        analysis(referable=0.9, proliferative=0.9), opinions=Opinions(Review(maculopathy=True))
    )
    assert (marked.verdict.grade, marked.verdict.urgent, marked.review.decided) == (4, True, False)
    assert photograph_reason(marked).endswith("(grade 4). The grader adds maculopathy.")


def test_each_word_of_a_reason_has_its_author():
    left, own = (
        photograph("check", opinions=Opinions(Review(grade=0, findings=findings)))
        for findings in (None, ("amd",))
    )
    assert photograph_reason(left) == "Grader: no DR (grade 0). Model: signs of glaucoma."
    assert photograph_reason(own) == "Grader: no DR (grade 0). Signs of AMD."


def test_a_view_of_the_disc_adds_its_findings_to_the_eye():
    both = exam(("L", "routine"), ("L", "disc check"))
    assert both.findings("L") == ["glaucoma"]
    assert eye_reason(both, "L") == "A view of the disc shows glaucoma."
    assert exam(("L", "disc"), ("L", "routine")).deciding("L").judged
