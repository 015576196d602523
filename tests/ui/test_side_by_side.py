from drawn import lesion, outlined
from graders import graded
from helpers import all_exams, analysis

from fundusdesk.clinic.programme import Programme
from fundusdesk.services.grading import save_programme

SPOTS = [lesion("haemorrhage", 0.3, 0.3), lesion("haemorrhage", 0.6, 0.3)]


def compared(user, tmp_path, who):
    shots = {
        "1_R_20230301.jpg": outlined(analysis(), lesion("hard_exudate", 0.4, 0.4), ratio=0.4),
        "1_L_20230301.jpg": analysis(),
        "1_R_20240301.jpg": outlined(analysis(referable=0.9), *SPOTS, ratio=0.55),
        "1_L_20240301.jpg": outlined(analysis(), *SPOTS),
    }
    user.file(tmp_path, shots)
    desk = user.window.desk
    save_programme(desk.store, Programme(second_opinions=True), "Lead")
    exam = graded(desk.store, all_exams(desk.store)[1], "Ann", 3)
    desk.sign_in(who)
    user.window.show_exam(exam.id)
    user.wait()
    user.window.patients.view.visits.compare.click()
    user.wait()
    return user.dialog()


def cells(dialog, row):
    return [dialog.changes.cell(row, place).text() for place in range(1, 7)]


def test_the_change_runs_forwards_and_zoom_is_linked(user, tmp_path):
    dialog = compared(user, tmp_path, "Ann")
    change = ["Worse by 3", "+2", "Same", "Same", "−1", "+0.15"]
    assert [cells(dialog, row)[0] for row in (0, 1)] == ["No DR (model)", "Severe DR (grader)"]
    assert cells(dialog, 2) == change
    left, right = dialog.sides
    left.view.zoom_by(3)
    assert (right.view.zoom, right.view.centre) == (3, left.view.centre)

    for side, place in ((left, 1), (right, 0)):
        side.visit.setCurrentIndex(place)
        side.visit.activated.emit(place)
    assert (left.view.photograph.day, cells(dialog, 2)) == ("2024-03-01", change)
    dialog.eyes["Left eye"].click()
    assert cells(dialog, 2) == ["Same", *"–––––"]  # what was not outlined is not zero


def test_a_second_grader_sees_the_picture_alone(user, tmp_path):
    dialog = compared(user, tmp_path, "Bob")
    later = dialog.sides[1]
    assert cells(dialog, 1) == cells(dialog, 2) == [*"––––––"]
    assert (later.badge.text(), later.reason.text(), later.view.outlines) == ("To grade", "", None)
