"""A clinic's year in the real window, with the real model and a watched folder."""

from datetime import date, timedelta

import pytest
from another_day import turn_calendar_to
from helpers import read_csv, write
from PySide6.QtCore import QDate, Qt
from PySide6.QtPrintSupport import QPrinter
from PySide6.QtWidgets import QApplication

from fundusdesk.checks import specimens
from fundusdesk.cli import run
from fundusdesk.clinic.dates import spelled
from fundusdesk.ui.dialogs.settings import SettingsDialog
from fundusdesk.ui.driving import wait_until
from fundusdesk.ui.reports import printing
from fundusdesk.ui.window import AUDIT, DUE, GRADING, PATIENTS

ENTER = Qt.Key.Key_Return
LIST = """\
Patient ID,Name,Date of birth,Sex,GP,Phone
1001,Ann Demo,27/04/1961,F,"Dr Example, Sample Surgery",0000 111
1002,Bob Demo,03/11/1955,M,"Dr Example, Sample Surgery",0000 222
1003,Cat Demo,19/08/1948,F,"Dr Example, Sample Surgery",0000 333
"""


class Clinic:
    """What its staff do."""

    def __init__(self, user, folder):
        self.user, self.window, self.folder = user, user.window, folder
        self.bar, self.panel = user.window.watch_bar, user.window.grading.panel
        self.window.showNormal()
        self.window.resize(1366, 768)
        self._shots = 0

    def picture(self, kind, eye):
        """A new one each time: the same picture under two patients would be flagged."""
        pixels = specimens.retina(900, degrees=3 * self._shots)
        pixels = specimens.with_lesions(pixels) if kind == "diseased" else pixels
        return (pixels // 12 if kind == "dark" else pixels)[:, :: -1 if eye == "R" else 1]

    def look(self, name, dialog=None):
        least = (dialog or self.window).minimumSizeHint()
        assert least.width() <= 1366, name
        assert least.height() <= 768, name

    def wait(self, condition=lambda: True):
        """A watch never ends, so the window is never idle during one."""
        if self.bar.folder:
            wait_until(lambda: len(self.window.desk.jobs._in_engine) == 1 and condition(), 120)
        else:
            self.user.wait(condition)

    def finish(self, name):
        dialog = self.user.dialog()
        self.look(name, dialog)
        dialog.confirm.click()
        self.wait(lambda: QApplication.activeModalWidget() is None)
        self.window.activateWindow()

    def open_on(self, day):
        turn_calendar_to(day)
        self.window.desk.jobs.in_engine(turn_calendar_to, day)
        (camera := self.folder / f"camera {self._shots}").mkdir()
        self.user.answers = [camera]
        self.window.choose_watched()
        self.wait(lambda: self.bar.about.text().startswith("Watching"))

    def seat(self, sought):
        self.bar.next.click()
        dialog = self.user.dialog()
        dialog.name.textEdited.emit(sought)
        wait_until(dialog.matches.count)
        dialog.matches.setCurrentRow(0)
        dialog.matches.itemClicked.emit(dialog.matches.item(0))
        self.finish("seating")

    def shoot(self, eye, kind="healthy"):
        self._shots += 1
        name = f"IMG{self._shots:04}_{eye}.jpg"
        write(self.bar.folder / name, self.picture(kind, eye))
        self.wait(lambda: self.user.photograph and self.user.photograph.path.name == name)

    def note_eyes(self, right, left, left_obstacle=""):
        self.bar.eyes["R"].click()
        dialog = self.user.dialog()
        dialog.acuities["R"].setText(right)
        dialog.acuities["L"].setText(left)
        dialog.obstacles["L"].choose(left_obstacle)
        self.finish("acuity")

    def close_camera(self):
        self.bar.done.click()
        self.bar.stop()
        self.wait()

    def turn_to(self, page, who):
        self.window.desk.sign_in(who)
        self.window.tabs[page].click()
        self.wait()

    def grade(self, queue, keys):
        """`keys` are each patient's, for the right eye and then the left."""
        self.window.grading.queue.chips[queue].click()
        self.wait()
        for _ in range(len(keys)):
            self.look(queue)
            for eye, own in zip("RL", keys.pop(self.panel.exam.person.id), strict=False):
                self.panel.cards[eye].title.click()
                self.user.press(*own)
            self.look(f"{queue}, graded")
            self.panel.step.click()
            self.wait()

    def due(self):
        self.turn_to(DUE, "Nurse")
        self.look("due")
        model = self.window.due.model
        return [
            tuple(model.index(row, column).data() for column in range(3))
            for row in range(model.rowCount())
        ]


@pytest.fixture
def clinic(user, tmp_path):
    yield Clinic(user, tmp_path)
    turn_calendar_to(None)


def set_up(clinic):
    clinic.look("first start")
    settings = SettingsDialog(clinic.window, clinic.window.desk)
    settings.open()
    settings.grader.setText("Nurse")
    settings.clinic_name.setText("Sample Eye Clinic")
    settings.contact.setPlainText("1 Sample Street\n0000 000")
    settings.tabs.setCurrentWidget(settings.programme.parent())
    settings.programme.second.click()
    settings.programme.share.setValue(0)
    settings.programme.graders.setText("Bo")
    clinic.finish("settings")
    clinic.user.answers = [write(clinic.folder / "list.csv", LIST.encode())]
    clinic.window.import_list()
    clinic.wait()
    clinic.finish("list")


def photograph(clinic):
    bar = clinic.bar
    clinic.seat("ann")
    clinic.note_eyes("6/12", "6/6")
    clinic.shoot("R", "dark")
    assert bar.retake.text.text().startswith("Retake the right eye.")
    clinic.look("retake")
    clinic.shoot("R", "diseased")
    clinic.shoot("L")
    assert bar.retake.isHidden()
    clinic.look("both eyes taken")
    clinic.user.page.worklist.step(-1)  # to check the other eye
    clinic.seat("3 Nov 1955")
    clinic.look("next patient")
    assert (clinic.user.photograph, clinic.window.banner.isHidden()) == (None, True)
    clinic.shoot("R")
    clinic.shoot("L")
    clinic.seat("1003")
    clinic.shoot("R")
    clinic.note_eyes("6/9", "6/60", "small_pupil")
    clinic.close_camera()


def grade_twice(clinic):
    clinic.turn_to(GRADING, "Al")
    clinic.grade("To grade", {"1001": ("4m", "1"), "1002": "00", "1003": "0"})
    clinic.turn_to(PATIENTS, "Bo")
    clinic.window.show_exam(1)
    clinic.wait()
    assert clinic.window.patients.view.badge.text() == "To grade"
    clinic.look("masked")
    clinic.turn_to(GRADING, "Bo")
    clinic.grade("Second opinion", {"1001": "21"})
    assert (clinic.panel.exam.standing, clinic.panel.exam.outcome) == ("disputed", "urgent")
    clinic.turn_to(GRADING, "Cy")
    clinic.grade("To settle", {"1001": "3"})


def print_letters(clinic, monkeypatch):
    """Returns how many pages came out."""
    printer, printed = QPrinter(QPrinter.PrinterMode.HighResolution), clinic.folder / "printed.pdf"
    printer.setOutputFileName(str(printed))
    monkeypatch.setattr(printing, "choose_printer", lambda _: printer)
    clinic.look("exam")
    clinic.window.patients.view.letters.click()
    clinic.wait()
    clinic.finish("letters")
    assert clinic.window.banner.text.text() == "Sent to the printer."
    return printed.read_bytes().count(b"/Type /Page\n")


def test_a_clinic_s_year(clinic, monkeypatch):
    window, start = clinic.window, date.today() - timedelta(370)

    def after(days):
        return spelled(start + timedelta(days))

    set_up(clinic)
    clinic.open_on(start)
    photograph(clinic)
    grade_twice(clinic)
    assert clinic.due() == [
        ("1001 · Ann Demo", "Refer", after(91)),
        ("1003 · Cat Demo", "Retake", after(28)),
        ("1002 · Bob Demo", "Routine recall", after(365)),
    ]
    window.due.table.activated.emit(window.due.model.index(0, 0))
    clinic.wait()
    assert print_letters(clinic, monkeypatch) == 2

    clinic.open_on(None)
    clinic.seat("bob")
    assert f"Last exam {after(0)}: Routine recall" in clinic.bar.last_visit.text()
    clinic.shoot("R", "diseased")
    clinic.shoot("L")
    clinic.look("a year later")
    clinic.close_camera()
    clinic.turn_to(GRADING, "Al")
    clinic.grade("To grade", {"1002": "20"})
    assert clinic.panel.last_exam.text() == f"Last exam {after(0)}: Routine recall."
    clinic.turn_to(GRADING, "Bo")
    clinic.grade("Second opinion", {"1002": "20"})
    window.show_exam(clinic.panel.exam.id)
    clinic.wait()
    clinic.look("two visits")
    window.patients.view.visits.compare.click()
    clinic.wait()
    clinic.look("side by side", clinic.user.dialog())
    clinic.user.dialog().reject()

    clinic.due()
    window.due.buttons.seen.click()
    clinic.user.dialog().day.setDate(QDate(start + timedelta(40)))
    clinic.finish("seen")
    assert [row[:2] for row in clinic.due()] == [
        ("1002 · Bob Demo", "Refer"),
        ("1003 · Cat Demo", "Retake"),
    ]
    day, out = str(start + timedelta(405)), clinic.folder / "due.csv"
    assert run(["due", "--on", day, "--out", str(out)]) == 0
    assert [(row["name"], row["kind"]) for row in read_csv(out)] == [
        ("Bob Demo", "referral"),
        ("Cat Demo", "retake"),
        ("Ann Demo", "recall"),
    ]

    clinic.turn_to(AUDIT, "Cy")
    window.audit.span.choose("All days")
    window.audit.span.activated.emit(0)
    clinic.wait(lambda: window.audit.refresher.settled)
    for tab in range(window.audit.tabs.count()):
        window.audit.tabs.setCurrentIndex(tab)
        clinic.look("audit")
    figures = {name: labels[0].text() for name, labels in window.audit.figures.items()}
    assert figures["Exams"] == "4"
    assert figures["Referrals seen in time"].startswith("100")
    assert figures["Graders agree"].startswith("75")
