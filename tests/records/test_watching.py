from contextlib import closing
from itertools import islice

import pytest
from helpers import encoded, write

from fundusdesk.clinic.photographs import Person
from fundusdesk.intake import watching
from fundusdesk.intake.importing import Intake
from fundusdesk.intake.naming import NamingRule


class Camera:
    def __init__(self, folder, store, screener):
        self.folder, self.seated = folder, None
        self.events = watching.watch_folder(
            folder, Intake(store, NamingRule()), screener, lambda: self.seated
        )

    def wait(self, steps=6):
        return [event for event in islice(self.events, steps) if event]


@pytest.fixture
def camera(store, screener, tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "POLL_SECONDS", 0.001)
    (tmp_path / "camera").mkdir()
    camera = Camera(tmp_path / "camera", store, screener)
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


def test_only_new_unnamed_files_go_to_the_patient_who_was_seated_when_they_appeared(
    camera, healthy, diseased
):
    write(camera.folder / "earlier.jpg", healthy[::-1])
    camera.seated = Person("A1")
    arrivals = camera.wait()
    write(camera.folder / "9_left.jpg", diseased)
    write(camera.folder / "shot.jpg", encoded(healthy)[:9000])
    arrivals += camera.wait()
    camera.seated = Person("B2")
    write(camera.folder / "shot.jpg", healthy)
    arrivals += camera.wait()
    assert [(a.photograph.path.name, a.photograph.person) for a in arrivals] == [
        ("earlier.jpg", None),
        ("9_left.jpg", Person("9")),
        ("shot.jpg", Person("A1")),
    ]


def test_a_folder_that_vanishes_is_named_and_picked_up_again(camera, healthy):
    camera.wait()
    camera.seated = Person("A1")
    away = camera.folder.rename(camera.folder.with_name("away"))
    assert "cannot be reached" in str(*camera.wait())
    write(away / "shot.jpg", healthy)
    away.rename(camera.folder)
    back, arrival = camera.wait()
    assert "is back" in str(back)
    assert arrival.photograph.person is None  # nobody knows who was seated when it was taken
