"""A clinic's own model adds to the screen, and silences nothing."""

import pytest
import torch

from fundusdesk.analysis.results import STAGE_TYPES
from fundusdesk.analysis.rules import rules_for
from fundusdesk.analysis.screener import Screener
from fundusdesk.imaging.field import crop_field
from fundusdesk.imaging.picture import Picture
from fundusdesk.models.card import Card, Output
from fundusdesk.models.catalogue import find_model
from fundusdesk.models.model_file import save_model
from fundusdesk.models.network import Network


def constant_model(path, logits, activation="sigmoid"):
    """It says the same of every photograph."""
    eff = find_model("eff")
    card = Card(
        name="ours", architecture=eff.card.architecture, activation=activation, outputs=[*logits]
    )
    network = Network(card, [eff.encoder(0)])
    (layer,) = network.head.output_layers()
    layer.weight.data[:], layer.bias.data[:] = 0, torch.tensor([*logits.values()])
    return save_model(path / "ours.safetensors", card, network, {})


def both(screener, model, pixels):
    field = crop_field(Picture(pixels), 448)
    with Screener(model, "cpu") as ours:
        return screener.screen(field), ours.screen(field)


def test_it_replaces_its_own_outputs_and_keeps_all_others(screener, diseased, tmp_path):
    logits = {Output(name="normal", healthy=True): 0, Output(name="glaucoma"): 2}
    model = constant_model(tmp_path, logits, "softmax")
    usual, ours = both(screener, model, diseased)
    expected = usual.probabilities | {"normal": 0.1192, "glaucoma": 0.8808}
    assert ours.probabilities == pytest.approx(expected, abs=1e-4)
    assert set(ours.heat) == {*usual.heat, "normal"}
    assert (ours.verdict.result, ours.verdict.grade) == ("refer", usual.verdict.grade)
    assert "glaucoma" in ours.verdict.findings
    digests = [ours.stages[name].digest for name in ("scores", "default_scores")]
    assert digests == [model.digest, screener.model.digest]


@pytest.mark.parametrize("activation", ["sigmoid", "softmax"])
def test_its_experimental_outputs_change_no_result(activation, screener, healthy, tmp_path):
    weak = {Output(name=name, val_auroc=0.6): 5 for name in ("glaucoma", "odd")}
    model = constant_model(tmp_path, weak | {Output(name="rare"): -5}, activation)
    usual, ours = both(screener, model, healthy)
    assert ours.verdict == usual.verdict
    assert ours.probabilities["glaucoma"] == usual.probabilities["glaucoma"]


def test_the_rules_give_the_threshold_that_is_applied(tmp_path):
    usual = rules_for(find_model("eff")).threshold("referable")
    weak = constant_model(tmp_path, {Output(name="referable", threshold=0.9, val_auroc=0.7): 0})
    assert rules_for(weak).threshold("referable") == usual
    assert rules_for(weak, 0.123).threshold("referable") == 0.123
    sound = constant_model(tmp_path, {Output(name="referable", threshold=0.9, val_auroc=0.9): 0})
    assert rules_for(sound).threshold("referable") == 0.9


def test_each_stage_reads_back_as_it_was_stored(screener, diseased):
    stages = screener.screen(crop_field(Picture(diseased), 448)).stages
    assert {"quality", "scores", "heat"} <= set(stages)
    for name, result in stages.items():
        again = STAGE_TYPES[name].from_bytes(result.digest, result.to_bytes())
        assert (again.digest, again.to_bytes()) == (result.digest, result.to_bytes())
