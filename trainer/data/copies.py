"""Find the photographs that are copies of one another, mirrored ones included."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fundusdesk.imaging.identity import Fingerprints, as_rows, mirrored, same_photograph
from fundusdesk_trainer.data.candidates import COARSE_BITS, candidate_pairs
from fundusdesk_trainer.data.survey import Survey

Indices = NDArray[np.intp]

_COARSE_DIFFERENCE = 64


def copy_groups(surveys: Sequence[Survey]) -> Indices:
    """A number for each photograph, shared by its copies."""
    equal = links_between([survey.fingerprint or survey.content_id for survey in surveys])
    groups = join_groups(len(surveys), [equal])
    having, rows = _with_fingerprints(surveys)
    firsts = np.unique(groups[having], return_index=True)[1]
    owners, rows = np.tile(having[firsts], 2), np.vstack([rows[firsts], mirrored(rows[firsts])])
    for one, other in candidate_pairs(rows, len(firsts), 0):
        apart = groups[owners[one]] != groups[owners[other]]
        one, other = _same(rows, one[apart], other[apart])
        if len(one):
            groups = join_groups(len(groups), [(groups[owners[one]], groups[owners[other]])])[
                groups
            ]
    # Numbered in the order in which they first appear, however they were found.
    return join_groups(len(groups), [links_between(groups.tolist())])


def among(surveys: Sequence[Survey], known: Fingerprints) -> NDArray[np.bool_]:
    """Which photographs are copies of `known` ones."""
    having, rows = _with_fingerprints(surveys)
    found = np.zeros(len(surveys), bool)
    exact = set(map(bytes, known))
    found[having] = [bytes(row) in exact for row in rows]
    having, rows = having[~found[having]], rows[~found[having]]
    owners, rows = np.tile(having, 2), np.vstack([known, rows, mirrored(rows)])
    for theirs, ours in candidate_pairs(rows, len(known), len(known)):
        found[owners[_same(rows, theirs, ours)[1] - len(known)]] = True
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


def _same(rows: Fingerprints, one: Indices, other: Indices) -> tuple[Indices, Indices]:
    """Those of the pairs that are copies."""
    coarse = rows.view(np.uint64)[:, : COARSE_BITS // 64]
    close = np.bitwise_count(coarse[one] ^ coarse[other]).sum(axis=1) <= _COARSE_DIFFERENCE
    one, other = one[close], other[close]
    same = same_photograph(rows[one], rows[other])
    return one[same], other[same]
