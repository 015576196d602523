from dataclasses import replace

from helpers import MODEL, analysis, file_away, save_review

from fundusdesk.analysis.reasons import Fault
from fundusdesk.clinic.opinions import Opinions, Standing
from fundusdesk.clinic.reviews import Review
from fundusdesk.models.catalogue import find_model
from fundusdesk.services import thresholds
from fundusdesk.storage.grades import save_opinions
from fundusdesk.storage.settings import DEFAULT_ADVICE, Clinic


def test_the_threshold_that_the_grades_suggest(store, tmp_path):
    model = replace(MODEL, digest=find_model("eff").digest)
    odds = [(n + 1) / 100 for n in range(50)] + [n / 1000 for n in range(50)]
    photographs = file_away(
        store,
        tmp_path,
        {f"{n + 1}_left.jpg": analysis(model=model, referable=p) for n, p in enumerate(odds)},
    )
    file_away(store, tmp_path, {"dark.jpg": analysis([Fault.TOO_DARK])})
    for number, photograph in enumerate(photographs):
        assert number < 99 or not thresholds.referral_threshold(store, "eff").eyes.enough
        save_review(store, photograph, Review(grade=2 if number < 50 else 0), "grader")
    eyes = thresholds.referral_threshold(store, "eff").eyes
    assert eyes.enough
    assert eyes.suggested_threshold() == 0.06
    assert (eyes.sensitivity(0.06), eyes.specificity(0.06)) == (0.9, 1)
    assert not thresholds.referral_threshold(store, "den").eyes.referable


def test_a_grade_that_awaits_its_second_opinion_is_not_counted(store, tmp_path):
    model, review = replace(MODEL, digest=find_model("eff").digest), Review(grade=2)
    (photograph,) = file_away(store, tmp_path, {"1_left.jpg": analysis(model=model, referable=0.5)})
    save_review(store, photograph, review, "grader")
    for standing, counted in ((Standing.AWAITED, []), (Standing.AGREED, [0.5])):
        with store.transaction():
            save_opinions(store, photograph.content_id, Opinions(review, standing=standing))
        assert thresholds.referral_threshold(store, "eff").eyes.referable == counted


def test_the_threshold_that_is_shown_is_the_one_that_is_applied(store, screeners):
    for given in (0.11, None):
        thresholds.set_threshold(store, "eff", given, "grader")
        shown = thresholds.referral_threshold(store, "eff")
        applied = screeners.get(store, "eff", "cpu").used.rules.threshold("referable")
        assert shown.applied == applied == (given or shown.models_own)
        assert shown.is_clinics == bool(given)


def test_a_threshold_for_a_replaced_model_is_not_applied_and_the_clinic_is_told(store):
    current = find_model("den").referral_digests[0]
    Clinic(referral_thresholds={"replaced": 0.2, current: 0.3}).save(store, "grader")
    assert not thresholds.referral_threshold(store, "eff").is_clinics
    assert "(20.0%) was set for a model that has been replaced" in thresholds.lapsed_notice(store)
    thresholds.forget_lapsed(store, "grader")
    assert thresholds.lapsed_notice(store) == ""
    assert thresholds.referral_threshold(store, "den").applied == 0.3


def test_no_default_advice_assumes_diabetes():
    assert [advice for advice in DEFAULT_ADVICE.values() if "diabet" in advice.lower()] == []
