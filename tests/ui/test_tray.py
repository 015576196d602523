from helpers import all_exams, analysis
from PySide6.QtCore import Qt
from PySide6.QtGui import QDropEvent

from fundusdesk.imaging.tags import Tags
from fundusdesk.ui.window import PATIENTS

UNDO = ("z", Qt.KeyboardModifier.ControlModifier)
TRAY = ("t", Qt.KeyboardModifier.ControlModifier)
URGENT = {"referable": 0.99, "proliferative": 0.99}


def test_what_is_unfiled_stays_in_sight_on_every_page_and_under_any_filter(user, tmp_path):
    user.file(
        tmp_path, {"1_left.jpg": analysis(), "a.jpg": analysis(), "b.jpg": analysis(**URGENT)}
    )
    pill, patients = user.window.tray_button, user.window.patients
    assert (pill.isVisible(), pill.text()) == (True, "Tray 2 · urgent")
    user.window.show_page(PATIENTS)
    patients.worklist.scope.choose("opened")
    patients.worklist.set_filter("Check")
    user.wait()
    assert patients.tray_button.isVisible()
    assert patients.tray_button.text() == "Tray · worst result: urgent\n2 without a patient"
    user.window.blind.click()
    user.wait()
    assert pill.text() == "Tray 2"


def test_photographs_are_filed_by_key_and_by_drag_and_can_be_taken_back(user, tmp_path):
    unfiled = {"a.jpg": analysis(**URGENT), "b.jpg": analysis(referable=0.9), "c.jpg": analysis()}
    user.file(tmp_path, {"1_left.jpg": analysis(), **unfiled})
    patients = user.window.patients
    user.press(TRAY, "e")
    user.type(user.dialog().patient, "7")
    user.finish(user.dialog())
    user.press("s")
    assert user.owners() == {"1_left.jpg": "1", "a.jpg": "7", "b.jpg": "7", "c.jpg": ""}

    exams, dragged = patients.worklist.view, patients.tray.view.dragged()
    place = exams.visualRect(patients.worklist.model.index(1)).center().toPointF()
    button, keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    exams.dropEvent(QDropEvent(place, Qt.DropAction.MoveAction, dragged, button, keys))
    user.wait()
    assert user.owners()["c.jpg"] == "1"
    assert not user.window.tray_button.isVisible()
    assert patients.view.isVisible()

    user.press(UNDO)
    assert user.owners()["c.jpg"] == ""
    assert user.window.banner.text.text().startswith("Undone: gave c.jpg to 1")
    assert user.window.tray_button.text() == "Tray 1 · routine"


def test_a_conflict_says_what_disagrees_and_each_side_has_a_key(user, tmp_path):
    tags = Tags(patient="88", name="Doe, Jane", birth_date="1961-04-27", sex="F", dicom=True)
    user.file(tmp_path, {"77_L.jpg": analysis(tags=tags)})
    user.window.show_page(PATIENTS)
    user.wait()
    view, card = user.window.patients.view, user.window.patients.tray.card
    assert "Born 27 Apr 1961 · Female" in view._detail.text()
    view.settle.click()
    user.wait()
    assert "tags say 88 · Doe, Jane, but its name says 77" in card.why.text()
    assert [card.choices[key].label.text() for key in "12"] == [
        "Keep with 88 · Doe, Jane",
        "Give to 77",
    ]
    for key, owner in (("2", "77"), ("1", "88"), ("x", "")):
        user.press(TRAY, key)
        assert user.owners() == {"77_L.jpg": owner}
        assert user.window.tray_button.isVisible() == (not owner)
        user.press(UNDO)
        assert user.window.patients.tray_button.text().endswith("\n1 in doubt")


def test_a_name_finds_its_patient_and_never_becomes_an_id_unasked(user, tmp_path):
    user.file(tmp_path, {"12_left.jpg": analysis(), "a.jpg": analysis(), "b.jpg": analysis()})
    for typed, name in (("12", "Okafor, Grace"), ("oka", "")):
        user.press(TRAY, "e")
        user.type(user.dialog().patient, typed)
        user.dialog().name.setText(name)
        user.answers = ["Same patient"]
        user.finish(user.dialog())
    (exam,) = all_exams(user.window.desk.store)
    assert (str(exam.person), len(exam.photographs)) == ("12 · Okafor, Grace", 3)


def test_several_stay_chosen_while_results_arrive_and_are_filed_at_once(user, tmp_path):
    user.file(tmp_path, dict.fromkeys(["a.jpg", "b.jpg", "c.jpg", "d.jpg"], analysis()))
    user.press(TRAY)
    user.window.patients.tray.view.select_rows([0, 1, 3])
    user.file(tmp_path, {"urgent.jpg": analysis(**URGENT)})
    user.press("e")
    user.type(user.dialog().patient, "5")
    user.finish(user.dialog())
    assert [name for name, owner in user.owners().items() if owner] == ["a.jpg", "b.jpg", "d.jpg"]


def test_namesakes_stay_apart_until_someone_joins_them(user, tmp_path):
    user.file(tmp_path / "north", {"7_left.jpg": analysis()})
    user.file(tmp_path / "south", {"7_right.jpg": analysis()})
    user.window.show_page(PATIENTS)
    user.wait()
    assert len(all_exams(user.window.desk.store)) == 2
    user.answers = ["Join their records"]
    user.window.patients.view.visits.joins[0].click()
    user.wait()
    assert [len(exam.shots) for exam in all_exams(user.window.desk.store)] == [2]
