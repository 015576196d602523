import csv
import errno
import re
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import MODEL, RULES, all_exams, analysis, file_away, read_csv, save_review, write
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from fundusdesk.clinic.follow_up import days_after
from fundusdesk.clinic.reviews import Review
from fundusdesk.errors import UserError
from fundusdesk.imaging.tags import Tags
from fundusdesk.models.card import Output
from fundusdesk.reports.exports import export_exams, export_photographs
from fundusdesk.services.exports import export_reviewed_labels, export_table
from fundusdesk.storage.listing import Query
from fundusdesk.tables import write_table


@pytest.fixture
def graded(store, tmp_path):
    tags = Tags("007", "SECRET", "1961-04-27", "L", dicom=True)
    (photograph,) = file_away(
        store, tmp_path / "SECRET", {"SECRET.dcm": analysis(tags=tags, referable=0.9)}
    )
    save_review(store, photograph, Review(grade=0, note="=SECRET()", grader="SECRET"), "grader")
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
    assert list(exam.values())[-8:] == [
        *("retake", days_after(exam["exam_date"], 28), "open", "not_asked"),
        *("", "no", "", ""),
    ]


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


def test_new_findings_follow_every_column_that_was_there_before(store, tmp_path):
    own = replace(RULES, outputs={**RULES.outputs, "scar": Output(name="scar")})
    found = analysis(model=replace(MODEL, rules=own), scar=0.5, detachment=0.9)
    (photograph,) = file_away(store, tmp_path, {"1_L.jpg": found})
    save_review(store, photograph, Review(grade=0), "grader")
    export_photographs(store, [photograph.id], tmp_path / "out.csv")
    (row,) = read_csv(tmp_path / "out.csv")
    assert ",".join(list(row)[14:]) == (
        "p_gradable,model,p_scar,model_result,model_dr_grade,model_reason,grader,graded_at,note,"
        "p_oedema,p_occlusion,p_detachment,p_disc_swelling,p_macular,"
        "cup_to_disc,microaneurysms,haemorrhages,hard_exudates,soft_exudates"
    )
    assert (row["p_detachment"], row["result"]) == ("0.9000", "refer")


def test_a_conflict_shows_in_both_tables_and_names_nobody_in_anonymous_ones(store, tmp_path):
    file_away(store, tmp_path, {"7771_L.dcm": analysis(tags=Tags("8881", "SECRET", dicom=True))})
    for kind, column in (("photographs", "reason"), ("exams", "flags")):
        export_table(store, Query(kind), named := tmp_path / f"{kind}.csv")
        assert "tags say 8881 · SECRET, but its name says 7771" in read_csv(named)[0][column]
        export_table(store, Query(kind), named, anonymous=True)
        assert "in doubt whose" in read_csv(named)[0][column]
        assert not re.search("7771|8881|SECRET", named.read_text())


def test_namesakes_get_different_pseudonyms(store, tmp_path):
    file_away(store, tmp_path, dict.fromkeys(["a/1_L.jpg", "b/1_L.jpg"], analysis()))
    export_table(store, Query("exams"), tmp_path / "out.csv", anonymous=True)
    assert [row["patient"] for row in read_csv(tmp_path / "out.csv")] == ["patient-1", "patient-2"]


def test_an_export_never_replaces_the_records_or_another_kind_of_file(store, graded, tmp_path):
    labels = write(tmp_path / "labels.csv", b"image,grade\n")
    for target in (labels, store.folder / "records.sqlite", graded.path):
        before = target.read_bytes()
        with pytest.raises(UserError):
            export_table(store, Query(), target)
        assert target.read_bytes() == before


@pytest.mark.parametrize(
    ("review", "labels"),
    [
        (Review(grade=0), ("", "", "")),
        (Review(grade=0, findings=("occlusion",)), ("0", "0", "1")),
        (Review(grade=0, findings=(), maculopathy=True), ("0", "", "0")),
        (Review(grade=0, findings=("amd",), offered=("amd",)), ("1", "", "")),
    ],
)
def test_the_label_file_holds_only_what_the_grader_said(review, labels, store, tmp_path):
    (photograph,) = file_away(store, tmp_path, {"1_L.jpg": analysis(oedema=0.9)})
    save_review(store, photograph, review, "grader")
    (row,) = read_csv(export_reviewed_labels(store))
    assert (row["amd"], row["oedema"], row["occlusion"]) == labels
