"""Faulty GPUs, with the processor standing in for the card and for CUDA's graphs."""

import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from fundusdesk.checks import doctor, speed_of_models
from fundusdesk.cli import run as command_line
from fundusdesk.folders import SAMPLE
from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.runners.devices import open_runner
from fundusdesk.models.runners.encoders import encoders_of
from fundusdesk.models.runners.gpu_probe import TAKEN_OVER
from fundusdesk.progress import Notice, finish
from fundusdesk.workers import map_ahead
from fundusdesk_trainer.evaluation.cost import measure_cost

FUSION = ModelFile.open(Path(__file__).parents[1] / "formats/model_version_2/fusion.safetensors")
PICTURES = np.random.default_rng(0).integers(0, 255, (24, 8, 8, 3), np.uint8)
PICTURES = PICTURES.repeat(8, axis=1).repeat(8, axis=2)


def raising(message, room=0):
    def fault(maps):
        if len(maps) > room:
            raise RuntimeError(message)
        return maps

    return fault


def run_both(notices):
    """Both encoders of the fusion, from many threads. Every map must be the right one."""
    sources, notify = encoders_of(FUSION), notices.append
    first, second = (open_runner(source, "cuda", notify) for source in sources)
    with closing(first), closing(second):
        maps = np.array(list(map_ahead(lambda p: (first(p), second(p)), PICTURES, 12)))
    for index, source in enumerate(sources):
        wanted = source.module()(torch.tensor(PICTURES)).detach().numpy()
        assert np.allclose(maps[:, index], wanted, atol=1e-3 * np.abs(wanted).max())


FAULTS = {
    "zeros": torch.zeros_like,
    "not numbers": lambda maps: maps * torch.nan,
    "a tenth too large": lambda maps: maps * 1.1,
    "wrong in batches only": lambda maps: maps.roll(1, 0),
    "wrong in the last place only": lambda maps: torch.cat([maps[:-1], -maps[-1:]]),
    "unsupported": raising("CUDA error: no kernel image is available"),
    "full": raising("CUDA out of memory"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_gpu_is_dropped_with_one_notice_and_none_of_its_numbers_is_used(fault, card):
    card.fault = FAULTS[fault]
    run_both(notices := [])
    assert [TAKEN_OVER in notice for notice in notices if "short of" not in notice] == [True]


def test_a_graph_that_replays_nothing_is_not_believed(card):
    card.replays = False
    run_both(notices := [])
    assert TAKEN_OVER in notices[0]


def test_a_gpu_that_dies_after_its_probe_is_dropped(card):
    with closing(open_runner(encoders_of(FUSION)[0], "cuda", (notices := []).append)) as run:
        before = run(PICTURES[0])
        card.fault = torch.zeros_like
        assert np.allclose(run(PICTURES[0]), before, atol=1e-3 * before.max())
    assert TAKEN_OVER in notices[0]


def test_a_sound_gpu_does_the_work_for_one_thread_at_a_time(card):
    driving = SimpleNamespace(now=0, most=0)

    def count(maps):
        driving.now += 1
        time.sleep(0.005)  # lets another thread in, if nothing keeps it out
        driving.most, driving.now = max(driving.most, driving.now), driving.now - 1
        return maps

    card.fault = count
    run_both(notices := [])
    assert (notices, driving.most) == ([], 1)


def test_a_small_gpu_screens_in_smaller_batches(card):
    card.fault = raising("CUDA out of memory", room=2)
    run_both(notices := [])
    assert notices
    assert all("short of memory" in notice for notice in notices)


@pytest.mark.parametrize(("room", "device"), [(40, "cuda"), (0, "cpu")])
def test_a_benchmark_of_large_batches_outlives_a_small_gpu(room, device, card):
    card.fault, events = raising("CUDA out of memory", room), []
    cost = finish(measure_cost(FUSION, "cuda", [1, 100]), events.append)
    assert (cost.device, list(cost.milliseconds)) == (device, [1, 100])
    assert any(isinstance(event, Notice) for event in events) == (device == "cpu")


@pytest.mark.parametrize(("fault", "status"), [(lambda maps: maps, 0), (torch.zeros_like, 1)])
def test_speed_and_doctor_fail_unless_the_gpu_did_the_work(
    fault, status, card, tmp_path, monkeypatch, capsys
):
    card.fault = fault
    (tmp_path / "eye.jpg").write_bytes(SAMPLE.read_bytes())
    monkeypatch.setattr(speed_of_models, "BUNDLED_MODELS", ["eff"])
    monkeypatch.setattr(doctor, "CHECKS", {"Heat maps": doctor.CHECKS["Heat maps"]})
    for command in (["speed", str(tmp_path), "--only", "agreement"], ["doctor"]):
        assert command_line([*command, "--device", "cuda"]) == status
        assert (TAKEN_OVER in "".join(capsys.readouterr())) == bool(status)
