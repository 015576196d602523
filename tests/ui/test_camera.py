import numpy as np
import pytest
from helpers import all_exams, analysis, write
from PySide6.QtCore import Qt

from fundusdesk.analysis.reasons import Fault
from fundusdesk.clinic.eye_notes import EyeNote, Obstacle
from fundusdesk.clinic.patients import Person
from fundusdesk.clinic.register import Entry
from fundusdesk.intake.watching import Arrival
from fundusdesk.services.register import save_entry
from fundusdesk.ui.driving import wait_until


@pytest.fixture
def bar(user, tmp_path):
    bar = user.window.watch_bar
    (tmp_path / "camera").mkdir()
    bar.watch(tmp_path / "camera")
    wait_until(lambda: user.page.worklist.scope.currentData() == "opened")
    return bar


def seat(user, bar, person):
    bar.seat(save_entry(user.window.desk.store, None, Entry(person), "nurse").patient)
    wait_until(lambda: len(user.window.desk.jobs._in_engine) == 1)


def shoot(user, bar, name, pixels):
    write(bar.folder / name, pixels)
    wait_until(lambda: user.photograph and user.photograph.path.name == name, 60)


def test_a_retake_clears_its_notice_and_a_missing_eye_is_warned_of(user, bar, healthy):
    seat(user, bar, Person("A1", "<i>Name</i>"))
    shoot(user, bar, "shot.jpg", healthy // 12)
    assert bar.retake.text.text().startswith("Retake shot.jpg. The photograph is too dark")
    assert bar.who.text() == "Seated: A1 · <i>Name</i>"
    bar.show_latest.trigger()
    shoot(user, bar, "shot_left.jpg", healthy)
    assert not bar.retake.isVisible()
    assert ["✓ Macula" in eye.text() for eye in bar.eyes.values()] == [False, True]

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
    assert dialog.last_visit.text().startswith("Last exam ")
    user.finish(dialog)
    assert (bar.seated, user.asked) == (known.patient, [])

    bar.seat(None)
    bar._ask_who()
    user.dialog().patient.setText("48213")
    user.answers = ["Another person"]
    user.finish(user.dialog())
    assert (bar.seated.person, bar.seated.is_same(known.patient)) == (Person("48213"), False)


def test_a_reason_ends_the_retake_notice_and_completes_the_exam(user, tmp_path):
    bar, store = user.window.watch_bar, user.window.desk.store
    shots = {"7_left.jpg": analysis(), "7_right.jpg": analysis([Fault.TOO_DARK], cataract=0.9)}
    good, poor = user.file(tmp_path, shots)
    bar.folder = tmp_path
    bar.seat(good.patient)
    for shot in (poor, good):
        bar._announce(Arrival(shot, live=True))
    assert bar.retake.text.text() == "Retake the right eye. The photograph is too dark."
    bar.retake.button.click()
    assert not bar.retake.isHidden()
    dialog = user.dialog()
    assert dialog.focusWidget() is dialog.obstacles["R"]
    dialog.acuities["R"].setText("sixty")
    dialog.obstacles["R"].choose("cloudy")
    dialog.confirm.click()
    assert "not an acuity" in dialog.error.text()
    dialog.acuities["R"].setText("6/60")
    user.finish(dialog)
    assert bar.retake.isHidden()
    assert bar.eyes["R"].text() == "Right eye · 6/60\nCould not be photographed"
    assert store.exam(good.exam_id).note("R") == EyeNote("6/60", Obstacle.CLOUDY)
    bar.done.click()
    assert (bar.seated, user.asked) == (None, [])
    user.window.desk.undo()
    assert store.exam(good.exam_id).note("R") == EyeNote()


def test_a_view_of_the_disc_asks_for_no_retake(user, tmp_path):
    (shot,) = user.file(tmp_path, {"1_left.jpg": analysis(disc_only=True)})
    user.window.watch_bar._announce(Arrival(shot, live=True))
    assert user.window.watch_bar.retake.isHidden()
    assert user.page.result.badge.text() == "Disc view"
    user.page.worklist.step(0)
    user.press(Qt.Key.Key_Return)
    assert (user.photograph.review.grade, user.photograph.review.ungradable) == (0, False)


def test_the_camera_s_folder_is_asked_for_once(user, tmp_path):
    empty, bar = user.page.empty, user.window.watch_bar
    user.answers = [tmp_path]
    for _ in range(2):
        empty.camera.click()
        assert (bar.folder, empty.title.text()) == (tmp_path, "Ready for the first photograph")
        bar.stop()
        assert empty.camera.isVisible()
    assert len(user.asked) == 1


def test_seating_tells_of_a_referral_that_a_later_exam_left_open(user, tmp_path):
    visits = {"7_20240301_left.jpg": analysis(referable=0.5), "7_20250301_left.jpg": analysis()}
    first, _ = user.file(tmp_path, visits)
    bar = user.window.watch_bar
    bar.folder = tmp_path
    bar.seat(first.patient)
    assert bar.last_visit.text() == (
        "Last exam 1 Mar 2025: Retake (not yet graded). The referral of 1 Mar 2024 is still open"
    )
    user.window.blind.click()
    assert bar.last_visit.text() == "Last exam 1 Mar 2025: To grade"
