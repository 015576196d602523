from dataclasses import replace

import pytest
from helpers import analysis
from PySide6.QtCore import Qt

from fundusdesk.analysis.results import Dust, Scores, Spot
from fundusdesk.models.card import FINDINGS, Output, title_of
from fundusdesk.outputs import PDF_REPORT
from fundusdesk.progress import Notice
from fundusdesk.reports.layers import legend_of
from fundusdesk.storage.settings import Clinic
from fundusdesk.ui.widgets import asking

ENTER, UNDO = Qt.Key.Key_Return, ("z", Qt.KeyboardModifier.ControlModifier)
URGENT = {"referable": 0.99, "proliferative": 0.99}


def bars(user):
    return [group.names for group in user.page.result.bars.groups]


def test_the_disease_behind_a_result_leads_and_quiet_findings_fold_away(user, tmp_path):
    user.file(tmp_path, {"1_left.jpg": analysis(detachment=0.999)})
    assert bars(user) == [["detachment", "referable"], []]
    assert user.page.viewer.heat.finding.currentData() == "detachment"
    user.page.result.bars.more.click()
    assert set(bars(user)[0]) == {"dr", "referable", *FINDINGS}


def test_a_clinic_s_model_shows_beside_the_default_and_never_says_normal(user, tmp_path):
    usual = analysis(**URGENT)
    classes = {"normal": Output(name="normal", healthy=True), "gon": Output(name="gon")}
    rules = replace(usual.model.rules, outputs={**usual.model.rules.outputs, **classes})
    model = replace(usual.model, name="ours", rules=replace(rules, classes=tuple(classes)))
    own = Scores(digest=model.digest, probabilities={"normal": 0.77, "gon": 0.23})
    stages = {"default_scores": usual.stages["scores"], "scores": own}
    user.file(tmp_path, {"1_left.jpg": replace(usual, model=model, stages=stages)})
    assert bars(user) == [["referable"], ["gon"]]
    assert [title.text()[16:] for title in user.page.result.bars.titles] == ["Fast (eff)", "ours"]
    user.page.result.bars.more.click()
    assert "normal" not in bars(user)[1]


def test_a_grader_can_record_each_finding(user, tmp_path):
    user.file(tmp_path, {"1_left.jpg": analysis()})
    user.press("0")
    menu, badges = user.page.review.findings.menu(), {}
    for name in FINDINGS:
        menu.aboutToShow.emit()
        next(action for action in menu.actions() if action.text() == title_of(name)).trigger()
        assert user.photograph.review.findings == (name,)
        badges[name] = user.page.result.badge.text()
        user.window.desk.undo()
    assert [badges[name] for name in ("macular", "oedema", "detachment")] == [
        "Check",
        "Refer",
        "Refer urgently",
    ]


def test_maculopathy_then_enter_keeps_the_model_s_grade(user, tmp_path):
    user.file(tmp_path, {"1_left.jpg": analysis(**URGENT)})
    user.press("m", ENTER)
    assert (user.photograph.review.grade, user.photograph.review.maculopathy) == (4, True)
    assert "proliferative DR" in user.page.result.reason.text()


def test_enter_confirms_no_grade_that_another_disease_explains_better(user, tmp_path):
    user.file(
        tmp_path, {"1_left.jpg": analysis(referable=0.9, proliferative=0.9, detachment=0.999)}
    )
    user.press(ENTER)
    assert not user.photograph.review.decided
    assert "Press 0 to 4" in user.window.banner.text.text()


def test_what_a_blind_grader_never_saw_is_not_given_as_their_word(user, tmp_path):
    user.window.blind.click()
    user.file(tmp_path, {"1_left.jpg": analysis(cataract=0.99)})
    user.press("u")
    graders, _, models = user.page.result.reason.text().partition("Model:")
    assert ("cataract" in graders, "cataract" in models) == (False, True)


def test_undo_takes_back_the_last_act_and_names_it(user, tmp_path):
    first, _ = user.file(tmp_path, {"1_left.jpg": analysis(**URGENT), "2_left.jpg": analysis()})
    user.press("3", "j", "e")
    user.type(user.dialog().patient, "9")
    user.finish(user.dialog())
    user.press(UNDO)
    assert user.owners()["2_left.jpg"] == "2"
    assert user.window.desk.store.photograph(first.id).review.grade == 3
    user.press(UNDO)
    assert user.window.banner.text.text() == "Undone: your grading of 1_left.jpg."
    assert (user.photograph.id, user.photograph.review.grade) == (first.id, None)


@pytest.mark.parametrize(("key", "chip"), [("n", "All"), ("j", "All"), ("j", "Refer")])
def test_the_order_holds_still_while_a_grader_overrules(user, tmp_path, key, chip):
    urgent = {f"{n}_left.jpg": analysis(**URGENT) for n in (1, 2, 3)}
    user.file(tmp_path, {**urgent, "4_left.jpg": analysis(referable=0.9), "5_left.jpg": analysis()})
    user.page.worklist.set_filter(chip)
    user.wait()
    seen = []
    for _ in range(3):
        user.press("0", key)
        seen.append(user.photograph.person.id)
    assert seen == ["2", "3", "4"]


def test_the_viewer_rings_the_dust_on_request(user, tmp_path):
    plain = analysis(referable=0.9)
    dust = Dust(digest="", camera="200×200", spots=(Spot(0.3, 0.4, 0.01), Spot(0.6, 0.5, 0.01)))
    dusty = replace(plain, stages={**plain.stages, "dust": dust})
    user.file(tmp_path, {"1_left.jpg": dusty, "2_left.jpg": analysis()})
    viewer = user.page.viewer
    assert (viewer.dust_on.text(), viewer.canvas.layers) == ("Dust (2)", [])
    user.press("d")
    assert [name for name, _ in legend_of(viewer.canvas.layers)] == ["Dust"]
    user.press("j")
    assert (viewer.dust_on.isVisible(), viewer.canvas.layers) == (False, [])


def test_a_notice_outlasts_later_messages(user):
    def work():
        yield Notice("The card was dropped.")
        yield Notice("The card was dropped.")

    user.window.desk.jobs.in_thread(work).on(done=lambda _: user.window.desk.say("Screened 3."))
    user.wait()
    user.window.show_page(1)
    shown = [b.text.text() for b in user.window.notices.banners.values() if b.isVisible()]
    assert shown == ["The card was dropped."]


def test_a_lapsed_threshold_is_announced_until_someone_has_read_it(user):
    store = user.window.desk.store
    Clinic(referral_thresholds={"gone": 0.31}).save(store, "")
    user.window.start([])
    user.wait()
    (notice,) = user.window.notices.banners.values()
    assert "31.0%" in notice.text.text()
    notice.dismiss()
    user.wait()
    assert Clinic.load(store).referral_thresholds == {}


def test_the_file_chooser_asks_again_rather_than_replace_another_file(qapp, tmp_path, monkeypatch):
    (tmp_path / "letter.pdf").write_bytes(b"%PDF-1.4 someone else's")
    chosen, told = [str(tmp_path / "letter.pdf"), str(tmp_path / "new")], []
    monkeypatch.setattr(asking.QFileDialog, "getSaveFileName", lambda *_: (chosen.pop(0), ""))
    monkeypatch.setattr(asking, "tell", lambda *text: told.append(text[-1]))
    assert asking.choose_target(None, "Save", "a.pdf", PDF_REPORT) == tmp_path / "new.pdf"
    assert "is there already" in told[0]
