"""Choose where networks run, and open a runner there."""

import shutil
from collections.abc import Callable

import torch

from fundusdesk.errors import UserError
from fundusdesk.models.runners.cpu_runner import open_cpu_runner
from fundusdesk.models.runners.encoders import EncoderSource, Runner
from fundusdesk.models.runners.gpu_runner import GpuRunner
from fundusdesk.workers import Device

TORCH_THREADS = torch.get_num_threads()
"""PyTorch's own choice, from before any Screener sets it to one."""


def choose_device(wanted: Device) -> str:
    if wanted == "cpu":
        return wanted
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if wanted == "auto":
        return next((name for name, there in present.items() if there), "cpu")
    if not present[wanted]:
        raise UserError(f"This computer has no usable {wanted} device. Try --device cpu.")
    return wanted


def unused_gpu_hint() -> str:
    """Blank unless this build has no CUDA and the computer has an NVIDIA driver."""
    if torch.version.cuda is None and shutil.which("nvidia-smi"):
        return "This computer has an NVIDIA card. The CUDA build of FundusDesk would use it."
    return ""


def open_runner(source: EncoderSource, device: str, notify: Callable[[str], None]) -> Runner:
    """`notify` hears of it when a GPU gives up and the CPU takes over."""
    return open_cpu_runner(source) if device == "cpu" else GpuRunner(source, device, notify)
