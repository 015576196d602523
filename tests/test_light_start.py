"""Screening on a processor loads none of the training libraries, which take seconds and 400 MB."""

import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from helpers import write

from fundusdesk.models.runners import devices

SCRIPT = """
import sys
from fundusdesk.cli import run
from fundusdesk.models.runners import devices
devices._has_nvidia_driver = lambda: False
assert run(sys.argv[1:]) == 0
print(*sorted({"torch", "timm", "sklearn", "scipy", "matplotlib", "onnx"} & set(sys.modules)))
"""


@pytest.mark.skipif(sys.platform == "darwin", reason="a Mac has a GPU")
def test_the_bundled_models_screen_without_torch(tmp_path, diseased, monkeypatch):
    monkeypatch.setenv("FUNDUSDESK_HOME", str(tmp_path / "never used"))
    photograph, out = write(tmp_path / "1_L.jpg", diseased), tmp_path / "out"
    options = ["--model", "eff+den", "--out", out / "a.csv", "--overlays", out]
    command = [sys.executable, "-P", "-c", SCRIPT, "screen", photograph, *options]
    loaded = [subprocess.check_output(command, text=True).splitlines()[-1] for _ in range(2)]
    assert loaded == ["onnx", ""]  # a first start fits the graphs to its processor


@pytest.mark.skipif(sys.platform == "darwin", reason="a Mac has a GPU")
@pytest.mark.parametrize(
    ("cuda", "driver", "device", "hint"),
    [("13", True, "cuda", False), ("13", False, "cpu", False), (None, True, "cpu", True)],
)
def test_a_gpu_needs_a_driver_and_a_build_for_it(cuda, driver, device, hint, monkeypatch):
    assert devices._torch_build().cuda == torch.version.cuda
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_has_nvidia_driver", lambda: driver)
    monkeypatch.setattr(devices, "_torch_build", lambda: SimpleNamespace(cuda=cuda, hip=None))
    assert (devices.choose_device("auto"), bool(devices.unused_gpu_hint())) == (device, hint)
