import numpy as np
import pytest
from drawn import DISC, FOVEA, lesion, outlined
from helpers import analysis
from PySide6.QtCore import QPointF, Qt

from fundusdesk.analysis.outlines import UNCORRECTED
from fundusdesk.services.outlines import lacks_outlines
from fundusdesk.ui.screening.canvas import Canvas, link_zoom
from fundusdesk.ui.screening.outlining import Outlining
from fundusdesk.ui.widgets.pictures import to_image, to_pixels

UNDO = ("z", Qt.KeyboardModifier.ControlModifier)
LEFT = Qt.MouseButton.LeftButton
WANT = Outlining.want
SIGNS = outlined(
    analysis(dr=0.9, referable=0.9),
    lesion("hard_exudate", 0.45, 0.5),
    lesion("haemorrhage", 0.3, 0.3),
    lesion("haemorrhage", 0.6, 0.7, 0.02),
)


@pytest.fixture
def viewer(user, tmp_path):
    user.window.showNormal()
    user.window.resize(1366, 768)
    user.file(tmp_path, {"1_R.jpg": SIGNS, "2_R.jpg": outlined(analysis())})
    user.page.worklist.open_top()
    user.wait()
    return user.page.viewer


def on_canvas(canvas, x, y):
    return canvas.to_canvas().map(QPointF(x, y)).toPoint()


def drag(qtbot, canvas, start, end):
    start, end = on_canvas(canvas, *start), on_canvas(canvas, *end)
    qtbot.mousePress(canvas, LEFT, pos=start)
    qtbot.mouseMove(canvas, end)
    qtbot.mouseRelease(canvas, LEFT, pos=end)


def seen(canvas):
    return to_pixels(canvas.grab().toImage()).astype(int)


def test_one_key_steps_through_the_lesions_magnified(user, viewer):
    canvas, says = viewer.canvas, viewer.tools.says
    assert user.page.result.outlined.text() == (
        "Outlined: 2 haemorrhages in 2 quadrants; 1 hard exudate, 0.4 disc widths from the fovea.\n"
        "Vertical cup-to-disc ratio 0.40."
    )
    user.press("l")
    assert says.text().startswith("1 of 3: Haemorrhage, inferonasal")
    assert canvas.zoom > 4
    assert (on_canvas(canvas, 0.6, 0.7) - canvas.rect().center()).manhattanLength() <= 2
    user.press("l", "l", "l", ("l", Qt.KeyboardModifier.ShiftModifier))
    assert says.text().startswith("3 of 3: Hard exudate")
    user.press(Qt.Key.Key_Escape)
    assert (canvas.zoom, says.text()) == (1, "")


def test_a_false_outline_is_dismissed_and_comes_back(user, viewer, qtbot):
    canvas = viewer.canvas
    whole = seen(canvas)
    user.press(Qt.Key.Key_Delete)
    assert user.photograph.corrections == UNCORRECTED
    qtbot.mouseClick(canvas, LEFT, pos=on_canvas(canvas, 0.3, 0.3))
    user.press(Qt.Key.Key_Delete)
    assert user.photograph.corrections.dismissed == (1,)
    assert "1 haemorrhage in the inferonasal quadrant" in user.page.result.outlined.text()
    at = on_canvas(canvas, 0.3, 0.3)
    gone = np.argwhere((seen(canvas) != whole).any(axis=2))
    assert np.allclose(gone.mean(axis=0), (at.y(), at.x()), atol=2)
    user.press(UNDO)
    assert list(canvas.outlines.lesions) == [0, 1, 2]

    user.press("l", Qt.Key.Key_Delete, Qt.Key.Key_Delete)
    assert user.photograph.corrections.dismissed == (2, 1)
    viewer.tools.restore.click()
    assert (user.photograph.corrections, user.photograph.verdict.result) == (UNCORRECTED, "refer")

    user.press("l", "j", Qt.Key.Key_Delete, "k")
    assert user.photograph.corrections == UNCORRECTED


def test_the_cup_is_corrected_by_a_handle(user, viewer, qtbot):
    user.press("p")
    drag(qtbot, viewer.canvas, (DISC.x, 0.48), (DISC.x, 0.46))
    assert user.photograph.outlines.cup_to_disc == pytest.approx(0.6, abs=0.01)
    assert user.photograph.analysis.disc.cup_to_disc == 0.4
    assert "corrected by a grader" in user.page.result.outlined.text()
    user.press(UNDO)
    assert "ratio 0.40" in viewer.tools.says.text()


def test_the_ruler_and_brightness(user, viewer, qtbot):
    canvas = viewer.canvas
    taken = seen(canvas)
    user.press("]", "]")
    assert seen(canvas).mean() > taken.mean() + 4
    user.press("[", "[", "r")
    assert (seen(canvas) == taken).all()
    drag(qtbot, canvas, FOVEA, DISC)
    assert float(canvas.tool.reading.split()[0]) == pytest.approx(2.5, abs=0.03)
    assert (seen(canvas) != taken).any()


def test_blind_grading_shows_nothing_of_the_model(user, viewer):
    canvas, tools = viewer.canvas, viewer.tools
    user.press("o")
    bare = seen(canvas)
    user.press("o", "p")
    user.window.desk.change_settings(blind=True)
    user.page.worklist.reveal(1)
    user.press("l", "p", "h")
    assert (seen(canvas) == bare).all()
    assert (user.page.result.outlined.text(), tools.says.text()) == ("", "")
    assert not any(one.isEnabled() for one in (tools.on, tools.next, tools.cup, viewer.compare))
    user.press("2")
    assert canvas.layers


def test_opening_outlines_a_photograph_and_the_next(user, tmp_path, monkeypatch):
    monkeypatch.setattr(Outlining, "want", WANT)
    user.file(tmp_path, {f"{n}_R.jpg": analysis(referable=0.2 / n) for n in (1, 2, 3)})
    user.page.worklist.open_top()
    user.wait()
    listed = list(user.window.desk.store.photographs(user.page.worklist.model.ids))
    assert [lacks_outlines(one.analysis) for one in listed] == [False, False, True]
    assert user.page.viewer.canvas.outlines.counts is not None
    assert user.page.result.outlined.text()


def test_zoom_keeps_the_point_under_the_mouse_and_linked_canvases_follow(qtbot):
    one, other = canvases = [Canvas(), Canvas()]
    link_zoom(canvases)
    for canvas in canvases:
        qtbot.addWidget(canvas)
        canvas.resize(400, 300)
        canvas.show_image(to_image(np.zeros((300, 400, 3), np.uint8)))
    one.zoom_by(4, QPointF(100, 60))
    assert [on_canvas(canvas, 0.25, 0.15).toTuple() for canvas in canvases] == [(100, 60)] * 2
    other.fit()
    assert one.zoom == 1
