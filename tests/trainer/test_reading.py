"""Labels are read as they are meant, all that is left out is shown, and a doubt stops training."""

import json
import shutil

import pytest
from helpers import write
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk.cli import run
from fundusdesk.errors import UserError
from fundusdesk_trainer.data.columns import Columns
from fundusdesk_trainer.data.pool import LabelledPool
from fundusdesk_trainer.data.reading import describe_reading
from fundusdesk_trainer.data.sources import SourceSpec, read_source
from fundusdesk_trainer.data.tasks import Task
from fundusdesk_trainer.data.vocabulary import class_name, without_sort_letters

AUTO = Task()


def read(folder, header, *rows, task=AUTO, **spec):
    """Each row stands for three photographs, whose names come first."""
    lines = [f"{n}.jpg,{row}" for n, row in enumerate(rows * 3)]
    for n in range(len(lines)):
        write(folder / f"{n}.jpg", b"x")
    table = write(folder / "labels.csv", "\n".join([header, *lines]).encode())
    pool = LabelledPool.read([SourceSpec(path=table, **spec)], task)
    return pool, describe_reading(pool, {})


@given(
    st.sampled_from(["GON", "DR", "x", "Grade 2", "1", "白内障"]),
    st.lists(st.sampled_from(["{}+", "{}-", "{}++", "<{}", ">{}", "≥{}", "{}±"]), unique=True),
)
def test_classes_that_differ_only_by_a_sign_stay_apart(stem, forms):
    assert len({class_name(form.format(stem)) for form in forms}) == len(forms)


@pytest.mark.parametrize(
    ("header", "having", "lacking"),
    [
        ("image,label", "GON+", "GON-"),
        ("image,label", "Glaucoma", "Non-Glaucoma"),
        ("image,label", "glaucoma +ve", "glaucoma -ve"),
        ("image,Label(Glaucoma=1)", "1", "0"),
        ("image,has glaucoma (yes/no)", "Yes", "No"),
        ("image,glaucoma", "+", "-"),
    ],
)
def test_a_disease_and_its_lack_however_they_are_written(header, having, lacking, tmp_path):
    pool, reading = read(tmp_path, header, having, lacking)
    assert (pool.labels.kind, pool.labels.targets[:2, 0].tolist()) == ("glaucoma", [1, 0])
    assert (reading.dropped, reading.doubts) == ([], [])


@pytest.mark.parametrize("name", ["DR_ICDR", "final_icdr", "Diabetic Retinopathy Grade", "DR"])
def test_a_column_of_grades_is_found_beside_other_columns(name, tmp_path):
    rows = [f"{n % 2},{n % 3 == 0},{grade}" for n, grade in enumerate([0] * 9 + [1, 2, 4])]
    pool, reading = read(tmp_path, f"image,sex,insulin,{name}", *rows)
    assert (pool.labels.kind, reading.doubts) == ("grade", [])
    assert dict(reading.classes) == {
        "No DR": 27,
        "Mild DR": 3,
        "Moderate DR": 3,
        "Proliferative DR": 3,
    }
    assert f"DR grade: {name}. Not used: sex, insulin." in reading.sources[0]


@pytest.mark.parametrize(
    ("header", "rows", "words"),
    [
        ("image,sex,insulin", ["0,1", "1,0"], "would learn 'sex', 'insulin'"),
        ("image,sex", ["M", "F"], "None of the classes 'f', 'm'"),
        ("image,label", ["0", "1"], "None of the classes '0', '1'"),
        ("image,schooling", list("01234"), "numbers under 'schooling'"),
        ("", list("01234"), "numbers under 'column 2'"),
        ("image,grade", ["0", "2", "5"], "3 rows would be dropped: '5' under 'grade'"),
        ("image,amd,DR_SDRG", ["0,0", "1,3"], "'DR_SDRG' may hold labels"),
        ("image,amd,glaucoma", ["0,0", "1,suspect"], "'glaucoma' may hold labels"),
        ("image,class,amd", ["normal,0", "amd,1", "cataract,0"], "'cataract' (3) would not"),
    ],
)
def test_a_guess_that_drops_a_class_or_finds_no_disease_is_doubted(header, rows, words, tmp_path):
    assert words in " ".join(read(tmp_path, header, *rows)[1].doubts)


def test_what_the_user_chose_is_shown_but_not_doubted(tmp_path):
    rows = ("normal", "dr", "glaucoma")
    for task in (Task(kind="dr"), Task(rename={"glaucoma": ""})):
        _, reading = read(tmp_path, "image,class", *rows, task=task)
        assert reading.dropped == [("It has no label for this task. (glaucoma 3)", 3)]
        assert not reading.doubts
    columns = Columns(image="image", findings=("drusen",))
    assert not read(tmp_path, "image,drusen", "0", "1", columns=columns)[1].doubts
    pool, reading = read(tmp_path, "", "0", "1", task=Task(kind="dr"))
    assert (pool.labels.names()[:2], reading.doubts) == (["no_dr", "dr"], [])


def test_a_class_whose_files_are_all_missing_is_doubted(tmp_path):
    read(tmp_path, "image,class", "normal", "amd", "cataract")
    for number in (2, 5, 8):
        (tmp_path / f"{number}.jpg").unlink()
    reading = describe_reading(LabelledPool.read([SourceSpec(path=tmp_path)], AUTO), {})
    assert reading.doubts == ["The whole class 'cataract' (3) would be dropped."]


@pytest.mark.parametrize("kind", ["auto", "classes"])
def test_no_diseased_eye_of_rfmid_counts_as_healthy(kind, tmp_path):
    rows = ("0,0,0,0,0", "1,0,0,1,0", "1,0,0,0,1", "1,0,0,0,0", "1,0,1,0,0")
    pool, _ = read(tmp_path, "ID,Disease_Risk,DR,MH,MYA,BRVO", *rows, task=Task(kind=kind))
    assert pool.labels.names()[1:5] == ["myopia", "occlusion", "other", "other"]
    assert pool.labels.names()[0] in ("no_finding", "normal")


def test_ones_own_photographs_under_a_public_sets_header_are_not_credited_to_it(tmp_path):
    pool, reading = read(tmp_path, "id_code,diagnosis", "0", "3")
    assert (pool.labels.kind, pool.samples[0].source) == ("grade", f"{tmp_path.name}/labels")
    assert "APTOS" not in reading.sources[0]


def test_a_label_file_for_each_split_is_one_source(tmp_path):
    for number, split in enumerate(("train", "valid", "test")):
        write(tmp_path / split / f"007-000{number}-000.jpg", b"x")
        write(tmp_path / f"{split}.txt", f"007-000{number}-000.jpg {number}\n".encode())
    source = read_source(SourceSpec(path=tmp_path))
    assert sorted((s.grade, s.split, s.source) for s in source.samples) == [
        (0, "train", "ddr"),
        (1, "val", "ddr"),
        (2, "test", "ddr"),
    ]
    write(tmp_path / "all.csv", b"id_code,diagnosis\n007-0000-000.jpg,0")
    with pytest.raises(UserError, match="several label files"):
        read_source(SourceSpec(path=tmp_path))


def test_refuges_masks_are_not_taken_for_its_photographs(tmp_path):
    write(tmp_path / "GT" / "Masks" / "T0001.bmp", b"x")
    photograph = write(tmp_path / "Test400" / "T0001.jpg", b"x")
    text = b"ID,ImgName,Label(Glaucoma=1),Fovea_X\n1,T0001.jpg,1,800.5"
    (sample,) = read_source(SourceSpec(path=write(tmp_path / "GT" / "labels.csv", text))).samples
    assert (sample.path, sample.source, sample.findings) == (photograph, "refuge", {"glaucoma": 1})


def test_letters_that_only_sort_the_classes_are_dropped(tmp_path):
    for name in ("anoDR", "bmildDR", "cmoderateDR", "dsevereDR", "eproDR"):
        write(tmp_path / "train" / name / "1.jpg", b"x")
    labels = LabelledPool.read([SourceSpec(path=tmp_path)], AUTO).labels
    assert (labels.kind, labels.targets.sum(axis=1).tolist()) == ("grade", [0, 1, 2, 3, 4])
    assert not without_sort_letters(["amd", "brvo", "crvo"])
    assert not without_sort_letters(["anormal", "normal"])


@pytest.fixture
def numbered(classes, tmp_path):
    for number, name in enumerate(("normal", "dr")):
        shutil.copytree(classes / name, tmp_path / "data" / str(number))
    return str(tmp_path / "data")


def test_a_doubt_stops_training_until_it_is_answered(numbered, tmp_path, capsys, monkeypatch):
    train = ["train", numbered, "--out", str(tmp_path / "run"), "--epochs", "1"]
    assert run(train) == 2
    said = capsys.readouterr().err
    assert "Classes: 0 12; 1 12." in said
    assert "add --yes" in said
    assert run(["benchmark", numbered, "--arch", "eff", "--out", str(tmp_path / "b")]) == 2

    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda *_, **__: True)
    assert run(train) == 0
    assert json.loads((tmp_path / "run" / "audit.json").read_text())["passed"]


@pytest.mark.parametrize("options", [[], ["--rename", "1=", "--task", "dr"]])
def test_the_audit_fails_a_doubt_or_a_single_class(options, numbered, tmp_path):
    assert run(["audit", numbered, "--json", str(tmp_path / "a.json"), *options]) == 0
    report = json.loads((tmp_path / "a.json").read_text())
    assert (report["passed"], report["faults"][0]["kind"]) == (False, "labels")


def test_patients_numbers_are_not_taken_for_file_names(tmp_path):
    for name in ("1", "2", "3", "a", "b"):
        write(tmp_path / f"{name}.jpg", b"x")
    table = write(tmp_path / "labels.csv", b"id,photo,grade\n1,a,0\n2,b,2\n3,gone,4")
    assert [s.path.stem for s in read_source(SourceSpec(path=table)).samples] == ["a", "b"]
