import csv
import errno
from pathlib import Path

import pytest
from helpers import JUDGE, all_exams, file_away, outcome, read_csv
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from fundusdesk.clinic.photographs import Review
from fundusdesk.errors import UserError
from fundusdesk.imaging.tags import Tags
from fundusdesk.reports.exports import export_exams, export_photographs
from fundusdesk.storage import edits
from fundusdesk.storage.summary import graded_eyes, summarise
from fundusdesk.tables import write_table


@pytest.fixture
def graded(store, tmp_path):
    tags = Tags("007", "SECRET", "1961-04-27", "L", dicom=True)
    (photograph,) = file_away(
        store, tmp_path / "SECRET", {"SECRET.dcm": outcome(tags=tags, referable=0.9)}
    )
    edits.save_review(
        store, photograph, Review(grade=0, note="=SECRET()", grader="SECRET"), "grader"
    )
    return photograph


def test_the_graders_word_leads_and_the_models_is_kept(store, graded, tmp_path):
    export_photographs(store, [graded.id], tmp_path / "photographs.csv")
    export_exams(store, [graded.exam_id], tmp_path / "exams.csv")
    (row,), (exam,) = read_csv(tmp_path / "photographs.csv"), read_csv(tmp_path / "exams.csv")
    assert (row["result"], row["dr_grade"], row["model_result"], row["model_dr_grade"]) == (
        "routine",
        "0",
        "refer",
        "2",
    )
    assert row["note"] == "'=SECRET()"
    assert list(exam.values())[2:5] == ["ungradable", "ungradable", "routine"]
    assert (exam["patient"], exam["model_result"]) == ("007", "refer")


def test_a_workbook_keeps_ids_and_notes_as_text(store, graded, tmp_path):
    export_photographs(store, [graded.id], tmp_path / "out.xlsx")
    row = dict(
        zip(
            *CalamineWorkbook.from_path(tmp_path / "out.xlsx")
            .get_sheet_by_index(0, load_merged_cells=False)
            .to_python(),
            strict=True,
        )
    )
    assert (row["patient"], row["note"], row["p_referable"]) == ("007", "=SECRET()", 0.9)


def test_an_anonymous_export_holds_no_identifier(store, graded, tmp_path):
    export_photographs(store, [graded.id], tmp_path / "a.csv", anonymous=True)
    export_exams(store, [graded.exam_id], tmp_path / "b.csv", anonymous=True)
    text = (tmp_path / "a.csv").read_text() + (tmp_path / "b.csv").read_text()
    assert [
        word for word in ("SECRET", "007", "1961", all_exams(store)[0].day) if word in text
    ] == []


@given(
    st.lists(st.text('=+-@;,"\t\r\n a1', max_size=8), min_size=2, max_size=2), st.sampled_from(",;")
)
def test_no_cell_can_run_as_a_formula_whatever_the_list_separator(tmp_path, cells, separator):
    write_table(tmp_path / "out.csv", ["file", "a", "b"], [[Path("/in;=1+1.jpg"), *cells]])
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        read = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in read)
    assert read_csv(tmp_path / "out.csv")[0]["file"] == "/in;=1+1.jpg"


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (PermissionError(errno.EACCES, "Permission denied"), "open in Excel"),
        (OSError(errno.ENOSPC, "No space left on device"), "No space left"),
        (OSError(errno.EROFS, "Read-only file system"), "Read-only"),
    ],
)
def test_a_failed_save_names_its_cause_and_leaves_the_old_file(
    failure, words, tmp_path, monkeypatch
):
    def refuse(*_):
        raise failure

    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(UserError, match=words):
        write_table(tmp_path / "out.csv", ["a"], [["new"]])
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


def test_the_summary_and_the_clinics_own_threshold(store, tmp_path):
    odds = [(n + 1) / 100 for n in range(50)] + [n / 1000 for n in range(50)]
    photographs = file_away(
        store, tmp_path, {f"{n}_left.jpg": outcome(referable=p) for n, p in enumerate(odds)}
    )
    file_away(store, tmp_path, {"dark.jpg": outcome(["too dark"])})
    for number, photograph in enumerate(photographs):
        assert not graded_eyes(store, [JUDGE.digest]).enough
        edits.save_review(store, photograph, Review(grade=2 if number < 50 else 0), "grader")
    eyes, summary = graded_eyes(store, [JUDGE.digest]), summarise(store, "")
    assert eyes.enough
    assert (eyes.suggested_threshold(), eyes.sensitivity(0.06), eyes.specificity(0.06)) == (
        0.06,
        0.9,
        1,
    )
    assert not graded_eyes(store, ["another model"]).referable
    missed = sum(p < JUDGE.rules.threshold("referable") for p in odds[:50])
    assert (summary.reviewed, summary.agreed, summary.missed) == (100, 100 - missed, missed)
    assert summary.ungradable_rate == 1 / 101
