"""Training on GPUs that cannot be trusted, with the processor standing in for the card."""

import numpy as np
import pytest
import torch

from fundusdesk.errors import UserError
from fundusdesk.models.catalogue import find_model
from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.runners.gpu_probe import TAKEN_OVER
from fundusdesk.progress import Notice, finish
from fundusdesk_trainer.training import learner, processes, proving
from fundusdesk_trainer.training.objective import Objective
from fundusdesk_trainer.training.run import train
from fundusdesk_trainer.training.run_folder import RunFolder


def trained(settings, folder):
    """The weights, and what was said."""
    finish(train(settings, run := RunFolder(folder)), (events := []).append)
    said = " ".join(event.text for event in events if isinstance(event, Notice))
    return ModelFile.open(run.model).tensors("network."), said


def same(one, other):
    return all(np.array_equal(one[name], other[name]) for name in one)


@pytest.mark.parametrize("recipe", ["recommended", "quick"])
def test_a_card_that_torch_cannot_drive_leaves_the_run_to_the_processor(
    recipe, tiny, tmp_path, monkeypatch
):
    settings = tiny("epochs=1", recipe=recipe)
    wanted, _ = trained(settings, tmp_path / "cpu")
    monkeypatch.setattr(processes, "choose_device", lambda _: "meta")
    weights, said = trained(settings, tmp_path / "card")
    assert TAKEN_OVER in said
    assert same(weights, wanted)


@pytest.mark.parametrize(
    ("fault", "notices", "device"),
    [
        (lambda outputs, gradients, half: (outputs, gradients), [], "cuda"),
        (lambda outputs, gradients, half: (outputs * 0, gradients), [TAKEN_OVER], "cpu"),
        (lambda outputs, gradients, half: (outputs, gradients * 0), [TAKEN_OVER], "cpu"),
        (
            lambda outputs, gradients, half: (outputs * (torch.nan if half else 1), gradients),
            [learner.FULL_PRECISION],
            "cuda",
        ),
    ],
)
def test_a_card_trains_only_in_a_precision_that_matches_the_processor(
    fault, notices, device, tiny, monkeypatch
):
    real = proving._answers

    def answers(network, size, device, precision):
        both = real(network, size, torch.device("cpu"), precision)
        return both if device.type == "cpu" else fault(*both, precision)

    monkeypatch.setattr(proving, "_answers", answers)
    monkeypatch.setattr(proving, "mixed_precision", lambda *_: torch.float16)
    networks = [(find_model("eff").network(), 96)]
    alone, said = processes.TrainingProcesses(torch.device("cuda")), []
    recipe, chosen = finish(proving.prove_device(networks, tiny().recipe, alone), said.append)
    assert all(notice in event.text for notice, event in zip(notices, said, strict=True))
    assert chosen.device.type == device
    assert recipe.mixed_precision == (learner.FULL_PRECISION not in notices)


@pytest.mark.parametrize("fixed", ["true", "false"])
def test_float16_that_overflows_is_given_up_and_spoils_nothing(fixed, tiny, tmp_path, monkeypatch):
    forward = torch.nn.Conv2d.forward

    def overflowing(layer, images):
        maps = forward(layer, images)
        return maps * torch.inf if maps.dtype == torch.float16 else maps

    monkeypatch.setattr(torch.nn.Conv2d, "forward", overflowing)
    monkeypatch.setattr(learner, "mixed_precision", lambda *_: torch.float16)
    settings = tiny("epochs=1", f"fixed_statistics={fixed}")
    weights, said = trained(settings, tmp_path / "moving")
    still = settings.model_copy(update={"recipe": settings.recipe.changed(["learning_rate=1e-12"])})
    assert learner.FULL_PRECISION in said
    assert not same(weights, trained(still, tmp_path / "still")[0])


def test_a_run_whose_loss_is_no_number_saves_no_model(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(Objective, "__call__", lambda _, logits, *rest: logits.sum() + torch.nan)
    with pytest.raises(UserError, match="diverged"):
        trained(tiny("epochs=1"), tmp_path)
    assert not RunFolder(tmp_path).model.exists()


def test_a_step_that_cannot_be_recorded_is_taken_plainly(tiny, tmp_path, monkeypatch):
    def failing(inputs, targets):
        raise RuntimeError("operation not permitted when stream is capturing")

    settings = tiny("epochs=1", recipe="published-dr")
    wanted, _ = trained(settings, tmp_path / "plain")
    monkeypatch.setattr(learner.Learner, "_can_replay", lambda _: True)
    monkeypatch.setattr(learner, "Replay", lambda *_: failing)
    weights, said = trained(settings, tmp_path / "recorded")
    assert said.count("without CUDA graphs") == 1
    assert same(weights, wanted)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
@pytest.mark.parametrize("recipe", ["published-dr", "published-multi", "quick"])
def test_replayed_steps_learn_what_plain_ones_do(recipe, tiny, tmp_path):
    losses = []
    for graphs in ("true", "false"):
        settings = tiny("epochs=2", "mixed_precision=false", f"cuda_graphs={graphs}", recipe=recipe)
        _, said = trained(settings.model_copy(update={"device": "cuda"}), tmp_path / graphs)
        assert "Going on" not in said
        assert TAKEN_OVER not in said
        events = RunFolder(tmp_path / graphs).events()
        losses.append([event["train_loss"] for event in events if event["kind"] == "epoch"])
    assert losses[0] == pytest.approx(losses[1], rel=0.02)
