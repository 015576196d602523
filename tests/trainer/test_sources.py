import pytest
import xlsxwriter
from helpers import write
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk.errors import UserError
from fundusdesk_trainer.data.columns import Columns
from fundusdesk_trainer.data.sources import SourceSpec, read_source
from fundusdesk_trainer.data.tasks import Task, label_samples


def source_of(folder, text, names=("007.jpg", "b é.png", "c.JPG"), encoding="utf-8", **spec):
    for name in names:
        write(folder / "images" / name, b"x")
    return read_source(SourceSpec(path=write(folder / "labels.csv", text.encode(encoding)), **spec))


def labels_of(source):
    return [(s.path.name, s.grade, dict(s.findings)) for s in source.samples]


EXPECTED = [("007.jpg", 0, {"glaucoma": 1}), ("b é.png", 3, {"glaucoma": 0}), ("c.JPG", 2, {})]


@given(
    delimiter=st.sampled_from([",", ";", "\t", ", "]),
    above=st.sampled_from(["", "Clinic export, March\n\n", "Labels{0}{0}\n{0}{0}\n"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    names=st.sampled_from(
        [
            ("007.jpg", "b é.png", "c.JPG"),
            ("7", "B E\u0301", "ｃ"),
            ("D:\\images\\007.jpg", "images/b é.png", "c.jpeg"),
        ]
    ),
    answers=st.sampled_from(
        [("1", "0", ""), ("Yes", "no", "n/a"), ("TRUE", "False", "?"), ("1.0", "0.0", "NaN")]
    ),
    grades=st.sampled_from([("0", "3", "2"), ("No DR", "Severe", "moderate"), ("0.0", " 3", "2 ")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_table_as_people_save_it_reads_as_a_clean_one(
    tmp_path, delimiter, above, newline, names, answers, grades, encoding
):
    rows = [("File Name", "DR Grade", "Glaucoma"), *zip(names, grades, answers, strict=True)]
    text = above.format(delimiter) + newline.join(delimiter.join(row) for row in rows)
    source = source_of(tmp_path, text, encoding=encoding)
    assert (labels_of(source), source.problems) == (EXPECTED, [])


def test_a_workbook_reads_as_its_csv(tmp_path):
    source_of(tmp_path, "image,grade\n007,0")
    with xlsxwriter.Workbook(tmp_path / "labels.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(
            [
                ["Title"],
                [],
                ["photo", "grade", "glaucoma"],
                [7, 0, True],
                ["b é", 3, False],
                ["c", 2],
            ]
        ):
            sheet.write_row(number, 0, row)
    assert labels_of(read_source(SourceSpec(path=tmp_path / "labels.xlsx"))) == EXPECTED


def test_every_row_that_cannot_be_used_is_listed_with_its_cause(tmp_path):
    names = ("a.jpg", "b.jpg", "one/c.jpg", "two/c.jpg", "d.jpg")
    source = source_of(tmp_path, "image,grade\na,1\nb,7\nc,0\ngone,2\nd,-1", names)
    assert [sample.path.name for sample in source.samples] == ["a.jpg"]
    for problem, words in zip(
        source.problems, ["Row 3 of labels.csv: '7'", "fits both", "missing", "'-1'"], strict=True
    ):
        assert words in problem.cause


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "needs a column"),
        ("image,dr,dr\nc,1,0", "two columns"),
        ("image,dr\nc,1\n007,0\nx,1,2", "Row 4"),
    ],
)
def test_an_ambiguous_table_is_refused_by_cause(text, words, tmp_path):
    with pytest.raises(UserError, match=words):
        source_of(tmp_path, text)


def test_guessed_columns_can_be_corrected(tmp_path):
    text = "pic,first,second\n007,0,4"
    assert (
        source_of(tmp_path, text, columns=Columns(image="pic", grade="second")).samples[0].grade
        == 4
    )
    with pytest.raises(UserError, match="no column 'third'"):
        source_of(tmp_path, text, columns=Columns(image="pic", grade="third"))


ODIR = "ID,Left-Fundus,Right-Fundus,Left-Diagnostic Keywords,Right-Diagnostic Keywords,N,D"
DEEPDRID = (
    "patient_id,image_id,Overall "
    "quality,left_eye_DR_Level,right_eye_DR_Level,patient_DR_Level,Clarity"
)


@pytest.mark.parametrize(
    ("name", "text", "grades", "patient"),
    [
        ("aptos", "id_code,diagnosis\n00000000000a,2\n00000000000b,0", [2, 0], ""),
        ("eyepacs", "image,level\n91_left,2\n91_right,0", [2, 0], "91"),
        (
            "idrid",
            "Image name,Retinopathy grade,Risk of macular edema ,,,\n"
            "IDRiD_1,2,1,,,\nIDRiD_2,0,0,,,",
            [2, 0],
            "",
        ),
        (
            "messidor2",
            "id_code,diagnosis,adjudicated_dme,adjudicated_gradable\na.png,2,0,1\nb.png,,,0",
            [2, None],
            "",
        ),
        ("ddr", "007-0001-000.jpg 3\n007-0001-000.jpg 5", [3, None], ""),
        ("ddr", "id_code,diagnosis\n007-0001-000.jpg,3", [3], ""),
        (
            "brset",
            "image_id,patient_id,exam_eye,DR_SDRG,DR_ICDR,diabetic_retinopathy\nimg1,91,1,1,2,1",
            [2],
            "91",
        ),
        ("mbrset", "patient,sex,file,laterality,final_icdr\n91,1,a.jpg,left,4.0", [4], "91"),
        ("deepdrid", f"{DEEPDRID}\n91,a,1,2,,2,8\n91,b,0,,0,2,4", [2, 0], "91"),
        (
            "odir",
            f"{ODIR}\n91,a.jpg,b.jpg,drusen，moderate non proliferative retinopathy,normal "
            "fundus,0,1",
            [2, 0],
            "91",
        ),
    ],
)
def test_public_label_files_are_recognised(name, text, grades, patient, tmp_path):
    files = "a b 91_left 91_right 00000000000a 00000000000b IDRiD_1 IDRiD_2 img1 img2 007-0001-000"
    source = source_of(tmp_path, text, [f"{name}.jpg" for name in files.split()])
    assert (source.name, [s.grade for s in source.samples], source.samples[0].patient) == (
        name,
        grades,
        patient,
    )


def test_odir_is_labelled_by_each_eyes_keywords(tmp_path):
    text = (
        f"{ODIR}\n1,a.jpg,b.jpg,cataract,lens dust,0,0\n2,c.jpg,d.jpg,severe proliferative "
        "diabetic retinopathy,suspected glaucoma,0,1"
    )
    cataract, dust, proliferative, suspect = source_of(
        tmp_path, text, [f"{n}.jpg" for n in "abcd"]
    ).samples
    assert (cataract.label, cataract.findings["cataract"], cataract.findings["dr"]) == (
        "cataract",
        1,
        0,
    )
    assert (dust.label, dust.grade, proliferative.grade) == ("", None, 4)
    assert "glaucoma" not in suspect.findings


def test_class_folders_with_splits_and_names_mapped_across_sources(tmp_path):
    for name in (
        "train/Healthy/1.jpg",
        "Validation/Diabetic Retinopathy/2.jpg",
        "3_glaucoma/3.jpg",
        "loose.jpg",
    ):
        write(tmp_path / "a" / name, b"x")
    folders = read_source(SourceSpec(path=tmp_path / "a"))
    assert sorted(sample.split for sample in folders.samples) == ["", "train", "val"]
    assert [problem.cause for problem in folders.problems] == ["It is in no class folder."]
    samples = folders.samples + source_of(tmp_path / "b", "image,grade\n007,0\nc,3").samples
    labels = label_samples(samples, Task())
    assert (labels.kind, labels.names()) == (
        "classes",
        ["glaucoma", "normal", "dr", "normal", "dr"],
    )
    assert label_samples(samples, Task(kind="dr")).known.tolist() == [False, True, True, True, True]
    assert label_samples(samples, Task(rename={"Glaucoma": ""})).kind == "dr"


def test_screening_results_left_in_a_folder_are_not_taken_for_its_labels(tmp_path):
    for name in ("dr/a.jpg", "normal/b.jpg", "README.txt"):
        write(tmp_path / name, b"x")
    write(tmp_path / "results.csv", b"file,p_referable,dr_grade\na.jpg,0.1,0\nb.jpg,0.9,2")
    source = read_source(SourceSpec(path=tmp_path))
    assert [(sample.label, sample.grade) for sample in source.samples] == [
        ("dr", None),
        ("normal", None),
    ]
    assert ["results, not labels" in problem.cause for problem in source.problems] == [True]
