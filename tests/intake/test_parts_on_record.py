"""Pages, frames and members of a ZIP, from the file to the exam."""

import time
from contextlib import closing
from itertools import islice
from zipfile import ZipInfo

import pytest
from helpers import all_exams, encoded, read_csv, screen, write
from parted import as_frames, as_pages, zipped

from fundusdesk.cli import run
from fundusdesk.clinic.patients import Person
from fundusdesk.imaging.reading import decode
from fundusdesk.intake import watching
from fundusdesk.intake.seating import Chair
from fundusdesk.progress import finish
from fundusdesk.services.upkeep import tidy_copies


@pytest.mark.parametrize("name", ["101_L.tif", "left/101_L.dcm"])
def test_a_files_name_puts_no_page_on_the_other_eye(
    name, store, screeners, tmp_path, healthy, diseased
):
    write(tmp_path / name, (as_pages if "tif" in name else as_frames)(healthy, diseased[:, ::-1]))
    first, second = screen(store, screeners, tmp_path)
    assert {(p.labelled_eye, p.person.id) for p in (first, second)} == {("", "101")}
    assert {p.eye: p.verdict.result for p in (first, second)} == {"L": "routine", "R": "refer"}
    assert len(all_exams(store)) == 1


def test_pages_under_another_suffix_are_not_passed_over(store, screeners, tmp_path, healthy):
    write(tmp_path / "101_L.jpg", as_pages(healthy, healthy[:, ::-1]))
    (photograph,) = screen(store, screeners, tmp_path)
    assert "several pictures" in photograph.verdict.reasons[0].values[0]


def test_each_part_has_its_own_viewing_copy_and_is_known_again(
    store, screeners, tmp_path, healthy, diseased
):
    members = {"7_L.jpg": encoded(healthy[::2, ::2]), "8.tif": as_pages(healthy, diseased)}
    path = write(tmp_path / "day.zip", zipped(members))
    photographs = screen(store, screeners, path)
    assert {p.id for p in screen(store, screeners, path)} == {p.id for p in photographs}
    path.unlink()
    finish(tidy_copies(store))
    copies = {p.path.name: store.copies.read(p) for p in photographs}
    assert all(copy.startswith(b"\xff\xd8") for copy in copies.values())
    assert abs(decode(copies["8.tif (page 2)"]).pixels.astype(int) - diseased).mean() < 2


def test_a_zips_folders_and_dates_give_patients_and_visits(store, screeners, tmp_path, healthy):
    visits = {
        ZipInfo(f"{day}.jpg", (2024, 3, day, 12, 0, 0)): encoded(healthy[day:]) for day in (1, 9)
    }
    write(tmp_path / "9001.zip", zipped(visits))
    photographs = screen(store, screeners, tmp_path, rule="folder")
    assert sorted((p.person.id, p.day) for p in photographs) == [
        ("9001", "2024-03-01"),
        ("9001", "2024-03-09"),
    ]


def test_each_part_gets_a_row_and_an_overlay_beside_its_file(tmp_path, diseased):
    folder, out = tmp_path / "in", tmp_path / "out.csv"
    write(folder / "a.zip", zipped({"b/1.jpg": encoded(diseased)}))
    write(folder / "c.tif", as_pages(diseased, diseased[::-1]))
    broken = write(tmp_path / "broken.zip", b"PK")
    run(["screen", str(folder), "--out", str(out), "--overlays", str(folder)])
    assert len(read_csv(out)) == 3
    assert sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*_overlay.jpg")) == [
        "a/b/1_overlay.jpg",
        "c.tif (page 1)_overlay.jpg",
        "c.tif (page 2)_overlay.jpg",
    ]
    run(["screen", str(broken), "--out", str(out), "--naming", "folder"])
    assert "ZIP file is damaged" in read_csv(out)[0]["reason"]


def test_a_watched_file_gives_its_parts_once_and_a_seat_only_to_new_ones(
    tmp_path, healthy, monkeypatch
):
    monkeypatch.setattr(watching, "POLL_SECONDS", 0.001)
    eye, now = encoded(healthy[::4, ::4]), time.localtime(time.time() + 2)[:6]
    (chair := Chair()).seat(Person("A1"))
    with closing(watching.watch_folder(tmp_path, chair)) as events:

        def arrivals(name, content):
            write(tmp_path / name, content)
            return [(e.file.path.name, bool(e.seat)) for e in islice(events, 9) if e]

        next(events)
        visit = zipped(
            {ZipInfo("new.jpg", now): eye, ZipInfo("old.jpg", (2024, 3, 1, 0, 0, 0)): eye}
        )
        assert arrivals("visit.zip", visit[:-30]) == []
        assert arrivals("visit.zip", visit) == [("new.jpg", True), ("old.jpg", False)]
        several = zipped({ZipInfo(f"{patient}/1.jpg", now): eye for patient in "ab"})
        assert arrivals("day.zip", several) == [("1.jpg", False)] * 2
        pages = as_pages(healthy, healthy)
        assert arrivals("a.tif", pages[:-9000]) == []
        assert arrivals("a.tif", pages) == [("a.tif (page 1)", True), ("a.tif (page 2)", True)]
