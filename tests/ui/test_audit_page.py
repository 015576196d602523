from graders import graded
from helpers import all_exams, analysis
from PySide6.QtCore import QDate

from fundusdesk.analysis.reasons import Fault
from fundusdesk.ui.window import AUDIT, PATIENTS


def test_the_page_follows_its_dates_and_opens_a_disagreement(user, tmp_path):
    shots = {"1_R": analysis(referable=0.9), "1_L": analysis(), "2_L": analysis([Fault.BLURRED])}
    user.file(tmp_path, {f"{name}_20240301.jpg": its for name, its in shots.items()})
    window, page = user.window, user.window.audit
    graded(window.desk.store, all_exams(window.desk.store)[0], "Ann", 3)
    window.show_page(AUDIT)
    user.wait()
    assert not page.save.isEnabled()

    page.last.setDate(QDate(2024, 3, 1))
    user.wait()
    assert (page.span.currentText(), page.first.day) == ("Other dates", "2024-03-01")
    figures = [figure.text() for figure, _ in page.figures.values()]
    assert figures == ["2", "50.0%", "33.3%", "0%", "50.0%", "–"]
    assert page.agreement.plot.agreement == {(3, 2): 1, (0, 0): 1}
    for number in range(page.tabs.count()):
        page.tabs.setCurrentIndex(number)
        assert not page.grab().isNull()
    user.answers = [tmp_path / "audit.xlsx"]
    window.export()
    user.wait()
    assert (tmp_path / "audit.xlsx").exists()

    window.desk.change_settings(blind=True)
    user.wait()
    assert not (page.tabs.isVisible() or page.save.isEnabled())
    window.desk.change_settings(blind=False)
    user.wait()
    page.threshold.click()
    user.wait()
    assert user.dialog().threshold.text().startswith("Fast (eff) refers DR at")
    user.dialog().reject()

    page.disagreements.chips["With the model"].click()
    page.disagreements.table.selectRow(0)
    page.disagreements.open.click()
    user.wait()
    assert (window.pages.currentIndex(), window.patients.view.title.text()) == (PATIENTS, "1")
