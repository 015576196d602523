import multiprocessing
import subprocess
import sys

from helpers import all_photographs, read_csv, write
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QLabel

from fundusdesk.cli import run
from fundusdesk.ui.theme import DARK, theme

UNDO = ("z", Qt.KeyboardModifier.ControlModifier)


def test_a_dropped_folder_is_screened_and_exported_as_the_command_line_would(user, day, tmp_path):
    assert user.page.currentWidget() is user.page.empty
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(day)])
    user.window.dropEvent(
        QDropEvent(
            QPointF(),
            Qt.DropAction.CopyAction,
            dropped,
            Qt.MouseButton.NoButton,
            Qt.KeyboardModifier.NoModifier,
        )
    )
    user.wait()
    assert user.listed()[:2] == [("2_left.jpg", "refer"), ("dark.jpg", "ungradable")]
    assert user.photograph.path.name == "2_left.jpg"
    assert user.window.desk.settings.recent == [day]
    user.page.worklist.chips["Refer"].click()
    user.wait()
    assert user.listed() == [("2_left.jpg", "refer")]
    assert user.page.result.badge.text().startswith("Refer")

    user.window.export()
    user.answers = [tmp_path / "day" / "1_left.jpg" / "no.csv", tmp_path / "window.csv"]
    dialog = user.dialog()
    user.finish(dialog)
    assert "Could not save" in dialog.error.text()
    user.finish(dialog)
    assert run(["screen", str(day), "--out", str(tmp_path / "command.csv")]) == 0
    assert (tmp_path / "window.csv").read_bytes() == (tmp_path / "command.csv").read_bytes()
    assert len(read_csv(tmp_path / "window.csv")) == 4


def test_the_viewer(user, diseased, tmp_path):
    user.page.empty.sample.click()
    user.wait()
    assert user.listed() == [("retina.jpg", "routine")]
    viewer, canvas = user.page.viewer, user.page.viewer.canvas
    assert canvas.image.width() < 1411
    user.press("+", "+", "v")
    middle = canvas.image.pixelColor(700, 700)
    assert (canvas.image.width(), canvas.zoom, middle.red()) == (1411, 2.25, middle.green())

    user.open(write(tmp_path / "a.jpg", diseased))
    assert canvas.switches.heat is None
    user.press("h")
    grad_cam = canvas.switches.heat
    viewer.heat.method.choose("LayerCAM")
    user.press("h", "h")
    assert canvas.switches.heat.levels.shape != grad_cam.levels.shape
    user.press("c")
    assert user.dialog().cards.count() == 3
    user.dialog().reject()

    user.window.desk.change_settings(theme="dark")
    assert theme.colours is DARK
    user.window.show_page(2)
    smallest = user.window.minimumSizeHint()
    assert smallest.width() <= 1366
    assert smallest.height() <= 700


def test_grading_by_key_with_notes_undo_and_blind_mode(user, day, qtbot):
    user.open(day)
    user.page.worklist.step(-9)
    user.wait()
    first, store = user.photograph, user.window.desk.store
    user.press("1")
    assert store.photograph(first.id).verdict.grade == 1
    user.press("m")
    assert (user.photograph.verdict.result, user.photograph.review.grade) == ("refer", 1)
    user.press("n", Qt.Key.Key_Return)
    assert (user.photograph.path.name, user.photograph.review.ungradable) == ("dark.jpg", True)
    user.press(UNDO, UNDO)
    assert (user.photograph.id, user.photograph.review.maculopathy) == (first.id, False)

    note = user.page.review.note
    note.setFocus()
    qtbot.keyClicks(note, "<b>4 m</b>")
    user.page.worklist.step(1)
    user.wait()
    assert [
        (p.id, p.review.note, p.review.grade) for p in all_photographs(store) if p.review.note
    ] == [(first.id, "<b>4 m</b>", 1)]

    user.page.worklist.view.setFocus()
    user.window.blind.click()
    user.press("n", Qt.Key.Key_Return)
    assert not user.photograph.review.decided
    assert [result is None for _, result in user.listed()] == [True, True, False, True]
    assert (user.page.result.badge.text(), user.page.viewer.canvas.layers) == ("To grade", [])
    user.press("0")
    assert user.page.result.badge.text() == "Routine"
    assert user.page.viewer.heat.on.isEnabled()
    assert {label.textFormat() for label in user.page.findChildren(QLabel)} == {
        Qt.TextFormat.PlainText
    }


def test_no_key_grades_a_photograph_that_is_not_yet_on_screen(user, day):
    user.open(day)
    user.page.worklist.step(-9)
    user.page.worklist.step(1)
    assert user.page.viewer.canvas.image.isNull()
    user.page.review.controls.grades[0].click()
    assert not any(
        photograph.review.decided for photograph in all_photographs(user.window.desk.store)
    )


def test_cancel_and_an_engine_crash_leave_the_window_working(user, day, classes):
    user.window.open_paths([classes])
    user.window.batches.cancel()
    user.wait()
    assert len(all_photographs(user.window.desk.store)) < 24
    user.window.open_paths([day])
    (engine,) = multiprocessing.active_children()
    engine.kill()
    user.wait()
    assert "engine stopped" in user.window.banner.text.text()
    user.open(day)
    assert len(user.listed()) == 4
    user.open(day / "vanished")
    assert "no file or folder" in user.window.banner.text.text()


def test_the_window_s_process_never_imports_torch():
    check = "import sys, fundusdesk.ui.application, fundusdesk.ui.training.page; "
    subprocess.run([sys.executable, "-c", check + "assert 'torch' not in sys.modules"], check=True)
