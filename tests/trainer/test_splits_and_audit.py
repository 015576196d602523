import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import encoded, write
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk.cli import run
from fundusdesk.imaging.reading import decode, resize
from fundusdesk_trainer.data.splits import make_splits

SHARES = (0.7, 0.15, 0.15)
rows = st.lists(
    st.tuples(
        st.sampled_from("abc"),
        st.integers(0, 25),
        st.sampled_from(["", "", "", "train", "val", "test"]),
    ),
    min_size=1,
)


@given(rows, st.integers(0, 9))
def test_no_group_is_ever_on_two_sides(samples, seed):
    strata, groups, given_splits = zip(*samples, strict=True)
    groups = np.array(groups)
    splits = make_splits(strata, groups, given_splits, SHARES, seed)
    assert all(len(set(splits[groups == group]) - {"none"}) == 1 for group in set(groups))
    assert splits.tolist() == make_splits(strata, groups, given_splits, SHARES, seed).tolist()
    if "train" in given_splits:  # what was held out stays held out
        assert not any(
            was in ("val", "test") and now == "train"
            for was, now in zip(given_splits, splits, strict=True)
        )


def test_splits_are_stratified_and_follow_their_seed():
    strata, groups = np.array(["common"] * 400 + ["rare"] * 40 + ["three"] * 6), np.arange(446) // 2
    splits = make_splits(strata, groups, [""] * 446, SHARES, 0)
    counts = {
        name: [
            int(((strata == name) & (splits == part)).sum()) for part in ("train", "val", "test")
        ]
        for name in set(strata)
    }
    assert counts == {"common": [280, 60, 60], "rare": [28, 6, 6], "three": [2, 2, 2]}
    assert splits.tolist() != make_splits(strata, groups, [""] * 446, SHARES, 1).tolist()


def test_a_given_split_is_followed_and_a_missing_val_comes_from_train():
    splits = make_splits(["a"] * 50, np.arange(50), ["train"] * 40 + ["test"] * 10, SHARES, 0)
    assert (splits[40:] == "test").all()
    assert sorted(splits[:40]) == ["train"] * 34 + ["val"] * 6


@pytest.fixture
def data(classes, tmp_path):
    return Path(shutil.copytree(classes, tmp_path / "data"))


def audit(data):
    report = data.with_name("audit.json")
    assert (
        run(
            ["audit", str(data), "--json", str(report), "--html", str(data.with_name("audit.html"))]
        )
        == 0
    )
    return json.loads(report.read_text())


def files_of(report, kind):
    faults = (fault for fault in report["faults"] if fault["kind"] == kind)
    return sorted(
        sorted(Path(file).name for file in files) for fault in faults for files in fault["files"]
    )


def test_sound_data_passes(data):
    report = audit(data)
    assert (report["passed"], report["faults"], report["classes"]) == (
        True,
        [],
        {"dr": 12, "no_dr": 12},
    )


def test_copies_conflicts_and_unreadable_files_are_all_named(data):
    pixels = decode((data / "normal" / "0.jpg").read_bytes()).pixels
    write(data / "normal" / "small.jpg", resize(pixels, 224, 224))
    write(data / "normal" / "mirrored.jpg", pixels[:, ::-1])
    shutil.copy(data / "dr" / "1.jpg", data / "normal" / "<b>.jpg")
    write(data / "dr" / "broken.jpg", b"broken")
    report = audit(data)
    assert files_of(report, "duplicates") == [
        ["0.jpg", "mirrored.jpg", "small.jpg"],
        ["1.jpg", "<b>.jpg"],
    ]
    assert files_of(report, "conflict") == [["1.jpg", "<b>.jpg"]]
    assert files_of(report, "unusable") == [["broken.jpg"]]
    page = data.with_name("audit.html").read_text()
    assert "data:image/jpeg" in page
    assert "<b>" not in page


def test_a_class_from_one_camera_fails(data):
    for path in (data / "dr").iterdir():
        write(path, encoded(decode(path.read_bytes()).pixels[25:-25], quality=92))
    report = audit(data)
    assert not report["passed"]
    assert report["faults"][0]["title"] == "DR can be told by camera or file traits alone"
    assert len(report["faults"][0]["files"][0]) == 12


def test_imbalance_is_named(data):
    for path in sorted((data / "dr").iterdir())[2:]:
        path.unlink()
    assert files_of(audit(data), "imbalance") == [["1.jpg", "11.jpg"]]


def test_grades_that_the_labels_do_not_give_are_not_called_rare(data):
    rows = [f"{p.relative_to(data)},{int(p.parent.name == 'dr')}" for p in data.glob("*/*")]
    table = write(data / "labels.csv", "\n".join(["image,dr_grade", *rows]).encode())
    report = audit(table)
    assert report["photographs"] == len(rows)
    assert "imbalance" not in [fault["kind"] for fault in report["faults"]]
