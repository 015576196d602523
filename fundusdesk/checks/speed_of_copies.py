"""The audit's search for copies, up to the size of an archive."""

import time
from collections.abc import Iterator

import numpy as np

from fundusdesk.checks import ARCHIVE
from fundusdesk.checks.bench import Bench, Row, against
from fundusdesk.checks.failures import CheckFailedError
from fundusdesk.imaging.identity import FINGERPRINT_BYTES, PATTERN_BYTES
from fundusdesk_trainer.data.copies import copy_groups
from fundusdesk_trainer.data.survey import Survey

_MOST_GROWTH = 12
_ONE_IN = 50  # photographs is a copy of another
_CHANGED_BITS = 0.1


def copies(bench: Bench) -> Iterator[Row]:
    most = ARCHIVE if bench.tries > 1 else ARCHIVE // 10
    _seconds(2 * _ONE_IN)  # the first search also imports its libraries
    few, many = (min(_seconds(n) for _ in range(bench.tries)) for n in (most // 10, most))
    work = f"Search for copies, {most:,} photographs against {most // 10:,}"
    yield against(work, many, few, _MOST_GROWTH)


def _seconds(count: int) -> float:
    """On drawn fingerprints: unlike patterns, and colours that vary as one camera's do."""
    random = np.random.default_rng(0)
    patterns = random.integers(256, size=(count, PATTERN_BYTES), dtype=np.uint8)
    cells = (FINGERPRINT_BYTES - PATTERN_BYTES) // 3
    light = random.uniform(0.5, 1.4, (count, 1, 1)) * random.normal(1, 0.1, (count, 1, 3))
    colours = light * random.normal(1, 0.1, (count, cells, 1)) * [150, 80, 40]
    rows = np.hstack([patterns, colours.reshape(count, -1).clip(0, 255).astype(np.uint8)])
    copied = count // _ONE_IN
    rows[:copied] = rows[-copied:]
    changed = random.random((copied, 8 * PATTERN_BYTES)) < _CHANGED_BITS
    rows[:copied, :PATTERN_BYTES] ^= np.packbits(changed, axis=1)
    surveys = [Survey(fingerprint=row.tobytes()) for row in rows]

    started = time.perf_counter()
    groups = copy_groups(surveys)
    seconds = time.perf_counter() - started
    if (found := count - len(set(groups.tolist()))) != copied:
        raise CheckFailedError(f"The search found {found:,} copies of {copied:,}.")
    return seconds
