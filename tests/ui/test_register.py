from helpers import analysis
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog

from fundusdesk.storage.patients import all_patients, contacts_of
from fundusdesk.storage.settings import Clinic
from fundusdesk.ui.dialogs.settings import SettingsDialog
from fundusdesk.ui.window import PATIENTS


def names(user):
    return [patient.person.name for patient in all_patients(user.window.desk.store)]


def test_a_list_is_previewed_imported_and_undone(user, tmp_path):
    (path := tmp_path / "list.csv").write_text(
        "id,name,dob\n1,<b>Ann</b>,\n2,Bob Demo,03/04/1961\n"
    )
    user.open(path)
    dialog = user.dialog()
    assert (dialog.tally.text(), names(user)) == ("1 new, 1 left out", [])
    assert "4 Mar 1961 or 3 Apr 1961" in dialog.table.cell(0, 7).text()
    dialog.order.choose("day-first")
    dialog.order.activated.emit(1)
    user.wait()
    assert (dialog.confirm.text(), dialog.table.cell(1, 3).text()) == (
        "Import 2 patients",
        "3 Apr 1961",
    )
    user.finish(dialog)
    assert names(user) == ["<b>Ann</b>", "Bob Demo"]
    user.window.desk.undo()
    assert user.window.banner.text.text() == "Undone: imported 2 patients from list.csv."
    assert names(user) == []


def test_a_patient_is_entered_found_edited_opened_and_deleted(user, tmp_path, qtbot):
    window, store = user.window, user.window.desk.store

    def find(text):
        window.find_patient()
        dialog = user.dialog()
        user.type(dialog.search, text)
        user.wait(lambda: dialog.refresher.settled)
        return dialog

    finder = find("demo")
    assert finder.hint.text() == "Nobody on record matches."
    finder.new.click()
    form = finder.findChild(QDialog)
    for box, text in ((form.patient, "4711"), (form.name, "Ann Demo"), (form.birth_date, "3/4/61")):
        box.setText(text)
    form.confirm.click()
    assert "4 Mar 1961 or 3 Apr 1961" in form.error.text()
    form.birth_date.setText("3 april 61")
    user.finish(form)
    user.wait(lambda: finder.card.isVisible())
    assert finder.card.details.text() == "Born 3 Apr 1961"
    finder.card.edit.click()
    form = finder.card.findChild(QDialog)
    form.gp.setText("Dr Example")
    user.finish(form)
    assert contacts_of(store, finder.card.patient).gp == "Dr Example"
    finder.reject()

    (shot,) = user.file(tmp_path, {"4711_left.jpg": analysis()})
    qtbot.keyClick(find("3.4.1961").search, Qt.Key.Key_Return)
    user.wait()
    assert (window.pages.currentIndex(), window.patients.view.exam.id) == (PATIENTS, shot.exam_id)

    user.answers = ["Delete for good"]
    (finder := find("ann")).card.delete()
    user.wait(lambda: not finder.card.isVisible())
    assert (names(user), user.owners()) == ([], {})


def test_settings_keep_the_contact_and_a_new_grader_cannot_undo_the_last_one_s_work(user):
    desk = user.window.desk
    desk.sign_in("First Grader")
    desk.acted("graded", lambda: None)
    dialog = SettingsDialog(user.window, desk)
    dialog.contact.setPlainText("1 Demo Street\n0555 0100")
    dialog.grader.setText("Second Grader")
    user.finish(dialog)
    assert (Clinic.load(desk.store).contact, desk.last_act) == ("1 Demo Street\n0555 0100", "")
    user.window.grader.names.aboutToShow.emit()
    user.window.grader.names.actions()[0].trigger()
    assert desk.settings.who == "First Grader"
    desk.sign_in("second grader")
    assert desk.settings.who == "Second Grader"
