import re
from dataclasses import replace

import pytest
from drawn import lesion, outlined
from graders import URGENT, chosen, done, exam_of, graded
from helpers import all_exams, analysis, file_away, save_review
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk.analysis.outlines import Corrections
from fundusdesk.analysis.reasons import Fault
from fundusdesk.clinic import grading as acts
from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.clinic.reviews import Review
from fundusdesk.imaging.tags import Tags
from fundusdesk.reports.gp_letter import gp_letter
from fundusdesk.reports.letter import Callout, Grid, Paragraph, case_of
from fundusdesk.reports.patient_letter import patient_letter
from fundusdesk.services.grading import close, grade_eye
from fundusdesk.services.outlines import correct_outlines
from fundusdesk.storage.settings import Clinic
from fundusdesk.storage.store import Store

REFER, POOR = analysis(referable=0.9), analysis([Fault.BLURRED])
REASSURING = re.compile("do not need|no need|no signs|Nothing that needs")
JARGON = re.compile(r"\bDR\b|[Uu]ngradable|grade \d|[Rr]eferable|%")


def written(store, exam, write, clinic=None, pseudonym=""):
    case = replace(case_of(store, clinic or Clinic(), exam, pseudonym), today="2024-03-01")
    letter = write(case)
    parts = [letter.to, *(value for _, value in case.facts()), letter.small_print]
    for block in letter.blocks:
        if isinstance(block, Paragraph | Callout):
            parts += [block.heading, block.text]
        elif isinstance(block, Grid):
            parts += [" | ".join([row.title, *row.cells]) for row in block.rows]
    return "\n".join(parts)


def sent_on(store, exam, who="Ann"):
    return done(store, exam, who, lambda exam, _: acts.ask_for_second(exam))


@pytest.mark.parametrize(
    ("right", "step"),
    [
        (analysis(), "Come for your next screening by 1 Mar 2025."),
        (REFER, "an eye doctor sees you by 31 May 2024."),
        (analysis(**URGENT), "today, so that an eye doctor sees you by 15 Mar 2024."),
        (analysis(detachment=0.99), "emergency department today."),
        (POOR, "new photographs taken by 29 Mar 2024."),
        (analysis(cataract=0.9), "eyes examined by 31 May 2024."),
    ],
)
def test_the_patient_reads_what_to_do_and_by_when_in_plain_words(right, step, store, tmp_path):
    text = written(store, exam_of(store, tmp_path, right), patient_letter)
    assert step in text
    assert "provisional" in text
    assert not JARGON.search(text)


@given(
    left=st.sampled_from(["missing", "ungradable", "awaited", "disputed"]),
    right=st.integers(0, 4),
    outcome=st.sampled_from([None, *Outcome]),
)
def test_nothing_reassures_while_an_eye_or_a_grade_is_open(left, right, outcome, tmp_path_factory):
    shots = {"1_R_20240301.jpg": analysis()}
    shots |= {} if left == "missing" else {"1_L_20240301.jpg": analysis()}
    with Store(None) as store:
        file_away(store, tmp_path_factory.mktemp("exam"), shots)
        exam = grade_eye(store, all_exams(store)[0], "R", "Ann", grade=right)
        if left != "missing":
            word = {"ungradable": True} if left == "ungradable" else {"grade": 0}
            exam = grade_eye(store, exam, "L", "Ann", **word)
        if outcome:
            exam = chosen(store, exam, "Ann", outcome, remark="Known to us.")
        if left in ("awaited", "disputed"):
            exam = sent_on(store, exam)
        if left == "disputed":
            exam = done(store, graded(store, exam, "Bob", right, 1), "Bob", acts.finish_second)
        assert not REASSURING.search(written(store, exam, patient_letter))


def test_two_clear_eyes_do_reassure(store, tmp_path):
    exam = graded(store, exam_of(store, tmp_path), "Ann", 0)
    assert "You do not need to see an eye doctor now" in written(store, exam, patient_letter)


def test_advice_to_retake_is_not_given_with_an_eye_examination(store, tmp_path):
    exam = graded(store, exam_of(store, tmp_path, analysis(cataract=0.9)), "Ann", 0)
    exam = grade_eye(store, exam, "L", "Ann", grade=None, ungradable=True)
    text = written(store, exam, patient_letter)
    assert all(part in text for part in ("eye examination", "cataract", "could not check this eye"))
    assert "taken again" not in text


def test_a_referral_that_was_seen_asks_for_nothing_more(store, tmp_path):
    exam = close(
        store, exam_of(store, tmp_path, REFER), "Ann", "2024-04-02", seen=True, recall=True
    )
    assert "You need" not in written(store, exam, patient_letter)
    assert "was seen on 2 Apr 2024" in written(store, exam, gp_letter)


def test_each_statement_has_its_author(store, tmp_path):
    exam = exam_of(store, tmp_path, analysis(cataract=0.9))
    assert "PROVISIONAL: the result is the model's" in written(store, exam, gp_letter)
    exam = graded(store, exam, "Ann", 1)
    text = written(store, exam, gp_letter)
    assert "Ann (grader): mild DR (grade 1).\nModel: cataract." in text
    assert "PROVISIONAL" not in text
    assert "computer program found signs of a cloudy" in written(store, exam, patient_letter)

    exam = done(store, graded(store, sent_on(store, exam), "Bob", 3), "Bob", acts.finish_second)
    text = written(store, exam, gp_letter)
    assert "Bob (second grader): severe DR (grade 3)." in text
    assert "Ann (first grader) | Mild DR (grade 1)." in text
    assert "the graders disagree" in text
    exam = done(store, graded(store, exam, "Cy", 2), "Cy", acts.settle)
    assert "Cy (settling grader): moderate DR (grade 2)." in written(store, exam, gp_letter)


def test_a_private_note_is_in_no_letter_and_a_remark_only_in_the_gps(store, tmp_path):
    tags = Tags(patient="007", name="<b>نور", birth_date="1961-04-27", eye="L", dicom=True)
    (photograph,) = file_away(store, tmp_path, {"a.dcm": analysis(tags=tags, referable=0.9)})
    save_review(store, photograph, Review(grade=4, grader="Ann", note="Private"), "Ann")
    exam = chosen(store, all_exams(store)[0], "Ann", "urgent", 7, "Check the pressure")
    clinic = Clinic(name="North", advice={"urgent": "Ring North."})
    gps, patients = (written(store, exam, write, clinic) for write in (gp_letter, patient_letter))
    assert all(part in gps for part in ("<b>نور", "Check the pressure", "within 1 week"))
    assert "Ring North." in patients
    assert "Private" not in gps + patients
    assert "pressure" not in patients
    for write in (gp_letter, patient_letter):
        text = written(store, exam, write, clinic, "patient-1")
        assert not re.search(r"007|نور|Ann|North|pressure|Private|\b(19|20)\d\d\b", text)


def test_a_letter_in_doubt_says_so_without_naming_the_other_patient(store, tmp_path):
    tags = Tags(patient="88", name="Doe, Jane", dicom=True)
    file_away(store, tmp_path, {"77123_L.dcm": analysis(tags=tags)})
    text = written(store, all_exams(store)[0], gp_letter)
    assert ("in doubt" in text, "77123" in text) == (True, False)


def test_the_chance_is_that_of_the_disease_behind_the_referral(store, tmp_path):
    exam = exam_of(store, tmp_path, analysis(detachment=0.999))
    assert "Chance of retinal detachment: 99%" in written(store, exam, gp_letter)
    assert "diabet" not in written(store, exam, patient_letter)


def test_dismissed_outlines_and_those_on_a_poor_photograph_are_left_out(store, tmp_path):
    found = (lesion("haemorrhage", 0.3, 0.3), lesion("soft_exudate", 0.6, 0.6))
    exam = exam_of(store, tmp_path, outlined(REFER, *found), outlined(POOR, *found))
    correct_outlines(store, exam.deciding("R"), Corrections(dismissed=(1,)), "Ann")
    text = written(store, store.exam(exam.id), gp_letter)
    assert (text.count("1 haemorrhage"), text.count("exudate"), text.count("0.40")) == (1, 0, 1)
