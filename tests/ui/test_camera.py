import numpy as np
import pytest
from helpers import all_exams, analysis, write
from PySide6.QtCore import Qt

from fundusdesk.clinic.patients import Person
from fundusdesk.intake.watching import Arrival
from fundusdesk.ui.driving import wait_until


@pytest.fixture
def bar(user, tmp_path):
    bar = user.window.watch_bar
    (tmp_path / "camera").mkdir()
    bar.watch(tmp_path / "camera")
    wait_until(lambda: user.page.worklist.scope.currentData() == "opened")
    return bar


def seat(user, bar, person):
    bar.seat(person)
    wait_until(lambda: len(user.window.desk.jobs._in_engine) == 1)


def shoot(user, bar, name, pixels):
    write(bar.folder / name, pixels)
    wait_until(lambda: user.photograph and user.photograph.path.name == name, 60)


def test_a_retake_clears_its_notice_and_a_missing_eye_is_warned_of(user, bar, healthy):
    seat(user, bar, Person("A1", "<i>Name</i>"))
    shoot(user, bar, "shot.jpg", healthy // 12)
    assert bar.retake.text.text().startswith(
        "Retake (A1 · <i>Name</i>, shot.jpg). The photograph is too dark"
    )
    bar._show_latest.click()
    shoot(user, bar, "shot_left.jpg", healthy)
    assert not bar.retake.isVisible()

    user.answers = ["", "Finish anyway"]
    bar.done.click()
    assert "Right eye: no photograph" in user.asked[0]
    assert bar.seated is not None
    bar.done.click()
    assert (bar.seated, user.photograph) == (None, None)

    seat(user, bar, Person("A2"))
    shoot(user, bar, "next.jpg", np.flip(healthy, 1) // 12)
    seat(user, bar, Person("A3"))
    assert not bar.retake.isVisible()
    assert sorted(exam.person.id for exam in all_exams(user.window.desk.store)) == ["A1", "A2"]


def test_a_new_shot_never_takes_the_place_of_one_that_is_being_graded(user, tmp_path):
    first, second = user.file(tmp_path, {"1_left.jpg": analysis(), "2_left.jpg": analysis()})
    user.window.watch_bar._announce(Arrival(first, live=True))
    user.press("m")
    user.window.watch_bar._announce(Arrival(second, live=True))
    user.wait()
    assert user.photograph.id == first.id


def test_a_known_patient_is_found_and_seated(user, tmp_path):
    (known,) = user.file(tmp_path, {"48213_left.jpg": analysis()})
    bar = user.window.watch_bar
    bar._ask_who()
    dialog = user.dialog()
    user.type(dialog.patient, "482")
    wait_until(dialog.matches.count)
    dialog.matches.setCurrentRow(0)
    dialog.matches.itemClicked.emit(dialog.matches.item(0))
    user.finish(dialog)
    assert (bar.seated, user.asked) == (known.patient, [])

    bar._ask_who()
    user.dialog().patient.setText("48213")
    user.answers = ["Another person"]
    user.finish(user.dialog())
    assert bar.seated == Person("48213")


def test_a_view_of_the_disc_asks_for_no_retake(user, tmp_path):
    (shot,) = user.file(tmp_path, {"1_left.jpg": analysis(disc_only=True)})
    user.window.watch_bar._announce(Arrival(shot, live=True))
    assert user.window.watch_bar.retake.isHidden()
    assert user.page.result.badge.text() == "Disc view"
    user.page.worklist.step(0)
    user.press(Qt.Key.Key_Return)
    assert (user.photograph.review.grade, user.photograph.review.ungradable) == (0, False)
