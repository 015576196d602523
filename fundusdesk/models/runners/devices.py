"""Choose where networks run, and open a runner there."""

import ctypes
import os
import platform
import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType

from fundusdesk.errors import UserError
from fundusdesk.models.runners.cpu_runner import open_cpu_runner
from fundusdesk.models.runners.encoders import EncoderSource, Runner
from fundusdesk.workers import Device


def choose_device(wanted: Device) -> str:
    """torch takes seconds to import, so it is asked only where it could find a GPU."""
    if wanted == "cpu" or (wanted == "auto" and not _may_have_gpu()):
        return "cpu"
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if wanted == "auto":
        return next((name for name, there in present.items() if there), "cpu")
    if not present[wanted]:
        raise UserError(f"This computer has no usable {wanted} device. Try --device cpu.")
    return wanted


def unused_gpu_hint() -> str:
    """Blank unless this build has no CUDA and the computer has an NVIDIA driver."""
    if _has_nvidia_driver() and not _torch_build().cuda:
        return "This computer has an NVIDIA card. The CUDA build of FundusDesk would use it."
    return ""


def open_runner(source: EncoderSource, device: str, notify: Callable[[str], None]) -> Runner:
    """`notify` hears of it when a GPU gives up and the CPU takes over."""
    if device == "cpu":
        return open_cpu_runner(source)
    from fundusdesk.models.runners.gpu_runner import GpuRunner

    return GpuRunner(source, device, notify)


def _may_have_gpu() -> bool:
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    build = _torch_build()
    return bool(build.hip or (build.cuda and _has_nvidia_driver()))


def _has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True


@cache
def _torch_build() -> ModuleType:
    """`torch.version`, without the rest of torch."""
    package = find_spec("torch")
    assert package
    spec = PathFinder.find_spec("torch.version", package.submodule_search_locations)
    assert spec and spec.loader
    spec.loader.exec_module(module := module_from_spec(spec))
    return module
