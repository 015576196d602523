import errno
import json
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import read_csv, screened

from fundusdesk.analysis.screener import Screener
from fundusdesk.cli import run as command
from fundusdesk.errors import UserError
from fundusdesk.models.card import Card, Output
from fundusdesk.models.catalogue import find_model
from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.network import Encoder, Network
from fundusdesk.progress import finish
from fundusdesk_trainer.architectures import encoder_names
from fundusdesk_trainer.data.dataset import load_dataset
from fundusdesk_trainer.data.lineage import Lineage
from fundusdesk_trainer.data.sources import SourceSpec
from fundusdesk_trainer.data.tasks import Task
from fundusdesk_trainer.evaluation.epoch import Epoch
from fundusdesk_trainer.training import downloads, processes
from fundusdesk_trainer.training.learner import Learner
from fundusdesk_trainer.training.opinions import opinions_of
from fundusdesk_trainer.training.recipes import RECIPES, Recipe, find_recipe
from fundusdesk_trainer.training.run import train
from fundusdesk_trainer.training.run_folder import CancelledError, RunFolder
from fundusdesk_trainer.training.starting_point import architecture_for


def trained(settings, folder, listener=None):
    finish(train(settings, run := RunFolder(folder)), listener)
    return run


def same_weights(one, other):
    first, second = (ModelFile.open(run.model).tensors("network.") for run in (one, other))
    return all(np.array_equal(first[name], second[name]) for name in first)


def epochs_of(run):
    return [event["number"] for event in run.events() if event["kind"] == "epoch"]


@pytest.mark.parametrize(
    ("arch", "millions"),
    [("res", 24.56), ("eff", 4.66), ("den", 7.48), ("eff+den", 15.29), ("res+eff+den", 45.06)],
)
def test_parameter_counts_match_the_published_table(arch, millions):
    names = encoder_names(arch)
    with torch.device("meta"):
        encoders = [Encoder(name, 224) for name in names]
        architecture = architecture_for(names, encoders, find_recipe("published", arch))
        network = Network(
            Card(name=arch, architecture=architecture, outputs=[Output(name="dr")]), encoders
        )
    assert round(sum(p.numel() for p in network.parameters()) / 1e6, 2) == millions


def test_quick_learns_and_its_model_screens_and_remembers_what_it_saw(
    classes, tmp_path, healthy, diseased
):
    assert (
        command(
            ["train", str(classes), "--arch", "eff", "--recipe", "quick", "--out", str(tmp_path)]
        )
        == 0
    )
    model = ModelFile.open(tmp_path / "model.safetensors")
    assert model.card.outputs[0].val_auroc == 1
    with Screener(model) as screener:
        assert [screened(screener, p).verdict.result for p in (healthy, diseased)] == [
            "routine",
            "refer",
        ]
    assert "non-commercial" in model.card.terms
    assert list((tmp_path / "tensorboard").iterdir())
    learned = [row["split"] for row in read_csv(tmp_path / "splits.csv")].count("train")
    assert len(Lineage.of([model]).train) == len(Lineage.of([find_model("eff")]).train) + learned

    assert (
        command(["evaluate", str(model.path), str(classes), "--json", str(tmp_path / "e.json")])
        == 0
    )
    evaluation = json.loads((tmp_path / "e.json").read_text())
    assert (evaluation["left_out"], evaluation["metrics"]["photographs"], evaluation["missed"]) == (
        20,
        4,
        0,
    )


@pytest.mark.parametrize(
    ("recipe", "fusion"),
    [("published-dr", "feature"), ("published-multi", "hybrid"), ("recommended", "logit")],
)
def test_each_recipe_trains_a_fusion_that_screens_with_heat_maps(
    recipe, fusion, tiny, tmp_path, diseased
):
    settings = tiny(
        f"fusion={fusion}", "epochs=1", recipe=recipe, arch="test_efficientnet+test_resnet"
    )
    settings = settings.model_copy(
        update={"task": settings.task.model_copy(update={"kind": "classes"})}
    )
    with Screener(ModelFile.open(trained(settings, tmp_path).model)) as screener:
        outcome = screened(screener, diseased)
    assert outcome.verdict.result == "refer"
    assert "normal" in outcome.stages["scores"].probabilities
    assert screener.model.card.activation == "softmax"
    assert {"dr", "normal", "referable"} <= set(outcome.heat)
    assert not list(tmp_path.glob("*.pixels"))


def test_a_cancelled_run_and_a_full_disk_resume_to_the_very_same_model(tiny, tmp_path, monkeypatch):
    whole, run = trained(tiny(), tmp_path / "whole"), RunFolder(tmp_path / "parts")
    with pytest.raises(CancelledError):
        trained(tiny(), run.path, lambda event: isinstance(event, Epoch) and run.cancel())
    assert run.state() == "stopped"

    def full(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as disk, pytest.raises(UserError, match="No space left"):
        trained(tiny(), run.path, lambda _: disk.setattr(Path, "write_bytes", full))
    assert run.state() == "failed"
    with pytest.raises(UserError, match="other settings"):
        trained(tiny("epochs=9"), run.path)
    assert command(["train", "--out", str(run.path)]) == 0
    assert epochs_of(run) == [1, 2, 3]
    assert same_weights(run, whole)


def test_a_settings_file_repeats_its_run(tiny, tmp_path):
    first = trained(tiny("epochs=1"), tmp_path / "first")
    assert (
        command(["train", "--settings", str(first.settings), "--out", str(tmp_path / "again")]) == 0
    )
    assert same_weights(first, RunFolder(tmp_path / "again"))


def test_a_killed_run_resumes(tiny, tmp_path):
    run = RunFolder(tmp_path)
    tiny("epochs=25", "patience=99").save(run.settings)
    with run.start_process() as process:
        while not epochs_of(run) and process.poll() is None:
            time.sleep(0.01)
        assert run.state() == "running"
        process.kill()
    assert run.state() == "stopped"
    assert command(["train", "--out", str(tmp_path)]) == 0
    assert epochs_of(run).count(1) == 1
    assert (run.state(), epochs_of(run)[-1]) == ("finished", 25)


def test_two_processes_train_one_model_under_torchrun(tiny, tmp_path):
    tiny("epochs=2").save(tmp_path / "settings.json")
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    arguments = ["train", "--settings", tmp_path / "settings.json", "--out", tmp_path / "run"]
    done = subprocess.run(
        [*torchrun, "-m", "fundusdesk", *arguments], capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stderr
    run = RunFolder(tmp_path / "run")
    assert (run.state(), epochs_of(run), done.stdout.count("Saved")) == ("finished", [1, 2], 1)
    assert len(read_csv(run.path / "predictions.csv")) == 4


def test_out_of_memory_lowers_the_batch_and_goes_on(tiny, tmp_path, monkeypatch):
    on_device = Learner._on_device

    def cramped(self, inputs):
        if len(inputs) > 4:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return on_device(self, inputs)

    monkeypatch.setattr(Learner, "_on_device", cramped)
    run = trained(tiny("epochs=1", "batch_size=16"), tmp_path)
    assert any("4 photographs at a time" in event.get("text", "") for event in run.events())


def test_it_stops_early_and_keeps_the_best_epoch(tiny, tmp_path):
    run = trained(
        tiny("epochs=60", "patience=2", "learning_rate=0.05", recipe="published-dr"), tmp_path
    )
    losses = [event["val"]["loss"] for event in run.events() if event["kind"] == "epoch"]
    assert losses.index(min(losses)) == len(losses) - 3
    assert f"epoch {len(losses) - 2} of {len(losses)}" in ModelFile.open(run.model).card.method


def test_a_pupil_inherits_its_teachers_photographs(tiny, tmp_path):
    run = trained(tiny("epochs=1", 'teachers=["eff"]'), tmp_path)
    assert len(Lineage.of([ModelFile.open(run.model)]).train) > 9000


def test_a_teacher_of_the_whole_field_is_refused_for_the_disc(tiny, tmp_path):
    with pytest.raises(UserError, match="must see what its pupil sees"):
        trained(tiny('teachers=["eff"]', recipe="disc"), tmp_path)


def test_training_takes_back_the_threads_that_screening_gave_up(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "TORCH_THREADS", 2)
    Screener(find_model("eff")).close()
    threads = {
        type(e): torch.get_num_threads() for e in train(tiny("epochs=1"), RunFolder(tmp_path))
    }
    assert threads[Epoch] == 2


def test_steady_goes_on_from_a_file_with_teachers_of_any_crop(tiny, tmp_path):
    field = trained(tiny("epochs=1"), tmp_path / "field").model
    disc = trained(tiny("epochs=1", recipe="disc"), tmp_path / "disc").model
    changes = (f"start={field}", f"teachers={json.dumps([str(field), str(disc)])}", "epochs=2")
    run = trained(tiny(*changes, recipe="steady"), tmp_path / "pupil")
    before, after = (ModelFile.open(path).tensors("network.") for path in (field, run.model))
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    assert any("conv_stem" in name for name in changed)
    assert not any("running_" in name for name in changed)
    assert "epoch 2 of 2" in ModelFile.open(run.model).card.method


def test_a_start_with_another_encoder_is_refused(tiny, tmp_path):
    with pytest.raises(UserError, match="must be a model of one encoder"):
        trained(tiny("start=den"), tmp_path)


def test_opinions_are_the_mean_of_the_teachers_that_have_each_output(classes):
    dataset = finish(load_dataset([SourceSpec(path=classes)], Task())).select(np.arange(2))
    eff, den = find_model("eff"), find_model("den")
    renamed = [o.model_copy(update={"name": f"no {o.name}"}) for o in den.card.outputs[1:]]
    dr_only = replace(
        den, card=den.card.model_copy(update={"outputs": (den.card.outputs[0], *renamed)})
    )
    first, second, both = (
        finish(opinions_of(teachers, eff.card, dataset, "cpu"))
        for teachers in ([eff], [den], [eff, dr_only])
    )
    assert both[:, 0] == pytest.approx((first[:, 0] + second[:, 0]) / 2)
    assert both[:, 1:] == pytest.approx(first[:, 1:])
    with pytest.raises(UserError, match="No teacher has the outputs referable"):
        finish(opinions_of([dr_only], eff.card, dataset, "cpu"))


@pytest.mark.parametrize("name", RECIPES)
def test_every_setting_can_be_written_out_and_read_back(name):
    assert (
        Recipe().changed(f"{key}={value}" for key, value in RECIPES[name].flat().items())
        == RECIPES[name]
    )


def test_a_download_reports_its_progress(monkeypatch):
    seen = threading.Event()

    def hub(repository, file, tqdm_class):
        with tqdm_class(total=20e6, desc=repository) as bar:
            bar.update(5e6)
            seen.wait(10)

    monkeypatch.setattr(downloads, "hf_hub_download", hub)
    events = []
    finish(
        downloads.download_weights("resnet50.a1_in1k"),
        lambda e: (events.append(e), e.done and seen.set()),
    )
    assert str(events[-1]) == "Downloading resnet50.a1_in1k, MB: 5 of 20"


def test_without_a_network_the_message_says_how_to_train_offline(tiny, tmp_path):
    with pytest.raises(UserError, match="On an offline PC"):
        trained(tiny().model_copy(update={"weights": None}), tmp_path)
