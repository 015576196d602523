"""How many threads torch works with. It has one setting for the whole process."""

import torch

TORCH_THREADS = torch.get_num_threads()
"""PyTorch's own choice, from before any screening."""


def use_one_thread() -> None:
    """For screening, which spreads photographs over the cores instead."""
    torch.set_num_threads(1)
