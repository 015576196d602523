import pytest
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk.analysis.reasons import Code, Fault, Reason
from fundusdesk.analysis.rules import Rules
from fundusdesk.analysis.thresholds import threshold_for_sensitivity
from fundusdesk.analysis.verdict import Result, decide
from fundusdesk.models.card import (
    ACUTE_FINDINGS,
    DR_LEVELS,
    FINDINGS,
    REFERRED_FINDINGS,
    Output,
)
from fundusdesk.reports.wording import name_findings, reason_text, reasons_text

OUTPUTS = {name: Output(name=name, threshold=0.3) for name in (*DR_LEVELS, *FINDINGS)}
OUTPUTS |= {name: Output(name=name, threshold=0.1, confident=0.6) for name in REFERRED_FINDINGS}
RULES = Rules(OUTPUTS, FINDINGS)
CLEAR = dict.fromkeys(OUTPUTS, 0.001)

chance = st.floats(0, 0.05) | st.floats(0, 0.05) | st.floats(0, 1)
probabilities = st.fixed_dictionaries(dict.fromkeys(OUTPUTS, chance))
faults = st.lists(st.sampled_from(Fault), unique=True, max_size=2)


def said(faults=(), disc_only=False, **odds):
    verdict = decide(CLEAR | odds, faults, RULES, disc_only=disc_only)
    return verdict.result, verdict.urgent, verdict.focus, reason_text(verdict)


@given(probabilities, faults, st.booleans())
def test_refer_and_urgent_mean_what_the_manual_says(odds, poor, disc_only):
    verdict = decide(odds, poor, RULES, disc_only=disc_only)
    confident = {name for name in REFERRED_FINDINGS if odds[name] >= 0.6}
    assert (verdict.grade >= 2) == (odds["referable"] >= 0.3)
    assert (verdict.result is Result.REFER) == (verdict.grade >= 2 or bool(confident))
    assert verdict.urgent == (verdict.grade == 4 or bool(confident & set(ACUTE_FINDINGS)))
    assert reason_text(verdict).startswith("Urgent: ") == verdict.urgent


@given(probabilities, faults, st.booleans())
def test_a_poor_or_partial_view_hides_nothing_and_is_never_routine(odds, poor, disc_only):
    verdict, if_clear = decide(odds, poor, RULES, disc_only=disc_only), decide(odds, [], RULES)
    assert (verdict.findings, verdict.grade) == (if_clear.findings, if_clear.grade)
    assert all(name_findings([name]) in reason_text(verdict) for name in verdict.findings)
    assert set(poor) <= {value for reason in verdict.reasons for value in reason.values}
    assert verdict.gradable == (not poor and not disc_only)
    assert verdict.gradable or verdict.result is not Result.ROUTINE
    assert not poor or verdict.result in (Result.REFER, Result.UNGRADABLE)


@given(probabilities, st.sampled_from(list(OUTPUTS)), st.floats(0, 1))
def test_likelier_disease_never_gives_a_milder_result(odds, name, more):
    before = decide(odds, [], RULES)
    after = decide(odds | {name: max(odds[name], more)}, [], RULES)
    assert after.result.rank <= before.result.rank
    assert after.urgent >= before.urgent


@given(probabilities, faults, chance, st.sampled_from(FINDINGS))
def test_an_experimental_finding_changes_nothing(odds, poor, other_odds, name):
    rules = Rules(OUTPUTS | {name: Output(name=name, threshold=0.1, val_auroc=0.84)}, FINDINGS)
    assert decide(odds, poor, rules) == decide(odds | {name: other_odds}, poor, rules)


def test_reasons_in_plain_words():
    assert said() == ("routine", False, "referable", "No referable DR found.")
    assert said([Fault.TOO_DARK], cataract=0.9)[3] == (
        "The photograph is too dark: retake it or refer. Signs of cataract."
    )
    assert said(amd=0.7, glaucoma=0.9)[2:] == (
        "glaucoma",
        "Signs of glaucoma and AMD. No referable DR found.",
    )
    assert said(referable=0.9, oedema=0.95) == (
        *("refer", False, "referable"),
        "Signs of moderate DR (grade 2). Signs of macular oedema.",
    )


def test_an_acute_finding_is_urgent_when_confident_and_a_check_when_not():
    assert said(occlusion=0.7) == ("refer", True, "occlusion", "Urgent: signs of vessel occlusion.")
    assert said(occlusion=0.2, glaucoma=0.9) == (
        *("check", False, "occlusion"),
        "Possible vessel occlusion. Signs of glaucoma. No referable DR found.",
    )


def test_the_likeliest_disease_is_named():
    advanced = {"referable": 0.95, "severe": 0.8, "proliferative": 0.7}
    assert said(**advanced, detachment=0.9) == (
        *("refer", True, "detachment"),
        "Urgent: signs of retinal detachment. Referable DR is also possible.",
    )
    assert said(**advanced, detachment=0.2)[2:] == (
        "referable",
        "Urgent: signs of proliferative DR (grade 4). Possible retinal detachment.",
    )
    assert said(referable=0.95, disc_swelling=0.7)[3] == (
        "Urgent: signs of disc swelling. Signs of moderate DR (grade 2)."
    )


def test_a_good_view_of_the_disc_asks_for_the_macula_and_not_for_a_retake():
    result, _, _, reason = said(disc_only=True, glaucoma=0.9)
    assert (result, said(disc_only=True)[0]) == ("check", "ungradable")
    assert "retake" not in reason
    assert reason.endswith("photograph of the macula. Signs of glaucoma.")
    assert not decide(CLEAR, [Fault.BLURRED], RULES, disc_only=True).disc_only


def test_a_class_is_routine_only_if_it_was_named_healthy():
    classes = {"fine": Output(name="fine", healthy=True), "odd": Output(name="odd")}
    rules = Rules(OUTPUTS | classes, FINDINGS, tuple(classes))
    assert decide(CLEAR | {"fine": 0.6, "odd": 0.4}, [], rules).result is Result.ROUTINE
    assert decide(CLEAR | {"fine": 0.4, "odd": 0.6}, [], rules).result is Result.CHECK
    assert decide(CLEAR | {"fine": 1, "odd": 0, "amd": 0.9}, [], rules).findings == ("amd",)


@pytest.mark.parametrize("code", sorted(set(Code) - {Code.URGENT}))
def test_every_code_has_its_words(code):
    values = {Code.DR: ("3",), Code.POOR: tuple(Fault), Code.RETAKE: tuple(Fault)}
    text = reasons_text([Reason(code, values.get(code, ("{x}.",)))])
    assert text.endswith(".")


@given(st.lists(st.floats(0, 1), min_size=1))
def test_the_threshold_catches_nine_in_ten(diseased):
    threshold = threshold_for_sensitivity(diseased)
    assert sum(p >= threshold for p in diseased) >= 0.9 * len(diseased) - 1e-9
