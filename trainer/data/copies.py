"""Find the photographs that are copies of one another, mirrored ones included."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fundusdesk.imaging.identity import Fingerprints, as_rows, mirrored, same_photograph
from fundusdesk_trainer.data.survey import Survey

Indices = NDArray[np.intp]

# A matrix product over the patterns' coarsest bits rules out nearly every pair at once.
_COARSE_BITS = 192
_COARSE_DIFFERENCE = 64
_BLOCK = 1024


def copy_groups(surveys: Sequence[Survey]) -> Indices:
    """A number for each photograph, shared by its copies."""
    having, rows = _with_fingerprints(surveys)
    rows, firsts = np.unique(rows, axis=0, return_index=True)  # or n equal files make n² pairs
    having = having[firsts]
    pairs = [(having[i], having[j]) for i, j in _matches(rows, rows, symmetric=True)]
    equal = links_between([survey.fingerprint or survey.content_id for survey in surveys])
    return join_groups(len(surveys), [*pairs, equal])


def among(surveys: Sequence[Survey], known: Fingerprints) -> NDArray[np.bool_]:
    """Which photographs are copies of `known` ones."""
    having, rows = _with_fingerprints(surveys)
    found = np.zeros(len(surveys), bool)
    for matched, _ in _matches(rows, known):
        found[having[matched]] = True
    return found


def fingerprints_of(surveys: Iterable[Survey]) -> Fingerprints:
    return as_rows([survey.fingerprint for survey in surveys])


def links_between(keys: Sequence[object]) -> tuple[Indices, Indices]:
    """Pairs that chain equal keys together. A None joins nothing."""
    first: dict[object, int] = {}
    leaders = [i if key is None else first.setdefault(key, i) for i, key in enumerate(keys)]
    return np.arange(len(keys)), np.array(leaders, np.intp)


def join_groups(count: int, links: Sequence[tuple[Indices, Indices]]) -> Indices:
    one, other = (np.concatenate(side) for side in zip(*links, strict=True))
    graph = coo_array((np.ones(len(one), bool), (one, other)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)


def _with_fingerprints(surveys: Sequence[Survey]) -> tuple[Indices, Fingerprints]:
    return np.flatnonzero([bool(s.fingerprint) for s in surveys]), fingerprints_of(surveys)


def _matches(
    rows: Fingerprints, others: Fingerprints, symmetric: bool = False
) -> Iterator[tuple[Indices, Indices]]:
    other_signs = _signs(others)
    for variant in (rows, mirrored(rows)):
        signs = _signs(variant)
        for start in range(0, len(rows), _BLOCK):
            skipped = start if symmetric else 0
            for offset in range(skipped, len(others), 4 * _BLOCK):
                agreement = (
                    signs[start : start + _BLOCK] @ other_signs[offset : offset + 4 * _BLOCK].T
                )
                close = np.flatnonzero(agreement.numpy() >= _COARSE_BITS - 2 * _COARSE_DIFFERENCE)
                i, j = np.divmod(close, agreement.shape[1])
                i, j = i + start, j + offset
                same = same_photograph(variant[i], others[j])
                yield i[same], j[same]


def _signs(rows: Fingerprints) -> torch.Tensor:
    return torch.from_numpy(np.unpackbits(rows, axis=1, count=_COARSE_BITS)).float() * 2 - 1
