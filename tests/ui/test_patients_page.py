import sys

import pytest
from helpers import all_exams, all_photographs, file_away, outcome, write
from PySide6.QtGui import QImage, QPainter
from PySide6.QtPrintSupport import QPrinter

from fundusdesk.clinic.photographs import Review
from fundusdesk.imaging.tags import Tags
from fundusdesk.logs import log_file, start_logging
from fundusdesk.progress import finish
from fundusdesk.storage import backups, edits
from fundusdesk.storage.settings import Clinic, UserSettings
from fundusdesk.storage.store import STORE_FILE
from fundusdesk.ui import application
from fundusdesk.ui.dialogs.settings import SettingsDialog
from fundusdesk.ui.dialogs.summary import SummaryDialog
from fundusdesk.ui.reports.page import ReportPage
from fundusdesk.ui.reports.saving import print_reports
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.window import PATIENTS


def test_a_patient_is_corrected_reported_and_deleted(user, day, tmp_path):
    user.open(day)
    store, view = user.window.desk.store, user.window.patients.view
    user.page.worklist.chips["Ungradable"].click()
    user.wait()
    user.press("e")
    dialog = user.dialog()
    dialog.patient.setText("2")
    dialog.eye.choose("R")
    user.answers = ["Same patient: join them"]
    user.finish(dialog)
    assert "already has this id" in user.asked[0]

    user.window.show_page(PATIENTS)
    user.wait()
    assert [card.badge.text()[:5] for card in view.eyes] == ["Ungra", "Refer"]
    user.answers = [tmp_path / "report.pdf", "Delete for good"]
    view.save.click()
    user.wait()
    assert (tmp_path / "report.pdf").read_bytes().count(b"/Subtype /Image") == 2

    SummaryDialog(user.window, user.window.desk).open()
    user.wait()
    assert [figure.text() for figure in user.dialog().figures.values()] == ["4", "2", "25%", "–"]
    user.dialog().reject()

    view.delete_patient()
    user.wait()
    assert view.title.text() == "1"
    assert len(all_photographs(store)) == len(list(store.folder.glob("copies/*/*"))) == 2
    assert len(list(day.iterdir())) == 4


def test_grouping_by_folder_with_a_preview_and_clinic_settings(user, tmp_path, healthy, diseased):
    write(tmp_path / "007" / "a.jpg", healthy)
    write(tmp_path / "008" / "a.jpg", diseased)
    user.open(tmp_path)
    user.window.banner.button.click()
    user.wait()
    dialog, desk = user.dialog(), user.window.desk
    dialog.kind.choose("folder")
    assert [dialog.preview.cell(row, 1).text() for row in range(2)] == ["007", "008"]
    user.finish(dialog)
    assert [exam.person.patient for exam in all_exams(desk.store)] == ["007", "008"]
    assert desk.settings.rule_for([tmp_path / "another"]).kind == "usual"

    dialog = SettingsDialog(user.window, desk)
    dialog.clinic_name.setText("North")
    dialog.grader.setText("Grader 1")
    dialog.advice["refer"].setPlainText("Ring us.")
    user.finish(dialog)
    assert (Clinic.load(desk.store).advice, UserSettings.load().who) == (
        {"refer": "Ring us."},
        "Grader 1",
    )


def words_on(page):
    words = []

    class Reader(QPainter):
        def drawText(self, box, flags, text):
            words.append(text)

    with Reader(_image := QImage(500, 707, QImage.Format.Format_RGB32)) as painter:
        page.paint(painter)
    return " ".join(words)


def test_a_report_is_provisional_until_graded_and_can_be_anonymous(store, tmp_path, qapp):
    tags = Tags("007", "<b>نور", "1961-04-27", "L", dicom=True)
    (photograph,) = file_away(store, tmp_path, {"a.dcm": outcome(tags=tags, referable=0.9)})
    clinic = Clinic(name="North", advice={"refer": "Ring us."})
    words = words_on(ReportPage(store, clinic, all_exams(store)[0]))
    assert all(
        part in words
        for part in ("PROVISIONAL", "North", "Ring us.", "007", "<b>نور", "No photograph.")
    )

    edits.save_review(store, photograph, Review(grade=4, grader="Grader 1", note="A note"), "")
    words = words_on(ReportPage(store, clinic, all_exams(store)[0]))
    assert "PROVISIONAL" not in words
    assert all(part in words for part in ("Refer urgently", "Grader 1", "A note", "Model: refer."))
    words = words_on(ReportPage(store, clinic, all_exams(store)[0], "patient-1"))
    assert not any(part in words for part in ("007", "نور", "1961", "Grader 1", "A note"))


def test_a_list_prints_a_page_for_each_exam(store, tmp_path, qapp):
    file_away(store, tmp_path, dict.fromkeys(["1_left.jpg", "2_left.jpg"], outcome()))
    printer = QPrinter()
    printer.setOutputFileName(str(tmp_path / "paper.pdf"))
    finish(print_reports(store, [exam.id for exam in all_exams(store)], Clinic(), printer))
    assert (tmp_path / "paper.pdf").read_bytes().count(b"/Type /Page\n") == 2


def test_a_damaged_store_is_left_alone_unless_the_user_agrees(tmp_path, qapp, monkeypatch):
    with UserSettings().open_store() as store:
        file_away(store, tmp_path, {"1_left.jpg": outcome()})
        backups.back_up_daily(store)
    (store.folder / STORE_FILE).write_bytes(b"damaged" * 999)
    monkeypatch.setattr(asking, "ask", lambda *_: "")
    assert application.open_window([]) is None
    assert (store.folder / STORE_FILE).read_bytes() == b"damaged" * 999


def test_an_unexpected_error_shows_a_dialog_and_is_logged(qapp, monkeypatch):
    told = []
    monkeypatch.setattr(asking, "tell", lambda _, *text: told.append(" ".join(text)))
    start_logging()
    with pytest.raises(KeyError):
        try:
            {}[f"patient {7 * 11}"]
        finally:
            application.report_uncaught(*sys.exc_info())
    assert "Something went wrong" in told[0]
    assert "KeyError" in log_file().read_text()
    assert "77" not in log_file().read_text().partition("\n")[2]
