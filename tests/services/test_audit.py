from datetime import date, datetime
from functools import partial

import pytest
from graders import URGENT, chosen, done, exam_of, graded
from helpers import analysis, file_away
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook
from sklearn.metrics import cohen_kappa_score

from fundusdesk.analysis.reasons import Fault
from fundusdesk.clinic import grading as acts
from fundusdesk.clinic.agreement import Agreement
from fundusdesk.clinic.audit import Between, Period, Volume, in_steps
from fundusdesk.clinic.programme import Programme
from fundusdesk.commands.clinic_audit import clinic_audit
from fundusdesk.errors import UserError
from fundusdesk.reports.audit_tables import SHEETS, Share
from fundusdesk.services.audit import overview, save_audit
from fundusdesk.services.grading import close, save_programme
from fundusdesk.storage.audit import read_audit
from fundusdesk.tables import write_workbook

REFER, POOR = analysis(referable=0.9), analysis([Fault.BLURRED])


def sheets(store, path, anonymous=False):
    save_audit(store, Period(), path, anonymous)
    with CalamineWorkbook.from_path(path) as book:
        read = partial(book.get_sheet_by_name, load_merged_cells=False)
        return {name: read(name).to_python() for name in book.sheet_names}


def twice(store, exam, first, second):
    exam = done(
        store, graded(store, exam, "Ann", first), "Ann", lambda e, _: acts.ask_for_second(e)
    )
    return done(store, graded(store, exam, "=Bob", second), "=Bob", acts.finish_second)


def test_volume_goes_by_the_day_of_the_exam_with_both_ends_in(store, tmp_path):
    for number, day in enumerate(["20240229", "20240301", "20240303", "20240304"], 1):
        exam_of(store, tmp_path, POOR if day == "20240303" else None, patient=str(number), day=day)
    exam_of(store, tmp_path, POOR, patient="2", day="20240303", R_2=analysis())
    audit = overview(store, Period("2024-03-01", "2024-03-03")).audit
    assert {day: own.exams for day, own in audit.volumes.items()} == {
        "2024-03-01": {"routine": 1},
        "2024-03-02": {},
        "2024-03-03": {"routine": 1, "ungradable": 1},
    }
    assert (audit.patients, audit.volume.ungradable_share) == (2, 1 / 3)
    assert audit.volume.poor_share == 2 / 7
    today = date.today().isoformat()
    assert not overview(store, Period(today, today)).audit.volumes


def test_a_good_view_of_the_disc_is_not_ungradable(store, tmp_path):
    file_away(store, tmp_path, {"1_L.jpg": analysis(disc_only=True), "dark.jpg": POOR})
    assert overview(store, Period()).audit.volume.poor_share == 1 / 2


def test_each_referral_has_one_fate(store, tmp_path):
    exams = [exam_of(store, tmp_path, REFER, patient=str(n)) for n in range(1, 6)]
    close(store, exams[0], "Ann", "2024-05-31", seen=True, recall=True)
    close(store, exams[1], "Ann", "2024-06-01", seen=True, recall=False)
    close(store, exams[2], "Ann", "2024-03-02", seen=False, recall=True)
    raised = close(store, exams[3], "Ann", "2024-03-02", seen=True, recall=True)
    graded(store, raised, "Ann", 4)
    exam_of(store, tmp_path, patient="9")
    for today, last in (("2024-05-31", "open"), ("2024-06-01", "overdue")):
        referrals = read_audit(store, Period(), today).referrals
        assert referrals["refer"] == {"in_time": 1, "late": 1, "closed": 1, last: 1}
        assert referrals["urgent"] == {"overdue": 1}


def test_agreement_is_by_grade_and_for_each_grader(store, tmp_path):
    graded(store, exam_of(store, tmp_path, analysis(**URGENT)), "Ann", 3)
    twice(store, exam_of(store, tmp_path, patient="2"), 2, 1)
    found = overview(store, Period())
    assert found.audit.agreements == {
        "model": {"Ann": {(3, 4): 1, (2, 0): 1, (0, 0): 2}, "=Bob": {(1, 0): 1, (0, 0): 1}},
        "graders": {"Ann": {(2, 1): 1, (0, 0): 1}, "=Bob": {(1, 2): 1, (0, 0): 1}},
    }
    assert found.audit.results["routine", "refer"] == 1
    assert found.counts == {"graders": 1, "model": 2}
    assert sheets(store, tmp_path / "audit.xlsx")["Between graders"][1:] == [
        [
            *("2024-03-01", "2", "", "right", "no DR, routine"),
            *("Ann: moderate DR, refer", "=Bob: mild DR, routine recall", "not yet", "refer"),
        ]
    ]


def test_graders_who_differ_only_in_the_outcome_are_listed(store, tmp_path):
    exam = chosen(store, graded(store, exam_of(store, tmp_path), "Ann", 0), "Ann", "refer")
    exam = done(store, exam, "Ann", lambda e, _: acts.ask_for_second(e))
    done(store, graded(store, exam, "Bob", 0), "Bob", acts.finish_second)
    assert [one.eye for one in overview(store, Period()).latest[Between.GRADERS]] == ["R", "L"]


def test_the_audit_is_the_same_whatever_an_awaited_exam_was_graded(store, tmp_path):
    save_programme(store, Programme(second_opinions=True, second_share=100), "Lead")
    exam, seen = exam_of(store, tmp_path, REFER, POOR), []
    for grade in (0, 2, 4):
        exam = graded(store, exam, "Ann", grade)
        assert exam.standing == "awaited"
        seen.append(sheets(store, tmp_path / "audit.xlsx"))
    assert seen[0] == seen[1] == seen[2]
    audit = overview(store, Period()).audit
    assert audit.volume == Volume({None: 1}, {None: 2}, 0)
    assert not (audit.fates or audit.results)


def test_an_anonymous_spreadsheet_names_nobody(store, tmp_path):
    twice(store, exam_of(store, tmp_path, patient="77123"), 2, 0)
    book = sheets(store, tmp_path / "audit.xlsx", anonymous=True)
    assert tuple(book) == SHEETS
    assert book["With the model"][1][:3] == ["", "patient-1", ""]
    assert not any(word in str(book) for word in ("77123", "Ann", "Bob"))


def test_the_spreadsheet_replaces_only_an_untouched_audit(store, tmp_path, capsys):
    exam_of(store, tmp_path)
    for first in (None, datetime(2024, 3, 2)):
        clinic_audit(tmp_path / "audit.xlsx", first)
    assert [line[:8] for line in capsys.readouterr().out.splitlines()] == ["Exams: 1", "Exams: 0"]
    own = dict.fromkeys([*SHEETS, "My notes"], (("figure", "value"), []))
    write_workbook(tmp_path / "own.xlsx", own)
    for name, objection in (("own.xlsx", "is there already"), ("audit.csv", "must end in .xlsx")):
        with pytest.raises(UserError, match=objection):
            save_audit(store, Period(), tmp_path / name)
    with pytest.raises(UserError, match="before it starts"):
        Period("2024-03-02", "2024-03-01")


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5))))
def test_kappa_is_scikit_learns(pairs):
    both = [pair for pair in pairs if 5 not in pair]
    if len({grade for pair in both for grade in pair}) < 2:
        assert Agreement(pairs).kappa is None
    else:
        theirs = cohen_kappa_score(*zip(*both, strict=True), labels=range(5), weights="quadratic")
        assert Agreement(pairs).kappa == pytest.approx(theirs, abs=1e-9)


@given(st.sets(st.dates(date(2019, 1, 1), date(2025, 1, 1)), min_size=1, max_size=4))
def test_steps_lose_no_day_and_stay_few(days):
    steps = in_steps({day.isoformat(): Volume(poor=1) for day in days})
    assert sum(step.poor for step in steps.values()) == len(days)
    assert list(steps) == sorted(steps)
    assert len(steps) <= 62


def test_rounding_hides_no_exception():
    assert [str(Share(n)) for n in (0, 0.00001, 0.99999, 1)] == ["0%", "0.1%", "99.9%", "100%"]
