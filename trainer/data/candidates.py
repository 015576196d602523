"""Pairs of fingerprints that may be copies, in time that grows with their number, not its square.

Each of many tables sorts the fingerprints by a few of their parts, drawn at random. Copies agree on
those parts in some table, and other pairs in hardly any.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from fundusdesk.imaging.identity import FINGERPRINT_BYTES, PATTERN_BYTES, Fingerprints

Indices = NDArray[np.intp]
Words = NDArray[np.uint64]

COARSE_BITS = 192
"""The first of a pattern's bits, which survive the most."""

# Copies by pattern differ in at most 105 bits of 512. At that limit one table in 220 has them
# agree on 23, so 1 such pair in 500 is missed; at 90 bits, 1 in 2 million.
_PATTERN_TABLES, _PATTERN_BITS = 1400, 23
# Hazy copies may differ in a third of their coarse bits, but then have almost the same colours.
_COLOUR_TABLES, _COLOUR_BITS, _COLOUR_CELLS, _COLOUR_STEP = 600, 7, 16, 16
_MET = 8  # of a crowd under one key, only the first so many meet the rest; other tables part it
_FEW = 500  # rows on one side, up to which it is quicker to compare every pair


def candidate_pairs(
    rows: Fingerprints, firsts_end: int, seconds_start: int
) -> Iterator[tuple[Indices, Indices]]:
    """Numbers of rows before `firsts_end`, each with that of a later row from `seconds_start` on.

    They come in lots, and a pair can come many times.
    """
    few = min(firsts_end, len(rows) - seconds_start) <= _FEW
    for one, other in _every_pair(firsts_end, seconds_start, len(rows)) if few else _alike(rows):
        wanted = (one < other) & (one < firsts_end) & (other >= seconds_start)
        yield one[wanted], other[wanted]


def _every_pair(firsts_end: int, start: int, end: int) -> Iterator[tuple[Indices, Indices]]:
    for first, second in product(range(0, firsts_end, _FEW), range(start, end, _FEW)):
        one, other = np.mgrid[
            first : min(first + _FEW, firsts_end), second : min(second + _FEW, end)
        ]
        yield one.ravel(), other.ravel()


def _alike(rows: Fingerprints) -> Iterator[tuple[Indices, Indices]]:
    words = np.ascontiguousarray(rows.view(np.uint64).T)
    numbers = np.arange(len(rows), dtype=np.uint64)
    width = len(rows).bit_length()
    for table in _tables():
        # With its number in a key's low bits, one plain sort does the work of a slower argsort.
        ordered = np.sort(_keys(words, *table) >> width << width | numbers)
        earlier, later = (ordered[places] % (1 << width) for places in _equal(ordered >> width))
        yield earlier.astype(np.intp), later.astype(np.intp)


def _keys(words: Words, offsets: Words, masks: Words, mixers: Words) -> Words:
    keys = np.zeros(words.shape[1], np.uint64)
    for place in np.flatnonzero(masks):
        part = (words[place] + offsets[place]) & masks[place]
        keys += (part ^ part >> 32) * mixers[place]
    return keys


def _equal(keys: Words) -> tuple[Indices, Indices]:
    """Pairs of places that hold equal keys, which are sorted."""
    later = np.flatnonzero(keys[:-1] == keys[1:]) + 1
    starts = np.maximum.accumulate(np.where(np.diff(later, prepend=-1) > 1, later - 1, 0))
    which, step = np.nonzero(np.arange(_MET) < (later - starts)[:, None])
    return starts[which] + step, later[which]


@cache
def _tables() -> list[tuple[Words, Words, Words]]:
    """For each word of a fingerprint: what to add, which bits to keep, and an odd multiplier."""
    random = np.random.default_rng(0)

    def table(among: int, bits: int, cells: int) -> tuple[Words, Words, Words]:
        kept = np.zeros(8 * FINGERPRINT_BYTES, bool)
        kept[random.choice(among, bits, replace=False)] = True
        masks, offsets = np.packbits(kept), np.zeros(FINGERPRINT_BYTES, np.uint8)
        chosen = random.choice(range(PATTERN_BYTES, FINGERPRINT_BYTES), cells, replace=False)
        masks[chosen] = 256 - _COLOUR_STEP
        offsets[chosen] = random.integers(_COLOUR_STEP, size=cells)
        mixers = random.integers(2**64, size=FINGERPRINT_BYTES // 8, dtype=np.uint64) | np.uint64(1)
        return offsets.view(np.uint64), masks.view(np.uint64), mixers

    return [
        *(table(8 * PATTERN_BYTES, _PATTERN_BITS, 0) for _ in range(_PATTERN_TABLES)),
        *(table(COARSE_BITS, _COLOUR_BITS, _COLOUR_CELLS) for _ in range(_COLOUR_TABLES)),
    ]
