"""The processes that train together under torchrun. Without it, there is one."""

import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
from torch import distributed

from fundusdesk.models.runners.devices import choose_device
from fundusdesk.models.torch_threads import TORCH_THREADS
from fundusdesk.workers import Device

_PATIENCE = timedelta(hours=6)  # the others wait while one process decodes the data


def is_leader() -> bool:
    """The process that prints and saves."""
    return int(os.environ.get("RANK", 0)) == 0


@dataclass(frozen=True)
class TrainingProcesses:
    device: torch.device
    rank: int = 0
    count: int = 1
    local_rank: int = 0

    def gather(self, own: Any) -> list[Any]:
        """Everyone's value, by rank."""
        everyone = [own] * self.count
        if self.count > 1:
            distributed.all_gather_object(everyone, own)
        return everyone

    def one_first[Event, Result](
        self, work: Generator[Event, None, Result]
    ) -> Generator[Event, None, Result]:
        """One process on each machine fills the caches, and the rest then read them."""
        if self.local_rank:
            distributed.barrier()
        result = yield from work
        if self.count > 1 and not self.local_rank:
            distributed.barrier()
        return result


@contextmanager
def join_processes(device: Device) -> Iterator[TrainingProcesses]:
    torch.set_num_threads(TORCH_THREADS)
    kind = choose_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield TrainingProcesses(torch.device(kind))
        return
    local_rank = int(os.environ.get("LOCAL_RANK", 0))
    if kind == "cuda":
        torch.cuda.set_device(local_rank)
    nccl = kind == "cuda" and distributed.is_nccl_available()
    distributed.init_process_group("nccl" if nccl else "gloo", timeout=_PATIENCE)
    try:
        own = torch.device("cuda", local_rank) if kind == "cuda" else torch.device("cpu")
        yield TrainingProcesses(
            own, distributed.get_rank(), distributed.get_world_size(), local_rank
        )
    finally:
        distributed.destroy_process_group()
