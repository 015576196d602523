"""Every model of a comparison is scored on the same task and the same eyes, or none is."""

import json
import shutil

import numpy as np
import pytest
import torch
from helpers import read_csv
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk.cli import run
from fundusdesk.errors import UserError
from fundusdesk.models.card import DR_LEVELS, Card, Output
from fundusdesk.models.catalogue import find_model
from fundusdesk.models.model_file import save_model
from fundusdesk.models.network import Network
from fundusdesk.progress import finish
from fundusdesk_trainer.data.dataset import load_dataset
from fundusdesk_trainer.data.sources import SourceSpec
from fundusdesk_trainer.data.tasks import Labels, Task
from fundusdesk_trainer.evaluation.adoption import side_by_side
from fundusdesk_trainer.evaluation.common_task import common_task

EFF = find_model("eff").card


def card_of(*outputs, activation="sigmoid"):
    outputs = [Output(name=one) if isinstance(one, str) else one for one in outputs]
    return Card(name="ours", architecture=EFF.architecture, activation=activation, outputs=outputs)


def always(path, card, *logits):
    network = Network(card, [find_model("eff").encoder(0)])
    (layer,) = network.head.output_layers()
    layer.weight.data[:], layer.bias.data[:] = 0, torch.tensor(logits)
    return str(save_model(path / "ours.safetensors", card, network, {}).path)


@pytest.fixture
def glaucoma(classes, tmp_path):
    """Two eyes called glaucoma, and six called normal."""
    for number, photograph in enumerate(sorted((classes / "normal").iterdir())[:8]):
        (folder := tmp_path / "data" / ("normal", "glaucoma")[number < 2]).mkdir(
            parents=True, exist_ok=True
        )
        shutil.copy(photograph, folder)
    return str(tmp_path / "data")


def test_eff_beside_a_glaucoma_model_is_scored_on_glaucoma(glaucoma, tmp_path, capsys):
    ours = always(tmp_path, card_of("glaucoma", "normal", activation="softmax"), 3, 0)
    arguments = ["--model", "eff", "--model", ours, "--batch", "1", "--out", str(tmp_path / "out")]
    assert run(["benchmark", glaucoma, *arguments]) == 0
    rows = read_csv(tmp_path / "out" / "comparison.csv")
    assert [(row["photographs"], row["accuracy"]) for row in rows] == [
        ("8", "0.7500"),
        ("8", "0.2500"),
    ]
    assert "Glaucoma or not, on 8 photographs" in capsys.readouterr().out


def test_a_model_is_not_credited_with_what_screening_borrows(glaucoma, tmp_path, capsys):
    weak = always(tmp_path, card_of(Output(name="glaucoma", val_auroc=0.6)), 3)
    assert run(["evaluate", weak, glaucoma, "--json", str(tmp_path / "e.json")]) == 0
    assert json.loads((tmp_path / "e.json").read_text())["metrics"]["accuracy"]["value"] == 0.25

    assert run(["evaluate", always(tmp_path, card_of("dr"), -3), glaucoma]) == 2
    assert "The labels are Glaucoma, but ours gives Any DR" in capsys.readouterr().err


def test_a_new_model_is_held_to_the_current_ones_results_whatever_their_tasks(classes, tmp_path):
    ours = find_model(always(tmp_path, card_of("drusen"), 3))
    dataset = finish(load_dataset([SourceSpec(path=classes)], Task()))
    dataset = dataset.select(np.arange(len(dataset)) % 6 == 0)
    new, current, gains = finish(side_by_side(ours, find_model("eff"), dataset, set(), "cpu"))
    assert (new.healthy_flagged.value, current.healthy_flagged.value, gains) == (1, 0, [])


def test_models_with_nothing_in_common_are_refused():
    labels = Labels("findings", ["dr", "glaucoma"], np.eye(2, dtype=np.float32))
    with pytest.raises(UserError, match=r"no task in common.*gives Any DR; ours gives Glaucoma"):
        common_task([card_of("dr"), card_of("glaucoma")], labels)


def test_grades_stay_whole_and_healthy_eyes_alone_can_be_measured():
    def graded(*grades):
        targets = np.array(grades)[:, None] > np.arange(4)
        return Labels("findings", list(DR_LEVELS), targets.astype(np.float32))

    assert common_task([EFF], graded(0, 2)).graded
    assert common_task([EFF], graded(0, 0)).outputs == list(DR_LEVELS)


def test_dr_or_not_is_not_scored_as_grades_of_the_normal_eyes(classes, capsys):
    assert run(["evaluate", "eff", str(classes)]) == 0
    assert "Any DR or not, on 24 photographs" in capsys.readouterr().out


@given(st.lists(st.sets(st.sampled_from("abcde"), min_size=2), min_size=1, max_size=3))
def test_only_eyes_of_a_class_that_every_model_has_are_scored(classes):
    labels = Labels("classes", list("abcd"), np.eye(4, dtype=np.float32))
    cards = [card_of(*sorted(own), activation="softmax") for own in classes]
    shared = [all(name in own for own in classes) for name in "abcd"]
    if sum(shared) < 2:
        with pytest.raises(UserError):
            common_task(cards, labels)
    else:
        assert common_task(cards, labels).known.tolist() == shared
