import sys

import pytest
from helpers import all_exams, all_photographs, analysis, file_away, write

from fundusdesk.checks import specimens
from fundusdesk.intake.names import rule_of
from fundusdesk.logs import log_file, start_logging
from fundusdesk.services import upkeep
from fundusdesk.storage.settings import Clinic, UserSettings
from fundusdesk.storage.store import STORE_FILE
from fundusdesk.ui import application
from fundusdesk.ui.dialogs.settings import SettingsDialog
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
    user.answers = ["Same patient"]
    user.finish(dialog)
    assert "already has this id" in user.asked[0]

    user.window.show_page(PATIENTS)
    user.wait()
    assert [card.badge.text()[:5] for card in view.eyes] == ["Ungra", "Refer"]
    user.answers = [tmp_path / "report.pdf", "Delete for good"]
    view.letters.click()
    user.wait()
    user.dialog().save.click()
    user.wait()
    assert (tmp_path / "report.pdf").read_bytes().count(b"/Type /Page\n") == 2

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
    user.press("r")
    dialog, desk = user.dialog(), user.window.desk
    assert dialog.kind.currentData() == "folder"
    assert [dialog.preview.cell(row, 1).text() for row in range(2)] == ["007", "008"]
    user.finish(dialog)
    assert [exam.person.id for exam in all_exams(desk.store)] == ["007", "008"]
    assert rule_of(desk.settings.naming, tmp_path.parent).kind == "usual"

    dialog = SettingsDialog(user.window, desk)
    dialog.clinic_name.setText("North")
    dialog.grader.setText("Grader 1")
    dialog.advice["refer"].setPlainText("Ring us.")
    dialog.device.choose("cpu")
    user.finish(dialog)
    assert UserSettings.load().device == "cpu"
    assert (Clinic.load(desk.store).advice, UserSettings.load().who) == (
        {"refer": "Ring us."},
        "Grader 1",
    )


def test_two_folders_are_opened_together_each_by_its_own_rule(user, tmp_path):
    names = {"north": ["OD_11", "OS_11"], "south": ["22R", "22L"]}
    for degrees, (folder, name) in enumerate((f, n) for f in names for n in names[f]):
        write(tmp_path / folder / f"{name}.jpg", specimens.retina(500, degrees=20 * degrees))
    folders = [tmp_path / folder for folder in names]
    for place, pattern in enumerate(["{eye}_{patient}", "{patient}{eye}"]):
        user.window.choose_grouping(folders)
        user.dialog().folder.setCurrentIndex(place)
        user.wait()
        assert user.dialog().pattern.text() == pattern
        user.finish(user.dialog())
    write(tmp_path / "north" / "OD_33.jpg", specimens.retina(500, degrees=100))
    write(tmp_path / "south" / "44L.jpg", specimens.retina(500, degrees=120))
    user.window.open_paths(folders)
    user.wait()
    assert sorted(user.owners().values()) == ["11", "11", "22", "22", "33", "44"]


def test_a_damaged_store_is_left_alone_unless_the_user_agrees(tmp_path, qapp, monkeypatch):
    with UserSettings().open_store() as store:
        file_away(store, tmp_path, {"1_left.jpg": analysis()})
        upkeep.back_up(store)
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
