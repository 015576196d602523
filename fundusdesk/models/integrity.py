"""Tell a damaged model file from a sound one. Damaged weights still give plausible numbers."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Training leaves a few filters dead, and a few inputs of living ones: some fifty zeros in a row.
_ZEROS_IN_A_LIVING_FILTER = 512
_DEAD_FILTERS_IN_A_ROW = 16
_SECTOR_BYTES = 4096


def checksum(fields: Mapping[str, Any], tensors: Iterable[tuple[str, Array]]) -> str:
    """Of a card's fields, and of tensors that come in the order of their names."""
    digest = hashlib.sha256(json.dumps(fields, sort_keys=True).encode())
    for name, array in tensors:
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def looks_damaged(name: str, array: Array) -> bool:
    """For a file without a checksum: whether a tensor holds what no training leaves."""
    if not np.isfinite(array).all():
        return True
    if name.endswith("running_var"):
        return bool(np.signbit(array).any() or not array.any())
    if array.ndim < 2 or not array.size or not name.endswith(("weight", ".train", ".val")):
        return False
    rows = array.reshape(len(array), -1).view(np.uint8)
    living = rows.any(axis=1)
    hole = max(_SECTOR_BYTES, _DEAD_FILTERS_IN_A_ROW * rows.shape[1])
    return (
        (name.endswith("weight") and not living.any())
        or bytes(hole) in rows.tobytes()
        or bytes(_ZEROS_IN_A_LIVING_FILTER * array.itemsize) in rows[living].tobytes()
    )
