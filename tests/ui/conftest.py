from itertools import count

import pytest
from helpers import all_photographs, file_away, write
from PySide6.QtWidgets import QDialog

from fundusdesk.checks import specimens
from fundusdesk.ui.driving import driven_window, wait_until
from fundusdesk.ui.screening.outlining import Outlining
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.window import MainWindow


class User:
    """Works the window by its keys and buttons, and answers its questions."""

    def __init__(self, window, qtbot, monkeypatch):
        self.window, self.page, self._qtbot = window, window.screening, qtbot
        self.answers, self.asked = [], []
        self._turns = count()
        for name in ("ask", "tell", "choose_folder", "choose_file", "choose_target"):
            monkeypatch.setattr(asking, name, self._answer)
        window.desk.jobs.crashed.connect(pytest.fail)
        window.activateWindow()

    def _answer(self, _, *question):
        self.asked.append(" ".join(map(str, question)))
        return self.answers.pop(0)

    def wait(self, condition=lambda: True):
        patients = self.window.patients
        lists = (self.page.worklist, patients.worklist, patients.counter, patients.tray.refresher)
        lists += (self.window.grading.queue, self.window.due.refresher)
        lists += (self.window.audit.refresher,)
        wait_until(
            lambda: self.window.desk.jobs.idle and all(w.settled for w in lists) and condition(),
            120,
        )

    def open(self, path):
        self.window.open_paths([path])
        self.wait()

    def press(self, *keys):
        for key in keys:
            wait_until(self._may_press)
            self._qtbot.keyClick(
                self.window.focusWidget() or self.window,
                *(key if isinstance(key, tuple) else [key]),
            )
            self.wait()

    def _may_press(self):
        seen = self.page._has_been_seen() or not self.page.isVisible()
        return self.window.isActiveWindow() and seen

    def type(self, box, text):
        box.selectAll()
        self._qtbot.keyClicks(box, text)
        self.wait()

    def file(self, root, analyses):
        """Put made-up results on record, each with a picture to show, and list them."""
        for name in analyses:
            write(root / name, specimens.retina(200, degrees=7 * next(self._turns)))
        photographs = file_away(self.window.desk.store, root, analyses)
        for worklist in (self.page.worklist, self.window.patients.worklist):
            worklist.widen("all")
        self.window.desk.records_changed.emit()
        self.wait()
        return photographs

    def owners(self):
        photographs = all_photographs(self.window.desk.store)
        return {p.path.name: p.person.id if p.person else "" for p in photographs}

    def dialog(self):
        return next(dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible())

    def finish(self, dialog):
        dialog.confirm.click()
        self.wait()
        self.window.activateWindow()

    @property
    def photograph(self):
        return self.page.result.photograph

    def listed(self):
        model = self.page.worklist.model
        return [(line.title, line.result) for line in map(model.line, range(model.rowCount()))]


@pytest.fixture
def user(qtbot, monkeypatch):
    # Loading torch takes seconds, and a test that screens nothing need not wait for it.
    monkeypatch.setattr(MainWindow, "_warm_up", lambda _: None)
    monkeypatch.setattr(Outlining, "want", lambda *_: None)
    with driven_window([]) as window:
        qtbot.addWidget(window)
        yield User(window, qtbot, monkeypatch)


@pytest.fixture
def day(tmp_path, healthy, diseased):
    folder = tmp_path / "day"
    write(folder / "1_left.jpg", healthy)
    write(folder / "1_right.jpg", healthy[:, ::-1])
    write(folder / "2_left.jpg", diseased)
    write(folder / "dark.jpg", specimens.retina(degrees=40) // 12)
    return folder
