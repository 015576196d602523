from helpers import CLEAR, RULES
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk.analysis.thresholds import threshold_for_sensitivity
from fundusdesk.analysis.verdict import Result, Rules, decide, name_findings
from fundusdesk.models.card import Output

chance = st.floats(0, 1) | st.floats(0, 0.05)
probabilities = st.fixed_dictionaries(dict.fromkeys(RULES.outputs, chance))
faults = st.lists(st.sampled_from(["too dark", "too small"]), unique=True)


@given(probabilities, faults)
def test_the_referral_threshold_alone_decides_refer_and_the_grade_agrees(odds, poor):
    verdict = decide(odds, poor, RULES)
    assert (verdict.result is Result.REFER) == (odds["referable"] >= RULES.threshold("referable"))
    assert (verdict.result is Result.REFER) == (verdict.grade >= 2)


@given(probabilities, faults)
def test_poor_quality_hides_nothing_and_is_never_routine(odds, poor):
    verdict, if_clear = decide(odds, poor, RULES), decide(odds, [], RULES)
    assert (verdict.findings, verdict.grade) == (if_clear.findings, if_clear.grade)
    assert all(words in verdict.reason for words in [*poor, name_findings(verdict.findings)])
    assert not poor or verdict.result in (Result.REFER, Result.UNGRADABLE)


@given(probabilities, faults, chance)
def test_an_experimental_finding_changes_nothing(odds, poor, other_odds):
    weak = Output(name="glaucoma", threshold=0.1, val_auroc=0.84)
    rules = Rules({**RULES.outputs, "glaucoma": weak}, RULES.findings)
    assert decide(odds, poor, rules) == decide(odds | {"glaucoma": other_odds}, poor, rules)


def test_reasons_in_plain_words():
    assert decide(CLEAR, [], RULES).reason == "No referable DR found."
    assert decide(CLEAR | {"cataract": 0.9}, ["too dark"], RULES).reason == (
        "The photograph is too dark: retake it or refer. Signs of cataract."
    )
    assert decide(CLEAR | {"amd": 0.7, "glaucoma": 0.9}, [], RULES).reason == (
        "Signs of glaucoma and AMD. No referable DR found."
    )
    assert decide(CLEAR | {"referable": 0.99, "proliferative": 0.9}, [], RULES).urgent


def test_a_class_is_routine_only_if_it_was_named_healthy():
    classes = {"fine": Output(name="fine", healthy=True), "odd": Output(name="odd", val_auroc=0.6)}
    rules = Rules({**RULES.outputs, **classes}, tuple(classes), exclusive=True)
    assert decide(CLEAR | {"fine": 0.6, "odd": 0.4}, [], rules).result is Result.ROUTINE
    assert decide(CLEAR | {"fine": 0.4, "odd": 0.6}, [], rules).result is Result.CHECK


@given(st.lists(st.floats(0, 1), min_size=1))
def test_the_threshold_catches_nine_in_ten(diseased):
    threshold = threshold_for_sensitivity(diseased)
    assert sum(p >= threshold for p in diseased) >= 0.9 * len(diseased) - 1e-9
