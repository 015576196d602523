"""Seeded, stratified splits that keep each group on one side."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fundusdesk_trainer.data.copies import Indices

SPLITS = ("train", "val", "test")
LEFT_OUT = "none"

Splits = NDArray[np.str_]
"""`train`, `val`, `test` or LEFT_OUT for each photograph."""


def deal(strata: Sequence[str], groups: Indices, shares: Sequence[float], seed: int) -> Indices:
    """Deal whole groups into parts of the given shares, each stratum by itself."""
    frequency = Counter(strata)
    members: dict[int, list[int]] = defaultdict(list)
    for row, group in enumerate(groups.tolist()):
        members[group].append(row)
    by_stratum: dict[str, list[list[int]]] = defaultdict(list)
    for rows in members.values():
        rarest = min((strata[row] for row in rows), key=lambda name: (frequency[name], name))
        by_stratum[rarest].append(rows)

    random = np.random.default_rng(seed)
    wanted = np.array(shares) / sum(shares)
    parts = np.zeros(len(strata), np.intp)
    overall = np.zeros(len(shares))
    for _, stratum in sorted(by_stratum.items()):
        counts = np.zeros(len(shares))
        for dealt, index in enumerate(random.permutation(len(stratum))):
            rows = stratum[index]
            owed = wanted * (counts.sum() + len(rows)) - counts
            owed += 1e-6 * (wanted * overall.sum() - overall)  # breaks ties among equal shares
            empty = (counts == 0) & (wanted > 0)
            if len(stratum) - dealt <= empty.sum():  # the last few go where the class is lacking
                owed[~empty] = -np.inf
            part = int(np.argmax(np.where(wanted > 0, owed, -np.inf)))
            parts[rows] = part
            counts[part] += len(rows)
            overall[part] += len(rows)
    return parts


def make_splits(
    strata: Sequence[str],
    groups: Indices,
    given: Sequence[str],
    shares: tuple[float, float, float],
    seed: int,
) -> Splits:
    """Follow the `given` splits, and deal the rest.

    Where given splits part a group, its held-out photographs are left out: they would leak.
    Where they have no `val` or no `test`, that share is taken from their `train`.
    """
    splits = np.array(given, "U5")
    for name in SPLITS:
        joined = np.isin(groups, groups[splits == name])
        splits[joined & (splits == "")] = name
        splits[joined & (splits != name)] = LEFT_OUT

    def divide(rows: Indices, weights: Sequence[float]) -> None:
        if len(rows):
            parts = deal([strata[row] for row in rows], groups[rows], weights, seed)
            splits[rows] = np.array(SPLITS)[parts]

    divide(np.flatnonzero(splits == ""), shares)
    if not (splits == "train").any() and "train" not in given:  # such as a published test set
        divide(np.arange(len(splits)), shares)
    val, test = (0 if (splits == name).any() else shares[SPLITS.index(name)] for name in SPLITS[1:])
    if val or test:
        divide(np.flatnonzero(splits == "train"), (1 - val - test, val, test))
    return splits
