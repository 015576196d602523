"""The search for copies finds what comparing every pair would."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fundusdesk.imaging.identity import FINGERPRINT_BYTES, PATTERN_BYTES, mirrored
from fundusdesk_trainer.data import candidates
from fundusdesk_trainer.data.copies import among, copy_groups
from fundusdesk_trainer.data.survey import Survey


def drawn(random, count):
    return random.integers(10, 246, (count, FINGERPRINT_BYTES), dtype=np.uint8)


def altered(random, rows, bits, levels):
    """With so many of each pattern's bits turned, and every colour so much lighter."""
    turned = random.permuted(np.tile(np.arange(8 * PATTERN_BYTES) < bits, (len(rows), 1)), axis=1)
    patterns = rows[:, :PATTERN_BYTES] ^ np.packbits(turned, axis=1)
    return np.hstack([patterns, rows[:, PATTERN_BYTES:] + np.uint8(levels)])


def surveys(*parts):
    return [Survey(fingerprint=row.tobytes()) for row in np.vstack(parts)]


@pytest.fixture(autouse=True, params=["every pair", "tables"])
def search(request, monkeypatch):
    if request.param == "tables":
        monkeypatch.setattr(candidates, "_FEW", 0)


@settings(max_examples=3)
@given(st.integers(0, 999))
def test_resaved_mirrored_and_hazy_copies_are_found_and_nothing_else(seed):
    random = np.random.default_rng(seed)
    originals = drawn(random, 40)
    resaved, hazy = altered(random, originals, 85, 9), altered(random, originals, 115, 1)
    unlike = altered(random, originals, 125, 9)
    later = [resaved[:10], mirrored(resaved[10:20]), hazy[20:30], unlike[30:]]
    groups = copy_groups(surveys(originals, *later))
    assert groups.tolist() == [*range(40), *range(30), *range(40, 50)]
    assert among(surveys(*later), originals).tolist() == [True] * 30 + [False] * 10


def test_a_crowd_of_copies_is_one_group_and_a_blank_picture_is_only_its_own_files():
    random = np.random.default_rng(0)
    crowd = altered(random, drawn(random, 1).repeat(300, axis=0), 20, 0)
    blanks = [Survey(content_id=name) for name in "aab"]
    assert copy_groups([*surveys(crowd), *blanks]).tolist() == [0] * 300 + [1, 1, 2]
    assert among([*surveys(crowd[1:]), *blanks], crowd[:1]).tolist() == [True] * 299 + [False] * 3
