import os
import shutil
import time
from contextlib import closing
from itertools import islice

import pytest
from helpers import all_exams, analysis, encoded, file_away, write

from fundusdesk.checks.specimens import as_dicom
from fundusdesk.clinic.patients import Person
from fundusdesk.imaging.tags import Tags
from fundusdesk.intake import seating, watching
from fundusdesk.intake.naming import NamingRule
from fundusdesk.services.screening import Started, watch
from fundusdesk.storage.settings import UserSettings


class Camera:
    def __init__(self, folder, store, screeners, rule):
        self.folder, self.chair = folder, seating.Chair()
        self.events = watch(store, UserSettings(device="cpu"), screeners, folder, self.chair, rule)

    def wait(self, steps=6):
        return [
            event
            for event in islice(self.events, steps)
            if event and not isinstance(event, Started)
        ]


@pytest.fixture
def camera(store, screeners, tmp_path, monkeypatch, request):
    monkeypatch.setattr(watching, "POLL_SECONDS", 0.001)
    (tmp_path / "camera").mkdir()
    camera = Camera(tmp_path / "camera", store, screeners, getattr(request, "param", None))
    with closing(camera.events):
        yield camera


@pytest.mark.parametrize("kind", ["JPEG", "BMP"])
def test_a_file_is_screened_once_and_only_when_it_is_whole(kind, camera, healthy):
    content = encoded(healthy, kind)
    camera.wait()
    for part in (content[:9000], content[:9000].ljust(len(content), b"\0")):
        write(camera.folder / f"1_left.{kind}", part)
        assert camera.wait() == []
    write(camera.folder / f"1_left.{kind}", content)
    (arrival,) = camera.wait(12)
    assert (arrival.photograph.verdict.result, arrival.needs_retake) == ("routine", False)


def test_a_poor_or_broken_shot_asks_for_a_retake(camera, healthy, monkeypatch):
    camera.wait()
    monkeypatch.setattr(watching, "_PATIENCE_SECONDS", 0)
    write(camera.folder / "1.jpg", healthy // 12)
    write(camera.folder / "2.jpg", b"broken")
    assert [(a.photograph.verdict.result, a.needs_retake) for a in camera.wait()] == [
        ("ungradable", True),
        ("error", True),
    ]


def test_only_new_files_go_to_the_patient_who_was_seated_when_they_appeared(camera, healthy):
    write(camera.folder / "earlier.jpg", healthy[::-1])
    camera.chair.seat(Person("A1"))
    arrivals = camera.wait()
    write(camera.folder / "shot.jpg", encoded(healthy)[:9000])
    arrivals += camera.wait()
    camera.chair.seat(Person("B2"))
    write(camera.folder / "shot.jpg", healthy)
    arrivals += camera.wait()
    assert [(a.photograph.path.name, a.photograph.person) for a in arrivals] == [
        ("earlier.jpg", None),
        ("shot.jpg", Person("A1")),
    ]


def test_a_folder_that_vanishes_is_named_and_picked_up_again(camera, healthy):
    camera.wait()
    camera.chair.seat(Person("A1"))
    away = camera.folder.rename(camera.folder.with_name("away"))
    assert "cannot be reached" in str(*camera.wait())
    write(away / "shot.jpg", healthy)
    away.rename(camera.folder)
    back, arrival = camera.wait()
    assert "is back" in str(back)
    assert arrival.photograph.person is None  # nobody knows who was seated when it was taken


@pytest.mark.parametrize("its_id", ["20010123", "196104271234"])
def test_a_dicom_whose_id_looks_like_a_date_is_its_own_patients(its_id, camera, healthy):
    camera.wait()
    camera.chair.seat(Person("A1", "Seated, Sam"))
    write(camera.folder / "IM1", as_dicom(healthy, PatientID=its_id, PatientName="Other^Ola"))
    (arrival,) = camera.wait()
    assert arrival.photograph.person == Person(its_id, "Other, Ola")
    assert arrival.photograph.conflict.rival.person.id == "A1"


@pytest.mark.parametrize(
    ("camera", "name", "in_doubt"),
    [
        (None, "01032024_OD.jpg", False),
        (None, "IM0001_OD.jpg", False),
        (None, "9_left.jpg", True),
        (None, "QX0001_OD.jpg", True),
        (NamingRule("folder"), "DCIM/100CANON/a.jpg", False),
        (NamingRule("folder"), "Tuesday clinic/a.jpg", True),
    ],
    indirect=["camera"],
)
def test_a_name_never_outranks_the_seat(camera, name, in_doubt, healthy):
    camera.wait()
    camera.chair.seat(Person("A1"))
    write(camera.folder / name, healthy)
    (arrival,) = camera.wait()
    photograph = arrival.photograph
    assert (photograph.person, photograph.in_tray) == (Person("A1"), in_doubt)
    assert photograph.may_clear != in_doubt


@pytest.mark.parametrize("sign", ["older than the sitting", "known files return", "another volume"])
def test_what_a_share_brings_back_to_an_empty_mount_point_goes_to_nobody(
    sign, camera, healthy, diseased, monkeypatch
):
    if sign == "known files return":
        write(camera.folder / "known.jpg", diseased)
    camera.wait()
    share = shutil.move(camera.folder, camera.folder.with_name("share"))
    camera.folder.mkdir()
    camera.chair.seat(Person("A1"))
    camera.wait()
    old = write(camera.folder.with_name("share") / "shot.jpg", healthy)
    if sign == "older than the sitting":
        os.utime(old, (time.time() - 60,) * 2)
    if sign == "another volume":
        monkeypatch.setattr(watching, "_volume_of", lambda folder: -1)
    shutil.copytree(share, camera.folder, dirs_exist_ok=True)
    events = camera.wait()
    if sign == "older than the sitting":
        assert "dated before the patient sat down" in events.pop(0).text
    assert {arrival.photograph.person for arrival in events} == {None}
    write(camera.folder / "next.jpg", healthy[::-1])
    assert [arrival.photograph.person for arrival in camera.wait()] == [Person("A1")]


def test_a_camera_whose_clock_is_slow_costs_only_its_first_shot(monkeypatch):
    clock, sitting, seats = seating.CameraClock(), seating.Sitting(Person("A1"), None, 9000), []
    for now, modified in ((9010, 5410), (9040, 5441), (9070, 5470), (9080, 100), (9080, 101)):
        monkeypatch.setattr(seating.time, "time", lambda now=now: now)
        seats.append(bool(clock.seat_for(sitting, modified)))
    assert seats == [False, True, True, False, False]


def test_a_stalled_copy_that_ends_after_the_next_patient_sat_down_goes_to_nobody(
    camera, healthy, monkeypatch
):
    monkeypatch.setattr(watching, "_PATIENCE_SECONDS", 0)
    camera.wait()
    camera.chair.seat(Person("A1"))
    write(camera.folder / "shot.jpg", encoded(healthy)[:9000])
    camera.wait()
    camera.chair.seat(Person("B2"))
    write(camera.folder / "shot.jpg", healthy)
    assert [arrival.photograph.person for arrival in camera.wait()] == [None]


def test_a_patient_whom_the_nurse_picks_gets_the_exam_and_a_typed_id_alone_does_not(
    camera, store, tmp_path, healthy, diseased
):
    old = analysis(tags=Tags("5", "Doe, Jane", taken="2023-03-01", dicom=True))
    (known,) = file_away(store, tmp_path / "archive", {"x.dcm": old})
    camera.wait()
    for who, pixels in ((Person("5"), diseased), (known.patient, healthy)):
        camera.chair.seat(who)
        write(camera.folder / f"IMG_{len(all_exams(store))}.jpg", pixels)
        camera.wait()
    assert [exam.patient == known.patient for exam in all_exams(store)] == [True, False, True]


def test_a_view_of_the_disc_is_no_retake(store, tmp_path):
    (photograph,) = file_away(store, tmp_path, {"1_L.jpg": analysis(disc_only=True)})
    assert not watching.Arrival(photograph, live=True).needs_retake
