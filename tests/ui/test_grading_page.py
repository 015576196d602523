import pytest
from drawn import lesion, outlined
from graders import URGENT, graded
from helpers import all_exams, analysis, read_csv
from PySide6.QtCore import QDate, Qt
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLabel, QLineEdit

from fundusdesk.clinic.grades import eye_review
from fundusdesk.clinic.programme import Programme
from fundusdesk.services.grading import save_programme
from fundusdesk.ui.window import DUE, GRADING, PATIENTS, SCREENING

ENTER, UNDO = Qt.Key.Key_Return, ("z", Qt.KeyboardModifier.ControlModifier)
LEFT, RIGHT = Qt.Key.Key_Left, Qt.Key.Key_Right


def file_exams(user, folder, *rights, page=GRADING, first=1):
    """Each has that right eye and a healthy left one."""
    shots = {}
    for number, right in enumerate(rights, first):
        shots |= {f"{number}_R_20240301.jpg": right, f"{number}_L_20240301.jpg": analysis()}
    user.file(folder, shots)
    turn_to(user, page)
    return user.window.grading.panel


def turn_to(user, page):
    user.window.show_page(page)
    user.wait()


def become(user, who):
    user.window.desk.sign_in(who)
    user.wait()


def pick(choice, text):
    choice.setCurrentIndex(choice.findText(text))
    choice.activated.emit(choice.currentIndex())


def test_an_exam_is_graded_by_key_with_all_its_fields_in_view(user, tmp_path):
    user.file(tmp_path, {"1_R_2_20240301.jpg": analysis(disc_only=True)})
    panel = file_exams(user, tmp_path, analysis(**URGENT), analysis())
    assert [len(card.views) for card in panel.cards.values() if card.isVisible()] == [2, 1]
    assert panel.step.text() == "Agree: proliferative DR"
    user.press("m", ENTER, "1")
    right, left = (eye_review(panel.exam, eye) for eye in "RL")
    assert (right.grade, right.maculopathy, left.grade, left.maculopathy) == (4, True, 1, False)
    pick(panel.bar.days, "within 3 days")
    panel.bar.remark.setFocus()
    user.type(panel.bar.remark, "Please see her first")
    user.press(ENTER, ENTER)
    follow_up = all_exams(user.window.desk.store)[0].follow_up
    assert (follow_up.due, follow_up.decision.remark) == ("2024-03-04", "Please see her first")
    assert panel.exam.person.id == "2"
    undone = []
    for _ in range(3):
        user.press(UNDO)
        undone.append(user.window.banner.text.text().removeprefix("Undone: your "))
    assert undone == ["words to the GP for 1.", "time frame for 1.", "grading of 1, left eye."]
    assert (panel.exam.person.id, panel.exam.confirmed, panel.exam.follow_up.days) == (
        "1",
        False,
        14,
    )


@pytest.mark.parametrize("key", ["n", "j", ENTER])
def test_the_queue_holds_still_and_what_arrives_comes_next(user, tmp_path, key):
    referable = [analysis(referable=odds) for odds in (0.9, 0.8, 0.7)]
    panel, seen = file_exams(user, tmp_path, *referable, analysis()), []
    for turn in range(4):
        if turn == 1:
            file_exams(user, tmp_path, analysis(**URGENT), first=9)
        user.press("0", RIGHT, "0", key)
        seen.append(panel.exam.person.id)
    assert seen == ["2", "9", "3", "4"]
    model = user.window.grading.queue.model
    assert [model.line(number).title for number in range(5)] == ["1", *seen]


def test_no_key_grades_an_eye_that_is_not_on_screen(user, tmp_path):
    panel = file_exams(user, tmp_path, analysis(**URGENT), analysis(**URGENT))
    user.window.grading.queue.step(1)
    panel.cards["R"].controls.grades[0].click()
    assert not any(exam.graders for exam in all_exams(user.window.desk.store))


def test_a_blind_grader_sees_no_outcome_and_is_not_given_the_model_s_findings(user, tmp_path):
    user.window.blind.click()
    panel = file_exams(user, tmp_path, analysis(cataract=0.99))
    assert (panel.cards["R"].said.text(), panel.bar.outcome.currentText()) == ("", "")
    user.press(ENTER)
    findings = panel.cards["R"].controls.findings
    assert (panel.exam.graders, findings.isEnabled()) == ([], False)
    user.press("u", RIGHT, "0")
    assert (findings.isEnabled(), findings.text()) == (True, "Findings (1)")
    assert (eye_review(panel.exam, "R").findings, panel.bar.outcome.currentText()) == (
        None,
        "Retake",
    )


def all_that_is_shown(user):
    """On each page: every visible word and checked button, and each list's rows."""
    window, shown = user.window, []
    for page in (SCREENING, GRADING, PATIENTS, DUE):
        turn_to(user, page)
        for kind in (QLabel, QLineEdit, QAbstractButton, QComboBox):
            for widget in filter(lambda one: one.isVisible(), window.findChildren(kind)):
                text = widget.currentText() if kind is QComboBox else widget.text()
                checked = kind is QAbstractButton and widget.isChecked()
                shown.append((text, widget.toolTip(), widget.property("tone"), checked))
    for listed in (window.screening.worklist, window.grading.queue, window.patients.worklist):
        lines = map(listed.model.line, range(listed.model.rowCount()))
        shown += [(line.title, line.detail, line.result, *line.flags) for line in lines]
    drawn = [view.layers for card in window.grading.panel.cards.values() for view in card.views]
    return shown, drawn, window.screening.viewer.canvas.layers, window.due.model.ids


def test_the_second_grader_s_window_is_the_same_whatever_the_first_said(user, tmp_path):
    store = user.window.desk.store
    save_programme(store, Programme({}, True, 100, ("Bo",)), "Al")
    diseased = outlined(analysis(**URGENT), lesion("haemorrhage", 0.4, 0.4), ratio=0.8)
    file_exams(user, tmp_path, diseased, analysis())
    seen = []
    for grades in ((4, 0), (0, 3)):
        for exam, grade in zip(all_exams(store), grades, strict=True):
            graded(store, exam, "Al", grade)
        become(user, "Bo")
        user.window.grading.queue.choose_list("Second opinion")
        user.window.desk.records_changed.emit()
        seen.append(all_that_is_shown(user))
    assert set(seen[0][0]) ^ set(seen[1][0]) == set()
    assert seen[0] == seen[1]
    words = " ".join(str(part[0]) for part in seen[0][0]).lower()
    assert [word for word in ("urgent", "signs of", "haemorrhage", "cup-to") if word in words] == []
    assert seen[0][1:] == ([[], []], [], [])


def test_a_disagreement_is_settled_by_a_click_and_never_by_a_stray_key(user, tmp_path):
    save_programme(user.window.desk.store, Programme({}, True, 0, ("Bo",)), "Al")
    become(user, "Al")
    panel, queue = file_exams(user, tmp_path, analysis(**URGENT)), user.window.grading.queue
    user.press(ENTER, ENTER)
    become(user, "Bo")
    queue.chips["Second opinion"].click()
    user.wait()
    user.press("0", ENTER, "0", ENTER)
    assert "disagree" in user.window.banner.text.text()
    user.press(ENTER)
    assert (queue.chips["To settle"].text(), panel.exam.outcome) == ("To settle 1", "urgent")
    assert "Al: proliferative DR" in panel.cards["R"].said.text()
    user.press(LEFT, "2")
    assert panel.exam.outcome == "urgent"
    panel.step.click()
    assert (panel.exam.standing, panel.exam.outcome) == ("settled", "refer")
    user.press("0")
    assert eye_review(panel.exam, "R").grade == 2
    user.press(UNDO)
    assert (panel.exam.standing, panel.exam.outcome) == ("disputed", "urgent")


@pytest.mark.parametrize("name", ["1_left.jpg", "nobody.jpg"])
def test_a_blind_second_grade_of_a_photograph_is_masked_and_lowers_nothing(user, tmp_path, name):
    become(user, "Al")
    user.file(tmp_path, {name: analysis(**URGENT)})
    user.press(ENTER)
    become(user, "Bo")
    user.window.blind.click()
    user.wait()
    assert not any(key.isChecked() for key in user.page.review.controls.keys)
    user.press("0")
    assert user.listed() == [(name, None)]
    user.press(ENTER, ENTER)
    opinions = user.photograph.opinions
    assert (opinions.first.grade, opinions.second.grade, opinions.standing) == (4, 0, "disputed")
    assert user.page.result.badge.text() == "Refer urgently"


def test_a_referral_is_marked_as_seen_and_the_list_is_saved(user, tmp_path):
    file_exams(user, tmp_path, analysis(), analysis(**URGENT), page=DUE)
    page, store = user.window.due, user.window.desk.store

    def listed():
        user.wait()
        return [store.exam(one).person.id for one in page.model.ids]

    page.day.setDate(QDate(2024, 6, 1))
    assert listed() == ["2"]
    page.buttons.seen.click()
    user.dialog().day.setDate(QDate(2024, 3, 10))
    user.finish(user.dialog())
    assert listed() == []
    page.day.setDate(QDate(2025, 3, 10))
    assert (listed(), page.chips["Recalls"].text()) == (["1", "2"], "Recalls 2")
    user.press(UNDO)
    assert (user.window.banner.text.text(), listed()) == ("Undone: marked 2 as seen.", ["2", "1"])
    user.answers.append(tmp_path / "due.csv")
    page.save.click()
    user.wait()
    assert [row["outcome"] for row in read_csv(tmp_path / "due.csv")] == ["urgent", "routine"]
    page.table.selectAll()
    page.buttons.closing.click()
    user.dialog().recall.setChecked(False)
    user.finish(user.dialog())
    assert (user.window.banner.text.text(), listed()) == ("Closed 2 follow-ups.", [])


def test_agreeing_on_a_late_field_keeps_the_eye_s_earlier_grade(user, tmp_path):
    become(user, "Al")
    panel = file_exams(user, tmp_path, analysis())
    user.press("3", RIGHT, "0")
    user.file(tmp_path, {"1_R_2_20240301.jpg": analysis()})
    user.press(LEFT)
    assert "since Al gave severe DR" in panel.cards["R"].said.text()
    user.press(ENTER)
    assert (eye_review(panel.exam, "R").grade, panel.exam.outcome) == (3, "refer")
